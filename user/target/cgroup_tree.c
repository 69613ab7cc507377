/* The cgroups of every mounted hierarchy, and who is in them. */
#include "target/cgroup_tree.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "model/alloc.h"
#include "target/cgroup_path.h"
#include "target/procfs.h"
#include "target/state_file.h"

static void push(struct cgroup_tree *tree, const char *folder, const char *path)
{
	*ARRAY_PUSH(tree->nodes, tree->count, tree->capacity) =
		(struct cgroup_node){ alloc_string(folder), alloc_string(path) };
}

static bool has_file(const char *folder, const char *name)
{
	char *path = alloc_printf("%s/%s", folder, name);
	bool exists = access(path, F_OK) == 0;

	free(path);
	return exists;
}

void cgroup_tree_add(struct cgroup_tree *tree, const char *folder, const char *path)
{
	size_t next = tree->count;

	for (push(tree, folder, path); next < tree->count; next++) {
		struct cgroup_node parent = tree->nodes[next];
		struct folder_list children = { 0 };

		folder_list_add(&children, parent.folder);
		for (size_t i = 0; i < children.count; i++) {
			char *child = alloc_printf("%s/%s", parent.path[1] ? parent.path : "",
						   basename(children.paths[i]));

			push(tree, children.paths[i], child);
			free(child);
		}
		folder_list_clear(&children);
	}
}

void cgroup_tree_pick(struct cgroup_tree *chosen, const struct cgroup_tree *tree, const char *path)
{
	for (size_t i = 0; i < chosen->count; i++)
		if (strcmp(chosen->nodes[i].path, path) == 0)
			return;
	for (size_t i = 0; i < tree->count; i++)
		if (strcmp(tree->nodes[i].path, path) == 0)
			push(chosen, tree->nodes[i].folder, path);
}

void cgroup_tree_clear(struct cgroup_tree *tree)
{
	for (size_t i = 0; i < tree->count; i++) {
		free(tree->nodes[i].folder);
		free(tree->nodes[i].path);
	}
	free(tree->nodes);
	*tree = (struct cgroup_tree){ 0 };
}

/* mountinfo spells spaces and backslashes in octal, and systemd's names have backslashes. */
static char *unescape(char *text)
{
	char *to = text;

	for (const char *from = text; *from; to++) {
		if (*from == '\\' && strspn(from + 1, "01234567") >= 3) {
			*to = (char)((from[1] - '0') << 6 | (from[2] - '0') << 3 | (from[3] - '0'));
			from += 4;
		} else {
			*to = *from++;
		}
	}
	*to = '\0';
	return text;
}

/* Here a path is relative to stepscope's cgroup namespace: "/../.." is two levels above it. */
static void read_mounts(struct cgroup_tree *mounts)
{
	char *text = procfs_read(NULL, "/proc/self/mountinfo"), *rest = text;

	for (char *line; (line = strsep(&rest, "\n"));) {
		char *fields[5];

		if (!strstr(line, " - cgroup ") && !strstr(line, " - cgroup2 "))
			continue;
		for (size_t i = 0; i < ARRAY_SIZE(fields); i++)
			fields[i] = strsep(&line, " ");
		if (!line)
			continue;
		/* A later mount on the same folder hides the earlier one. */
		unescape(fields[4]);
		for (size_t i = 0; i < mounts->count; i++)
			if (cgroup_path_is_within(mounts->nodes[i].folder, fields[4]))
				mounts->nodes[i].folder[0] = '\0';
		push(mounts, fields[4], unescape(fields[3]));
	}
	free(text);
}

static bool is_hierarchy_root(const char *folder)
{
	return has_file(folder, "release_agent") ||
	       (has_file(folder, "cgroup.controllers") && !has_file(folder, "cgroup.type"));
}

static bool lists_pid(const char *folder, pid_t pid)
{
	char *text = procfs_read(NULL, "%s/cgroup.procs", folder), *rest = text;
	bool found = false;

	for (char *line; !found && (line = strsep(&rest, "\n"));)
		found = strtol(line, NULL, 10) == pid;
	free(text);
	return found;
}

/* The kernel does not name the levels above the root, so look for the cgroup that we are in. */
static char *find_root_below(const struct cgroup_node *mount)
{
	struct cgroup_tree tree = { 0 };
	char *root = NULL;

	cgroup_tree_add(&tree, mount->folder, "/");
	for (size_t i = 0; i < tree.count && !root; i++) {
		const char *path = tree.nodes[i].path, *end = path;

		if (!lists_pid(tree.nodes[i].folder, getpid()))
			continue;
		for (const char *up = mount->path; *end && (up = strstr(up, "/..")); up++)
			end = strchrnul(end + 1, '/');
		root = alloc_printf("%.*s", (int)(end - path), path);
	}
	cgroup_tree_clear(&tree);
	return root;
}

char *cgroup_namespace_root(void)
{
	struct cgroup_tree mounts = { 0 };
	char *root = NULL;

	read_mounts(&mounts);
	for (size_t i = 0; i < mounts.count && !root; i++)
		if (cgroup_path_is_within(mounts.nodes[i].path, "/..") &&
		    is_hierarchy_root(mounts.nodes[i].folder))
			root = find_root_below(&mounts.nodes[i]);
	cgroup_tree_clear(&mounts);
	return root;
}

static void read_hierarchies(struct cgroup_tree *tree,
			     void (*add)(struct cgroup_tree *tree, const char *folder,
					 const char *path))
{
	struct cgroup_tree mounts = { 0 };
	char *root = cgroup_namespace_root();

	*tree = (struct cgroup_tree){ 0 };
	read_mounts(&mounts);
	for (size_t i = 0; i < mounts.count; i++) {
		const struct cgroup_node *mount = &mounts.nodes[i];

		if (!*mount->folder)
			continue;

		bool is_root = is_hierarchy_root(mount->folder);
		char *path = cgroup_path_resolve(root ? root : "", mount->path);

		tree->has_root |= is_root;
		add(tree, mount->folder, is_root ? "/" : path);
		free(path);
	}
	cgroup_tree_clear(&mounts);
	free(root);
}

void cgroup_tree_read(struct cgroup_tree *tree)
{
	read_hierarchies(tree, cgroup_tree_add);
}

void cgroup_tree_read_tops(struct cgroup_tree *tree)
{
	read_hierarchies(tree, push);
}

/* v2 lists a hidden process as 0. v1 leaves it out, and only its pids controller counts it. */
void cgroup_members_add(struct cgroup_members *members, const char *folder)
{
	struct cgroup_tree tree = { 0 };
	bool any = false;

	cgroup_tree_add(&tree, folder, "/");
	for (size_t i = 0; i < tree.count; i++) {
		char *text = procfs_read(NULL, "%s/cgroup.procs", tree.nodes[i].folder);
		char *rest = text;

		for (char *line; (line = strsep(&rest, "\n")) && *line;) {
			pid_t pid = (pid_t)strtol(line, NULL, 10);

			any = true;
			members->has_hidden |= pid == 0;
			members->has_self |= pid == getpid();
			if (pid && pid != getpid())
				*ARRAY_PUSH(members->pids, members->count, members->capacity) = pid;
		}
		free(text);
	}
	if (!any && has_file(folder, "tasks") && procfs_in_pid_namespace()) {
		char *count = procfs_read(NULL, "%s/pids.current", folder);

		members->has_hidden |= count && strtol(count, NULL, 10) > 0;
		free(count);
	}
	cgroup_tree_clear(&tree);
}
