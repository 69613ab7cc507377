/* The heaps in libstepscope.so: sets how they sample, and reads their exact counters. */
#pragma once

#include "source/heap/heaps.h"

struct samplers;

struct samplers_setup {
	struct trace *trace;
	struct heaps *heaps;
	uint64_t samples_per_second; /* for each thread */
	void *context;
	/* Once for a process whose calls the library turns out not to see. */
	void (*lacks)(void *context, struct process *process, bool is_bypassed);
};

struct samplers *samplers_new(struct samplers_setup setup);
void samplers_free(struct samplers *samplers);

void samplers_begin(struct samplers *samplers, struct process *process);
void samplers_forget(struct samplers *samplers, struct process *process);

/* Passes on what has been counted since the last call. */
void samplers_read(struct samplers *samplers);
void samplers_end_interval(struct samplers *samplers);
/* After the channels have closed. */
void samplers_finish(struct samplers *samplers);

/* For any thread: whether lacks() has been called for the process. */
bool samplers_lack(struct samplers *samplers, uint32_t key);
