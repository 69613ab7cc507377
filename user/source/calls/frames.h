/*
 * Pairs the entries of timed functions with their exits. A call is known by its stack pointer and
 * its return address, so recursion, tail calls, coroutines and unwinding need no special hooks.
 */
#pragma once

#include "source/calls/hits.h"

enum call_end {
	END_RETURNED,
	END_UNFINISHED, /* it never returned */
	END_UNTIMED,	/* it may have returned unseen */
};

struct ended_call {
	void *data;		/* as given at the entry */
	const struct hit *exit; /* NULL unless it returned */
	enum call_end end;
	bool at_end; /* it was open when its process or the trace ended */
	uint64_t duration_ns;
	uint64_t own_ns; /* without the calls of the same function within it */
};

struct frames;

struct frames *frames_new(void (*ended)(void *context, const struct ended_call *call),
			  void *context);
/* Ends the open calls first. */
void frames_free(struct frames *frames);

/* Hits must come in order of time. */
void frames_enter(struct frames *frames, const struct hit *hit, void *data);
void frames_exit(struct frames *frames, const struct hit *hit);

/* Gives up the calls that may have returned to the hit's caller before that was probed. If it
 * was refused, later ones are given up as they leave. */
void frames_site_learnt(struct frames *frames, const struct hit *hit);

/* Gives up the open calls of a bundle whose probes have come off; in all processes for key 0. */
void frames_cut(struct frames *frames, uint32_t key, uint32_t bundle);

/* Ends the open calls of the processes that ended before that time. */
void frames_end_processes(struct frames *frames, int64_t until_ns);
