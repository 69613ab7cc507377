/* Checks the library's record of a piece of work. */
#include "source/device/work.h"

bool work_is_of_known_runtime(uint64_t runtime)
{
	return runtime >= DEVICE_CUPTI && runtime < DEVICE_RUNTIMES;
}

bool work_check(struct work *work, int64_t now_ns)
{
	if (!work_is_of_known_runtime(work->runtime) || work->category < DEVICE_KERNEL ||
	    work->category > DEVICE_COLLECTIVE || work->start_ns <= 0 ||
	    work->end_ns < work->start_ns || work->end_ns > now_ns + MAX_AHEAD_NS)
		return false;
	if (work->direction > DEVICE_HOST_TO_HOST)
		work->direction = 0;
	if (work->launch_ns < 0 || work->launch_ns > now_ns)
		work->launch_ns = 0;
	/* Nothing starts before its launch, so it is the device's clock that is off. */
	if (work->launch_ns > work->start_ns + CLOCK_SLACK_NS) {
		int64_t shift_ns = work->launch_ns - work->start_ns;

		work->start_ns += shift_ns;
		work->end_ns += shift_ns;
		if (shift_ns > work->clock_error_ns)
			work->clock_error_ns =
				shift_ns > UINT32_MAX ? UINT32_MAX : (uint32_t)shift_ns;
	}
	return true;
}
