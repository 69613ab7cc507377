/* The merged model's life, and the ways to read it. */
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "analysis/cluster/model.h"
#include "model/alloc.h"

/* The last step is cut at the end of the trace, unless the process ended before. */
#define EXIT_MARGIN_NS 500000000

struct cluster *cluster_new(void)
{
	struct cluster *cluster = alloc_zeroed(1, sizeof(*cluster));

	cluster->recordings.value_size = sizeof(struct recording);
	cluster->processes.value_size = sizeof(struct rank);
	cluster->members.value_size = sizeof(struct member);
	cluster_set_limit(cluster, CLUSTER_REPORT_LIMIT);
	return cluster;
}

static void free_job(struct cluster_job *job)
{
	for (size_t i = 0; i < job->group_count; i++) {
		free(job->groups[i]->members);
		free((void *)job->groups[i]);
	}
	free(job->groups);
	free(job->ranks);
	free(job->clocks);
	free(job);
}

void cluster_free(struct cluster *cluster)
{
	if (!cluster)
		return;
	for (size_t i = 0; i < cluster->job_count; i++)
		free_job(cluster->jobs[i]);
	for (const struct interned *item = cluster->members.items; item; item = item->hh.next) {
		struct member *member = item->value;

		series_clear(&member->batches);
		series_clear(&member->events);
		series_clear(&member->device_batches);
		series_clear(&member->device_events);
		free(member->segments);
	}
	for (const struct interned *item = cluster->processes.items; item; item = item->hh.next) {
		struct rank *rank = item->value;

		series_clear(&rank->steps);
		series_clear(&rank->rows);
		free(rank->is.members);
		free(rank->pending);
	}
	interner_clear(&cluster->texts);
	interner_clear(&cluster->recordings);
	interner_clear(&cluster->processes);
	interner_clear(&cluster->members);
	interner_clear(&cluster->shape_numbers);
	free(cluster->shapes);
	free(cluster->ranks);
	free(cluster->jobs);
	free(cluster);
}

static int64_t common_time(const struct rank *rank, int64_t stored_ns)
{
	return cluster_clock_time(rank->is.clock, own_time(rank, stored_ns));
}

static void publish_call(const struct rank *rank, struct cluster_call *call)
{
	const struct member *member = (const struct member *)call->member;

	call->aligned_sequence = member ? member_aligned_sequence(member, call->sequence) : UNKNOWN;
	call->aligned_step = cluster_aligned_step(&rank->is, call->step);
	call->start_ns = common_time(rank, call->start_ns);
	call->seen_ns = common_time(rank, call->seen_ns);
}

static int latest_first(const void *left, const void *right)
{
	const struct cluster_call *a = left, *b = right;

	return COMPARE(b->seen_ns, a->seen_ns) ?: COMPARE(a->tid, b->tid);
}

static bool has_exited(const struct rank *rank)
{
	const struct recording *recording = rank->recording;

	if (recording->end_reason && !strcmp(recording->end_reason, "target_exited"))
		return true;
	return rank->steps.count && rank->last_ns + EXIT_MARGIN_NS < recording->end_ns &&
	       (series_at(&rank->steps, rank->steps.count - 1)[STEP_AT_FLAGS] & STEP_IS_PARTIAL) &&
	       !(recording->end_reason && !strcmp(recording->end_reason, "steps"));
}

static void publish_rank(struct rank *rank)
{
	struct recording *recording = rank->recording;

	rank->is.first_ns = common_time(rank, rank->first_ns);
	rank->is.last_ns = common_time(rank, rank->is.is_silent ? rank->first_ns : rank->last_ns);
	rank->is.recording_start_ns = common_time(rank, 0);
	rank->is.recording_end_ns = common_time(rank, recording->end_ns);
	rank->is.state_ns = common_time(rank, rank->is.state_ns);
	rank->is.end_reason = recording->end_reason;
	rank->is.has_exited = has_exited(rank);
	rank->is.is_thinned |= recording->is_thinned;
	rank->is.has_losses = recording->has_losses;
	recording->clock = recording->clock ?: rank->is.clock;
	for (size_t i = 0; i < rank->is.member_count; i++)
		publish_call(rank, &rank_member(rank, i)->is.last);
	for (size_t i = 0; i < rank->pending_count; i++)
		publish_call(rank, &rank->pending[i]);
	if (rank->pending)
		qsort(rank->pending, rank->pending_count, sizeof(*rank->pending), latest_first);
}

void cluster_finish(struct cluster *cluster)
{
	if (cluster->is_finished)
		return;
	cluster->is_finished = true;
	for (size_t i = 0; i < cluster->rank_count; i++)
		rank_settle(cluster->ranks[i]);
	jobs_form(cluster);
	for (size_t i = 0; i < cluster->job_count; i++) {
		struct cluster_job *job = cluster->jobs[i];

		groups_form(job);
		steps_align(job);
		for (size_t j = 0; j < job->group_count; j++)
			sequences_align((struct cluster_group *)job->groups[j]);
		clocks_estimate(job);
	}
	for (size_t i = 0; i < cluster->rank_count; i++)
		publish_rank(cluster->ranks[i]);
}

size_t cluster_job_count(const struct cluster *cluster)
{
	return cluster->job_count;
}

const struct cluster_job *cluster_job(const struct cluster *cluster, size_t index)
{
	return cluster->jobs[index];
}

size_t cluster_rank_count(const struct cluster *cluster)
{
	return cluster->is_finished ? cluster->rank_count : 0;
}

