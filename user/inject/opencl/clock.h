/*
 * Maps a device's clock to the host's. A command's "queued" stamp is taken within the host's call,
 * so each command bounds the offset between the two clocks from both sides.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* The clocks are taken to drift apart by at most 1 in this many. */
#define DEVICE_CLOCK_DRIFT 5000

struct device_clock {
	bool is_known;
	int64_t at_ns;		 /* when the bounds held */
	int64_t low_ns, high_ns; /* of host minus device */
	int64_t offset_ns;
};

struct command_times {
	int64_t called_ns, returned_ns, seen_ended_ns; /* the host's */
	int64_t queued_ns, start_ns, end_ns;	       /* the device's */
};

/* Updates offset_ns for this command, and returns the most by which it may be wrong. */
static inline int64_t device_clock_align(struct device_clock *clock,
					 const struct command_times *times)
{
	int64_t low = times->called_ns - times->start_ns;
	int64_t high = times->seen_ended_ns - times->end_ns;
	int64_t age = times->called_ns - clock->at_ns;
	int64_t drift = (age < 0 ? -age : age) / DEVICE_CLOCK_DRIFT;
	int64_t later_drift = (times->seen_ended_ns - times->called_ns) / DEVICE_CLOCK_DRIFT;

	if (times->queued_ns && times->queued_ns <= times->start_ns &&
	    times->called_ns - times->queued_ns <= high + later_drift) {
		low = times->called_ns - times->queued_ns;
		if (times->returned_ns - times->queued_ns < high)
			high = times->returned_ns - times->queued_ns;
	}
	if (high < low)
		high = low;
	/* Bounds that contradict the earlier ones mean that a clock has jumped. */
	if (clock->is_known && clock->low_ns - drift <= high && clock->high_ns + drift >= low) {
		if (clock->low_ns - drift > low)
			low = clock->low_ns - drift;
		if (clock->high_ns + drift < high)
			high = clock->high_ns + drift;
	} else {
		clock->offset_ns = low;
	}

	/* It moves only when it must, so that commands keep their distances. */
	int64_t offset = clock->offset_ns < low ? low : clock->offset_ns;

	if (offset > high)
		offset = high;
	*clock = (struct device_clock){ true, times->called_ns, low, high, offset };
	return (offset - low > high - offset ? offset - low : high - offset) + later_drift;
}
