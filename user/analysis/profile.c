/* Every measure by call stack, process, thread and step, in a table of bounded size. */
#include "analysis/profile.h"

#include <stdlib.h>

#include "model/alloc.h"

#define SAMPLE_LIMIT (1 << 16)
#define RECORDINGS_BUDGET (8 << 20)

void profile_init(struct profile *profile)
{
	*profile = (struct profile){
		.detail = PROFILE_BY_THREAD,
		.limit = SAMPLE_LIMIT,
		.samples = { .value_size = sizeof(struct figures) },
	};
}

void profile_clear(struct profile *profile)
{
	interner_clear(&profile->samples);
	interner_clear(&profile->recordings);
}

/* Keys of one stack become equal across recordings once its site rows have come. */
static struct sample_key reduced(struct sample_key key, enum profile_detail detail)
{
	if (site_of(key.ref))
		key.ref = &key.ref->site->ref;
	if (detail > PROFILE_BY_STEP)
		key.step = PROFILE_ABSENT;
	if (detail > PROFILE_BY_THREAD)
		key.tid = PROFILE_ABSENT;
	if (detail > PROFILE_BY_PROCESS) {
		key.key = key.pid = PROFILE_ABSENT;
		key.recording = NULL;
	}
	return key;
}

static void rebuild(struct profile *profile)
{
	struct interner old = profile->samples;

	profile->samples = (struct interner){ .value_size = old.value_size };
	for (const struct interned *item = old.items; item; item = item->hh.next) {
		struct sample_key key =
			reduced(*(const struct sample_key *)item->key, profile->detail);

		figures_merge(interner_get(&profile->samples, &key, sizeof(key))->value,
			      item->value);
	}
	interner_clear(&old);
}

/* Rebuilds are a quarter of a table apart, so a row costs constant time on average. */
static void make_room(struct profile *profile)
{
	if (profile->rows < profile->next_rebuild)
		return;
	profile->next_rebuild = profile->rows + profile->limit / 4;
	rebuild(profile);
	while (profile->samples.count > profile->limit / 4 * 3 &&
	       profile->detail < PROFILE_BY_STACK) {
		profile->detail++;
		rebuild(profile);
	}
}

static struct figures *figures_for(struct profile *profile, struct sample_key key)
{
	key = reduced(key, profile->detail);

	const struct interned *known = interner_find(&profile->samples, &key, sizeof(key));

	if (known)
		return known->value;
	if (profile->samples.count >= profile->limit) {
		make_room(profile);
		key = reduced(key, profile->detail);
	}
	if (profile->samples.count >= profile->limit && key.ref &&
	    !interner_find(&profile->samples, &key, sizeof(key))) {
		key.ref = NULL;
		profile->refused++;
	}
	return interner_get(&profile->samples, &key, sizeof(key))->value;
}

static int64_t label_of(const struct row *row, enum column_id column)
{
	return row_has(row, column) ? row_integer(row, column) : PROFILE_ABSENT;
}

static bool is_outside(const struct step_window *steps, const struct row *row)
{
	int64_t step = label_of(row, COL_STEP);
	bool by_step = false;

	for (enum measure_id id = 0; steps->chosen && id < MEASURE_COUNT; id++)
		by_step |= measures[id].by_step && measures[id].kind == row->kind;
	return by_step && (step < steps->first || step > steps->last);
}

void profile_add(struct profile *profile, struct site_table *sites, const struct row *row)
{
	const char *recording = row_text(row, COL_RECORDING);
	struct figures figures;

	if (!figures_of_row(&figures, row) || is_outside(&profile->steps, row))
		return;

	struct sample_key key = {
		.ref = site_table_refer(sites, row),
		.key = label_of(row, COL_KEY),
		.pid = label_of(row, COL_PID),
		.tid = label_of(row, COL_TID),
		.step = label_of(row, COL_STEP),
		.estimated = row_boolean(row, COL_SITE_ESTIMATED),
	};

	if (recording && row_has(row, COL_KEY) && profile->recordings.bytes < RECORDINGS_BUDGET)
		key.recording = interner_text(&profile->recordings, recording)->key;
	profile->rows++;
	figures_merge(&profile->total, &figures);
	figures_merge(figures_for(profile, key), &figures);
}

static int compare_samples(const void *left, const void *right)
{
	const struct sample_key *a = left, *b = right;
	int order = site_compare(site_of(a->ref), site_of(b->ref));

	order = order ? order : amount_order(b->pid, a->pid);
	order = order ? order : amount_order(b->tid, a->tid);
	return order ? order : amount_order(b->step, a->step);
}

struct sample *profile_samples(const struct profile *profile)
{
	struct sample *samples = alloc_zeroed(profile->samples.count, sizeof(*samples));

	for (const struct interned *item = profile->samples.items; item; item = item->hh.next)
		samples[item->number] =
			(struct sample){ *(const struct sample_key *)item->key, item->value };
	qsort(samples, profile->samples.count, sizeof(*samples), compare_samples);
	return samples;
}

struct stack_total profile_next_stack(const struct profile *profile, const struct sample *samples,
				      size_t *at, enum measure_id measure)
{
	struct stack_total stack = { .site = site_of(samples[*at].key.ref) };

	for (; *at < profile->samples.count && site_of(samples[*at].key.ref) == stack.site; ++*at) {
		uint64_t amount = samples[*at].figures->values[measure];

		stack.amount = amount_sum(stack.amount, amount);
		if (stack.site && samples[*at].key.estimated)
			stack.estimated = amount_sum(stack.estimated, amount);
	}
	return stack;
}

struct coverage profile_coverage(const struct profile *profile, enum measure_id measure)
{
	struct coverage coverage = { 0 };

	for (const struct interned *item = profile->samples.items; item; item = item->hh.next) {
		const struct sample_key *key = item->key;
		uint64_t amount = ((const struct figures *)item->value)->values[measure];

		if (!site_of(key->ref))
			coverage.without_site = amount_sum(coverage.without_site, amount);
		else if (key->estimated)
			coverage.estimated = amount_sum(coverage.estimated, amount);
	}
	return coverage;
}
