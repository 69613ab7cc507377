/* Writes the `resident` rows of all regions, at the attach and at the end. */
#include "source/memory/resident.h"

#include <string.h>

#include "source/memory/survey.h"
#include "source/sums.h"

#define PAGES_A_PIECE (1 << 18)
#define PAGES_IN_ALL (1 << 21)

struct scan {
	struct trace *trace;
	struct spaces *spaces;
	const char *phase;
	struct sums *sums;
};

struct key {
	struct process_label process;
	struct region *region;
	int64_t node;
};

struct sum {
	uint64_t bytes, sampled;
};

static void fold(void *key, int times)
{
	struct key *folded = key;

	folded->region = NULL;
	if (times > 1)
		folded->process = (struct process_label){ 0 };
}

static void put(void *context, const void *key_bytes, const void *value_bytes, bool folded)
{
	struct scan *scan = context;
	const struct key *key = key_bytes;
	const struct sum *value = value_bytes;
	struct row row;

	row_init(&row, KIND_RESIDENT);
	row_set_process(&row, key->process);
	if (folded)
		row_set_boolean(&row, COL_OTHER, true);
	else
		row_set_integer(&row, COL_REGION, spaces_announce(scan->spaces, key->region));
	row_set_text(&row, COL_PHASE, scan->phase);
	row_set_integer(&row, COL_NODE, key->node);
	row_set_integer(&row, COL_BYTES, (int64_t)value->bytes);
	if (value->sampled)
		row_set_boolean(&row, COL_ESTIMATED, true);
	trace_put_at(scan->trace, &row, scan->trace->interval_end_ns);
}

static void hold(const void *key, bool held)
{
	region_keep(((const struct key *)key)->region, held);
}

static const struct sums_type per_region = {
	.key_size = sizeof(struct key),
	.value_size = sizeof(struct sum),
	.folds = 2,
	.fold = fold,
	.hold = hold,
	.put = put,
};

static void add(void *context, const struct surveyed *pages)
{
	struct scan *scan = context;
	struct key key = { trace_label(scan->trace, pages->process), pages->region, pages->node };
	struct sum *value = sums_value(scan->sums, &key);

	value->bytes += pages->bytes;
	value->sampled += pages->sampled;
}

void resident_scan(struct trace *trace, struct spaces *spaces, const char *phase)
{
	struct scan scan = { trace, spaces, phase,
			     sums_new(&per_region, trace->settings->max_keys) };
	long failure =
		survey_run(trace, spaces,
			   (struct survey_plan){ PAGES_A_PIECE, PAGES_IN_ALL, &scan, NULL, add });

	if (failure)
		trace_note(trace, "memory",
			   "resident memory at the %s is incomplete (move_pages: %s); it needs a "
			   "kernel "
			   "with NUMA, and CAP_SYS_PTRACE",
			   phase, strerror((int)-failure));
	sums_flush(scan.sums, &scan);
	sums_free(scan.sums);
}
