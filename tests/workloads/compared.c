/*
 * Takes steps that sleep and allocate as told, and prints their mean time by its own clock.
 *
 * usage: compared STEPS PAUSE_US BLOCKS
 */
#include <stdio.h>
#include <stdlib.h>

#include "workload.h"

static void *volatile block;

static PROBED void constant_part(void)
{
	for (int i = 0; i < 10; i++) {
		block = malloc(100);
		free(block);
	}
}

static PROBED void growing_part(long blocks)
{
	for (long i = 0; i < blocks; i++) {
		block = malloc(1000);
		free(block);
	}
}

static PROBED void begin_step(void)
{
	__asm__ volatile("nop");
}

int main(int argc, char **argv)
{
	REQUIRE(argc == 4);

	long steps = number(argv[1]);

	gate("ready");

	uint64_t outer_ns = clock_ns(CLOCK_MONOTONIC);

	begin_step();

	uint64_t start_ns = clock_ns(CLOCK_MONOTONIC), inner_ns = 0;

	for (long i = 0; i < steps; i++) {
		constant_part();
		growing_part(number(argv[3]));
		sleep_us(number(argv[2]));
		inner_ns = clock_ns(CLOCK_MONOTONIC) - start_ns;
		begin_step();
	}
	outer_ns = clock_ns(CLOCK_MONOTONIC) - outer_ns;
	gate("done");
	/* The first and the last boundary each lie between two readings. */
	printf("{\"least_ns\":%f,\"most_ns\":%f}\n", (double)inner_ns / (double)steps,
	       (double)outer_ns / (double)steps);
	return 0;
}
