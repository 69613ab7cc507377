/*
 * Sorts ranks into runs of jobs. A run has one Slurm job and world size, no rank twice, and its
 * ranks were at work at about the same time.
 */
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "analysis/cluster/model.h"
#include "model/alloc.h"

/* How far apart two hosts' clocks may be. */
#define CLOCK_SLACK_NS (600 * 1000000000LL)
/* How many earlier runs a rank is tried against. */
#define MOST_CANDIDATES 64

struct span {
	int64_t from_ns, until_ns;
};

struct run {
	struct rank **ranks;
	size_t count, capacity;
	struct span span;
	bool is_ambiguous;
};

struct runs {
	struct run *items;
	size_t count, capacity;
};

static int compare_texts(const char *a, const char *b)
{
	return a && b ? strcmp(a, b) : COMPARE(!!a, !!b);
}

/* Ranks that differ in this are never of one job. Without a global rank, only a group joins. */
static int compare_kinds(const struct rank *a, const struct rank *b)
{
	bool a_is_ranked = a->is.rank != UNKNOWN, b_is_ranked = b->is.rank != UNKNOWN;

	return compare_texts(a->job_name, b->job_name) ?:
	       COMPARE(a->is.world_size, b->is.world_size) ?:
	       COMPARE(a_is_ranked, b_is_ranked) ?:
	       a_is_ranked ? 0 : compare_texts(a->signature, b->signature);
}

static struct span span_of(const struct rank *rank)
{
	return (struct span){ own_time(rank, MIN(rank->joined_ns, rank->first_ns)),
			      own_time(rank, rank->last_ns) };
}

static int compare_names(const struct rank *a, const struct rank *b)
{
	return strcmp(a->is.host, b->is.host) ?: strcmp(a->is.recording, b->is.recording) ?:
						 COMPARE(a->is.key, b->is.key);
}

static int by_kind_and_time(const void *left, const void *right)
{
	const struct rank *a = *(struct rank *const *)left, *b = *(struct rank *const *)right;

	return compare_kinds(a, b) ?: COMPARE(a->is.is_silent, b->is.is_silent) ?:
	       COMPARE(span_of(a).from_ns, span_of(b).from_ns) ?: compare_names(a, b);
}

/* Not above 0 where they overlap. */
static int64_t gap_between(struct span a, struct span b)
{
	return MAX(a.from_ns, b.from_ns) - MIN(a.until_ns, b.until_ns);
}

/* Negative where the rank cannot be of this run; else the more, the likelier. */
static int affinity(const struct run *run, const struct rank *rank)
{
	const struct rank *first = run->ranks[0];
	bool has_sibling = false;

	for (size_t i = 0; i < run->count; i++) {
		const struct rank *other = run->ranks[i];

		if (other->place == rank->place)
			return -1;
		has_sibling |= other->recording == rank->recording &&
			       other->parent_key == rank->parent_key && rank->parent_key != UNKNOWN;
	}
	return 8 * has_sibling + 4 * (first->signature == rank->signature) +
	       2 * (first->is.comm == rank->is.comm) + (first->is.boundary == rank->is.boundary);
}

static void add_rank(struct run *run, struct rank *rank)
{
	struct span span = span_of(rank);

	if (!run->count)
		run->span = span;
	run->span.from_ns = MIN(run->span.from_ns, span.from_ns);
	run->span.until_ns = MAX(run->span.until_ns, span.until_ns);
	*POINTER_PUSH(run->ranks, run->count, run->capacity) = rank;
}

static struct run *best_run(struct runs *runs, const struct rank *rank, int64_t slack_ns)
{
	struct run *best = NULL, *rival = NULL;
	int best_affinity = -1;

	for (size_t i = runs->count - MIN(runs->count, MOST_CANDIDATES); i < runs->count; i++) {
		struct run *run = &runs->items[i];

		if (!run->count || gap_between(run->span, span_of(rank)) > slack_ns)
			continue;

		int score = affinity(run, rank);

		if (score > best_affinity) {
			best = run;
			best_affinity = score;
			rival = NULL;
		} else if (best && score == best_affinity) {
			rival = run;
		}
	}
	if (rival && rank->is.is_silent)
		return NULL;
	if (rival)
		best->is_ambiguous = rival->is_ambiguous = true;
	return best;
}

/* On one host there is one clock, so that what is apart in time is another run. */
static bool can_unite(const struct run *a, const struct run *b)
{
	for (size_t i = 0; i < a->count; i++)
		for (size_t j = 0; j < b->count; j++)
			if (a->ranks[i]->place == b->ranks[j]->place ||
			    a->ranks[i]->is.host == b->ranks[j]->is.host)
				return false;
	return true;
}

