/* Finds the true duration of matched collectives, and folds them by operation and size. */
#include "analysis/cluster/bandwidth.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "analysis/cluster/arrivals.h"
#include "model/alloc.h"

#define LINE_LIMIT 512
#define SAMPLE_LIMIT 2048
/* The part of a rooted call's time within which all ranks must have entered it. */
#define TOGETHER 0.1

struct definition {
	const char *op;
	bool is_per_rank; /* the recorded bytes are one rank's part of nccl-tests' size */
	int passes;	  /* the bus factor is this times (n - 1) / n; 0 where it is 1 */
};

/* The *GetBw() functions of nccl-tests. */
static const struct definition definitions[] = {
	{ "allreduce", false, 2 }, { "reduce_scatter", true, 1 }, { "allgather", true, 1 },
	{ "alltoall", true, 1 },   { "gather", true, 1 },	  { "scatter", true, 1 },
	{ "broadcast", false, 0 }, { "reduce", false, 0 },
};

static const struct {
	const char *name, *reason, *reason_for_one;
} gaps[BANDWIDTH_GAPS] = {
	[BANDWIDTH_ENQUEUED] = { "enqueued", "only enqueue, so their duration is unknown",
				 "only enqueues, so its duration is unknown" },
	[BANDWIDTH_UNMATCHED] = { "unmatched",
				  "were not matched and timed in every rank of their group, so the "
				  "last arrival is unknown",
				  "was not matched and timed in every rank of its group" },
	[BANDWIDTH_UNSEPARATED] = { "unseparated",
				    "have a root and were not seen to begin together, so their "
				    "time may be waiting",
				    "has a root, so its time may be waiting" },
	[BANDWIDTH_UNDEFINED] = { "undefined", "have no size that nccl-tests defines",
				  "has no size that nccl-tests defines" },
	[BANDWIDTH_NO_ROOM] = { "no_room", "found no room in the table",
				"found no room in the table" },
};

static const struct definition *definition_of(const char *op)
{
	for (size_t i = 0; i < ARRAY_SIZE(definitions); i++)
		if (!strcmp(op, definitions[i].op))
			return &definitions[i];
	return NULL;
}

static int compare_lines(const void *left, const void *right)
{
	const struct bandwidth_line *a = left, *b = right;
	int order = strcmp(a->op, b->op);

	order = order ? order : amount_order(b->ranks, a->ranks);
	order = order ? order : amount_order(b->size_class_bytes, a->size_class_bytes);
	return order ? order : amount_order(b->timing, a->timing);
}

const struct bandwidth_line *bandwidths_find(const struct bandwidths *bandwidths,
					     const struct bandwidth_line *like)
{
	if (!bandwidths->count)
		return NULL;
	return bsearch(like, bandwidths->lines, bandwidths->count, sizeof(*like), compare_lines);
}

static struct bandwidth_line *line_like(struct bandwidths *bandwidths,
					const struct bandwidth_line *like)
{
	const struct bandwidth_line *known = bandwidths_find(bandwidths, like);
	size_t place = bandwidths->count;

	if (known)
		return &bandwidths->lines[known - bandwidths->lines];
	if (bandwidths->count == LINE_LIMIT)
		return NULL;
	if (!bandwidths->lines)
		bandwidths->lines = alloc_zeroed(LINE_LIMIT, sizeof(*like));
	for (; place && compare_lines(&bandwidths->lines[place - 1], like) > 0; place--)
		bandwidths->lines[place] = bandwidths->lines[place - 1];
	bandwidths->count++;
	bandwidths->lines[place] = *like;
	bandwidths->lines[place].moments = alloc_zeroed(SAMPLE_LIMIT, sizeof(*like->moments));
	bandwidths->lines[place].matches_per_moment = 1;
	return &bandwidths->lines[place];
}

static int compare_moments(const void *left, const void *right)
{
	const struct bandwidth_moment *a = left, *b = right;

	return (a->start_ns > b->start_ns) - (a->start_ns < b->start_ns);
}

