/* Estimates what one process did while a bundle of its probes was off. */
#include "source/overhead/lane.h"

#include <math.h>

/*
 * The job's own part of a window is what the hits' cost leaves. Below this share, that is less
 * than the error of the cost.
 */
#define MIN_OWN_SHARE 0.4
/* A thread that is preempted in a window hides that it is so. */
#define SWAMPED_WINDOWS 8
#define MAX_COUNT 9e18

void lane_hit(struct lane *lane)
{
	lane->hits++;
	lane->sampled_hits++;
}

void lane_count(struct lane *lane, enum amount_id amount, uint64_t value)
{
	if (lane)
		lane->amounts[amount] += (double)value;
}

void lane_add_thread(struct lane *lane, uint64_t hits, int64_t cost_ns, int64_t window_ns)
{
	double own_ns = (double)(window_ns - cost_ns), least_ns = MIN_OWN_SHARE * (double)window_ns;

	if (own_ns < least_ns)
		lane->swamped = SWAMPED_WINDOWS;
	lane->rate += (double)hits / fmax(own_ns, least_ns);
}

struct gap lane_guess(const struct lane *lane, int64_t since_ns, int64_t until_ns)
{
	struct gap gap = { since_ns, until_ns, lane->latest };

	gap.missed.time_ns = (double)(until_ns - since_ns);
	for (int i = 0; i < AMOUNT_COUNT; i++)
		gap.missed.amounts[i] *= gap.missed.time_ns;
	return gap;
}

void lane_end_last_gap(struct lane *lane, int64_t since_ns, int64_t until_ns)
{
	if (until_ns <= since_ns || !lane->latest_rate)
		return;
	gaps_add(&lane->gaps, lane_guess(lane, since_ns, until_ns));
	lane->missed_hits += lane->latest_rate * (double)(until_ns - since_ns);
	lane->at_least |= lane->latest.at_least;
}

/* Not from the window before, which set the gap's length: a busy one would count for too long. */
void lane_end_window(struct lane *lane, int64_t gap_since_ns, int64_t gap_until_ns)
{
	lane->latest_rate = lane->rate;
	lane->latest.at_least = lane->swamped;
	for (int i = 0; i < AMOUNT_COUNT; i++) {
		lane->latest.amounts[i] =
			lane->hits ? lane->rate * lane->amounts[i] / lane->hits : 0;
		lane->amounts[i] = 0;
	}
	lane->hits = lane->rate = 0;
	lane->swamped -= lane->swamped > 0;
	lane_end_last_gap(lane, gap_since_ns, gap_until_ns);
}

/* What was missed waits for an interval that has rows to carry it. */
void lane_end_interval(struct lane *lane)
{
	lane->scale = 1;
	lane->scale_at_least = lane->at_least;
	if (!lane->sampled_hits)
		return;
	lane->scale += lane->missed_hits / lane->sampled_hits;
	lane->sampled_hits = lane->missed_hits = 0;
	lane->at_least = false;
}

static int64_t scaled(const struct lane *lane, double count)
{
	return llround(fmin(count * lane->scale, MAX_COUNT));
}

void lane_put_interval(const struct lane *lane, struct trace *trace, struct row *row)
{
	const struct kind *kind = &kinds[row->kind];
	struct histogram histogram;

	for (size_t i = 0; lane && i < kind->field_count; i++) {
		enum column_id column = kind->fields[i].column;

		if (kind->fields[i].role != ROLE_COUNTER || !row_has(row, column))
			continue;
		if (columns[column].type != TYPE_HISTOGRAM) {
			row_set_integer(row, column,
					scaled(lane, (double)row_integer(row, column)));
			continue;
		}
		histogram = *row_histogram(row, column);
		for (size_t b = 0; b < BUCKET_COUNT; b++)
			histogram.counts[b] = (uint64_t)scaled(lane, (double)histogram.counts[b]);
		row_set_histogram(row, column, &histogram);
	}
	if (lane) {
		row_set_boolean(row, COL_ESTIMATED, true);
		row_set_real(row, COL_OBSERVED_SHARE, 1 / lane->scale);
	}
	if (lane && lane->scale_at_least)
		row_set_boolean(row, COL_AT_LEAST, true);
	trace_put_interval(trace, row);
}
