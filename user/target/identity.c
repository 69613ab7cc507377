/* Where a process stands in its job and on its host. */
#include "target/identity.h"

#include <stdlib.h>
#include <string.h>

#include "model/alloc.h"
#include "model/clock.h"
#include "target/cgroup_path.h"
#include "target/cgroup_tree.h"
#include "target/containers.h"
#include "target/procfs.h"
#include "target/ranks.h"

/* Containers are renamed and names reused, and the list must not grow without end. */
#define MEMORY_NS NS_PER_S

struct identifier {
	char *namespace_root;
	struct containers containers;
	int64_t cleared_ns;
};

struct identifier *identifier_new(void)
{
	struct identifier *identifier = alloc_zeroed(1, sizeof(*identifier));

	identifier->namespace_root = cgroup_namespace_root();
	return identifier;
}

void identifier_free(struct identifier *identifier)
{
	if (!identifier)
		return;
	containers_clear(&identifier->containers);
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

/* Of those whose cgroup holds `path`, the innermost. */
static const struct container *container_around(const struct containers *containers,
						const char *path)
{
	const struct container *best = NULL;

	for (size_t i = 0; i < containers->count; i++) {
		const struct container *container = &containers->items[i];

		if (container->cgroup && cgroup_path_is_within(path, container->cgroup) &&
		    (!best || strlen(container->cgroup) > strlen(best->cgroup)))
			best = container;
	}
	return best;
}

static const struct container *find_container(struct containers *containers, const char *path)
{
	char *id = cgroup_path_container(path, NULL);

	if (!id) {
		containers_add_named(containers);
		return container_around(containers, path);
	}

	const struct container *container = containers_get(containers, id);

	free(id);
	return container;
}

static void read_container(struct identifier *identifier, struct identity *identity)
{
	int64_t now_ns = monotonic_ns();

	if (now_ns - identifier->cleared_ns > MEMORY_NS) {
		containers_clear(&identifier->containers);
		identifier->cleared_ns = now_ns;
	}

	const struct container *container =
		find_container(&identifier->containers, identity->cgroup);

	if (!container)
		return;
	identity->container = alloc_string(container->id);
	identity->container_name = copy_of(container->name);
	identity->pod = copy_of(container->pod);
	identity->pod_namespace = copy_of(container->pod_namespace);
	/* A runtime enters the cgroup before it writes its state, so the next process asks again.
	 */
	if (!container->state_folder && !container->name && !container->pod)
		containers_forget(&identifier->containers, container);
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
		read_container(identifier, identity);
	}
	if (job >= 0 || ranks.job >= 0)
		identity->job = alloc_printf("%d", job >= 0 ? job : ranks.job);
}

void identity_read_cgroup(struct identifier *identifier, pid_t pid, struct identity *identity)
{
	*identity = (struct identity){ 0 };
	identity_clear(identity);
	identity->cgroup = read_cgroup(identifier, pid, pid);
	if (identity->cgroup)
		read_container(identifier, identity);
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
