/*
 * Trains on a GPU that is stood in for, with device times that are known by construction.
 *
 * usage: device_steps STEPS [WORD]...
 *
 *   enabled    waits after the gate "ready" until a tracer's collection is on
 *   again      then passes the gate "done", waits until CUPTI is as it was, and does it all again
 *   profile    subscribes after the steps as a profiler would, and makes as many again
 *   fork       has a child that exits after each step
 *   untimed    has in each step one more kernel, which gets no times
 *
 * The step function is `train`. In each, by milliseconds, the device is busy for 9: it copies
 * (0-1), computes (1-5), reduces 4 MiB among 4 ranks on another stream (3-7), fills (8-8.5), copies
 * to a peer (8.5-9) and runs a graph of two kernels (9-10). It prints a line for each piece of
 * work, with times by CLOCK_MONOTONIC.
 */
#include "device_steps.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "device_collectives.h"
#include "workload.h"

#define COMPUTE ((void *)0x7000)
#define COMMUNICATE ((void *)0x9000)
#define NCCL_FLOAT 7

enum {
	UPLOAD,
	GEMM,
	REDUCE,
	FILL,
	SHARE,
	GRAPH,
	GRAPH_END,
	UNTIMED
};

static const struct planned_work plan[] = {
	{ PLANNED_COPY, "", 7, 0, 1000, 8 * MIB, false },
	{ PLANNED_KERNEL, "_Z4gemmPf", 7, 1000, 5000, 0, false },
	{ PLANNED_COLLECTIVE,
	  "_Z39ncclDevKernel_AllReduce_Sum_f32_RING_LL24ncclDevKernelArgsStorageILm4096EE", 9, 3000,
	  7000, 4 * MIB, false },
	{ PLANNED_FILL, "", 7, 8000, 8500, 2 * MIB, false },
	{ PLANNED_PEER_COPY, "", 7, 8500, 9000, MIB, false },
	{ PLANNED_KERNEL, "norm", 7, 9000, 9250, 0, true },
	{ PLANNED_KERNEL, "update", 7, 9250, 10000, 0, true },
	{ PLANNED_KERNEL, "untimed", 7, 0, 0, 0, false },
};

static const char *const categories[] = { "kernel", "collective", "copy", "copy", "fill" };
static uint64_t called_ns[UNTIMED], returned_ns[UNTIMED];
static char **words;
static void *group;
static long step;

void train(void);

static bool has(const char *word)
{
	for (char **given = words; *given; given++)
		if (strcmp(*given, word) == 0)
			return true;
	return false;
}

#define LAUNCH(first, count, call)                              \
	do {                                                    \
		plan_launch(&plan[first], count);               \
		called_ns[first] = clock_ns(CLOCK_MONOTONIC);   \
		call;                                           \
		returned_ns[first] = clock_ns(CLOCK_MONOTONIC); \
	} while (0)

PROBED void train(void)
{
	static char data[8];

	LAUNCH(UPLOAD, 1, cuMemcpyHtoDAsync_v2(data, data, plan[UPLOAD].bytes, COMPUTE));
	LAUNCH(GEMM, 1, cuLaunchKernel(data, 8, 1, 1, 32, 1, 1, 0, COMPUTE, NULL, NULL));
	LAUNCH(REDUCE, 1, ncclAllReduce(data, data, MIB, NCCL_FLOAT, 0, group, COMMUNICATE));
	LAUNCH(FILL, 1, cuMemsetD8Async(data, 0, plan[FILL].bytes, COMPUTE));
	LAUNCH(SHARE, 1, cuMemcpyDtoDAsync_v2(data, data, plan[SHARE].bytes, COMPUTE));
	LAUNCH(GRAPH, has("untimed") ? 3 : 2, cuGraphLaunch(data, COMPUTE));

	uint64_t base_ns = clock_ns(CLOCK_MONOTONIC), wall_ns = clock_ns(CLOCK_REALTIME);
	uint64_t doubt_ns = clock_ns(CLOCK_MONOTONIC) - base_ns;

	sleep_us(11000);
	stand_in_complete(wall_ns);
	for (int i = 0; i < UNTIMED; i++) {
		int call = i == GRAPH_END ? GRAPH : i;

		printf("{\"step\":%ld,\"tid\":%d,\"category\":\"%s\",\"name\":\"%s\",\"stream\":%u"
		       ",\"bytes\":%" PRIu64 ",\"called_ns\":%" PRIu64 ",\"returned_ns\":%" PRIu64
		       ",\"start_ns\":%" PRIu64 ",\"doubt_ns\":%" PRIu64 ",\"duration_ns\":%" PRIu64
		       "}\n",
		       step, gettid(), categories[plan[i].kind], plan[i].name, plan[i].stream,
		       plan[i].bytes, called_ns[call], returned_ns[call],
		       base_ns + plan[i].start_us * 1000, doubt_ns,
		       (plan[i].end_us - plan[i].start_us) * 1000);
	}
	step++;
}

static void await(bool (*condition)(void))
{
	for (int tries = 0; !condition(); tries++) {
		REQUIRE(tries < 6000);
		sleep_us(5000);
	}
}

static void run(long steps)
{
	for (long i = 0; i < steps; i++) {
		train();
		REQUIRE(fflush(stdout) == 0);
		if (!has("fork"))
			continue;

		pid_t child = fork_child();

		if (!child)
			exit(0);
		reap_child(child);
	}
}

static void play(long steps)
{
	gate("ready");
	if (has("enabled")) {
		await(stand_in_is_enabled);
		/* The library says that it has begun only after it has. */
		sleep_us(20000);
	}
	run(steps);
}

int main(int argc, char **argv)
{
	REQUIRE(argc >= 2);
	words = argv + 2;
	cuInit(0);
	ncclCommInitRank(&group, 4, (struct nccl_id){ "all" }, 0);
	printf("{\"untouched_at_start\":%s}\n", stand_in_is_untouched() ? "true" : "false");
	play(number(argv[1]));
	if (has("again")) {
		gate("done");
		await(stand_in_is_untouched);
		announce("untouched");
		play(number(argv[1]));
	}
	if (has("profile")) {
		REQUIRE(stand_in_profile() == 0 && stand_in_is_untouched());
		run(number(argv[1]));
	}
	return 0;
}
