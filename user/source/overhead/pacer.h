/*
 * Decides which of one process's bundles of probes are thinned, and when each gets a window. It
 * has no clock and touches no probe. A load is a cost as a share of the time.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "model/clock.h"

#define PACER_PERIOD_NS (100 * NS_PER_MS) /* at which it wants to decide, on average */

enum pace_order {
	ORDER_NONE,
	ORDER_CLOSE,
	ORDER_EXPOSE,
	ORDER_OPEN,
};

/* One bundle's. Start from zeroes but for `is_fixed`. */
struct pace {
	bool is_fixed; /* it is never thinned */
	bool is_thinned;
	bool is_busy; /* from an order until pace_done() */

	enum pace_order order; /* of the latest decision */
	int64_t start_ns, length_ns;

	double load;	 /* while exact, over about a second */
	double demand;	 /* while thinned: the recent peak of what it costs when it is on */
	int64_t owed_ns; /* the mean cost of its last `windows` */
	int windows;
	int64_t closed_ns;
	double jitter; /* of the gap since then; 0 until it is drawn */
	int64_t calm_since_ns, calm_cost_ns, calm_observed_ns;
	int64_t patience_ns, restored_ns;
};

/* What it cost while it was exact. */
void pace_spend(struct pace *pace, int64_t cost_ns, int64_t elapsed_ns);

/* The order has been carried out. `observed_ns` is 0 where it was no window. */
void pace_done(struct pace *pace, bool is_open, int64_t closed_ns, int64_t observed_ns,
	       int64_t cost_ns);

/* When to decide next. At random too, since a window cannot start before its decision. */
int64_t pacer_next_look_ns(int64_t now_ns, unsigned short random[3]);

/* Sets each one's order. `random` is erand48()'s state. Returns the load of the fixed ones. */
double pacer_decide(struct pace **paces, size_t count, double budget, int64_t now_ns,
		    unsigned short random[3]);
