/* Makes regions of an allocator's large blocks, and names those that are threads' stacks. */
#pragma once

#include "source/memory/regions.h"

/* A block's whole pages become a region, unless it has a mapping to itself, which takes its site.
 */
void blocks_add(struct regions *regions, uint64_t start, uint64_t bytes, struct site_label site,
		uint64_t clock);

/* Gives the block's pages back to the region from which they came. */
void blocks_remove(struct regions *regions, uint64_t start, uint64_t bytes, uint64_t clock);

/* For when news of them was lost. */
void blocks_remove_all(struct regions *regions, uint64_t clock);

/* Leaves alone a stack that is only a small part of its region, as in Go. */
void blocks_name_stack(struct regions *regions, int tid, uint64_t stack_pointer,
		       uint64_t thread_pointer, uint64_t clock);
