/* Cuts the time for which a process's devices were busy at the boundaries of its steps. */
#include "source/device/step_shares.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "model/alloc.h"
#include "model/clock.h"

#define MAX_STEPS (1 << 17)
#define KEPT_NS (60 * NS_PER_S)

void step_shares_clear(struct step_shares *steps)
{
	free(steps->items);
}

/* Half at a time, which keeps the cost of each step constant. */
static void forget_old(struct step_shares *steps, int64_t now_ns)
{
	size_t half = steps->count / 2;

	if (!half || (steps->count < MAX_STEPS &&
		      (half >= steps->reached || steps->items[half].start_ns > now_ns - KEPT_NS)))
		return;
	steps->count -= half;
	steps->reached -= MIN(half, steps->reached);
	memmove(steps->items, steps->items + half, steps->count * sizeof(*steps->items));
}

void step_shares_begin(struct step_shares *steps, uint32_t epoch, int64_t number, int64_t time_ns)
{
	if (steps->count) {
		struct timed_step *last = &steps->items[steps->count - 1];

		/* One that is out of order then matches no row, and so gets no figures. */
		last->end_ns = time_ns = MAX(time_ns, last->start_ns);
	}
	forget_old(steps, time_ns);
	*ARRAY_PUSH(steps->items, steps->count, steps->capacity) = (struct timed_step){
		.epoch = epoch, .number = number, .start_ns = time_ns, .end_ns = INT64_MAX
	};
}

static void measure(const struct step_shares *steps, struct timed_step *step,
		    const struct device_figures *at_end)
{
	const struct device_figures *at_start = &steps->at_boundary;
	struct device_figures *figures = &step->figures;

	figures->busy_ns = at_end->busy_ns - at_start->busy_ns;
	figures->idle_ns = step->end_ns - step->start_ns - figures->busy_ns;
	figures->compute_ns = at_end->compute_ns - at_start->compute_ns;
	figures->communication_ns = at_end->communication_ns - at_start->communication_ns;
	figures->overlap_ns = at_end->overlap_ns - at_start->overlap_ns;
	for (size_t i = 0; i < steps->device_count; i++)
		step->devices += steps->devices[i].reach_ns > step->start_ns;
}

void step_shares_reach(struct step_shares *steps, int64_t time_ns)
{
	for (; steps->reached < steps->count && steps->items[steps->reached].start_ns <= time_ns;
	     steps->reached++) {
		struct device_figures so_far =
			occupancy_until(&steps->occupancy, steps->items[steps->reached].start_ns);

		if (steps->reached)
			measure(steps, &steps->items[steps->reached - 1], &so_far);
		steps->at_boundary = so_far;
	}
}

void step_shares_add(struct step_shares *steps, const struct work *work, int64_t start_ns)
{
	size_t i = 0;

	step_shares_reach(steps, start_ns);
	occupancy_add(&steps->occupancy, work, start_ns);
	while (i < steps->device_count && steps->devices[i].number != work->device)
		i++;
	if (i == MAX_DEVICES)
		return;
	steps->device_count = MAX(steps->device_count, i + 1);
	steps->devices[i].number = work->device;
	steps->devices[i].reach_ns = MAX(steps->devices[i].reach_ns, work->end_ns);
}

/* How many began at that time or before. */
static size_t begun_by(const struct step_shares *steps, int64_t time_ns)
{
	size_t low = 0, high = steps->count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (steps->items[middle].start_ns <= time_ns)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

void step_shares_spoil(struct step_shares *steps, int64_t since_ns, int64_t until_ns)
{
	for (size_t i = begun_by(steps, until_ns - 1); i-- && steps->items[i].end_ns > since_ns;)
		steps->items[i].is_spoilt = true;
}

const struct timed_step *step_shares_at(const struct step_shares *steps, int64_t time_ns)
{
	size_t count = begun_by(steps, time_ns);

	return count ? &steps->items[count - 1] : NULL;
}

const struct timed_step *step_shares_known(const struct step_shares *steps, int64_t start_ns,
					   int64_t end_ns)
{
	size_t count = begun_by(steps, start_ns);
	const struct timed_step *step =
		count && count < steps->reached ? &steps->items[count - 1] : NULL;

	return step && !step->is_spoilt && step->start_ns == start_ns && step->end_ns == end_ns
		       ? step
		       : NULL;
}
