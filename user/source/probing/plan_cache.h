/* Keeps the plans of the files that were seen last, since making one means decoding the file. */
#pragma once

#include "source/probing/plan.h"
#include "target/code.h"

/* Start from zeroes. */
struct plan_cache {
	struct planned_file *files;
};

/*
 * A new plan is empty, and the caller's to fill. `variant` tells apart the plans of one file. The
 * result lives until the next call.
 */
struct plan *plan_cache_get(struct plan_cache *cache, const struct code_file *file,
			    uint64_t variant, bool *is_new);
void plan_cache_clear(struct plan_cache *cache);
