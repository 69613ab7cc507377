/*
 * Fills one region between its gates, and prints its address.
 *
 * usage: fill MIB STRIDE [NODE]
 *
 * It writes to one page in every STRIDE. With NODE, it runs on the first node and binds the region
 * to NODE.
 */
#include <stdio.h>
#include <sys/mman.h>

#include "nodes.h"
#include "workload.h"

int main(int argc, char **argv)
{
	REQUIRE(argc == 3 || argc == 4);

	size_t bytes = number(argv[1]) * MIB, stride = number(argv[2]) * page_size();
	size_t on_node[MAX_NODES];
	char *region =
		map_small(fresh_address(), bytes, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1);

	if (argc == 4) {
		run_on_node(nodes_with_cpus().node[0]);
		bind_range(region, bytes, (int)number(argv[3]));
	}
	gate("ready");
	for (size_t offset = 0; offset < bytes; offset += stride)
		write_pages(region + offset, 1);
	printf("{\"start\":\"%p\",\"bytes\":%zu}\n", (void *)region,
	       locate_range(region, bytes, on_node));
	gate("done");
	return 0;
}
