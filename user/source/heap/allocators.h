/* Finds the allocators' functions in a file, and works out which instructions to probe. */
#pragma once

#include "source/probing/prober.h"

struct allocators;

struct allocators *allocators_new(struct prober *prober);
void allocators_free(struct allocators *allocators);

/*
 * For the prober's thread. The result lives until the next call. In libstepscope.so it has only the
 * functions that sampled blocks call.
 */
const struct plan *allocators_plan(struct allocators *allocators, const struct code_file *file,
				   int root_fd);

/* Whether any file had one. Ask while the prober is idle. */
bool allocators_were_found(const struct allocators *allocators);
