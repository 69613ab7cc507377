/*
 * Estimates how far each host's clock is from the reference host's. No rank leaves a blocking
 * all-to-all call before the last has entered, which bounds the offset from both sides. The
 * estimate is the difference of the exits: the middle of the bounds would be skewed by a late rank.
 */
#include <stdlib.h>
#include <sys/param.h>

#include "analysis/cluster/evidence.h"
#include "analysis/cluster/numbers.h"
#include "model/alloc.h"

#define MOST_SAMPLES 1024
#define MOST_HOPS 4
#define LEAST_FOR_DRIFT 30
/* The most by which Linux lets NTP slew a clock, for each of two hosts. */
#define GREATEST_DRIFT 0.001

struct sample {
	int64_t at_ns;
	int64_t offset_ns, least_ns, most_ns;
};

/* The latest entry and the earliest exit of some ranks in one call. */
struct passage {
	int64_t entry_ns, exit_ns;
};

struct host {
	struct sample *samples; /* one in 2^thinning of them */
	size_t count, capacity, seen;
	unsigned int thinning;
	struct passage passage; /* in the match at hand */
	bool is_in_match;
};

static void assign_clocks(struct cluster_job *job)
{
	struct interner hosts = { 0 };

	for (size_t i = 0; i < job->rank_count; i++)
		interner_text(&hosts, job->ranks[i]->host);
	job->clock_count = hosts.count;
	job->clocks = alloc_zeroed(hosts.count, sizeof(*job->clocks));
	for (size_t i = 0; i < job->rank_count; i++) {
		struct rank *rank = job_rank(job, i);
		size_t number = interner_text(&hosts, rank->is.host)->number;

		rank->is.clock = &job->clocks[number];
		job->clocks[number] = (struct cluster_clock){
			.host = rank->is.host,
			.method = number ? CLOCK_WALL : CLOCK_REFERENCE,
			.at_ns = rank->recording->origin_ns,
			.error_ns = number ? UNKNOWN : 0,
			.spread_ns = UNKNOWN,
		};
	}
	interner_clear(&hosts);
}

static void add_sample(struct host *host, struct sample sample)
{
	if (host->seen++ % (1ULL << host->thinning))
		return;
	*ARRAY_PUSH(host->samples, host->count, host->capacity) = sample;
	if (host->count < MOST_SAMPLES)
		return;
	host->count /= 2;
	host->thinning++;
	for (size_t i = 0; i < host->count; i++)
		host->samples[i] = host->samples[2 * i];
}

static void narrow(struct passage *passage, int64_t entry_ns, int64_t exit_ns)
{
	passage->entry_ns = MAX(passage->entry_ns, entry_ns);
	passage->exit_ns = MIN(passage->exit_ns, exit_ns);
}

/* A match that rests on the wall clock would only tell what was assumed. */
static bool is_usable(const struct cluster_arrival *arrival)
{
	return arrival->is_timed && arrival->member->alignment < ALIGN_WALL_CLOCK;
}

static void add_match(const struct cluster_job *job, struct host *hosts,
		      const struct cluster_match *match)
{
	const struct passage open = { INT64_MIN, INT64_MAX };
	struct passage known = open;
	int64_t known_exit_ns = INT64_MAX;

	for (size_t i = 0; i < match->arrival_count; i++) {
		const struct cluster_arrival *arrival = &match->arrivals[i];
		const struct cluster_clock *clock = arrival->member->rank->clock;
		struct host *host = &hosts[clock - job->clocks];

		if (!is_usable(arrival))
			continue;

		int64_t exit_ns = arrival->entry_ns + arrival->host_max_ns;

		if (clock->method != CLOCK_WALL) {
			narrow(&known, arrival->entry_ns - clock->error_ns,
			       exit_ns + clock->error_ns);
			known_exit_ns = MIN(known_exit_ns, exit_ns);
			continue;
		}
		if (!host->is_in_match)
			host->passage = open;
		host->is_in_match = true;
		narrow(&host->passage, arrival->entry_ns, exit_ns);
	}
	for (size_t i = 0; i < match->arrival_count; i++) {
		struct host *host = &hosts[match->arrivals[i].member->rank->clock - job->clocks];
		struct passage own = host->passage;

		if (host->is_in_match && known_exit_ns != INT64_MAX)
			add_sample(host, (struct sample){ own.exit_ns, own.exit_ns - known_exit_ns,
							  own.entry_ns - known.exit_ns,
							  own.exit_ns - known.entry_ns });
		host->is_in_match = false;
	}
}

