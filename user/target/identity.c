/* Where a process stands in its job and on its host. */
#include "target/identity.h"

#include <stdlib.h>
#include <string.h>

#include "model/alloc.h"
#include "target/cgroup_path.h"
#include "target/procfs.h"
#include "target/ranks.h"

struct identifier {
	char *namespace_root;
};

struct identifier *identifier_new(void)
{
	return alloc_zeroed(1, sizeof(struct identifier));
}

void identifier_free(struct identifier *identifier)
{
	if (!identifier)
		return;
	free(identifier->namespace_root);
	free(identifier);
}

static char *copy_of(const char *text)
{
	return text ? alloc_string(text) : NULL;
}

static char *read_cgroup(const struct identifier *identifier, pid_t pid, pid_t tid)
{
	char *lines = procfs_read(NULL, "/proc/%d/task/%d/cgroup", pid, tid);
	char *path = lines ? cgroup_path_choose(lines) : NULL;

	free(lines);
	if (!path || !identifier->namespace_root)
		return path;

	char *resolved = cgroup_path_resolve(identifier->namespace_root, path);

	free(path);
	return resolved;
}

void identity_read(struct identifier *identifier, pid_t pid, struct identity *identity)
{
	struct ranks ranks;
	pid_t tid = pid;
	int job = -1;

	/* A main thread that has exited has no environment, and under v1 no cgroups. */
	if (!ranks_read(pid, pid, &ranks) && (tid = procfs_other_thread(pid)) != pid)
		ranks_read(pid, tid, &ranks);
	*identity = (struct identity){
		.rank = ranks.rank,
		.local_rank = ranks.local_rank,
		.world_size = ranks.world_size,
		.cgroup = read_cgroup(identifier, pid, tid),
	};
	if (identity->cgroup) {
		cgroup_path_job(identity->cgroup, &job);
		identity->container = cgroup_path_container(identity->cgroup, NULL);
	}
	if (job >= 0 || ranks.job >= 0)
		identity->job = alloc_printf("%d", job >= 0 ? job : ranks.job);
}

void identity_copy(struct identity *to, const struct identity *from)
{
	*to = *from;
	to->cgroup = copy_of(from->cgroup);
	to->job = copy_of(from->job);
	to->container = copy_of(from->container);
	to->container_name = copy_of(from->container_name);
	to->pod = copy_of(from->pod);
	to->pod_namespace = copy_of(from->pod_namespace);
}

void identity_clear(struct identity *identity)
{
	free(identity->cgroup);
	free(identity->job);
	free(identity->container);
	free(identity->container_name);
	free(identity->pod);
	free(identity->pod_namespace);
	*identity = (struct identity){ .rank = -1, .local_rank = -1, .world_size = -1 };
}
