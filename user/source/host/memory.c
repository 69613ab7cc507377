/* The memory of the host and of each NUMA node, from their meminfo files. */
#include <stdio.h>
#include <stdlib.h>

#include "model/alloc.h"
#include "source/host/part.h"

/* A node gets a row once a figure has moved by this part of its memory. */
#define NOTABLE_PART 1000

static const struct figure {
	enum column_id column;
	const char *of_host, *of_node;
} figures[] = {
	{ COL_MEMORY_TOTAL_BYTES, "MemTotal:", " MemTotal:" },
	{ COL_MEMORY_FREE_BYTES, "\nMemFree:", " MemFree:" },
	{ COL_AVAILABLE_BYTES, "\nMemAvailable:", NULL },
	{ COL_FILE_BYTES, "\nCached:", " FilePages:" },
	{ COL_ANON_BYTES, "\nAnonPages:", " AnonPages:" },
};

struct node_memory {
	struct span span;
	int64_t written[ARRAY_SIZE(figures)];
};

struct memory {
	struct span span;
	struct node_memory *nodes; /* as the trace lists them */
};

static bool read_figures(const struct round *round, const char *path, struct span *span,
			 struct row *row)
{
	char *text = round_read(round, path, span);

	for (const struct figure *each = figures; each < figures + ARRAY_SIZE(figures); each++) {
		const char *label = row_has(row, COL_NODE) ? each->of_node : each->of_host;
		uint64_t kib;

		if (label && parse_labelled(text, label, &kib) && kib <= INT64_MAX / 1024)
			row_set_integer(row, each->column, (int64_t)kib * 1024);
	}
	free(text);
	return row_integer(row, COL_MEMORY_TOTAL_BYTES) > 0;
}

static void read_node(struct node_memory *node, int number, const struct round *round)
{
	bool due = round->is_full;
	struct row row;
	char path[64];

	snprintf(path, sizeof(path), "/sys/devices/system/node/node%d/meminfo", number);
	row_init(&row, KIND_MEMORY);
	row_set_integer(&row, COL_NODE, number);
	if (!read_figures(round, path, &node->span, &row))
		return;
	for (size_t i = 0; i < ARRAY_SIZE(figures); i++)
		due |= llabs(row_integer(&row, figures[i].column) - node->written[i]) >
		       row_integer(&row, COL_MEMORY_TOTAL_BYTES) / NOTABLE_PART;
	if (!due)
		return;
	for (size_t i = 0; i < ARRAY_SIZE(figures); i++)
		node->written[i] = row_integer(&row, figures[i].column);
	round_put(round, &row, node->span);
}

static void read_memory(void *state, const struct round *round)
{
	struct memory *memory = state;
	const struct nodes *nodes = &round->trace->nodes;
	struct row row;

	row_init(&row, KIND_MEMORY);
	if (read_figures(round, "/proc/meminfo", &memory->span, &row))
		round_put(round, &row, memory->span);
	if (!memory->nodes)
		memory->nodes = alloc_zeroed(nodes->count, sizeof(*memory->nodes));
	for (size_t i = 0; i < nodes->count; i++)
		read_node(&memory->nodes[i], nodes->items[i].number, round);
}

static void clear_memory(void *state)
{
	free(((struct memory *)state)->nodes);
}

const struct host_part host_memory = { sizeof(struct memory), read_memory, clear_memory };
