/*
 * Looks at processes that have a collective runtime and make no calls: for a call that began before
 * the attach, and for where their main thread is.
 */
#pragma once

#include "source/calls/hits.h"
#include "source/calls/lookups.h"
#include "source/probing/plan.h"

struct silences;

struct silences *silences_new(struct trace *trace, struct lookups *lookups);
void silences_free(struct silences *silences);

/* Learns whether the file has collectives. Any thread may call it. */
void silences_notice_plan(struct silences *silences, const struct code_file *file,
			  const struct plan *plan);

/* When counting has started. */
void silences_begin(struct silences *silences);
void silences_take(struct silences *silences, const struct hit *hit);
void silences_forget(struct silences *silences, uint32_t key);

/* All hits before that time have been taken. It never waits. */
void silences_tick(struct silences *silences, int64_t until_ns);
/* A last look, which waits a few seconds at most. */
void silences_finish(struct silences *silences);

/* Writes a `pending` row for each call that was found and has not ended. */
void silences_put_pending(struct silences *silences);
