/* Which cgroups the argument of --job means. */
#include "target/slurm.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "model/alloc.h"
#include "target/cgroup_path.h"

#define DIGITS "0123456789"
#define MEMBERS_ASKED 32
#define LISTED_JOBS 16

/* A job's names. Under v1 there is one of these for each hierarchy. */
struct job {
	const struct cgroup_node *node;
	char number[16], array_name[32]; /* empty where unknown */
};

struct jobs {
	struct job *items;
	size_t count, capacity;
};

/* No cgroup's name has an array's numbers, and a SLUID hides the job's: its processes know them. */
struct ranks slurm_ask_members(const char *folder)
{
	struct cgroup_members members = { 0 };
	struct ranks ranks = { .job = -1 };

	cgroup_members_add(&members, folder);
	/* From the end, because slurmstepd, which is not told, lies above the tasks. */
	for (size_t i = 1; i <= members.count && i <= MEMBERS_ASKED && ranks.job < 0; i++)
		ranks_read(members.pids[members.count - i], members.pids[members.count - i],
			   &ranks);
	free(members.pids);
	return ranks;
}

static void ask_members(struct job *job)
{
	struct ranks ranks = slurm_ask_members(job->node->folder);

	if (ranks.job < 0)
		return;
	if (!*job->number)
		snprintf(job->number, sizeof(job->number), "%d", ranks.job);
	if (ranks.array_job >= 0 && ranks.array_task >= 0)
		snprintf(job->array_name, sizeof(job->array_name), "%d_%d", ranks.array_job,
			 ranks.array_task);
}

static struct jobs list_jobs(const struct cgroup_tree *tree)
{
	struct jobs jobs = { 0 };

	for (size_t i = 0; i < tree->count; i++) {
		int number;

		if (tree->nodes[i].path[cgroup_path_job(tree->nodes[i].path, &number)])
			continue;

		struct job *job = ARRAY_PUSH(jobs.items, jobs.count, jobs.capacity);

		*job = (struct job){ .node = &tree->nodes[i] };
		if (number >= 0)
			snprintf(job->number, sizeof(job->number), "%d", number);
	}
	return jobs;
}

static bool is_named(const struct job *job, const char *name)
{
	return strcmp(name, job->number) == 0 || strcmp(name, job->array_name) == 0 ||
	       strcmp(name, basename(job->node->path)) == 0;
}

static bool has_job(const struct jobs *jobs, const char *name)
{
	for (size_t i = 0; i < jobs->count; i++)
		if (is_named(&jobs->items[i], name))
			return true;
	return false;
}

static bool is_repeat(const struct jobs *jobs, size_t index)
{
	for (size_t i = 0; i < index; i++)
		if (strcmp(jobs->items[i].node->path, jobs->items[index].node->path) == 0)
			return true;
	return false;
}

static char *explain_absence(const struct jobs *jobs, const char *name)
{
	if (!jobs->count)
		return alloc_printf(
			"no Slurm job has a cgroup on this node; run stepscope on a node "
			"of job %s, or give -p if Slurm lacks proctrack/cgroup",
			name);

	char *list = alloc_string("");

	for (size_t i = 0, listed = 0; i < jobs->count && listed <= LISTED_JOBS; i++) {
		const struct job *job = &jobs->items[i];

		if (is_repeat(jobs, i))
			continue;

		const char *known = *job->number ? job->number : basename(job->node->path);
		const char *shown = *job->array_name ? job->array_name : known;
		char *longer = alloc_printf("%s%s%s", list, listed ? ", " : "",
					    listed < LISTED_JOBS ? shown : "...");

		free(list);
		list = longer;
		listed++;
	}

	char *text = alloc_printf("job %s is not on this node, which runs %s; squeue -j shows a "
				  "job's nodes",
				  name, list);

	free(list);
	return text;
}

static char *choose(struct cgroup_tree *chosen, const struct cgroup_tree *tree, const char *name,
		    const char *step)
{
	struct jobs jobs = list_jobs(tree);
	char *text;

	/* No job's environment is read where the cgroups' names suffice. */
	if (!has_job(&jobs, name))
		for (size_t i = 0; i < jobs.count; i++)
			ask_members(&jobs.items[i]);
	for (size_t i = 0; i < jobs.count; i++) {
		if (!is_named(&jobs.items[i], name))
			continue;

		char *path = alloc_printf("%s%s%s", jobs.items[i].node->path, *step ? "/step_" : "",
					  step);

		cgroup_tree_pick(chosen, tree, path);
		free(path);
	}
	if (chosen->count)
		text = alloc_printf("job %s%s%s", name, *step ? "." : "", step);
	else if (has_job(&jobs, name))
		text = alloc_printf(
			"job %s has no step %s on this node; squeue -s lists its steps, "
			"and --job %s covers those to come",
			name, step, name);
	else
		text = explain_absence(&jobs, name);
	free(jobs.items);
	return text;
}

char *slurm_choose(struct cgroup_tree *chosen, const struct cgroup_tree *tree, const char *name)
{
	const char *dot = strchrnul(name, '.');
	char *job = alloc_printf("%.*s", (int)(dot - name), name), *text;
	bool is_number = strspn(job, DIGITS) && !job[strspn(job, DIGITS "_")];

	if (strchr(job, '+'))
		text = alloc_printf("%s is a component of a heterogeneous job; give its own JobId, "
				    "which scontrol show job prints",
				    job);
	else if ((!is_number && *job != 's') || (*dot && !dot[1]) || strchr(name, '/'))
		text = alloc_printf(
			"'%s' is not a Slurm job; give one such as 123, 123_4, 123.0 or "
			"123.batch",
			name);
	else
		text = choose(chosen, tree, job, *dot ? dot + 1 : "");
	free(job);
	return text;
}
