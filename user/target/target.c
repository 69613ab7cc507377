/* Who is to be traced, as the user named them. */
#include "target/target.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "model/alloc.h"
#include "model/message.h"
#include "target/cgroup.h"
#include "target/container_choice.h"
#include "target/procfs.h"
#include "target/slurm.h"
#include "target/slurm_step.h"

static void explain_missing(pid_t pid, int error)
{
	long owner = procfs_status_number(pid, "Tgid");

	if (owner > 0 && owner != pid)
		message("%d is a thread of process %ld; give -p %ld", pid, owner, owner);
	else if (error == ESRCH || error == EINVAL || error == ENOENT)
		message("no process has PID %d; find the job's PID with ps or pgrep", pid);
	else
		message("cannot open process %d: %s; stepscope needs Linux 6.1 or later", pid,
			strerror(error));
}

static bool has_exited(int pidfd)
{
	return poll(&(struct pollfd){ .fd = pidfd, .events = POLLIN }, 1, 0) > 0;
}

/* A descriptor stands for this very process, also after its PID has been given to another. */
static int open_process(pid_t pid)
{
	int fd = (int)syscall(SYS_pidfd_open, pid, 0);

	if (fd < 0) {
		explain_missing(pid, errno);
		return -1;
	}
	if (pid == getpid())
		message("PID %d is stepscope itself; give the job's PID", pid);
	else if (has_exited(fd))
		message("process %d has exited; give the PID of one that is running", pid);
	else if (procfs_status_number(pid, "Kthread") == 1)
		message("%d is a kernel thread; give the PID of a job", pid);
	else
		return fd;
	close(fd);
	return -1;
}

static int open_processes(struct target *target)
{
	size_t size;
	int result = 0;
	FILE *words = open_memstream(&target->description, &size);

	if (!words)
		return -1;
	fputs(target->pid_count > 1 ? "PIDs" : "PID", words);
	target->pidfds = alloc_zeroed(target->pid_count, sizeof(int));
	for (size_t i = 0; i < target->pid_count; i++) {
		target->pidfds[i] = result ? -1 : open_process(target->pids[i]);
		if (target->pidfds[i] < 0)
			result = -1;
		fprintf(words, "%s %d", i ? "," : "", target->pids[i]);
	}
	fclose(words);
	return result;
}

static int hold_cgroup(struct target *target, const char *path)
{
	int fd = cgroup_open(path);

	if (fd >= 0)
		*ARRAY_PUSH(target->cgroup_fds, target->cgroup_count, target->cgroup_capacity) = fd;
	return fd < 0 ? -1 : 0;
}

static int hold_foreign(struct target *target, const struct cgroup_tree *tree,
			const struct cgroup_tree *chosen)
{
	struct cgroup_tree foreign = { 0 };

	slurm_step_pick_foreign(&foreign, tree, chosen);
	for (size_t i = 0; i < foreign.count; i++) {
		/* A step may have ended since the tree was read. */
		int fd = open(foreign.nodes[i].folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

		if (fd < 0)
			continue;
		*ARRAY_PUSH(target->cgroup_fds, target->cgroup_count, target->cgroup_capacity) = fd;
		target->foreign_count++;
	}
	cgroup_tree_clear(&foreign);
	return slurm_step_spare_job(tree) ? 0 : -1;
}

static int open_container_or_job(struct target *target)
{
	struct cgroup_tree tree, chosen = { 0 };
	struct containers containers = { 0 };

	cgroup_tree_read(&tree);
	target->description =
		target->job ? slurm_choose(&chosen, &tree, target->job)
			    : container_choose(&chosen, &tree, &containers, target->container);

	int result = chosen.count ? 0 : -1;

	if (result && !tree.has_root)
		message("cannot find '%s', and the host's cgroups are not mounted here; give "
			"stepscope's container the host's /sys/fs/cgroup and /run",
			target->job ? target->job : target->container);
	else if (result)
		message("%s", target->description);
	for (size_t i = 0; i < chosen.count && !result; i++)
		result = hold_cgroup(target, chosen.nodes[i].folder);
	if (!result && target->job)
		result = hold_foreign(target, &tree, &chosen);
	containers_clear(&containers);
	cgroup_tree_clear(&chosen);
	cgroup_tree_clear(&tree);
	return result;
}

static int check_visibility(const struct target *target)
{
	struct cgroup_members members = { 0 };

	if (!procfs_in_pid_namespace())
		return 0;
	for (size_t i = 0; i < target->cgroup_count; i++) {
		char *folder = alloc_printf("/proc/self/fd/%d", target->cgroup_fds[i]);

		cgroup_members_add(&members, folder);
		free(folder);
	}
	free(members.pids);
	/* Under v1 a job's hidden processes leave no trace, but a job is never empty for long. */
	if (!members.count && (members.has_hidden || target->job)) {
		message("the processes of %s are outside stepscope's PID namespace; run it in the "
			"host's (--pid=host, hostPID: true)",
			target->description);
		return -1;
	}
	if (members.has_hidden)
		message("some processes of %s are outside stepscope's PID namespace and will be "
			"missed; run it in the host's (--pid=host, hostPID: true)",
			target->description);
	return 0;
}

static int open_cgroups(struct target *target)
{
	if (target->cgroup)
		target->description = alloc_printf("cgroup %s", target->cgroup);

	int result = target->cgroup ? hold_cgroup(target, target->cgroup)
				    : open_container_or_job(target);

	return result ? result : check_visibility(target);
}

int target_open(struct target *target)
{
	switch (target->mode) {
	case TARGET_PIDS:
		return open_processes(target);
	case TARGET_CGROUP:
		return open_cgroups(target);
	case TARGET_COMMAND:
		target->description = alloc_printf("command %s", target->command[0]);
		return 0;
	case TARGET_NONE:
		target->description = alloc_string("the node's counters");
		return 0;
	default:
		target->description = alloc_string("the whole system");
		return 0;
	}
}

void target_close(struct target *target)
{
	for (size_t i = 0; target->pidfds && i < target->pid_count; i++)
		if (target->pidfds[i] >= 0)
			close(target->pidfds[i]);
	for (size_t i = 0; i < target->cgroup_count; i++)
		close(target->cgroup_fds[i]);
	free(target->cgroup_fds);
	free(target->pidfds);
	free(target->pids);
	free(target->description);
}

static bool cgroups_are_removed(const struct target *target)
{
	for (size_t i = 0; i < target->cgroup_count; i++) {
		int fd = openat(target->cgroup_fds[i], "cgroup.procs", O_RDONLY | O_CLOEXEC);

		if (fd >= 0)
			close(fd);
		if (fd >= 0 || (errno != ENOENT && errno != ENODEV))
			return false;
	}
	return target->cgroup_count;
}

bool target_has_ended(const struct target *target)
{
	for (size_t i = 0; i < target->pid_count; i++)
		if (!has_exited(target->pidfds[i]))
			return false;
	return target->pid_count || cgroups_are_removed(target);
}
