/* The CPUs' time from /proc/stat, summed by NUMA node. */
#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "model/alloc.h"
#include "model/clock.h"
#include "source/host/part.h"
#include "target/procfs.h"

#define MAX_CPUS 8192

/* In the file's order. The two that follow, for guests, are already part of USER and NICE. */
enum {
	USER,
	NICE,
	SYSTEM,
	IDLE,
	IOWAIT,
	IRQ,
	SOFTIRQ,
	STEAL,
	MODES
};

static const enum column_id mode_columns[MODES] = {
	COL_USER_NS,   COL_NICE_NS, COL_SYSTEM_NS,  COL_IDLE_NS,
	COL_IOWAIT_NS, COL_IRQ_NS,  COL_SOFTIRQ_NS, COL_STEAL_NS,
};

struct cpu {
	uint64_t ticks[MODES];
	int64_t read_ns;
	bool known;
	size_t node; /* an index into the trace's nodes, or their count */
};

struct cpus {
	struct cpu *items; /* by number */
	size_t count, capacity;
	struct span span;
};

struct node_ticks {
	uint64_t ticks[MODES];
};

/* Only a CPU that is online is in its node's list. */
static void place_cpus(struct cpus *cpus, const struct round *round)
{
	const struct nodes *nodes = &round->trace->nodes;

	for (size_t i = 0; i < cpus->count; i++)
		cpus->items[i].node = nodes->count == 1 ? 0 : nodes->count;
	for (size_t node = 0; nodes->count > 1 && node < nodes->count; node++) {
		char *list = procfs_read(NULL, "%s/sys/devices/system/node/node%d/cpulist",
					 round->root, nodes->items[node].number);
		uint64_t mask[MAX_CPUS / 64] = { 0 };

		number_list_to_mask(list, mask, ARRAY_SIZE(mask));
		for (size_t i = 0; i < cpus->count; i++)
			if (mask_has(mask, i))
				cpus->items[i].node = node;
		free(list);
	}
}

/* Adds nothing for a CPU whose times fell or leapt, as they can when it is plugged in again. */
static void add_rise(uint64_t *sums, const uint64_t *before, const uint64_t *now, int64_t most)
{
	int64_t rise[MODES], total = 0;

	for (int mode = 0; mode < MODES; mode++) {
		rise[mode] = (int64_t)(now[mode] - before[mode]);
		if (rise[mode] > most || rise[mode] < (mode == IDLE || mode == IOWAIT ? -most : 0))
			return;
	}

	/* The kernel books a sleep under way as one or the other, and may change its mind. */
	int64_t asleep = MAX(rise[IDLE] + rise[IOWAIT], 0);

	rise[IOWAIT] = MIN(MAX(rise[IOWAIT], 0), asleep);
	rise[IDLE] = asleep - rise[IOWAIT];
	for (int mode = 0; mode < MODES; mode++)
		total += rise[mode];
	for (int mode = 0; mode < MODES && total <= most; mode++)
		sums[mode] += (uint64_t)rise[mode];
}

static void put_node(const struct round *round, struct span span, int node, const uint64_t *ticks,
		     int64_t tick_ns)
{
	uint64_t total = 0;
	struct row row;

	row_init(&row, KIND_CPU);
	row_set_integer(&row, COL_NODE, node);
	for (int mode = 0; mode < MODES; mode++) {
		row_set_integer(&row, mode_columns[mode], (int64_t)ticks[mode] * tick_ns);
		total += ticks[mode];
	}
	if (!total)
		return;
	if (span_gives_shares(span))
		row_set_real(&row, COL_UTILIZATION,
			     (double)(total - ticks[IDLE] - ticks[IOWAIT]) / (double)total);
	round_put(round, &row, span);
}

static void read_cpus(void *state, const struct round *round)
{
	struct cpus *cpus = state;
	const struct nodes *nodes = &round->trace->nodes;
	struct node_ticks *sums = alloc_zeroed(nodes->count + 1, sizeof(*sums));
	char *text = round_read(round, "/proc/stat", &cpus->span), *rest = text;
	int64_t tick_ns = NS_PER_S / sysconf(_SC_CLK_TCK);
	/* Stolen time is booked late, and may be booked as idle too. */
	int64_t most = (2 * (cpus->span.until_ns - cpus->span.since_ns) + NS_PER_S) / tick_ns;
	bool plugged = false;

	for (char *line; (line = strsep(&rest, "\n")) && !strncmp(line, "cpu", 3);) {
		uint64_t numbers[1 + MODES];

		if (!isdigit((unsigned char)line[3]) ||
		    parse_numbers(line + 3, numbers, 1 + MODES) < 1 + MODES ||
		    numbers[0] >= MAX_CPUS)
			continue;
		while (cpus->count <= numbers[0])
			*ARRAY_PUSH(cpus->items, cpus->count, cpus->capacity) = (struct cpu){ 0 };

		struct cpu *cpu = &cpus->items[numbers[0]];

		if (cpu->known && cpu->read_ns == cpus->span.since_ns)
			add_rise(sums[cpu->node].ticks, cpu->ticks, numbers + 1, most);
		else
			plugged = true;
		memcpy(cpu->ticks, numbers + 1, sizeof(cpu->ticks));
		cpu->read_ns = cpus->span.until_ns;
		cpu->known = true;
	}
	if (plugged || round->is_full)
		place_cpus(cpus, round);
	for (size_t i = 0; i < nodes->count; i++)
		put_node(round, cpus->span, nodes->items[i].number, sums[i].ticks, tick_ns);
	free(sums);
	free(text);
}

static void clear_cpus(void *state)
{
	free(((struct cpus *)state)->items);
}

const struct host_part host_cpus = { sizeof(struct cpus), read_cpus, clear_cpus };
