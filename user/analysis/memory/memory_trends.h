/* How each process's memory, and each site's, changed over time. Times count from the origin. */
#pragma once

#include "analysis/memory/spans.h"
#include "analysis/totals.h"

#define TREND_THREADS 32

struct address_range {
	uint64_t start, end;
};

/* Memory here is anonymous memory. */
struct process_trend {
	struct entry entry; /* recording, key, pid */

	/* By time. `ends` is the grid of all these, and of its sites'. */
	struct spans ends, starts; /* levels: of the rows' intervals, the starts negated */
	struct spans touched;
	struct spans reached;  /* addresses in use that no earlier region had */
	struct spans mapped;   /* less what was unmapped; too high where brk or mremap were used */
	struct spans live;     /* allocated less freed bytes */
	struct spans probed;   /* allocations that passed the probes */
	struct spans resident; /* levels */

	/* By step number, of complete steps. `steps` is the grid. */
	struct spans steps, step_touched;
	struct spans step_ends; /* levels */
	double step_count, step_ns, step_queued_ns, step_allocations;
	double first_step_ns, last_step_ns; /* the start of one, the end of the other */

	double touched_bytes, pages, unmapped_bytes, break_bytes;
	double allocations;
	bool is_sampled; /* by the in-process library, which hardly slows it */
	bool is_thinned; /* its heap probes were off at times */
	struct {
		int64_t tid;
		double allocations;
	} threads[TREND_THREADS];     /* the first that allocated */
	struct address_range *ranges; /* behind `reached`: in order, and apart */
	size_t range_count, range_capacity;
};

struct site_trend {
	struct entry entry; /* recording, key, site */
	struct spans touched, live;
	struct spans tiny; /* small blocks that were soon freed */
	double tiny_bytes;
	bool heap_estimated, site_estimated;
};

struct memory_trends {
	struct tally processes; /* recording, key: struct process_trend */
	struct tally sites;	/* recording, key, site: struct site_trend */
	struct tally hosts;	/* recording: the least available_bytes */
};
