/*
 * Times pairs of malloc and free, of 16 to 520 bytes with 64 blocks live, for tools/bench-inject.
 * Prints the thread CPU time per pair of each round.
 *
 * usage: malloc_pairs ROUNDS
 */
#include <stdio.h>
#include <stdlib.h>

#include "workload.h"

#define PAIRS 200000
#define LIVE 64

static void *volatile blocks[LIVE];

int main(int argc, char **argv)
{
	REQUIRE(argc == 2);

	long rounds = number(argv[1]);

	printf("{\"events\":%ld,\"ns_per_event\":[", rounds * PAIRS);
	for (long round = 0; round < rounds; round++) {
		uint64_t start = clock_ns(CLOCK_THREAD_CPUTIME_ID);

		for (unsigned int i = 0; i < PAIRS; i++) {
			free(blocks[i % LIVE]);
			blocks[i % LIVE] = malloc(16 + i % LIVE * 8);
		}
		printf("%s%.2f", round ? "," : "",
		       (double)(clock_ns(CLOCK_THREAD_CPUTIME_ID) - start) / PAIRS);
	}
	printf("]}\n");
	return 0;
}
