/* Keeps each traced process's table of regions in step with the kernel's records. */
#pragma once

#include "bpf/memory.h"
#include "source/memory/regions.h"
#include "source/trace.h"

struct spaces;

/* The iterators over a process's mappings, over its code, and over all threads' stacks. */
struct listers {
	struct bpf_program *mappings, *code, *stacks;
};

struct spaces *spaces_new(struct trace *trace, struct listers listers);
void spaces_free(struct spaces *spaces);

void spaces_add(struct spaces *spaces, struct process *process);
void spaces_remove(struct spaces *spaces, const struct process *process);

/* The process's table: all of it, or right at least for those addresses. */
struct regions *spaces_regions(struct spaces *spaces, const struct process *process);
struct regions *spaces_regions_at(struct spaces *spaces, const struct process *process,
				  uint64_t start, uint64_t end);

/* The region at that date, or NULL. To keep it until its row is announced, hold it. */
struct region *spaces_find(struct spaces *spaces, const struct process *process, uint64_t address,
			   uint64_t clock);

/* A recent date by the process's layout clock, from its low half. */
uint64_t spaces_clock(struct spaces *spaces, const struct process *process, uint32_t low_half);

void spaces_apply(struct spaces *spaces, struct process *process,
		  const struct mapping_record *call);

void spaces_apply_block(struct spaces *spaces, struct process *process,
			const struct allocation_record *block);

/* Learns the names of threads' stacks, and waits up to `limit_ns` for those of global arrays. */
void spaces_await_names(struct spaces *spaces, int64_t limit_ns);

/* Gives regions the sites that were unwound late, and waits up to `limit_ns` for the rest. */
void spaces_await_sites(struct spaces *spaces, int64_t limit_ns);

/* To be called at each sweep. Reads anew the mappings of processes whose records were lost. */
void spaces_sweep(struct spaces *spaces);

/* The region's number, after writing its row if that is new or out of date. */
int64_t spaces_announce(struct spaces *spaces, struct region *region);

const char *backing_name(enum backing backing);
