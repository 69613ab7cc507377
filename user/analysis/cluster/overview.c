/* The merged model in short, for the outputs. */
#include "analysis/cluster/overview.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "analysis/cluster/numbers.h"
#include "model/alloc.h"

static bool is_shared(const struct cluster_job *job, const struct cluster_step *step)
{
	return step->aligned == CLUSTER_UNKNOWN || job->first_shared == CLUSTER_UNKNOWN ||
	       (step->aligned + step->steps > job->first_shared &&
		step->aligned <= job->last_shared);
}

struct rank_steps rank_steps_of(const struct cluster_rank *rank)
{
	struct rank_steps sum = { CLUSTER_UNKNOWN, CLUSTER_UNKNOWN, 0, CLUSTER_UNKNOWN,
				  CLUSTER_UNKNOWN };
	double steps = 0, total_ns = 0, measured = 0, waiting_ns = 0;
	struct cluster_step step;

	for (size_t i = 0; cluster_step_at(rank, i, &step); i++) {
		int64_t in_calls_ns = cluster_step_counter(&step, COL_COMMUNICATION_NS);
		int64_t for_device_ns = cluster_step_counter(&step, COL_DEVICE_WAIT_NS);

		if (!i)
			sum.first = step.aligned;
		sum.last = cluster_aligned_step(rank, step.number + step.steps - 1);
		if (step.is_partial || !is_shared(rank->job, &step))
			continue;
		steps += (double)step.steps;
		total_ns += (double)step.duration_ns;
		if (in_calls_ns == CLUSTER_UNKNOWN && for_device_ns == CLUSTER_UNKNOWN)
			continue;
		measured += (double)step.steps;
		waiting_ns += (double)(MAX(in_calls_ns, 0) + MAX(for_device_ns, 0));
	}
	sum.complete = (int64_t)MIN(steps, 0x1p62);
	if (steps > 0)
		sum.mean_ns = (int64_t)(total_ns / steps);
	if (measured > 0)
		sum.waiting_ns = (int64_t)(waiting_ns / measured);
	return sum;
}

size_t cluster_parallel_jobs(const struct cluster *cluster)
{
	size_t count = 0;

	while (count < cluster_job_count(cluster) && cluster_job(cluster, count)->rank_count > 1)
		count++;
	return count;
}

/* False once the list is full. */
static bool add_range(char **list, int64_t first, int64_t last, size_t width)
{
	char *old = *list;
	bool is_full = old && strlen(old) + 8 > width;

	if (is_full)
		*list = alloc_printf("%s,...", old);
	else if (first == last)
		*list = alloc_printf("%s%s%" PRId64, old ?: "", old ? "," : "", first);
	else
		*list = alloc_printf("%s%s%" PRId64 "-%" PRId64, old ?: "", old ? "," : "", first,
				     last);
	free(old);
	return !is_full;
}

char *job_unrecorded_ranks(const struct cluster_job *job, size_t width)
{
	char *list = NULL;
	int64_t next = 0;

	if (job->world_size == CLUSTER_UNKNOWN || job->ranks[0]->rank == CLUSTER_UNKNOWN)
		return NULL;
	for (size_t i = 0; i <= job->rank_count && next < job->world_size; i++) {
		int64_t rank = i < job->rank_count ? MIN(job->ranks[i]->rank, job->world_size)
						   : job->world_size;

		if (rank > next && !add_range(&list, next, rank - 1, width))
			break;
		next = rank + 1;
	}
	return list;
}

char *group_global_ranks(const struct cluster_group *group, size_t width)
{
	struct numbers ranks = { 0 };
	char *list = NULL;

	for (size_t i = 0; i < group->member_count; i++)
		if (group->members[i]->rank->rank != CLUSTER_UNKNOWN)
			numbers_add(&ranks, group->members[i]->rank->rank);
	numbers_sort(&ranks);
	for (size_t first = 0, last = 0; first < ranks.count; first = ++last) {
		while (last + 1 < ranks.count && ranks.items[last + 1] == ranks.items[last] + 1)
			last++;
		if (!add_range(&list, ranks.items[first], ranks.items[last], width))
			break;
	}
	numbers_clear(&ranks);
	return list;
}
