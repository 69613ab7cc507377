/* The heaps of all traced processes: events in, from probes or elsewhere, and rows out. */
#pragma once

#include "bpf/heap.h"
#include "source/heap/heap_rows.h"

struct heaps;

struct heaps *heaps_new(struct trace *trace);
void heaps_free(struct heaps *heaps);

/* Gives a process footprint rows even before it allocates. */
void heaps_begin(struct heaps *heaps, struct process *process);
/* The events of one address must come in their true order. `lane` is set for a sample. */
void heaps_take(struct heaps *heaps, struct process *process, const struct heap_record *event,
		struct lane *lane);
void heaps_count_sizes(struct heaps *heaps, struct process *process, struct sized_blocks sized);
/* The process's probes have come off. */
void heaps_cut(struct heaps *heaps, uint32_t key);
/* At the end of the trace, before the tracker ends the processes that still run. */
void heaps_note_survivors(struct heaps *heaps);
/* Writes the heap_live rows of the processes that ended before then, and frees their blocks. */
void heaps_end_processes(struct heaps *heaps, int64_t until_ns);
void heaps_collect(struct heaps *heaps);
