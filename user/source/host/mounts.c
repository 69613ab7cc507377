/* The mounted file systems that hold data, each once, from /proc/self/mountinfo. */
#include "source/host/mounts.h"

#include <search.h>
#include <stdlib.h>
#include <string.h>

#include "target/procfs.h"

/* Those of the kernel itself, and images, which are always full. */
static const char dataless_types[] =
	"autofs binder binfmt_misc bpf cgroup cgroup2 configfs cpuset debugfs devpts devtmpfs "
	"efivarfs erofs fuse.gvfsd-fuse fuse.lxcfs fuse.portal fuse.snapfuse fuse.squashfuse "
	"fuse.squashfuse_ll fusectl hugetlbfs iso9660 mqueue nfsd nsfs proc pstore ramfs resctrl "
	"rootfs rpc_pipefs securityfs selinuxfs squashfs sysfs tracefs";

static bool is_among(const char *word, const char *words)
{
	size_t length = strlen(word);

	for (const char *at = words; length && (at = strstr(at, word)); at += length)
		if ((at == words || at[-1] == ' ') && (!at[length] || at[length] == ' '))
			return true;
	return false;
}

bool mount_is_nfs(const struct mount *mount)
{
	return is_among(mount->type, "nfs nfs4");
}

bool mount_is_local(const struct mount *mount)
{
	return is_among(mount->type, "btrfs ext2 ext3 ext4 f2fs tmpfs vfat xfs");
}

char *mount_unescape(char *text)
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

static bool parse(char *line, struct mount *mount)
{
	char *tail = strstr(line, " - "), *fields[5];

	if (!tail)
		return false;
	*tail = '\0';
	tail += strlen(" - ");
	for (int i = 0; i < 5; i++)
		fields[i] = strsep(&line, " ");

	char *type = strsep(&tail, " "), *source = strsep(&tail, " ");

	if (!fields[4] || !source)
		return false;
	*mount = (struct mount){
		.number = strtoull(fields[0], NULL, 10),
		.superblock = fields[2],
		.is_part = strcmp(fields[3], "/") != 0,
		.is_read_only = tail && !strncmp(tail, "ro", 2),
		.path = mount_unescape(fields[4]),
		.type = mount_unescape(type),
		.source = mount_unescape(source),
	};
	return true;
}

/* Each container, pod and session brings overlays and small tmpfs mounts of its own. */
static bool holds_data(const struct mount *mount)
{
	static const char *const private[] = { "/dev/", "/proc/", "/run/", "/sys/", "/var/lib/" };

	if (!strcmp(mount->type, "overlay"))
		return !strcmp(mount->path, "/");
	if (strcmp(mount->type, "tmpfs") != 0)
		return !is_among(mount->type, dataless_types);
	for (size_t i = 0; i < sizeof(private) / sizeof(*private); i++)
		if (!strncmp(mount->path, private[i], strlen(private[i])))
			return !strcmp(mount->path, "/dev/shm");
	return !mount->is_read_only;
}

static void keep(struct mounts *mounts, const struct mount *mount)
{
	for (struct mount *kept = mounts->items; kept < mounts->items + mounts->count; kept++) {
		if (strcmp(kept->superblock, mount->superblock) != 0)
			continue;
		if (kept->is_part != mount->is_part ? kept->is_part
						    : strlen(mount->path) <= strlen(kept->path))
			*kept = *mount;
		return;
	}
	/* The oldest, which come last, are the host's own. */
	if (mounts->count == MAX_MOUNTS) {
		memmove(mounts->items, mounts->items + 1, --mounts->count * sizeof(*mount));
		mounts->overflowed = true;
	}
	mounts->items[mounts->count++] = *mount;
}

static int compare_paths(const void *left, const void *right)
{
	return strcmp(left, right);
}

static void leave(void *path)
{
	(void)path;
}

void mounts_read(struct mounts *mounts, const char *root)
{
	void *paths = NULL;
	size_t end = 0;

	mounts_clear(mounts);
	mounts->text = procfs_read(&end, "%s/proc/self/mountinfo", root);
	/* Backwards, since a mount hides those before it at the same path. */
	while (mounts->text && end) {
		char *newline = memrchr(mounts->text, '\n', end);
		struct mount mount;

		mounts->text[end] = '\0';
		end = newline ? (size_t)(newline - mounts->text) : 0;
		if (!parse(newline ? newline + 1 : mounts->text, &mount) ||
		    tfind(mount.path, &paths, compare_paths))
			continue;
		tsearch(mount.path, &paths, compare_paths);
		if (holds_data(&mount))
			keep(mounts, &mount);
	}
	tdestroy(paths, leave);
}

void mounts_clear(struct mounts *mounts)
{
	free(mounts->text);
	mounts->text = NULL;
	mounts->count = 0;
	mounts->overflowed = false;
}

const struct mount *mounts_find(const struct mounts *mounts, const char *path)
{
	for (size_t i = 0; i < mounts->count; i++)
		if (!strcmp(mounts->items[i].path, path))
			return &mounts->items[i];
	return NULL;
}