static void join_moments(struct bandwidth_moment *into, const struct bandwidth_moment *from)
{
	into->bytes += from->bytes;
	into->duration_ns += from->duration_ns;
}

static void add_moment(struct bandwidth_line *line, struct bandwidth_moment moment)
{
	if (line->matches++ % line->matches_per_moment) {
		join_moments(&line->moments[line->sample_count - 1], &moment);
		return;
	}
	if (line->sample_count == SAMPLE_LIMIT) {
		qsort(line->moments, SAMPLE_LIMIT, sizeof(moment), compare_moments);
		line->sample_count /= 2;
		line->matches_per_moment *= 2;
		for (size_t i = 0; i < line->sample_count; i++) {
			line->moments[i] = line->moments[2 * i];
			join_moments(&line->moments[i], &line->moments[2 * i + 1]);
		}
	}
	line->moments[line->sample_count++] = moment;
}

static bool is_whole(const struct cluster_group *group, const struct cluster_match *match)
{
	if (!match->is_uniform || (int64_t)match->arrival_count != group->size)
		return false;
	for (size_t i = 0; i < match->arrival_count; i++)
		if (!arrival_is_timed(&match->arrivals[i]))
			return false;
	return true;
}

/* The rank that arrives last waits for nobody. */
static double shortest_ns(const struct cluster_match *match)
{
	int64_t shortest = INT64_MAX;

	for (size_t i = 0; i < match->arrival_count; i++)
		shortest = MIN(shortest, match->arrivals[i].host_total_ns);
	return (double)shortest;
}

/* Hosts' wall clocks may pair different calls, of which even the shortest may have waited. */
static bool may_be_mismatched(const struct cluster_match *match)
{
	const struct cluster_clock *clock = match->arrivals[0].member->rank->clock;

	for (size_t i = 1; i < match->arrival_count && match->alignment >= ALIGN_WALL_CLOCK; i++)
		if (match->arrivals[i].member->rank->clock != clock)
			return true;
	return false;
}

/* Some ranks leave a rooted call before others enter, so only one begun together is timed. */
static double rooted_ns(const struct cluster_match *match)
{
	const struct cluster_arrival *first = &match->arrivals[0];
	double earliest = 0, latest = 0, end = 0, error = 0;

	for (size_t i = 0; i < match->arrival_count; i++) {
		const struct cluster_arrival *arrival = &match->arrivals[i];
		double entry = arrival_after_ns(arrival, first);

		earliest = MIN(earliest, entry);
		latest = MAX(latest, entry);
		end = MAX(end, entry + (double)arrival->host_total_ns);
		error = MAX(error, arrival_error_ns(arrival, first));
	}
	if (match->calls != 1 || latest - earliest + 2 * error > TOGETHER * (end - latest))
		return 0;
	return end - latest;
}

static bool is_defined(const struct cluster_group *group, const struct cluster_match *match)
{
	return definition_of(match->op) && match->calls > 0 && match->bytes >= match->calls &&
	       group->size != 1;
}

/* This and the next two return why the match is left out, or BANDWIDTH_GAPS. */
static enum bandwidth_gap add_timed(struct bandwidths *bandwidths,
				    const struct cluster_group *group,
				    const struct cluster_match *match, double duration_ns,
				    enum bandwidth_timing timing)
{
	const struct definition *definition = definition_of(match->op);
	double ranks = (double)group->size, bytes = (double)match->bytes;

	if (duration_ns <= 0)
		return BANDWIDTH_UNSEPARATED;
	/* gloo's alltoall is given the whole buffer. */
	if (definition->is_per_rank &&
	    (strcmp(group->runtime, "gloo") != 0 || strcmp(match->op, "alltoall") != 0))
		bytes *= ranks;

