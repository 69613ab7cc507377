/* The access source: sampled accesses per thread, region, site and pair of nodes. */
#include <errno.h>
#include <stdlib.h>
#include <sys/param.h>
#include <unistd.h>

#include "bpf/access.h"
#include "model/alloc.h"
#include "model/clock.h"
#include "source/access/access_hooks.h"
#include "source/memory/spaces.h"
#include "source/stacks/stacks.h"
#include "source/sums.h"

#define MAX_WAITING 16384
#define PATIENCE_NS (20 * NS_PER_S)

struct accesses {
	struct trace *trace;
	struct access_hooks hooks;
	struct sums *sums;
	uint64_t page_size;
	struct waiting *waiting;
	size_t waiting_count, waiting_capacity;
};

struct key {
	struct process_label process;
	struct region *region;
	struct site_label site;
	int tid;
	uint32_t nodes;
};

/* Samples whose stack is being unwound. */
struct waiting {
	struct key key; /* without its site; it holds the region */
	uint64_t samples;
	uint32_t ticket;
	int64_t since_ns;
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
	region_keep(((const struct key *)key)->region, held);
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

static void count(struct accesses *accesses, struct key key, uint32_t ticket, uint64_t samples)
{
	key.site = stacks_site(accesses->trace, ticket);
	*(uint64_t *)sums_value(accesses->sums, &key) += samples;
}

static void count_or_wait(struct accesses *accesses, struct key key, uint32_t ticket,
			  uint64_t samples)
{
	if (accesses->waiting_count == MAX_WAITING || !stacks_is_pending(accesses->trace, ticket)) {
		count(accesses, key, ticket, samples);
		return;
	}
	hold(&key, true);
	*ARRAY_PUSH(accesses->waiting, accesses->waiting_count, accesses->waiting_capacity) =
		(struct waiting){ key, samples, ticket, monotonic_ns() };
}

/* Counts those that have their site, and those that have waited since before `oldest_ns`. */
static void count_waiting(struct accesses *accesses, int64_t oldest_ns)
{
	for (size_t i = accesses->waiting_count; i--;) {
		struct waiting *each = &accesses->waiting[i];

		if (each->since_ns >= oldest_ns && stacks_is_pending(accesses->trace, each->ticket))
			continue;
		count(accesses, each->key, each->ticket, each->samples);
		hold(&each->key, false);
		*each = accesses->waiting[--accesses->waiting_count];
	}
}

static void on_run(void *state, const struct news *news)
{
	struct accesses *accesses = state;
	struct trace *trace = accesses->trace;
	const struct journal_entry *run = &news->entry;
	uint64_t page = accesses->page_size, address = run->first + news->skipped * page;
	uint64_t run_end = address + run->count * page;
	struct key key = {
		.process = trace_label(trace, news->process),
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

		count_or_wait(accesses, key, run->epoch, pages);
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

static void sweep(void *state)
{
	count_waiting(state, monotonic_ns() - PATIENCE_NS);
}

static void collect(void *state)
{
	struct accesses *accesses = state;
	int error = accesses->hooks.samplers ? samplers_renew(accesses->hooks.samplers) : 0;

	if (error)
		trace_note(accesses->trace, "access",
			   "a CPU that has come online is not sampled: %s; attach again",
			   strerror(error));
	sweep(state);
	sums_flush(accesses->sums, state);
}

static void finish(void *state)
{
	struct accesses *accesses = state;

	for (sweep(state); accesses->waiting_count; sweep(state))
		sleep_ns(NS_PER_MS);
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
	for (size_t i = 0; i < accesses->waiting_count; i++)
		hold(&accesses->waiting[i].key, false);
	free(accesses->waiting);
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

	accesses->trace = trace;
	accesses->hooks = hooks;
	accesses->sums = sums_new(&per_place, trace->settings->max_keys);
	accesses->page_size = (uint64_t)getpagesize();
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
	.sweep = sweep,
	.collect = collect,
	.finish = finish,
	.missed = missed,
	.stop = stop,
};
