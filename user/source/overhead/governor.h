/*
 * Holds a trace to --max-overhead: adds up what each process pays, has its dearest probes thinned,
 * and says what was missed. Without that option there is no governor.
 */
#pragma once

#include "source/overhead/lane.h"
#include "source/probing/probe_cost.h"
#include "source/probing/shutters.h"
#include "source/source.h"

/* Of a tracepoint's program; docs/cost.md has the measurement. */
#define TRACEPOINT_COST_NS 400

struct governor;

struct governor *governor_new(struct trace *trace);
void governor_free(struct governor *governor);

/* A source whose probes can be thinned. */
struct thinnable {
	struct shutters *shutters;
	bool file_wide;	      /* as in their setup */
	bool counts_silently; /* some hits are known only after a sweep */
	void *context;
	const char *(*name_of)(void *context, uint32_t bundle);
	/* Whether a step's launches or allocations are among the bundle's calls; NULL for always.
	 */
	bool (*feeds_steps)(void *context, uint32_t bundle);
	/* The bundle's probes have come off a process, or off all for key 0. */
	void (*cut)(void *context, uint32_t key, uint32_t bundle);
};

void governor_enrol(struct governor *governor, int source, struct thinnable thinnable);
/* Before the source frees its shutters. */
void governor_dismiss(struct governor *governor, int source);

struct probe_hit {
	int source;
	uint32_t bundle;
	const struct process *process;
	int tid;
	int64_t time_ns, cost_ns;
};

/*
 * A source's hits must come in order of time. Returns whether this one counts; if it is a sample
 * that stands for others too, `lane` is set. That lasts as long as the tracker keeps the process,
 * and to the end of that interval.
 */
bool governor_hit(struct governor *governor, const struct probe_hit *hit, struct lane **lane);
/* For hits that have no time, and count in any case. */
void governor_charge(struct governor *governor, const struct probe_hit *hits);
/* For a tracepoint's events. Takes NULL. */
void governor_charge_events(struct governor *governor, int source, const struct process *process,
			    int tid, uint64_t events);
/* Hits of that cost have arrived, and wait for a sweep. */
void governor_expect(struct governor *governor, int64_t cost_ns);
/* All of the source's hits before that time are in. */
void governor_catch_up(struct governor *governor, int source, int64_t until_ns);

/* The bundle's calls have turned out to begin steps, or to be a part of their phases. */
void governor_keep_exact(struct governor *governor, const struct probe_hit *hit);
void governor_has_phases(struct governor *governor, const struct probe_hit *hit);

/* When to ask the next function again; and whether it needs a sweep and a decision now. */
int64_t governor_next_look_ns(const struct governor *governor);
bool governor_wants_sweep(struct governor *governor, int64_t now_ns);
/* After a sweep that began at that time. */
void governor_decide(struct governor *governor, int64_t swept_ns);
void governor_end_processes(struct governor *governor, int64_t until_ns);

struct step_estimate {
	double observed_share; /* 1 where it is exact */
	bool at_least, lacks_phases;
	uint64_t launches, allocations, allocated_bytes; /* beyond those that were seen */
};

struct step_estimate governor_estimate(const struct governor *governor, uint32_t key,
				       int64_t since_ns, int64_t until_ns);

/* Before the sources' rows of an interval, and after them. */
void governor_end_interval(struct governor *governor);
void governor_collect(struct governor *governor);
