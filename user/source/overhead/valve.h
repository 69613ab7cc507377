/* One bundle of probes as the hits find it: whether it is on, and what it costs each thread. */
#pragma once

#include "model/table.h"
#include "source/overhead/lane.h"
#include "source/overhead/pacer.h"
#include "source/probing/shutters.h"

enum valve_state {
	VALVE_EXACT,
	VALVE_CLOSED,
	VALVE_WINDOW,
};

/* Start from zeroes but for the first five. */
struct valve {
	int source;
	uint32_t bundle;
	const char *name;
	bool feeds_steps;
	struct shutter *shutter; /* NULL for BUNDLE_EXACT */

	struct pace pace;
	bool has_phases; /* its calls are a part of a step's phases */
	enum valve_state state;
	int64_t since_ns;     /* in that state */
	int64_t gap_since_ns; /* of the gap that is open, or came before the window */
	int64_t window_ns;    /* of the job at hand */
	int64_t spent_ns;     /* in the interval */
	struct gaps gaps;
	struct valve_thread *threads;
	struct valve_lane *lanes;
	struct valve *next;
};

void valve_clear(struct valve *valve);

/* Returns whether the hit counts. `lane` is set for one in a window. */
bool valve_hit(struct valve *valve, uint32_t key, int tid, int64_t time_ns, int64_t cost_ns,
	       struct lane **lane);
void valve_charge(struct valve *valve, int tid, int64_t cost_ns);

/* In order of time with the hits. */
void valve_take_event(struct valve *valve, const struct shutter_event *event);

/* Passes on to the pace what it has cost while exact. */
void valve_settle(struct valve *valve, int64_t elapsed_ns);
void valve_carry_out_order(struct valve *valve);

struct missed valve_missed(const struct valve *valve, uint32_t key, int64_t since_ns,
			   int64_t until_ns);

/* Before the interval's rows, and after them. */
void valve_end_interval(struct valve *valve);
void valve_forget_lanes(struct valve *valve, const struct tracker *tracker);

/* When all of its hits are in. */
void valve_end_process(struct valve *valve, const struct process *process);