	struct bandwidth_line like = {
		.op = definition->op,
		.size_class_bytes = 1ULL << (63 - __builtin_clzll(match->bytes / match->calls)),
		.ranks = (uint32_t)group->size,
		.timing = timing,
		.bus_factor = definition->passes ? definition->passes * (ranks - 1) / ranks : 1,
	};
	struct bandwidth_line *line = line_like(bandwidths, &like);

	if (!line)
		return BANDWIDTH_NO_ROOM;
	line->calls = amount_sum(line->calls, match->calls);
	line->bytes += bytes;
	line->duration_ns += duration_ns;
	add_moment(line,
		   (struct bandwidth_moment){ match->arrivals[0].entry_ns, bytes, duration_ns });
	return BANDWIDTH_GAPS;
}

static enum bandwidth_gap add_blocking(struct bandwidths *bandwidths,
				       const struct cluster_group *group,
				       const struct cluster_match *match)
{
	if (!is_defined(group, match))
		return BANDWIDTH_UNDEFINED;
	if (!is_whole(group, match))
		return BANDWIDTH_UNMATCHED;
	return add_timed(bandwidths, group, match,
			 match_joins_all(match) ? shortest_ns(match) : rooted_ns(match),
			 match->calls == 1 && !may_be_mismatched(match) ? BANDWIDTH_LAST_ARRIVAL
									: BANDWIDTH_LEAST_SUM);
}

/* A kernel waits for the last rank's, so the shortest holds the least waiting. */
static enum bandwidth_gap add_on_device(struct bandwidths *bandwidths,
					const struct cluster_group *group,
					const struct cluster_match *match)
{
	double shortest = INFINITY, longest = 0;
	int64_t ranks = 0;

	if (!is_defined(group, match))
		return BANDWIDTH_UNDEFINED;
	if (group->size == CLUSTER_UNKNOWN)
		return BANDWIDTH_UNMATCHED;
	for (size_t i = 0; i < match->arrival_count; i++) {
		const struct cluster_arrival *arrival = &match->arrivals[i];

		if (arrival->calls != match->calls || arrival->bytes != match->bytes)
			continue;
		shortest = fmin(shortest, (double)arrival->device_total_ns);
		longest = fmax(longest, (double)arrival->device_total_ns);
		ranks++;
	}

	bool is_exact = ranks == group->size && match->calls == 1 && !may_be_mismatched(match);
	enum bandwidth_timing timing = is_exact ? BANDWIDTH_DEVICE : BANDWIDTH_DEVICE_LEAST;

	if (match_joins_all(match))
		return add_timed(bandwidths, group, match, shortest, timing);
	/* A root may be done before the data has arrived, so here all must have taken as long. */
	if (ranks != group->size || longest - shortest > TOGETHER * longest)
		return BANDWIDTH_UNSEPARATED;
	return add_timed(bandwidths, group, match, longest, timing);
}

static uint64_t calls_of_ranks(const struct cluster_match *match)
{
	uint64_t calls = 0;

	for (size_t i = 0; i < match->arrival_count; i++)
		calls = amount_sum(calls, MAX(match->arrivals[i].calls, 0));
	return calls;
}

static void leave_out(struct bandwidths *bandwidths, enum bandwidth_gap gap, uint64_t calls)
{
	if (gap != BANDWIDTH_GAPS)
		bandwidths->left_out[gap] = amount_sum(bandwidths->left_out[gap], calls);
}

/*
 * Ranks whose rows begin at different calls give a match each. So that a call counts once, only the
 * matches of one member do. Returns the calls, of each rank, that have a device time.
 */
static uint64_t add_device_calls(struct bandwidths *bandwidths, const struct cluster_group *group)
{
	const struct cluster_member *counted = NULL;
	uint64_t calls = 0;

	for (size_t i = 0; i < group->member_count && !counted; i++)
		if (group->members[i]->has_device_times)
			counted = group->members[i];
	if (!counted)
		return 0;

	struct cluster_matches *matches = cluster_matches_open_on_device(group);

	for (const struct cluster_match *match; (match = cluster_matches_next(matches));) {
		calls = amount_sum(calls, calls_of_ranks(match));
		if (match->arrivals[0].member == counted)
			leave_out(bandwidths, add_on_device(bandwidths, group, match),
				  calls_of_ranks(match));
	}
	cluster_matches_close(matches);
	return calls;
}

