/* Merges the groups that a job's ranks describe one by one. */
#include <stdlib.h>
#include <string.h>

#include "analysis/cluster/model.h"
#include "model/alloc.h"

static int compare_kinds(const struct member *a, const struct member *b)
{
	return COMPARE(b->size, a->size) ?: strcmp(a->runtime, b->runtime) ?:
	       COMPARE(!a->identity, !b->identity) ?:
	       a->identity ? strcmp(a->identity, b->identity) : strcmp(a->name ?: "", b->name ?: "");
}

static int by_kind_and_time(const void *left, const void *right)
{
	const struct member *a = *(struct member *const *)left, *b = *(struct member *const *)right;

	return compare_kinds(a, b) ?:
	       COMPARE(own_time(a->rank, a->first_ns), own_time(b->rank, b->first_ns)) ?:
	       COMPARE(a->rank->is.index, b->rank->is.index) ?: COMPARE(a->is.number, b->is.number);
}

static int by_own_rank(const void *left, const void *right)
{
	const struct member *a = *(struct member *const *)left, *b = *(struct member *const *)right;

	return COMPARE(a->is.own_rank, b->is.own_rank)
		       ?: COMPARE(a->rank->is.index, b->rank->is.index);
}

static void add_group(struct cluster_job *job, size_t *capacity, struct member **members,
		      size_t count, enum group_basis basis)
{
	struct cluster_group *group = alloc_zeroed(1, sizeof(struct group));

	qsort(members, count, sizeof(void *), by_own_rank);
	*group = (struct cluster_group){
		.index = job->group_count,
		.job = job,
		.runtime = members[0]->runtime,
		.identity = members[0]->identity,
		.size = members[0]->size,
		.basis = basis,
		.members = alloc_zeroed(count, sizeof(void *)),
		.member_count = count,
		.is_world = members[0]->size != UNKNOWN && members[0]->size == job->world_size,
	};
	for (size_t i = 0; i < count; i++) {
		struct cluster_member *member = &members[i]->is;

		member->index = i;
		member->group = group;
		group->members[i] = member;
		group->name = group->name ?: members[i]->name;
		group->is_world &=
			member->own_rank != UNKNOWN && member->own_rank == member->rank->rank;
	}
	*POINTER_PUSH(job->groups, job->group_count, *capacity) = group;
}

/* How many of the first can be of one group, in which no process and no own rank comes twice. */
static size_t distinct_count(struct member *const *members, size_t count)
{
	struct interner seen = { 0 };
	size_t i = 0;

	for (; i < count; i++) {
		int64_t process = -1 - (int64_t)members[i]->rank->is.index;
		int64_t own_rank = members[i]->is.own_rank;
		size_t expected = seen.count + 1 + (own_rank != UNKNOWN);

		interner_get(&seen, &process, sizeof(process));
		if (own_rank != UNKNOWN)
			interner_get(&seen, &own_rank, sizeof(own_rank));
		if (seen.count != expected)
			break;
	}
	interner_clear(&seen);
	return i;
}

/* A runtime hands out the identity of a freed group again, so they are taken in order of time. */
static void merge_kind(struct cluster_job *job, size_t *capacity, struct member **members,
		       size_t count)
{
	int64_t size = members[0]->size;

	if (members[0]->identity) {
		for (size_t first = 0, some; first < count; first += some) {
			some = distinct_count(members + first, count - first);
			add_group(job, capacity, members + first, some, GROUP_BY_IDENTITY);
		}
		return;
	}

	bool spans_job = job->world_size == UNKNOWN
				 ? size == (int64_t)job->rank_count && count == job->rank_count
				 : size == job->world_size;

	if (spans_job && distinct_count(members, count) == count)
		add_group(job, capacity, members, count, GROUP_BY_SIZE);
	else
		for (size_t i = 0; i < count; i++)
			add_group(job, capacity, members + i, 1, GROUP_UNMERGED);
}

void groups_form(struct cluster_job *job)
{
	struct member **members = NULL;
	size_t count = 0, capacity = 0, group_capacity = 0;

	for (size_t i = 0; i < job->rank_count; i++)
		for (size_t j = 0; j < job->ranks[i]->member_count; j++)
			*POINTER_PUSH(members, count, capacity) = rank_member(job_rank(job, i), j);
	if (!members)
		return;
	qsort(members, count, sizeof(void *), by_kind_and_time);
	for (size_t first = 0, end = 0; first < count; first = end) {
		while (end < count && !compare_kinds(members[first], members[end]))
			end++;
		merge_kind(job, &group_capacity, members + first, end - first);
	}
	free(members);
}

const struct cluster_member *cluster_group_member(const struct cluster_group *group,
						  int64_t own_rank)
{
	size_t low = 0, high = group->member_count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (group->members[middle]->own_rank == own_rank)
			return group->members[middle];
		if (group->members[middle]->own_rank < own_rank)
			low = middle + 1;
		else
			high = middle;
	}
	return NULL;
}

int64_t cluster_group_global_rank(const struct cluster_group *group, int64_t own_rank)
{
	const struct cluster_member *member = cluster_group_member(group, own_rank);

	if (member)
		return member->rank->rank;
	return group->is_world && own_rank >= 0 && own_rank < group->size ? own_rank : UNKNOWN;
}
