/* Puts the probe hits of all threads in order of time. Journals bring them in any order. */
#pragma once

#include "bpf/calls.h"
#include "source/source.h"

struct hit {
	struct process *process; /* the tracker keeps it for longer than a hit waits */
	int64_t time_ns;
	uint64_t stack; /* the stack pointer at the function's entry */
	int tid;
	uint32_t epoch;
	uint16_t probe, caller, gaps;
	enum action action;
	bool began_step;
	uint32_t known; /* a bit for each value */
	uint64_t values[MAX_VALUES];
	uint64_t arrival;
	uint32_t bundle;   /* of probes that --max-overhead thins together */
	struct lane *lane; /* set where the hit is a sample */
};

struct hits {
	void (*take)(void *context, const struct hit *hit);
	void *context;
	struct hit *items;
	size_t count, capacity;
	uint64_t arrivals;
};

void hits_add(struct hits *hits, const struct news *news);

/* Hands on the hits before that time. */
void hits_release(struct hits *hits, int64_t until_ns);
void hits_clear(struct hits *hits);
