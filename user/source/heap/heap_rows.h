/* Sums what the accounts report, and writes the heap, heap_sizes and heap_live rows. */
#pragma once

#include "source/heap/account.h"
#include "source/overhead/lane.h"

struct heap_rows;

struct heap_rows *heap_rows_new(struct trace *trace);
void heap_rows_free(struct heap_rows *rows);

/* For the calls that are counted from now on: NULL, or the lane of which they are a sample. */
void heap_rows_use_lane(struct heap_rows *rows, struct lane *lane);
void heap_rows_count_allocation(struct heap_rows *rows, struct process_label process,
				const struct allocation *allocation,
				const struct allocated *result);
/* The size is not counted in heap_sizes. */
void heap_rows_count_sample(struct heap_rows *rows, struct process_label process,
			    const struct allocation *allocation, const struct allocated *result,
			    bool is_realloc);
void heap_rows_count_failure(struct heap_rows *rows, struct process_label process,
			     struct allocator_call by, bool by_library);
void heap_rows_count_release(struct heap_rows *rows, struct process_label process,
			     struct release release);

/* A thread's blocks of one size class, as the library tells of them. */
struct sized_blocks {
	int tid;
	uint64_t size_class, blocks, bytes;
	bool estimated;
};

uint64_t heap_size_class(uint64_t bytes);
void heap_rows_count_sizes(struct heap_rows *rows, struct process_label process,
			   struct sized_blocks sized);
void heap_rows_collect(struct heap_rows *rows);

/* What a process held at its peak, and holds at `end_ns`. */
void heap_rows_put_live(struct heap_rows *rows, struct process_label process,
			struct account *account, int64_t end_ns, bool estimated);
