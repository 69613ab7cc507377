/*
 * Calls a function or malloc in a storm, in steps that each also call a quiet function.
 *
 * usage: storm launch|markers|malloc WORK_NS [STEPS]
 *
 * Each call is followed by WORK_NS of spinning. Without STEPS the storm lasts until a line arrives,
 * and is followed by a calm until the next. With it, each gate plays a batch for tools/bench.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "workload.h"

#define STEP_NS 20000000
#define BLOCK_BYTES 100
#define ROUNDS 5 /* of STEPS steps in a batch */
#define RING 64	 /* blocks that are live at once */

long step(long value), quiet(long value), hot(long value);
int nvtxRangePushA(const char *name), nvtxRangePop(void);

static const char *mode;
static uint64_t work_ns;
static long steps, calls;
static void *blocks[RING];

PROBED static long twice(long value)
{
	return 2 * value;
}

/* Each saves a register, so that its entry is cheap to probe. */
PROBED long step(long value)
{
	return twice(value) + value;
}

PROBED long quiet(long value)
{
	return twice(value) - value;
}

PROBED long hot(long value)
{
	return twice(value) ^ value;
}

PROBED int nvtxRangePushA(const char *name)
{
	return (int)twice(*name) + *name;
}

PROBED int nvtxRangePop(void)
{
	return (int)twice(0) + 1;
}

static void work(void)
{
	if (!work_ns)
		return;

	uint64_t end = clock_ns(CLOCK_MONOTONIC) + work_ns;

	while (clock_ns(CLOCK_MONOTONIC) < end)
		;
}

static void call(void)
{
	if (mode[0] == 'l') {
		hot(calls);
	} else if (mode[2] == 'l') {
		free(blocks[calls % RING]);
		blocks[calls % RING] = malloc(BLOCK_BYTES);
	} else {
		nvtxRangePushA("outer");
		nvtxRangePushA("inner");
		nvtxRangePop();
		work();
		nvtxRangePop();
		calls++;
		return;
	}
	calls++;
	work();
}

static void play_step(long count)
{
	step(steps++);
	quiet(steps);
	for (long i = 0; i < count; i++)
		call();
}

static void benchmark(long batch, long per_step)
{
	while (gate("ready")) {
		printf("{\"events\":%ld,\"ns_per_event\":[", ROUNDS * batch * per_step);
		for (int round = 0; round < ROUNDS; round++) {
			uint64_t start = clock_ns(CLOCK_THREAD_CPUTIME_ID);

			for (long i = 0; i < batch; i++)
				play_step(per_step);
			printf("%s%.4f", round ? "," : "",
			       (double)(clock_ns(CLOCK_THREAD_CPUTIME_ID) - start) /
				       (double)(batch * per_step));
		}
		printf("]}\n");
	}
}

int main(int argc, char **argv)
{
	REQUIRE(argc == 3 || argc == 4);
	mode = argv[1];
	work_ns = (uint64_t)number(argv[2]);

	long per_step = STEP_NS / (long)(work_ns + 1000);

	if (argc == 4) {
		benchmark(number(argv[3]), per_step);
		return 0;
	}
	gate("ready");
	while (!gate_is_open())
		play_step(per_step);
	gate("stormed");

	long storm_steps = steps;

	for (; !gate_is_open(); sleep_us(STEP_NS / 1000))
		play_step(1);
	gate("calmed");
	for (int i = 0; i < RING; i++)
		free(blocks[i]);
	printf("{\"steps\":%ld,\"storm_steps\":%ld,\"calls\":%ld,\"per_step\":%ld}\n", steps,
	       storm_steps, calls, per_step);
	gate("done");
	return 0;
}
