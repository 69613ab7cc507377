/* Turns readings of a device's counter into increases, and never into a spike or a false zero. */
#include "source/node/counter.h"

#include "model/clock.h"

/* A device may refresh its counters in steps, so that one reading takes in a longer time. */
#define SLACK_NS NS_PER_S

enum counter_change counter_advance(struct counter *counter, struct counter_shape shape,
				    uint64_t value, int64_t time_ns, uint64_t *increase)
{
	uint64_t largest = shape.bits < 64 ? (1ULL << shape.bits) - 1 : UINT64_MAX;
	struct counter before = *counter;
	uint64_t rise = (value - before.value) & largest;
	double most =
		shape.most_a_second * (double)(time_ns - before.time_ns + SLACK_NS) / NS_PER_S;

	*counter = (struct counter){ value, time_ns, true };
	if (shape.saturates && value >= largest)
		return COUNTER_SATURATED;
	if (!before.known)
		return COUNTER_FIRST;
	if (value < before.value && (shape.saturates || most == 0))
		return COUNTER_RESET;
	if (most > 0 && ((double)rise > most || (!shape.saturates && most > (double)largest)))
		return COUNTER_RESET;
	*increase = rise;
	return COUNTER_ROSE;
}

void counter_lose(struct counter *counter)
{
	counter->known = false;
}

enum counter_change counter_to_row(struct counter *counter, struct counter_shape shape,
				   uint64_t value, int64_t time_ns, struct row *row,
				   enum column_id column, uint64_t scale)
{
	uint64_t increase = 0;
	enum counter_change change = counter_advance(counter, shape, value, time_ns, &increase);

	if (change != COUNTER_ROSE)
		return change;
	if (increase > INT64_MAX / scale)
		return COUNTER_RESET;
	row_set_integer(row, column, (int64_t)(increase * scale));
	return COUNTER_ROSE;
}
