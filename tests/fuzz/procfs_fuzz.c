/* What /proc, sysfs and the container engines say of the host and of a process. */
#include "model/clock.h"
#include "source/access/pmu.h"
#include "source/host/part.h"
#include "target/cgroup_path.h"
#include "target/containers.h"
#include "target/loader.h"
#include "target/procfs.h"
#include "target/ranks.h"
#include "tree.h"

/* Not host_filesystems, which would ask this machine about the input's mounts. */
static const struct host_part *const parts[] = { &host_cpus,	&host_memory, &host_pressure,
						 &host_network, &host_disks,  &host_nfs };

static struct readers {
	int64_t now_ns;
	void *states[ARRAY_SIZE(parts)];
} the;

/* The linker sends readings here, so that those of a fixed path come from the tree too. */
#define FORMATTED(at) __attribute__((format(printf, at, (at) + 1)))
char *real_read(size_t *size, const char *format, ...) __asm__("__real_procfs_read") FORMATTED(2);
char *read_in_tree(size_t *size, const char *format, ...) __asm__("__wrap_procfs_read")
	FORMATTED(2);

char *read_in_tree(size_t *size, const char *format, ...)
{
	char path[PATH_MAX];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(path, sizeof(path), format, arguments);
	va_end(arguments);

	bool is_fixed = strstr(path, tree_root) != path && strstr(path, "/proc/self/fd/") != path;

	return real_read(size, "%s%s", is_fixed ? tree_root : "", path);
}

static int64_t made_up_clock(void)
{
	return the.now_ns;
}

static void read_host(void)
{
	static struct mounts mounts;
	struct trace trace = { .sink.put = check_row };
	struct round round = { &trace,
			       tree_root,
			       &mounts,
			       made_up_clock,
			       .is_baseline = the.now_ns == NS_PER_S,
			       .is_full = true };
	static struct node nodes[] = { { .number = 0 }, { .number = 1 } };

	nodes_read(&trace.nodes);
	nodes_clear(&trace.nodes);
	trace.nodes = (struct nodes){ nodes, ARRAY_SIZE(nodes), 0 };
	mounts_read(&mounts, tree_root);
	for (size_t i = 0; i < ARRAY_SIZE(parts); i++)
		parts[i]->read(the.states[i], &round);
	mounts_clear(&mounts);
}

static void read_cgroup(const char *path)
{
	size_t length = 0;
	int job;

	free(cgroup_path_resolve("/a/b", path));
	free(cgroup_path_container(path, &length));
	REQUIRE(length <= strlen(path) && cgroup_path_pod(path) <= strlen(path) &&
		cgroup_path_job(path, &job) <= strlen(path));
}

static void read_process(void)
{
	struct containers containers = { .root = tree_root };
	size_t size;
	char *lines = procfs_read(NULL, "/proc/1/cgroup");
	char *path = lines ? cgroup_path_choose(lines) : NULL;
	char *words = procfs_read(&size, "/proc/1/environ");

	if (path)
		read_cgroup(path);
	if (words) {
		ranks_parse(words, size);
		ranks_is_launcher(words, size);
	}
	loader_find(&(struct loader){ 0 }, 1, 0x7000);
	containers_add_all(&containers);
	containers_clear(&containers);
	free(words);
	free(path);
	free(lines);
}

static void read_all(void)
{
	struct pmus pmus = pmus_find(tree_path("pmus"));

	pmus_clear(&pmus);
	the.now_ns += NS_PER_S;
	read_host();
	read_process();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	the = (struct readers){ 0 };
	for (size_t i = 0; i < ARRAY_SIZE(parts); i++)
		the.states[i] = alloc_zeroed(1, parts[i]->size);
	play_tree(data, size, read_all);
	for (size_t i = 0; i < ARRAY_SIZE(parts); i++) {
		if (parts[i]->clear)
			parts[i]->clear(the.states[i]);
		free(the.states[i]);
	}
	return 0;
}
