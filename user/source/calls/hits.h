/* Puts the probe hits of all threads in order of time. Journals bring them in any order. */
#pragma once

#include "bpf/calls.h"
#include "target/process.h"

struct hit {
	struct process *process; /* the tracker keeps it for longer than a hit waits */
	int64_t time_ns;
	uint64_t stack; /* the stack pointer at the function's entry */
	int tid;
	uint32_t epoch;
	uint16_t probe, caller, gaps;
	enum action action;
	uint64_t arrival;
};

struct hits {
	void (*take)(void *context, const struct hit *hit);
	void *context;
	struct hit *items;
	size_t count, capacity;
	uint64_t arrivals;
};

void hits_add(struct hits *hits, struct process *process, int tid,
	      const struct journal_entry *entry);

/* Hands on the hits before that time. */
void hits_release(struct hits *hits, int64_t until_ns);
void hits_clear(struct hits *hits);
