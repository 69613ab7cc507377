/* The access source: sampled accesses per thread, region, site and pair of nodes. */
#include <errno.h>
#include <stdlib.h>
#include <sys/param.h>
#include <unistd.h>

#include "bpf/access.h"
#include "model/alloc.h"
#include "source/access/access_hooks.h"
#include "source/memory/spaces.h"
#include "source/stacks/stacks.h"
#include "source/sums.h"

struct accesses {
	struct trace *trace;
	struct access_hooks hooks;
	struct sums *sums;
	uint64_t page_size;
};

struct key {
	struct process_label process;
	struct region *region;
	struct site_label site;
	int tid;
	uint32_t nodes;
};

/* The thread goes first: a line and a region are what a user can change. */
static void fold(void *key, int times)
{
	struct key *folded = key;

	folded->tid = 0;
	if (times > 1)
		folded->region = NULL;
	if (times > 2)
		*folded = (struct key){ .nodes = folded->nodes };
}

static void hold(const void *key, bool held)
{
	struct region *region = ((const struct key *)key)->region;

	if (region)
		held ? (void)region_hold(region) : region_release(region);
}

static void put(void *context, const void *key_bytes, const void *samples, bool folded)
{
	struct accesses *accesses = context;
	const struct key *key = key_bytes;
	struct row row;

	row_init(&row, KIND_ACCESS);
	row_set_text(&row, COL_METHOD, accesses->hooks.samplers ? "pmu" : "hinting_faults");
	row_set_integer(&row, COL_CPU_NODE, TOUCH_CPU_NODE(key->nodes));
	row_set_integer(&row, COL_PAGE_NODE, TOUCH_PAGE_NODE(key->nodes));
	row_set_integer(&row, COL_SAMPLES, *(const int64_t *)samples);
	row_set_process(&row, key->process);
	row_set_site(&row, key->site);
	row_set_known(&row, COL_TID, key->tid ? key->tid : -1);
	if (key->region)
		row_set_integer(&row, COL_REGION,
				spaces_announce(accesses->trace->spaces, key->region));
	if (folded)
		row_set_boolean(&row, COL_OTHER, true);
	trace_put_interval(accesses->trace, &row);
}

static const struct sums_type per_place = {
	.key_size = sizeof(struct key),
	.value_size = sizeof(uint64_t),
	.folds = 3,
	.fold = fold,
	.hold = hold,
	.put = put,
};

static void on_run(void *state, const struct news *news)
{
	struct accesses *accesses = state;
	struct trace *trace = accesses->trace;
	const struct journal_entry *run = &news->entry;
	uint64_t page = accesses->page_size, address = run->first + news->skipped * page;
	uint64_t run_end = address + run->count * page;
	struct key key = {
		.process = trace_label(trace, news->process),
		.site = stacks_site(trace, run->epoch),
		.tid = news->tid,
		.nodes = run->small,
	};
	struct regions *regions =
		trace->spaces ? spaces_regions_at(trace->spaces, news->process, address, run_end)
			      : NULL;

	/* Adjacent pages may lie in several regions. */
	while (address < run_end) {
		uint64_t end = 0;

		key.region = regions ? regions_find(regions, address, run->second, &end) : NULL;

		uint64_t pages = key.region ? MAX((MIN(end, run_end) - address) / page, 1) : 1;

		*(uint64_t *)sums_value(accesses->sums, &key) += pages;
		address += pages * page;
	}
}

static void on_sample(void *state, struct process *process, const struct record *record,
		      size_t size)
{
	(void)size;
	on_run(state, &(struct news){ .process = process,
				      .tid = (int)record->tid,
				      .entry = ((const struct access_record *)record)->sample });
}

static void collect(void *state)
{
	sums_flush(((struct accesses *)state)->sums, state);
}

static void finish(void *state)
{
	struct accesses *accesses = state;

	if (accesses->hooks.samplers && samplers_were_displaced(accesses->hooks.samplers))
		trace_remark(accesses->trace, "access",
			     "the PMU was shared with other events, so some CPUs have too few "
			     "samples; stop other profilers, or give -s -counters");
}

static uint64_t missed(void *state)
{
	return programs_missed(((struct accesses *)state)->hooks.bpf->obj);
}

static void stop(void *state)
{
	struct accesses *accesses = state;

	access_hooks_detach(&accesses->hooks);
	sums_free(accesses->sums);
	free(accesses);
}

static void *start(struct trace *trace, enum method method, struct source_status *status)
{
	struct access_hooks hooks;
	int error = access_hooks_attach(&hooks, trace, method, status);

	if (error) {
		errno = -error;
		return NULL;
	}

	struct accesses *accesses = alloc_zeroed(1, sizeof(*accesses));

	*accesses =
		(struct accesses){ trace, hooks, sums_new(&per_place, trace->settings->max_keys),
				   (uint64_t)getpagesize() };
	return accesses;
}

static const char *check(const struct trace_settings *settings)
{
	return settings->access_by_pmu ? NULL : hinting_faults_absence();
}

const struct source access_source = {
	.name = "access",
	.takes_stacks = true,
	.records = 1 << RECORD_ACCESS,
	.units = 1 << UNIT_ACCESSES,
	.check = check,
	.start = start,
	.event = on_sample,
	.entry = on_run,
	.collect = collect,
	.finish = finish,
	.missed = missed,
	.stop = stop,
};
