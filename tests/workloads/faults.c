/*
 * Times page faults for tools/bench. At each gate it plays a batch of rounds and prints the thread
 * CPU time per fault of each.
 *
 * usage: faults sequential|scattered ROUNDS
 *
 * Rounds are short and get the same pages back: in a virtual machine, memory that the host has yet
 * to back costs several times more.
 */
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>

#include "nodes.h"
#include "workload.h"

#define PAGES 1024

int main(int argc, char **argv)
{
	REQUIRE(argc == 3);

	void (*touch)(char *, size_t) =
		strcmp(argv[1], "scattered") ? write_pages : write_scattered;
	long rounds = number(argv[2]);
	size_t bytes = PAGES * page_size();
	char *region = map_private(bytes);

	run_on_node(nodes_with_cpus().node[0]);
	while (gate("ready")) {
		printf("{\"events\":%ld,\"ns_per_event\":[", rounds * PAGES);
		for (long round = 0; round < rounds; round++) {
			uint64_t start = clock_ns(CLOCK_THREAD_CPUTIME_ID);

			touch(region, bytes);
			printf("%s%.1f", round ? "," : "",
			       (double)(clock_ns(CLOCK_THREAD_CPUTIME_ID) - start) / PAGES);
			REQUIRE(madvise(region, bytes, MADV_DONTNEED) == 0);
		}
		printf("]}\n");
	}
	return 0;
}
