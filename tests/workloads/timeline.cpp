/*
 * Steps with ranges, launches and ioctls, some of which overlap without nesting, under names that
 * an output could mistake for its own syntax. Prints the times between which each began and ended.
 */
#include <cinttypes>
#include <cstdio>
#include <sys/ioctl.h>
#include <sys/prctl.h>

#include "devices/stand_ins.h"
#include "workload.h"

#define STEPS 5
#define LAUNCHES 3
#define ODD "=1+1,\"<b>\033[1m\n\xff"

/* Since the Unix epoch: jq's numbers hold no more than microseconds of that. */
static uint64_t now_us()
{
	return clock_ns(CLOCK_REALTIME) / 1000;
}

#define TIMED(name, edge, call)                                                                \
	do {                                                                                   \
		uint64_t before_us = now_us();                                                 \
		call;                                                                          \
		printf("{\"name\":\"%s\",\"edge\":\"%s\",\"us\":[%" PRIu64 ",%" PRIu64 "]}\n", \
		       name, edge, before_us, now_us());                                       \
		sleep_us(1000);                                                                \
	} while (0)

PROBED void advance(void *kernel, uint64_t *straddling)
{
	int waiting;

	TIMED("outer", "start", roctxRangePushA("outer"));
	if (*straddling)
		TIMED("straddling", "end", roctxRangeStop(*straddling));
	TIMED("inner", "start", roctxRangePushA("inner"));
	for (int i = 0; i < LAUNCHES; i++)
		cuLaunchKernel(kernel, 4, 1, 1, 32, 1, 1, 0, nullptr, nullptr, nullptr);
	ioctl(0, FIONREAD, &waiting);
	TIMED("inner", "end", roctxRangePop());
	TIMED("straddling", "start", *straddling = roctxRangeStartA("straddling"));
	TIMED("outer", "end", roctxRangePop());
}

int main()
{
	uint64_t straddling = 0;
	void *kernel;

	prctl(PR_SET_NAME, ODD);
	gate("ready");
	cuModuleGetFunction(&kernel, nullptr, ODD "kernel");
	roctxRangePushA(ODD "range");
	roctxRangePop();
	for (int step = 0; step < STEPS; step++)
		advance(kernel, &straddling);
	TIMED("straddling", "end", roctxRangeStop(straddling));
	gate("done");
}
