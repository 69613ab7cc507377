/* Amounts along an axis (time, or step numbers), in a fixed number of spans that widen to fit. */
#include "analysis/memory/spans.h"

#include <math.h>
#include <sys/param.h>

static void put(struct spans *spans, uint64_t number, double value, bool is_level)
{
	unsigned int slot = number % SPAN_COUNT;

	if (!(spans->used & 1U << slot))
		spans->values[slot] = value;
	else if (is_level)
		spans->values[slot] = fmax(spans->values[slot], value);
	else
		spans->values[slot] += value;
	spans->used |= 1U << slot;
}

/* The number of the span that a used slot holds. */
static uint64_t number_in(const struct spans *spans, unsigned int slot)
{
	uint64_t first = spans->first >> spans->shift;

	return first + (slot - first) % SPAN_COUNT;
}

static void take(struct spans *spans, uint64_t place, double value, bool is_level)
{
	uint64_t first = spans->used ? MIN(spans->first, place) : place;
	uint64_t last = MAX(spans->last, place);
	unsigned int shift = spans->shift;

	while ((last >> shift) - (first >> shift) >= SPAN_COUNT)
		shift++;
	if (shift != spans->shift) {
		struct spans wider = { .shift = shift };

		for (unsigned int slot = 0; slot < SPAN_COUNT; slot++)
			if (spans->used & 1U << slot)
				put(&wider, number_in(spans, slot) >> (shift - spans->shift),
				    spans->values[slot], is_level);
		*spans = wider;
	}
	spans->first = first;
	spans->last = last;
	put(spans, place >> shift, value, is_level);
}

void spans_add(struct spans *spans, uint64_t place, double amount)
{
	take(spans, place, amount, false);
}

void spans_raise(struct spans *spans, uint64_t place, double level)
{
	take(spans, place, level, true);
}

/* SPAN_COUNT or more where the slot is empty or off the grid. */
static uint64_t index_on(const struct spans *grid, const struct spans *spans, unsigned int slot)
{
	if (!(spans->used & 1U << slot))
		return SPAN_COUNT;
	return (number_in(spans, slot) << spans->shift >> grid->shift) -
	       (grid->first >> grid->shift);
}

void spans_sum_into(const struct spans *spans, const struct spans *grid, double *sums)
{
	for (unsigned int slot = 0; slot < SPAN_COUNT; slot++) {
		uint64_t index = index_on(grid, spans, slot);

		if (index < SPAN_COUNT)
			sums[index] += spans->values[slot];
	}
}

void spans_levels(const struct spans *spans, const struct spans *grid, double *levels)
{
	for (unsigned int index = 0; index < SPAN_COUNT; index++)
		levels[index] = NAN;
	for (unsigned int slot = 0; slot < SPAN_COUNT; slot++) {
		uint64_t index = index_on(grid, spans, slot);

		if (index < SPAN_COUNT)
			levels[index] = fmax(levels[index], spans->values[slot]);
	}
}
