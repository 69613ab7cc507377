/* Sums samples and sleeps into `cpu_sample` and `blocked` rows. */
#include "source/cpu/profile.h"

#include <stdlib.h>

#include "bpf/cpu.h"
#include "model/alloc.h"
#include "source/stacks/stacks.h"
#include "source/sums.h"

#define TICKS_TO_FORGET 8

/* The site of a sleep that goes on, which may outlast its ticket. */
struct kept_site {
	uint32_t ticket, idle_ticks;
	struct site_label site;
	UT_hash_handle hh;
};

struct profile {
	struct trace *trace;
	const struct timelines *timelines;
	uint64_t period_ns;
	struct sums *samples, *sleeps;
	struct kept_site *kept;
};

struct key {
	struct process_label process;
	struct site_label site;
	int64_t step;
	int tid;
	uint32_t marked; /* in the kernel, or uninterruptible */
};

struct sum {
	uint64_t time_ns, count;
};

/* First goes the thread, then the step, and last the site with its process. */
static void fold(void *key, int times)
{
	struct key *folded = key;

	folded->tid = 0;
	if (times >= 2)
		folded->step = STEPLESS;
	if (times >= 3)
		*folded = (struct key){ .step = STEPLESS, .marked = folded->marked };
}

struct layout {
	enum kind_id kind;
	enum column_id mark, count, time;
};

struct output {
	struct trace *trace;
	struct layout layout;
};

static void put(void *context, const void *key_bytes, const void *value_bytes, bool folded)
{
	const struct output *output = context;
	const struct key *key = key_bytes;
	const struct sum *sum = value_bytes;
	struct row row;

	row_init(&row, output->layout.kind);
	row_set_process(&row, key->process);
	if (folded)
		row_set_boolean(&row, COL_OTHER, true);
	else
		row_set_integer(&row, COL_TID, key->tid);
	row_set_site(&row, key->site);
	row_set_known(&row, COL_STEP, key->step);
	if (key->marked)
		row_set_boolean(&row, output->layout.mark, true);
	row_set_integer(&row, output->layout.count, (int64_t)sum->count);
	row_set_integer(&row, output->layout.time, (int64_t)sum->time_ns);
	trace_put_interval(output->trace, &row);
}

static const struct sums_type per_site = {
	.key_size = sizeof(struct key),
	.value_size = sizeof(struct sum),
	.folds = 3,
	.fold = fold,
	.put = put,
};

void profile_collect(struct profile *profile)
{
	static const struct layout samples = { KIND_CPU_SAMPLE, COL_IN_KERNEL, COL_SAMPLES,
					       COL_CPU_NS };
	static const struct layout sleeps = { KIND_BLOCKED, COL_UNINTERRUPTIBLE, COL_WAITS,
					      COL_BLOCKED_NS };

	sums_flush(profile->samples, &(struct output){ profile->trace, samples });
	sums_flush(profile->sleeps, &(struct output){ profile->trace, sleeps });
}

void profile_add_sample(struct profile *profile, const struct news *news)
{
	const struct journal_entry *entry = &news->entry;
	struct stretch now =
		timelines_at(profile->timelines, news->process->key, (int64_t)entry->first);
	struct key key = {
		.process = trace_label(profile->trace, news->process),
		.site = stacks_site(profile->trace, entry->small),
		.step = now.step < 0 ? STEPLESS : now.step,
		.tid = news->tid,
		.marked = !!(entry->flags & SAMPLE_IN_KERNEL),
	};
	struct sum *sum = sums_value(profile->samples, &key);

	sum->count++;
	sum->time_ns += profile->period_ns;
}

static struct site_label site_of_sleep(struct profile *profile, const struct journal_entry *entry)
{
	struct kept_site *kept = NULL;

	if (entry->flags & (SLEEP_BEGAN_EARLIER | SLEEP_GOES_ON))
		HASH_FIND(hh, profile->kept, &entry->small, sizeof(entry->small), kept);
	if (!kept && !(entry->flags & SLEEP_GOES_ON))
		return stacks_site(profile->trace, entry->small);
	if (!kept) {
		kept = alloc_zeroed(1, sizeof(*kept));
		kept->ticket = entry->small;
		HASH_ADD(hh, profile->kept, ticket, sizeof(kept->ticket), kept);
	}
	if (!kept->site.number)
		kept->site = stacks_site(profile->trace, entry->small);
	kept->idle_ticks = 0;
	return kept->site;
}

void profile_add_sleep(struct profile *profile, const struct news *news, int64_t from_ns,
		       int64_t until_ns)
{
	const struct journal_entry *entry = &news->entry;
	int64_t start_ns = (int64_t)entry->first, end_ns = (int64_t)entry->second;
	struct key key = {
		.site = site_of_sleep(profile, entry),
		.tid = news->tid,
		.marked = !!(entry->flags & SLEEP_UNINTERRUPTIBLE),
	};
	struct stretch stretch;

	end_ns = end_ns < until_ns ? end_ns : until_ns;
	for (int64_t at = start_ns > from_ns ? start_ns : from_ns; at < end_ns;
	     at = stretch.until_ns) {
		stretch = timelines_at(profile->timelines, news->process->key, at);
		if (stretch.step == UNRECORDED)
			continue;
		key.process = trace_label(profile->trace, news->process);
		key.step = stretch.step;

		struct sum *sum = sums_value(profile->sleeps, &key);

		sum->count += at == start_ns && !(entry->flags & SLEEP_BEGAN_EARLIER);
		sum->time_ns +=
			(uint64_t)((stretch.until_ns < end_ns ? stretch.until_ns : end_ns) - at);
	}
}

static void forget_idle(struct profile *profile, uint32_t ticks)
{
	struct kept_site *kept, *next;

	HASH_ITER(hh, profile->kept, kept, next) {
		if (++kept->idle_ticks <= ticks)
			continue;
		HASH_REMOVE(profile->kept, kept);
		free(kept);
	}
}

void profile_tick(struct profile *profile)
{
	forget_idle(profile, TICKS_TO_FORGET);
}

struct profile *profile_new(struct trace *trace, const struct timelines *timelines,
			    uint64_t period_ns)
{
	struct profile *profile = alloc_zeroed(1, sizeof(*profile));

	profile->trace = trace;
	profile->timelines = timelines;
	profile->period_ns = period_ns;
	profile->samples = sums_new(&per_site, trace->settings->max_keys);
	profile->sleeps = sums_new(&per_site, trace->settings->max_keys);
	return profile;
}

void profile_free(struct profile *profile)
{
	if (!profile)
		return;
	forget_idle(profile, 0);
	sums_free(profile->samples);
	sums_free(profile->sleeps);
	free(profile);
}
