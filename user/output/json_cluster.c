/* The JSON summary's member on the cluster. */
#include "analysis/cluster/overview.h"
#include "model/text.h"
#include "output/json_parts.h"

static void set_known(json_t *object, const char *name, int64_t value)
{
	if (value != CLUSTER_UNKNOWN)
		json_object_set_new(object, name, json_integer(value));
}

static void set_text(json_t *object, const char *name, const char *text)
{
	if (text && *text)
		json_object_set_new(object, name, text_to_json(text));
}

static void set_flag(json_t *object, const char *name, bool is_so)
{
	if (is_so)
		json_object_set_new(object, name, json_true());
}

static json_t *append_object(json_t *array)
{
	json_t *object = json_object();

	json_array_append_new(array, object);
	return object;
}

static json_t *add_array(json_t *object, const char *name)
{
	json_t *array = json_array();

	json_object_set_new(object, name, array);
	return array;
}

static void describe_clock(json_t *object, const struct cluster_clock *clock)
{
	set_text(object, "host", clock->host);
	set_text(object, "method", cluster_clock_method_name(clock->method));
	if (clock->method == CLOCK_WALL || clock->method == CLOCK_REFERENCE)
		return;
	set_known(object, "offset_ns", clock->offset_ns);
	set_known(object, "error_ns", clock->error_ns);
	set_known(object, "spread_ns", clock->spread_ns);
	set_known(object, "matches", (int64_t)clock->matches);
	if (clock->drift != 0)
		json_object_set_new(object, "drift_ppm", json_real(clock->drift * 1e6));
	set_flag(object, "unsteady", clock->is_unsteady);
}

static void describe_rank(json_t *object, const struct cluster_rank *rank)
{
	struct rank_steps steps = rank_steps_of(rank);

	set_known(object, "rank", rank->rank);
	set_text(object, "host", rank->host);
	set_text(object, "recording", rank->recording);
	set_known(object, "key", rank->key);
	set_known(object, "pid", rank->pid);
	set_text(object, "comm", rank->comm);
	if (rank->step_count) {
		set_text(object, "alignment", cluster_alignment_name(rank->alignment));
		set_known(object, "step_shift", rank->step_shift);
		set_known(object, "first_step", steps.first);
		set_known(object, "last_step", steps.last);
		set_known(object, "steps", steps.complete);
		set_known(object, "mean_step_ns", steps.mean_ns);
		set_known(object, "mean_waiting_ns", steps.waiting_ns);
	}
	set_flag(object, "silent", rank->is_silent);
	set_flag(object, "trimmed", rank->is_trimmed);
}

static void describe_member(json_t *object, const struct cluster_member *member)
{
	set_known(object, "own_rank", member->own_rank);
	set_known(object, "rank", member->rank->rank);
	if (!member->last.op)
		return;
	set_text(object, "alignment", cluster_alignment_name(member->alignment));
	set_known(object, "sequence_shift", member->sequence_shift);
	set_known(object, "last_sequence", member->last.aligned_sequence);
	set_flag(object, "slipped", member->has_slipped);
}

static void describe_group(json_t *object, const struct cluster_group *group)
{
	set_text(object, "runtime", group->runtime);
	set_text(object, "identity", group->identity);
	set_text(object, "name", group->name);
	set_known(object, "size", group->size);
	set_text(object, "merged_by",
		 group->basis == GROUP_BY_IDENTITY ? "identity"
		 : group->basis == GROUP_BY_SIZE   ? "size"
						   : NULL);
	set_text(object, "alignment", cluster_alignment_name(group->alignment));

	json_t *members = add_array(object, "members");

	for (size_t i = 0; i < group->member_count; i++)
		describe_member(append_object(members), group->members[i]);
}

static void describe_job(json_t *object, const struct cluster_job *job)
{
	set_text(object, "job", job->name);
	set_known(object, "world_size", job->world_size);
	if (job->first_step != CLUSTER_UNKNOWN)
		set_text(object, "alignment", cluster_alignment_name(job->alignment));
	set_known(object, "first_shared_step", job->first_shared);
	set_known(object, "last_shared_step", job->last_shared);
	set_flag(object, "ambiguous", job->is_ambiguous);

	json_t *clocks = add_array(object, "clocks"), *ranks = add_array(object, "ranks");
	json_t *groups = add_array(object, "groups");

	for (size_t i = 0; i < job->clock_count; i++)
		describe_clock(append_object(clocks), &job->clocks[i]);
	for (size_t i = 0; i < job->rank_count; i++)
		describe_rank(append_object(ranks), job->ranks[i]);
	for (size_t i = 0; i < job->group_count; i++)
		describe_group(append_object(groups), job->groups[i]);
}

json_t *json_cluster(const struct totals *totals)
{
	const struct cluster *cluster = totals->cluster;
	size_t count = cluster_parallel_jobs(cluster);

	if (!count)
		return NULL;

	json_t *object = json_object(), *jobs = add_array(object, "jobs");

	for (size_t i = 0; i < count; i++)
		describe_job(append_object(jobs), cluster_job(cluster, i));
	set_known(object, "trimmed_rows", (int64_t)cluster_trimmed_rows(cluster));
	set_known(object, "refused_rows", (int64_t)cluster_refused_rows(cluster));
	return object;
}
