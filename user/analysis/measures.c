/* What can be counted per call stack, and the rows that each count comes from. */
#include "analysis/measures.h"

#include <string.h>
#include <sys/param.h>

#include "analysis/numa/remote.h"
#include "model/alloc.h"

_Static_assert(FIGURE_COUNT <= 32, "struct figures has a bit for each");

static bool has_phase(const struct row *row, const char *phase)
{
	return row_text(row, COL_PHASE) && !strcmp(row_text(row, COL_PHASE), phase);
}

static bool is_at_peak(const struct row *row)
{
	return has_phase(row, "peak");
}

static bool is_at_end(const struct row *row)
{
	return has_phase(row, "end");
}

#define FROM(kind_name, column_name) .kind = KIND_##kind_name, .column = COL_##column_name

/* clang-format off */
const struct measure measures[FIGURE_COUNT] = {
	[MEASURE_FIRST_TOUCH] = { "first_touch_bytes", "Memory first touched", FROM(FIRST_TOUCH, BYTES) },
	[MEASURE_REMOTE] = { "remote_bytes", "Memory first touched from another node",
			     FROM(FIRST_TOUCH, BYTES), row_is_remote },
	[MEASURE_MAPPED] = { "mapped_bytes", "Size of the regions mapped", FROM(REGION, BYTES) },
	[MEASURE_ACCESSES] = { "accesses", "Sampled memory accesses", FROM(ACCESS, SAMPLES), .sampled = true },
	[MEASURE_REMOTE_ACCESSES] = { "remote_accesses", "Sampled accesses to another node",
				      FROM(ACCESS, SAMPLES), row_is_remote, .sampled = true },
	[MEASURE_ALLOCATIONS] = { "allocations", "Heap blocks allocated", FROM(HEAP, ALLOCATIONS) },
	[MEASURE_HEAP_BYTES] = { "heap_bytes", "Heap bytes requested", FROM(HEAP, BYTES) },
	[MEASURE_TEMPORARIES] = { "temporaries", "Blocks freed before the next allocation", FROM(HEAP, TEMPORARIES) },
	[MEASURE_PEAK] = { "peak_bytes", "Heap bytes live at each process's peak", FROM(HEAP_LIVE, BYTES), is_at_peak },
	[MEASURE_LIVE] = { "live_bytes", "Heap bytes live at the end", FROM(HEAP_LIVE, BYTES), is_at_end },
	[MEASURE_CPU] = { "cpu_ns", "Time on a CPU", FROM(CPU_SAMPLE, CPU_NS), .sampled = true, .by_step = true },
	[MEASURE_BLOCKED] = { "blocked_ns", "Time asleep", FROM(BLOCKED, BLOCKED_NS), .by_step = true },

	[DETAIL_MIN_BYTES] = { "min_bytes", FROM(HEAP, MIN_BYTES), .fold = FOLD_LEAST },
	[DETAIL_MAX_BYTES] = { "max_bytes", FROM(HEAP, MAX_BYTES), .fold = FOLD_MOST },
	[DETAIL_FREES] = { "frees", FROM(HEAP, FREES) },
	[DETAIL_LIFETIME] = { "lifetime_ns", FROM(HEAP, LIFETIME_NS) },
	[DETAIL_LONGEST_LIFETIME] = { "max_lifetime_ns", FROM(HEAP, MAX_NS), .fold = FOLD_MOST },
	[DETAIL_REALLOCS] = { "reallocs", FROM(HEAP, REALLOCS) },
	[DETAIL_REALLOC_CHAINS] = { "realloc_chains", FROM(HEAP, REALLOC_CHAINS) },
	[DETAIL_LONGEST_CHAIN] = { "longest_chain", FROM(HEAP, LONGEST_CHAIN), .fold = FOLD_MOST },
	[DETAIL_PEAK_BLOCKS] = { "peak_blocks", FROM(HEAP_LIVE, BLOCKS), is_at_peak },
	[DETAIL_LIVE_BLOCKS] = { "live_blocks", FROM(HEAP_LIVE, BLOCKS), is_at_end },
	[DETAIL_CPU_SAMPLES] = { "cpu_samples", FROM(CPU_SAMPLE, SAMPLES), .by_step = true },
	[DETAIL_WAITS] = { "waits", FROM(BLOCKED, WAITS), .by_step = true },
};
/* clang-format on */

enum measure_id measure_named(const char *name)
{
	enum measure_id id = 0;

	while (id < MEASURE_COUNT && strcmp(name, measures[id].name) != 0)
		id++;
	return id;
}

enum measure_id measure_default(const struct figures *total)
{
	/* Their sources run only on request, so they are what the recording was made for. */
	static const enum measure_id asked_for[] = { MEASURE_CPU, MEASURE_HEAP_BYTES,
						     MEASURE_BLOCKED };
	enum measure_id id = 0;

	for (size_t i = 0; i < ARRAY_SIZE(asked_for); i++)
		if (total->values[asked_for[i]])
			return asked_for[i];
	while (id < MEASURE_COUNT && !total->values[id])
		id++;
	return id;
}

bool figures_have(const struct figures *figures, enum measure_id id)
{
	return figures->present >> id & 1;
}

bool figures_estimate(const struct figures *figures, enum measure_id id)
{
	return figures->inexact >> id & 1;
}

bool figures_of_row(struct figures *figures, const struct row *row)
{
	*figures = (struct figures){ 0 };
	for (enum measure_id id = 0; id < FIGURE_COUNT; id++) {
		const struct measure *measure = &measures[id];

		if (measure->kind != row->kind || !row_has(row, measure->column))
			continue;
		figures->present |= 1U << id;
		if (measure->sampled || row_boolean(row, COL_ESTIMATED))
			figures->inexact |= 1U << id;
		if (!measure->applies || measure->applies(row))
			figures->values[id] = MAX(0, row_integer(row, measure->column));
	}
	return figures->present;
}

void figures_merge(struct figures *into, const struct figures *from)
{
	for (enum measure_id id = 0; id < FIGURE_COUNT; id++) {
		uint64_t *value = &into->values[id], other = from->values[id];

		if (!figures_have(from, id))
			continue;
		if (measures[id].fold == FOLD_SUM)
			*value = amount_sum(*value, other);
		else if (measures[id].fold == FOLD_MOST)
			*value = MAX(*value, other);
		else
			*value = figures_have(into, id) ? MIN(*value, other) : other;
	}
	into->present |= from->present;
	into->inexact |= from->inexact;
}
