/* stepscope as a step of the Slurm job that it traces. */
#include "target/slurm_step.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "model/alloc.h"
#include "model/message.h"
#include "target/cgroup_path.h"
#include "target/procfs.h"

#define MIB (1024LL * 1024)
#define NEEDED_BYTES (64 * MIB) /* to trace the smallest job */
#define AMPLE_BYTES (256 * MIB)

static bool is_numbered_step(const char *name)
{
	size_t prefix = strlen("step_");

	return strncmp(name, "step_", prefix) == 0 && strspn(name + prefix, "0123456789");
}

/* A step with anything else in it, even a shell, may be doing the job's work. */
static bool only_runs_stepscope(const char *folder)
{
	struct cgroup_members members = { 0 };
	bool has_stepscope = false, has_other = false;

	cgroup_members_add(&members, folder);
	for (size_t i = 0; i < members.count && !has_other; i++) {
		char *name = procfs_read(NULL, "/proc/%d/comm", members.pids[i]);

		if (name && strcmp(name, "stepscope\n") == 0)
			has_stepscope = true;
		else if (name)
			has_other =
				strcmp(name, "sudo\n") != 0 && strcmp(name, "slurmstepd\n") != 0;
		free(name);
	}
	free(members.pids);
	return (has_stepscope || members.has_self) && !has_other && !members.has_hidden;
}

static bool is_foreign(const struct cgroup_node *node)
{
	int job;
	const char *below_job = node->path + cgroup_path_job(node->path, &job);
	const char *below_step = *below_job ? strchrnul(below_job + 1, '/') : NULL;

	if (!below_step)
		return false;
	/* Only v2 has slurmstepd in the step, beside the tasks' "user". */
	if (*below_step)
		return strcmp(below_step, "/slurm") == 0;
	return is_numbered_step(below_job + 1) && only_runs_stepscope(node->folder);
}

void slurm_step_pick_foreign(struct cgroup_tree *foreign, const struct cgroup_tree *tree,
			     const struct cgroup_tree *chosen)
{
	for (size_t i = 0; i < tree->count; i++) {
		const struct cgroup_node *node = &tree->nodes[i];

		for (size_t j = 0; j < chosen->count; j++) {
			const char *top = chosen->nodes[j].path;

			if (cgroup_path_is_within(node->path, top) && node->path[strlen(top)] &&
			    is_foreign(node))
				cgroup_tree_pick(foreign, tree, node->path);
		}
	}
}

static long long stat_of(const char *stats, const char *key)
{
	const char *line = strstr(stats, key);

	return line ? strtoll(line + strlen(key), NULL, 10) : 0;
}

/* The page cache gives way, so it counts as free. False where the cgroup has no limit to read. */
static bool read_spare_bytes(const char *folder, long long *bytes)
{
	char *stats = procfs_read(NULL, "%s/memory.stat", folder);
	char *limit = procfs_read(NULL, "%s/memory.max", folder);
	char *used =
		procfs_read(NULL, limit ? "%s/memory.current" : "%s/memory.usage_in_bytes", folder);
	bool is_v1 = !limit;

	if (is_v1)
		limit = procfs_read(NULL, "%s/memory.limit_in_bytes", folder);

	bool known = stats && used && limit && strspn(limit, "0123456789");

	if (known) {
		long long cache =
			stat_of(stats, is_v1 ? "\ntotal_active_file " : "\nactive_file ") +
			stat_of(stats, is_v1 ? "\ntotal_inactive_file " : "\ninactive_file ");
		long long held = strtoll(used, NULL, 10) - cache;

		*bytes = strtoll(limit, NULL, 10) - (held > 0 ? held : 0);
	}
	free(used);
	free(limit);
	free(stats);
	return known;
}

static bool holds_stepscope(const char *folder)
{
	struct cgroup_members members = { 0 };

	cgroup_members_add(&members, folder);
	free(members.pids);
	return members.has_self;
}

static void offer_to_be_killed(void)
{
	int fd = open("/proc/self/oom_score_adj", O_WRONLY | O_CLOEXEC);

	if (fd < 0)
		return;
	(void)!write(fd, "1000", strlen("1000"));
	close(fd);
}

bool slurm_step_spare_job(const struct cgroup_tree *tree)
{
	for (size_t i = 0; i < tree->count; i++) {
		const struct cgroup_node *node = &tree->nodes[i];
		long long spare;
		int job;

		if (node->path[cgroup_path_job(node->path, &job)] || !holds_stepscope(node->folder))
			continue;
		offer_to_be_killed();
		if (!read_spare_bytes(node->folder, &spare) || spare >= AMPLE_BYTES)
			continue;
		if (spare >= NEEDED_BYTES) {
			message("warning: stepscope's memory counts towards this Slurm job's "
				"limit, and only %lld MiB are left; it is safer started from "
				"outside the job, with pdsh or 'ctl start'",
				spare / MIB);
			continue;
		}
		message("stepscope runs within a Slurm job that has %lld MiB left below its memory "
			"limit, and wants %lld; start it from outside the job, with pdsh or 'ctl "
			"start', or take the risk with --cgroup %s in place of --job",
			spare > 0 ? spare / MIB : 0, NEEDED_BYTES / MIB, node->folder);
		return false;
	}
	return true;
}
