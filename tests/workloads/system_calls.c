/*
 * Times a system call that does next to nothing, for tools/bench. At each gate it plays a batch of
 * rounds and prints the thread CPU time per call of each.
 *
 * usage: system_calls ROUNDS
 */
#include <stdio.h>
#include <unistd.h>

#include "workload.h"

#define CALLS 2000

int main(int argc, char **argv)
{
	REQUIRE(argc == 2);

	long rounds = number(argv[1]);

	while (gate("ready")) {
		printf("{\"events\":%ld,\"ns_per_event\":[", rounds * CALLS);
		for (long round = 0; round < rounds; round++) {
			uint64_t start = clock_ns(CLOCK_THREAD_CPUTIME_ID);

			for (long i = 0; i < CALLS; i++)
				getppid();
			printf("%s%.1f", round ? "," : "",
			       (double)(clock_ns(CLOCK_THREAD_CPUTIME_ID) - start) / CALLS);
		}
		printf("]}\n");
	}
	return 0;
}
