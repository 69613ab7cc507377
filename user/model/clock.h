/* Time in nanoseconds. CLOCK_MONOTONIC is the clock of BPF programs too. */
#pragma once

#include <stdint.h>
#include <time.h>

#define NS_PER_MS 1000000LL
#define NS_PER_S 1000000000LL

static inline int64_t clock_ns(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return now.tv_sec * NS_PER_S + now.tv_nsec;
}

static inline int64_t monotonic_ns(void)
{
	return clock_ns(CLOCK_MONOTONIC);
}

static inline struct timespec timespec_of(int64_t time_ns)
{
	return (struct timespec){ time_ns / NS_PER_S, time_ns % NS_PER_S };
}

static inline void sleep_ns(int64_t duration)
{
	struct timespec time = timespec_of(duration);

	nanosleep(&time, NULL);
}