static void add_group(const struct cluster_group *group, struct host *hosts)
{
	size_t unmeasured = 0;

	for (size_t i = 0; i < group->member_count; i++)
		unmeasured += group->members[i]->rank->clock->method == CLOCK_WALL;
	if (!unmeasured || unmeasured == group->member_count ||
	    !cluster_is_blocking(group->runtime, "barrier"))
		return;

	struct cluster_matches *matches = cluster_matches_open(group);

	for (const struct cluster_match *match; (match = cluster_matches_next(matches));)
		if (calls_synchronise(group->runtime, match->op, match->bytes))
			add_match(group->job, hosts, match);
	cluster_matches_close(matches);
}

static int by_time(const void *left, const void *right)
{
	return COMPARE(((const struct sample *)left)->at_ns, ((const struct sample *)right)->at_ns);
}

static int64_t offset_at(const struct cluster_clock *clock, int64_t own_ns)
{
	return own_ns - cluster_clock_time(clock, own_ns);
}

/* The median of what the samples' offsets have beyond the clock's, or of its size. */
static int64_t residue(const struct cluster_clock *clock, const struct sample *samples,
		       size_t count, bool is_distance)
{
	struct numbers residues = { 0 };

	for (size_t i = 0; i < count; i++) {
		int64_t beyond_ns = samples[i].offset_ns - offset_at(clock, samples[i].at_ns);

		numbers_add(&residues, is_distance ? llabs(beyond_ns) : beyond_ns);
	}

	int64_t median_ns = numbers_median(&residues);

	numbers_clear(&residues);
	return median_ns;
}

static void centre(struct cluster_clock *clock, const struct host *host)
{
	clock->offset_ns += residue(clock, host->samples, host->count, false);
	clock->spread_ns = residue(clock, host->samples, host->count, true);
}

/* A line through the medians of the first and the last third, if it fits clearly better. */
static void fit(struct cluster_clock *clock, struct host *host)
{
	const struct sample *samples = host->samples;
	size_t third = host->count / 3;

	qsort(host->samples, host->count, sizeof(*samples), by_time);
	clock->at_ns = samples[host->count / 2].at_ns;
	clock->matches = host->seen;
	centre(clock, host);
	if (host->count < LEAST_FOR_DRIFT)
		return;

	const struct sample *late = samples + host->count - third;
	int64_t gain_ns =
		residue(clock, late, third, false) - residue(clock, samples, third, false);
	int64_t span_ns = MAX(late[third / 2].at_ns - samples[third / 2].at_ns, 1);
	struct cluster_clock drifting = *clock;

	drifting.drift = (double)gain_ns / (double)span_ns;
	if (MAX(drifting.drift, -drifting.drift) > GREATEST_DRIFT)
		return;
	centre(&drifting, host);
	if (drifting.spread_ns < clock->spread_ns / 3 * 2)
		*clock = drifting;
}