/* Hosts whose clocks are off by more than the recordings last. The nearest goes first. */
static void unite_across_clocks(struct runs *runs)
{
	for (size_t i = 1; i < runs->count; i++) {
		struct run *late = &runs->items[i], *best = NULL;

		for (size_t j = i; j-- > i - MIN(i, MOST_CANDIDATES) && !best;) {
			struct run *early = &runs->items[j];

			if (early->count &&
			    gap_between(early->span, late->span) <= CLOCK_SLACK_NS &&
			    early->ranks[0]->is.comm == late->ranks[0]->is.comm &&
			    can_unite(early, late))
				best = early;
		}
		if (!best)
			continue;
		for (size_t j = 0; j < late->count; j++)
			add_rank(best, late->ranks[j]);
		best->is_ambiguous |= late->is_ambiguous;
		late->count = 0;
	}
}

static int by_place(const void *left, const void *right)
{
	const struct rank *a = *(struct rank *const *)left, *b = *(struct rank *const *)right;

	return COMPARE(a->place, b->place);
}

static void add_job(struct cluster *cluster, struct run *run)
{
	if (!run->count) {
		free(run->ranks);
		return;
	}

	struct cluster_job *job = alloc_zeroed(1, sizeof(*job));

	qsort(run->ranks, run->count, sizeof(void *), by_place);
	*job = (struct cluster_job){ .name = run->ranks[0]->job_name,
				     .world_size = run->ranks[0]->is.world_size,
				     .ranks = (const struct cluster_rank **)run->ranks,
				     .rank_count = run->count,
				     .is_ambiguous = run->is_ambiguous };
	for (size_t i = 0; i < run->count; i++)
		run->ranks[i]->is.job = job;
	*POINTER_PUSH(cluster->jobs, cluster->job_count, cluster->job_capacity) = job;
}

/* The silent ones come last, and only fill places that no rank at work has taken. */
static void form_runs(struct cluster *cluster, struct rank **ranks, size_t count)
{
	struct runs runs = { 0 };
	size_t i = 0;

	for (; i < count && !ranks[i]->is.is_silent; i++) {
		struct run *run = ranks[i]->place == UNKNOWN ? NULL : best_run(&runs, ranks[i], 0);

		add_rank(run ?: ARRAY_PUSH(runs.items, runs.count, runs.capacity), ranks[i]);
	}
	if (ranks[0]->place != UNKNOWN)
		unite_across_clocks(&runs);
	/* Backwards, since a rank is younger than the shell that started it. */
	for (size_t j = count; j-- > i;) {
		struct run *run = ranks[j]->place == UNKNOWN ? NULL : best_run(&runs, ranks[j], 0);

		if (run)
			*POINTER_PUSH(run->ranks, run->count, run->capacity) = ranks[j];
	}
	for (i = 0; i < runs.count; i++)
		add_job(cluster, &runs.items[i]);
	free(runs.items);
}

static int largest_first(const void *left, const void *right)
{
	const struct cluster_job *a = *(struct cluster_job *const *)left;
	const struct cluster_job *b = *(struct cluster_job *const *)right;

	return COMPARE(b->rank_count, a->rank_count) ?:
	       COMPARE(span_of(job_rank(a, 0)).from_ns, span_of(job_rank(b, 0)).from_ns) ?:
	       compare_names(job_rank(a, 0), job_rank(b, 0));
}

void jobs_form(struct cluster *cluster)
{
	struct rank **ranks = cluster->ranks;
	size_t count = cluster->rank_count;

	if (!count)
		return;
	qsort(ranks, count, sizeof(void *), by_kind_and_time);
	for (size_t first = 0, end = 0; first < count; first = end) {
		while (end < count && !compare_kinds(ranks[first], ranks[end]))
			end++;
		form_runs(cluster, ranks + first, end - first);
	}
	if (cluster->job_count)
		qsort(cluster->jobs, cluster->job_count, sizeof(void *), largest_first);
	cluster->rank_count = 0;
	for (size_t i = 0; i < cluster->job_count; i++) {
		cluster->jobs[i]->index = i;
		for (size_t j = 0; j < cluster->jobs[i]->rank_count; j++) {
			ranks[cluster->rank_count] = job_rank(cluster->jobs[i], j);
			ranks[cluster->rank_count]->is.index = cluster->rank_count;
			cluster->rank_count++;
		}
	}
}
