/* The host's NUMA nodes. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "model/number_list.h"

struct node {
	int number;
	char *cpu_list; /* as the kernel writes it */
	uint64_t memory_bytes;
};

struct nodes {
	struct node *items; /* in rising order; node 0 alone on a kernel without NUMA */
	size_t count, capacity;
};

void nodes_read(struct nodes *nodes);
void nodes_clear(struct nodes *nodes);