const struct cluster_rank *cluster_rank(const struct cluster *cluster, size_t index)
{
	return &cluster->ranks[index]->is;
}

static const struct recording *find_recording(const struct cluster *cluster, const char *name)
{
	const struct interned *item =
		interner_find(&cluster->recordings, name ?: "", name ? strlen(name) : 0);

	return item ? item->value : NULL;
}

const struct cluster_rank *cluster_find_rank(const struct cluster *cluster, const char *recording,
					     int64_t key)
{
	struct process_key wanted = { find_recording(cluster, recording), key };
	const struct interned *item = interner_find(&cluster->processes, &wanted, sizeof(wanted));
	const struct cluster_rank *rank = item ? item->value : NULL;

	return rank && rank->job ? rank : NULL;
}

const struct cluster_member *cluster_find_member(const struct cluster_rank *rank, int64_t number)
{
	struct member_key key = { (const struct rank *)rank, number };
	const struct interned *item = interner_find(&key.rank->cluster->members, &key, sizeof(key));

	return item ? item->value : NULL;
}

uint64_t cluster_trimmed_rows(const struct cluster *cluster)
{
	return cluster->trimmed_rows;
}

uint64_t cluster_refused_rows(const struct cluster *cluster)
{
	return cluster->refused_rows;
}

int64_t cluster_clock_time(const struct cluster_clock *clock, int64_t own_ns)
{
	int64_t common_ns;

	if (!clock || own_ns == UNKNOWN)
		return own_ns;

	int64_t gained_ns = (int64_t)(clock->drift * ((double)own_ns - (double)clock->at_ns));

	return __builtin_sub_overflow(own_ns, clock->offset_ns + gained_ns, &common_ns) ? own_ns
											: common_ns;
}

/* A recording without ranks, of the fabric say, has its host's clock in the largest job. */
int64_t cluster_time(const struct cluster *cluster, const char *name, int64_t own_ns)
{
	const struct recording *recording = find_recording(cluster, name);

	if (!recording || !cluster->job_count)
		return own_ns;

	const struct cluster_clock *clock = recording->clock;
	const struct cluster_job *job = cluster->jobs[0];

	for (size_t i = 0; i < job->clock_count && !clock; i++)
		if (job->clocks[i].host == recording->host)
			clock = &job->clocks[i];
	return cluster_clock_time(clock, own_ns);
}

int64_t cluster_aligned_step(const struct cluster_rank *rank, int64_t own_step)
{
	return own_step < 0 || own_step > INT64_MAX / 2 ? UNKNOWN
							: shifted(own_step, rank->step_shift);
}

bool cluster_step_at(const struct cluster_rank *shown, size_t index, struct cluster_step *step)
{
	const struct rank *rank = (const struct rank *)shown;

	if (index >= rank->steps.count)
		return false;

	const int64_t *values = series_at(&rank->steps, index);

	step->number = values[STEP_AT_NUMBER];
	step->aligned = cluster_aligned_step(shown, step->number);
	step->start_ns = common_time(rank, values[STEP_AT_START]);
	step->duration_ns = values[STEP_AT_DURATION];
	step->steps = values[STEP_AT_STEPS];
	step->is_partial = values[STEP_AT_FLAGS] & STEP_IS_PARTIAL;
	step->is_estimated = values[STEP_AT_FLAGS] & STEP_IS_ESTIMATED;
	memcpy(step->counters, values + STEP_AT_COUNTERS,
	       (rank->steps.width - STEP_AT_COUNTERS) * sizeof(*values));
	return true;
}

bool cluster_step_find(const struct cluster_rank *rank, int64_t aligned, struct cluster_step *step)
{
	int64_t number;
	size_t index;

	return rank->step_shift != UNKNOWN && aligned != UNKNOWN &&
	       !__builtin_sub_overflow(aligned, rank->step_shift, &number) &&
	       series_find(&((const struct rank *)rank)->steps, number, &index) &&
	       cluster_step_at(rank, index, step) && number < step->number + step->steps;
}

int64_t cluster_step_counter(const struct cluster_step *step, enum column_id column)
{
	int slot = step_counter_slot(column);

	if (column == COL_DURATION_NS)
		return step->duration_ns;
	if (column == COL_STEPS)
		return step->steps;
	return slot < 0 ? UNKNOWN : step->counters[slot];
}

size_t cluster_pending(const struct cluster_rank *rank, const struct cluster_call **calls)
{
	*calls = ((const struct rank *)rank)->pending;
	return ((const struct rank *)rank)->pending_count;
}

const char *cluster_alignment_name(enum alignment alignment)
{
	static const char *const names[] = {
		[ALIGN_ALONE] = "alone",
		[ALIGN_SEQUENCE] = "sequence",
		[ALIGN_COLLECTIVES] = "collectives",
		[ALIGN_START] = "start",
		[ALIGN_STEP_TIMES] = "step_times",
		[ALIGN_WALL_CLOCK] = "wall_clock",
		[ALIGN_ESTIMATE] = "estimate",
		[ALIGN_NONE] = "none",
	};

	return names[alignment];
}

const char *cluster_clock_method_name(enum clock_method method)
{
	static const char *const names[] = {
		[CLOCK_REFERENCE] = "reference",
		[CLOCK_COLLECTIVES] = "collectives",
		[CLOCK_STEP_TIMES] = "step_times",
		[CLOCK_WALL] = "wall_clock",
	};

	return names[method];
}
