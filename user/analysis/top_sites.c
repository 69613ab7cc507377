/* Ranks the user's own lines by a measure. Stacks with the same label are one line. */
#include "analysis/top_sites.h"

#include <stdlib.h>
#include <sys/param.h>

#include "model/alloc.h"

/* Callers further out than this say little about a line. */
#define CALLER_DEPTH 6

/* The samples of one label. */
struct group {
	const struct sample *samples;
	size_t count;
	enum measure_id measure;
	uint64_t amount;
};

static const struct site *site_at(const struct group *group, size_t index)
{
	return site_of(group->samples[index].key.ref);
}

static uint64_t amount_at(const struct group *group, size_t index)
{
	return group->samples[index].figures->values[group->measure];
}

/*
 * Frames of other modules are passed over where the line has a source: a parallel region is not
 * ambiguous because some of its threads were started by the runtime.
 */
static const struct site_frame *caller_of(const struct site *site, size_t depth)
{
	const struct site_frame *own = site->frames[site->own];

	for (size_t i = site->own + 1; i < site->count; i++) {
		const struct site_frame *frame = site->frames[i];

		if ((!own->file || (frame->file && frame->module == own->module)) && !--depth)
			return frame;
	}
	return NULL;
}

static void keep_branch(struct branches *branches, struct branch branch)
{
	size_t at = branches->count;

	branches->count = MIN(at + 1, BRANCHES_KEPT);
	for (; at && branches->items[at - 1].amount < branch.amount; at--)
		if (at < BRANCHES_KEPT)
			branches->items[at] = branches->items[at - 1];
	if (at < BRANCHES_KEPT)
		branches->items[at] = branch;
}

/* By the caller at that depth, or with 0 by the innermost function. */
static struct branches branches_at(const struct group *group, size_t depth)
{
	struct interner parts = { .value_size = sizeof(struct branch) };
	struct branches branches = { 0 };

	for (size_t i = 0; i < group->count; i++) {
		const struct site *site = site_at(group, i);
		const struct site_frame *frame = depth ? caller_of(site, depth) : site->frames[0];

		if (!frame || !amount_at(group, i) || (!depth && !site->own))
			continue;

		struct site_frame said = { .function = frame->function, .module = frame->module };

		if (depth) {
			said.file = frame->file;
			said.line = frame->line;
		}

		uintptr_t key[] = { (uintptr_t)said.function, (uintptr_t)said.module,
				    (uintptr_t)said.file, said.line };
		struct branch *part = interner_get(&parts, key, sizeof(key))->value;

		*part = (struct branch){ said, amount_sum(part->amount, amount_at(group, i)) };
	}
	for (const struct interned *part = parts.items; part; part = part->hh.next)
		keep_branch(&branches, *(const struct branch *)part->value);
	interner_clear(&parts);
	return branches;
}

static struct branches callers_of(const struct group *group)
{
	for (size_t depth = 1; depth <= CALLER_DEPTH; depth++) {
		struct branches callers = branches_at(group, depth);

		if (callers.count > 1)
			return callers;
	}
	return (struct branches){ 0 };
}

static size_t count_threads(const struct group *group)
{
	struct interner threads = { 0 };
	bool known = true;

	for (size_t i = 0; i < group->count; i++) {
		const struct sample_key *key = &group->samples[i].key;
		uint64_t thread[] = { (uintptr_t)key->recording, key->key, key->tid };

		if (amount_at(group, i)) {
			known &= key->tid != PROFILE_ABSENT;
			interner_get(&threads, thread, sizeof(thread));
		}
	}

	size_t count = known ? threads.count : 0;

	interner_clear(&threads);
	return count;
}

static struct top_site describe(const struct group *group)
{
	struct top_site top = {
		.label = site_at(group, 0)->label,
		.amount = group->amount,
		.threads = count_threads(group),
		.callers = callers_of(group),
		.callees = branches_at(group, 0),
	};
	uint64_t of_stack = 0, most = 0;

	for (size_t i = 0; i < group->count; i++) {
		figures_merge(&top.figures, group->samples[i].figures);
		if (group->samples[i].key.estimated)
			top.estimated = amount_sum(top.estimated, amount_at(group, i));
		of_stack = amount_sum(of_stack, amount_at(group, i));
		if (i + 1 < group->count && site_at(group, i + 1) == site_at(group, i))
			continue;
		top.stacks += of_stack > 0;
		if (of_stack > most) {
			most = of_stack;
			top.heaviest = site_at(group, i);
		}
		of_stack = 0;
	}
	return top;
}

static int compare_groups(const void *left, const void *right)
{
	const struct group *a = left, *b = right;

	if (a->amount != b->amount)
		return amount_order(a->amount, b->amount);
	return (a->samples > b->samples) - (a->samples < b->samples);
}

struct top_sites top_sites_of(const struct profile *profile, enum measure_id measure, size_t limit)
{
	struct top_sites top = { .coverage = profile_coverage(profile, measure) };

	if (!profile->total.values[measure])
		return top;

	struct sample *samples = profile_samples(profile);
	struct group *groups = alloc_zeroed(profile->samples.count, sizeof(*groups));
	size_t at = 0;

	while (at < profile->samples.count && site_of(samples[at].key.ref)) {
		struct group group = { .samples = samples + at, .measure = measure };
		const struct site_frame *label = site_at(&group, 0)->label;

		for (; at < profile->samples.count &&
		       site_label(site_of(samples[at].key.ref)) == label;
		     at++)
			group.amount = amount_sum(group.amount, amount_at(&group, group.count++));
		if (group.amount)
			groups[top.all++] = group;
	}
	qsort(groups, top.all, sizeof(*groups), compare_groups);
	top.count = MIN(top.all, limit);
	top.items = alloc_zeroed(top.count, sizeof(*top.items));
	for (size_t i = 0; i < top.count; i++)
		top.items[i] = describe(&groups[i]);
	free(groups);
	free(samples);
	return top;
}
