/* Estimates what one process did while a bundle of its probes was off, from the windows between. */
#pragma once

#include "source/overhead/gaps.h"
#include "source/trace.h"

/* Start from zeroes. */
struct lane {
	struct gaps gaps;
	/* In the window at hand. `rate` is the hits in a nanosecond of the job's own time. */
	double hits, amounts[AMOUNT_COUNT], rate;
	unsigned int swamped; /* windows for which that is still assumed */
	/* What the latest window says of a nanosecond of a gap. */
	struct missed latest;
	double latest_rate;
	/* Since the last rows. */
	double sampled_hits, missed_hits;
	bool at_least;
	/* For the rows that are being written. */
	double scale;
	bool scale_at_least;
};

void lane_hit(struct lane *lane);
/* Takes NULL, for a call that was counted exactly. */
void lane_count(struct lane *lane, enum amount_id amount, uint64_t value);

/* At a window's end: once for each thread, and then once with the gap that came before it. */
void lane_add_thread(struct lane *lane, uint64_t hits, int64_t cost_ns, int64_t window_ns);
void lane_end_window(struct lane *lane, int64_t gap_since_ns, int64_t gap_until_ns);

/* A gap that no window follows is filled from the one before it. */
struct gap lane_guess(const struct lane *lane, int64_t since_ns, int64_t until_ns);
void lane_end_last_gap(struct lane *lane, int64_t since_ns, int64_t until_ns);

void lane_end_interval(struct lane *lane);

/* Writes a row that covers the interval: as it is for NULL, or else scaled up and marked. */
void lane_put_interval(const struct lane *lane, struct trace *trace, struct row *row);
