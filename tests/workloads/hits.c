/*
 * Times calls of a function that starts with endbr64, for tools/bench. At each gate it plays a
 * batch of rounds and prints the thread CPU time per call of each.
 *
 * usage: hits ROUNDS
 */
#include <stdio.h>
#include <string.h>

#include "workload.h"

#define CALLS 500

long hit(long value);

PROBED static long twice(long value)
{
	return 2 * value;
}

/* Like most functions that are worth a probe, it calls another and saves a register for that. */
PROBED long hit(long value)
{
	return twice(value) + value;
}

int main(int argc, char **argv)
{
	REQUIRE(argc == 2 && memcmp((const void *)hit, "\xf3\x0f\x1e\xfa", 4) == 0);

	long rounds = number(argv[1]);

	while (gate("ready")) {
		printf("{\"events\":%ld,\"ns_per_event\":[", rounds * CALLS);
		for (long round = 0; round < rounds; round++) {
			uint64_t start = clock_ns(CLOCK_THREAD_CPUTIME_ID);

			for (long i = 0; i < CALLS; i++)
				REQUIRE(hit(i) == 3 * i);
			printf("%s%.1f", round ? "," : "",
			       (double)(clock_ns(CLOCK_THREAD_CPUTIME_ID) - start) / CALLS);
		}
		printf("]}\n");
	}
	return 0;
}
