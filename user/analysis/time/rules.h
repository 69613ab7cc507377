/* The rules about a step's time, and their thresholds. See findings.h and thresholds.h. */
#pragma once

/* clang-format off */
#define TIME_RULES(X) X(slow_step) X(data_starved) X(launch_bound) X(sync_stall)

#define TIME_THRESHOLDS(X) \
	X(SLOW_STEP, "slow_step", SHARE, 0.25, "a step's excess, as a share of the median step") \
	X(SLOW_STEP_TIME, "slow_step.time", TIME, 50e6, "the worst excess, unless it comes at regular steps") \
	X(DATA_STARVED, "data_starved", SHARE, 0.20, "data loading's share of the median step") \
	X(LAUNCH_BOUND, "launch_bound", COUNT, 100, "launches in the median step") \
	X(LAUNCH_BOUND_PACE, "launch_bound.pace", TIME, 40e3, "the host's time for each launch, at most") \
	X(SYNC_STALL, "sync_stall", COUNT, 8, "waits that follow a launch, in the median step")
/* clang-format on */