static void add_group(struct bandwidths *bandwidths, const struct cluster_group *group)
{
	struct cluster_matches *matches = cluster_matches_open(group);
	uint64_t enqueued = 0;

	for (const struct cluster_match *match; (match = cluster_matches_next(matches));) {
		if (match->is_blocking)
			leave_out(bandwidths, add_blocking(bandwidths, group, match),
				  calls_of_ranks(match));
		else
			enqueued = amount_sum(enqueued, calls_of_ranks(match));
	}
	cluster_matches_close(matches);

	uint64_t timed = add_device_calls(bandwidths, group);

	leave_out(bandwidths, BANDWIDTH_ENQUEUED, enqueued - MIN(timed, enqueued));
}

static void finish_line(struct bandwidth_line *line)
{
	line->algorithm_bytes_per_s = line->bytes / line->duration_ns * 1e9;
	line->bus_bytes_per_s = line->algorithm_bytes_per_s * line->bus_factor;
	line->samples = alloc_zeroed(line->sample_count, sizeof(*line->samples));
	for (size_t i = 0; i < line->sample_count; i++)
		line->samples[i] = line->moments[i].bytes / line->moments[i].duration_ns * 1e9;
	reals_sort(line->samples, line->sample_count);
}

struct bandwidths bandwidths_of(const struct totals *totals)
{
	struct bandwidths bandwidths = { 0 };

	for (size_t i = 0; i < cluster_job_count(totals->cluster); i++) {
		const struct cluster_job *job = cluster_job(totals->cluster, i);

		for (size_t group = 0; group < job->group_count; group++)
			add_group(&bandwidths, job->groups[group]);
	}
	for (size_t i = 0; i < bandwidths.count; i++)
		finish_line(&bandwidths.lines[i]);
	return bandwidths;
}

void bandwidths_clear(struct bandwidths *bandwidths)
{
	for (size_t i = 0; i < bandwidths->count; i++) {
		free(bandwidths->lines[i].samples);
		free(bandwidths->lines[i].moments);
	}
	free(bandwidths->lines);
	*bandwidths = (struct bandwidths){ 0 };
}

double bandwidth_quantile(const struct bandwidth_line *line, double share)
{
	return line->samples[(size_t)(share * (double)(line->sample_count - 1))];
}

const char *bandwidth_timing_name(enum bandwidth_timing timing)
{
	static const char *const names[] = { "last_arrival", "least_sum", "device",
					     "device_least" };

	return names[timing];
}

char *bandwidths_explain(const struct bandwidth_line *lines, size_t count)
{
	bool has[BANDWIDTH_DEVICE_LEAST + 1] = { 0 };

	for (size_t i = 0; i < count; i++)
		has[lines[i].timing] = true;
	return alloc_printf(
		"%s%s%s",
		has[BANDWIDTH_LEAST_SUM]
			? " > marks times that may hold waiting: of calls that were timed together "
			  "(--events times each), or matched by the wall clock."
			: "",
		has[BANDWIDTH_DEVICE] || has[BANDWIDTH_DEVICE_LEAST]
			? " (device) marks the kernel's time, on the rank where it was shortest."
			: "",
		has[BANDWIDTH_DEVICE_LEAST]
			? " With >, that may hold waiting: not every rank was timed and surely "
			  "matched, or calls were timed together (--events times each)."
			: "");
}

const char *bandwidth_gap_name(enum bandwidth_gap gap)
{
	return gaps[gap].name;
}

const char *bandwidth_gap_reason(enum bandwidth_gap gap)
{
	return gaps[gap].reason;
}

const char *bandwidth_gap_reason_for_one(enum bandwidth_gap gap)
{
	return gaps[gap].reason_for_one;
}