/* Bounds that contradict each other show a clock that jumped or wandered by about that much. */
static void bound(struct cluster_clock *clock, const struct host *host)
{
	int64_t least_ns = INT64_MIN, most_ns = INT64_MAX, move_ns = 0;

	for (size_t i = 0; i < host->count; i++) {
		const struct sample *sample = &host->samples[i];
		int64_t offset_ns = offset_at(clock, sample->at_ns);

		least_ns = MAX(least_ns, sample->least_ns - offset_ns);
		most_ns = MIN(most_ns, sample->most_ns - offset_ns);
	}
	clock->is_unsteady = least_ns > most_ns;
	if (!clock->is_unsteady)
		move_ns = MIN(MAX(0, least_ns), most_ns);
	clock->offset_ns += move_ns;
	clock->error_ns = MAX(llabs(least_ns - move_ns), llabs(most_ns - move_ns));
}

/* Hosts that share no group with the reference are reached through those that do. */
static bool measure_by_collectives(struct cluster_job *job, struct host *hosts)
{
	bool has_grown = false;

	for (size_t i = 0; i < job->group_count; i++)
		add_group(job->groups[i], hosts);
	for (size_t i = 0; i < job->clock_count; i++) {
		if (job->clocks[i].method != CLOCK_WALL || !hosts[i].count)
			continue;
		fit(&job->clocks[i], &hosts[i]);
		bound(&job->clocks[i], &hosts[i]);
		job->clocks[i].method = CLOCK_COLLECTIVES;
		has_grown = true;
	}
	return has_grown;
}

static bool has_sure_steps(const struct rank *rank)
{
	return rank->is.alignment < ALIGN_WALL_CLOCK;
}

static void add_steps(struct host *host, const struct rank *anchor, const struct track *anchors,
		      const struct rank *rank, bool after_wait)
{
	struct track track = track_of_steps(rank, after_wait);
	int64_t shift = rank->is.step_shift - anchor->is.step_shift;

	for (size_t i = 0, j = 0; i < track.count; i++) {
		const struct point *point = &track.points[i];

		while (j < anchors->count && anchors->points[j].number < point->number + shift)
			j++;
		if (j < anchors->count && anchors->points[j].number == point->number + shift)
			add_sample(host,
				   (struct sample){ .at_ns = point->time_ns,
						    .offset_ns = point->time_ns -
								 anchors->points[j].time_ns });
	}
	track_clear(&track);
}

static void measure_by_steps(struct cluster_job *job, struct host *hosts)
{
	const struct rank *anchor = NULL;

	for (size_t i = 0; i < job->rank_count; i++) {
		const struct rank *rank = job_rank(job, i);

		if (rank->is.clock == job->clocks && has_sure_steps(rank) &&
		    (!anchor || rank->steps.count > anchor->steps.count))
			anchor = rank;
	}
	if (!anchor)
		return;

	bool after_wait = job_waits_first(job);
	struct track anchors = track_of_steps(anchor, after_wait);

	for (size_t i = 0; i < job->rank_count; i++) {
		const struct rank *rank = job_rank(job, i);

		/* Ranks that make no collective need not keep step, however they began. */
		if (rank->is.clock->method == CLOCK_WALL && has_sure_steps(rank) &&
		    (rank->is.member_count || rank->is.alignment == ALIGN_STEP_TIMES))
			add_steps(&hosts[rank->is.clock - job->clocks], anchor, &anchors, rank,
				  after_wait);
	}
	track_clear(&anchors);
	for (size_t i = 0; i < job->clock_count; i++) {
		if (job->clocks[i].method != CLOCK_WALL || !hosts[i].count)
			continue;
		fit(&job->clocks[i], &hosts[i]);
		job->clocks[i].method = CLOCK_STEP_TIMES;
	}
}

void clocks_estimate(struct cluster_job *job)
{
	assign_clocks(job);
	if (job->clock_count == 1)
		return;

	struct host *hosts = alloc_zeroed(job->clock_count, sizeof(*hosts));

	for (int hop = 0; hop < MOST_HOPS && measure_by_collectives(job, hosts); hop++)
		;
	measure_by_steps(job, hosts);
	for (size_t i = 0; i < job->clock_count; i++)
		free(hosts[i].samples);
	free(hosts);
}
