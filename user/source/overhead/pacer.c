/* Decides which bundles of probes are thinned, and when each gets a window. */
#include "source/overhead/pacer.h"

#include <math.h>
#include <stdlib.h>
#include <sys/param.h>

#define LOAD_MEMORY_NS NS_PER_S
#define AIM 0.85 /* of the budget, since a hit also costs the job its caches */
#define MIN_WINDOW_NS (2 * NS_PER_MS)
#define MAX_WINDOW_NS (25 * NS_PER_MS) /* bounds the price of a storm that begins in one */
#define WANTED_CYCLE_NS (2 * PACER_PERIOD_NS)
#define MAX_GAP_NS (120 * NS_PER_S)
/* In windows. If a gap followed only the last, quiet moments would be sampled more often. */
#define COST_MEMORY 8
#define DEMAND_DECAY 0.8 /* in a window */
#define MIN_PATIENCE_NS NS_PER_S
#define MAX_PATIENCE_NS (64 * NS_PER_S)
#define CALM 0.7 /* of what would be thinned, so that a steady load does not flap */

struct loads {
	double fixed, exact;
	size_t thinned;
	struct pace *dearest;
};

void pace_spend(struct pace *pace, int64_t cost_ns, int64_t elapsed_ns)
{
	pace->load = (pace->load * LOAD_MEMORY_NS + (double)cost_ns) /
		     (double)(LOAD_MEMORY_NS + elapsed_ns);
}

void pace_done(struct pace *pace, bool is_open, int64_t closed_ns, int64_t observed_ns,
	       int64_t cost_ns)
{
	pace->is_busy = false;
	pace->is_thinned = !is_open;
	if (is_open)
		return;
	pace->closed_ns = closed_ns;
	pace->jitter = 0;
	if (!observed_ns)
		return;
	pace->windows += pace->windows < COST_MEMORY;
	pace->owed_ns += (cost_ns - pace->owed_ns) / pace->windows;
	pace->demand =
		fmax(fmin((double)cost_ns / (double)observed_ns, 1), pace->demand * DEMAND_DECAY);
	pace->calm_cost_ns += cost_ns;
	pace->calm_observed_ns += observed_ns;
}

static struct loads add_up(struct pace **paces, size_t count)
{
	struct loads loads = { 0 };

	for (size_t i = 0; i < count; i++) {
		struct pace *pace = paces[i];

		if (pace->is_thinned) {
			loads.thinned++;
		} else if (pace->is_fixed) {
			loads.fixed += pace->load;
		} else {
			loads.exact += pace->load;
			if (!loads.dearest || pace->load > loads.dearest->load)
				loads.dearest = pace;
		}
	}
	return loads;
}

/* Once any is thinned, half is kept for the windows. */
static double exact_limit(double allowance, size_t thinned)
{
	return thinned ? allowance / 2 : allowance;
}

static void give(struct pace *pace, enum pace_order order)
{
	pace->order = order;
	pace->is_busy = true;
}

static void restart_calm(struct pace *pace, int64_t now_ns)
{
	pace->calm_since_ns = now_ns;
	pace->calm_cost_ns = pace->calm_observed_ns = 0;
}

/* Noticing a storm is dear, so one that keeps coming back must stay away for longer each time. */
static void thin(struct pace *pace, int64_t now_ns)
{
	bool relapses = pace->patience_ns && now_ns - pace->restored_ns < MAX_PATIENCE_NS;

	pace->patience_ns =
		relapses ? MIN(4 * pace->patience_ns, MAX_PATIENCE_NS) : MIN_PATIENCE_NS;
	pace->is_thinned = true;
	pace->demand = 1;
	pace->owed_ns = pace->windows = 0;
	restart_calm(pace, now_ns);
	give(pace, ORDER_CLOSE);
}

static bool has_calmed(struct pace *pace, double room, int64_t now_ns)
{
	if ((double)pace->calm_cost_ns > room * (double)pace->calm_observed_ns)
		restart_calm(pace, now_ns);
	return pace->calm_observed_ns && now_ns - pace->calm_since_ns >= pace->patience_ns;
}

/* A gap pays for a mean window. Its random length keeps it from beating with the steps. */
static void plan_window(struct pace *pace, double share, int64_t now_ns, unsigned short random[3])
{
	if (!pace->jitter)
		pace->jitter = 0.5 + erand48(random);

	double gap_ns = fmin((double)pace->owed_ns / share * pace->jitter, MAX_GAP_NS);
	int64_t start_ns = pace->closed_ns + (int64_t)gap_ns;

	if (start_ns > now_ns + PACER_PERIOD_NS * 3 / 2)
		return;
	pace->start_ns = start_ns > now_ns ? start_ns
					   : now_ns + (int64_t)(erand48(random) * PACER_PERIOD_NS);
	pace->length_ns = (int64_t)fmin(fmax(share * WANTED_CYCLE_NS / pace->demand, MIN_WINDOW_NS),
					MAX_WINDOW_NS);
	give(pace, ORDER_EXPOSE);
}

int64_t pacer_next_look_ns(int64_t now_ns, unsigned short random[3])
{
	return now_ns + (int64_t)((0.5 + erand48(random)) * PACER_PERIOD_NS);
}

double pacer_decide(struct pace **paces, size_t count, double budget, int64_t now_ns,
		    unsigned short random[3])
{
	struct loads loads = add_up(paces, count);
	/* What cannot be thinned does not starve the rest. */
	double allowance = fmax(budget - loads.fixed, budget / 4);

	for (size_t i = 0; i < count; i++)
		paces[i]->order = ORDER_NONE;
	while (loads.dearest && loads.exact > exact_limit(allowance, loads.thinned)) {
		thin(loads.dearest, now_ns);
		loads = add_up(paces, count);
	}
	for (size_t i = 0; i < count; i++) {
		struct pace *pace = paces[i];

		if (!pace->is_thinned || pace->is_busy)
			continue;

		double room = CALM * exact_limit(allowance, loads.thinned - 1) - loads.exact;

		if (pace->is_fixed || has_calmed(pace, room, now_ns)) {
			pace->load =
				(double)pace->calm_cost_ns / (double)MAX(pace->calm_observed_ns, 1);
			pace->restored_ns = now_ns;
			loads.exact += pace->load;
			give(pace, ORDER_OPEN);
		} else {
			plan_window(pace,
				    AIM * fmax(allowance - loads.exact, allowance / 4) /
					    (double)loads.thinned,
				    now_ns, random);
		}
	}
	return loads.fixed;
}
