/* What the names in a cgroup's path say about its container, pod and Slurm job. */
#include "target/cgroup_path.h"

#include <stdlib.h>
#include <string.h>

#include "model/alloc.h"

#define HEX "0123456789abcdef"
#define SLUID_LENGTH 14
#define POD_UID_DIGITS 32

/* One folder's name within a path. */
struct part {
	const char *start, *end;
};

static bool next_part(struct part *part)
{
	part->start = part->end + strspn(part->end, "/");
	part->end = part->start + strcspn(part->start, "/");
	return part->end > part->start;
}

static size_t length_of(struct part part)
{
	return (size_t)(part.end - part.start);
}

static bool cut_prefix(struct part *part, const char *prefix)
{
	size_t length = strlen(prefix);

	if (length_of(*part) < length || memcmp(part->start, prefix, length) != 0)
		return false;
	part->start += length;
	return true;
}

static bool cut_suffix(struct part *part, const char *suffix)
{
	size_t length = strlen(suffix);

	if (length_of(*part) < length || memcmp(part->end - length, suffix, length) != 0)
		return false;
	part->end -= length;
	return true;
}

static bool holds(struct part part, const char *text)
{
	return memmem(part.start, length_of(part), text, strlen(text));
}

static bool consists_of(struct part part, const char *characters)
{
	return length_of(part) && strspn(part.start, characters) >= length_of(part);
}

bool cgroup_path_is_container_id(const char *text)
{
	return strspn(text, HEX) == CONTAINER_ID_DIGITS && !text[CONTAINER_ID_DIGITS];
}

/* ID, RUNTIME-ID, RUNTIME-ID.scope or SLICE:RUNTIME:ID. conmon is the monitor beside a container.
 */
static const char *container_id_in(struct part part)
{
	cut_suffix(&part, ".scope");
	if (length_of(part) < CONTAINER_ID_DIGITS || holds(part, "conmon-"))
		return NULL;

	struct part id = { part.end - CONTAINER_ID_DIGITS, part.end };

	if (id.start > part.start && id.start[-1] != '-' && id.start[-1] != ':')
		return NULL;
	return consists_of(id, HEX) ? id.start : NULL;
}

char *cgroup_path_container(const char *path, size_t *length)
{
	const char *id = NULL;

	for (struct part part = { path, path }; next_part(&part);) {
		const char *found = container_id_in(part);

		if (found)
			id = found;
		if (found && length)
			*length = (size_t)(part.end - path);
	}
	return id ? alloc_printf("%.*s", CONTAINER_ID_DIGITS, id) : NULL;
}

/* podUID, or kubepods-CLASS-podUID.slice. A static pod's UID is a hash without dashes. */
static bool names_pod(struct part part)
{
	if (cut_suffix(&part, ".slice")) {
		const char *dash = memrchr(part.start, '-', length_of(part));

		part.start = dash ? dash + 1 : part.start;
	}
	return cut_prefix(&part, "pod") && length_of(part) >= POD_UID_DIGITS &&
	       consists_of(part, HEX "-_");
}

size_t cgroup_path_pod(const char *path)
{
	size_t length = 0;

	for (struct part part = { path, path }; next_part(&part);)
		if (names_pod(part))
			length = (size_t)(part.end - path);
	return length;
}

/*
 * v1 has slurm[_NODE]/uid_U/job_J, and v2 [NODE_]slurmstepd.scope/job_J. Newer releases put the
 * job's SLUID, an "s" and 13 digits of base 32, in the place of job_J.
 */
size_t cgroup_path_job(const char *path, int *job)
{
	bool below_slurm = false;

	*job = -1;
	for (struct part part = { path, path }; next_part(&part);) {
		struct part rest = part;

		if (below_slurm && cut_prefix(&rest, "job_") && length_of(rest) <= 9 &&
		    consists_of(rest, "0123456789")) {
			*job = (int)strtol(rest.start, NULL, 10);
			return (size_t)(part.end - path);
		}
		if (below_slurm && length_of(part) == SLUID_LENGTH && cut_prefix(&rest, "s") &&
		    consists_of(rest, "0123456789ABCDEFGHJKMNPQRSTVWXYZ"))
			return (size_t)(part.end - path);
		below_slurm = holds(part, "slurm") || (below_slurm && cut_prefix(&rest, "uid_"));
	}
	return 0;
}

/* Under v1, systemd's hierarchy may hold a longer path, which names only the job's daemon. */
static bool names_job(const char *path)
{
	char *container = cgroup_path_container(path, NULL);
	int job;
	bool named = container || cgroup_path_job(path, &job);

	free(container);
	return named;
}

char *cgroup_path_choose(const char *lines)
{
	char *copy = alloc_string(lines), *rest = copy;
	const char *best = NULL;
	bool best_named = false;

	for (char *line; (line = strsep(&rest, "\n"));) {
		const char *controllers = strchr(line, ':');
		const char *path = controllers ? strchr(controllers + 1, ':') : NULL;

		if (!path)
			continue;
		path++;

		bool named = names_job(path);

		if (!best || named > best_named ||
		    (named == best_named && strlen(path) >= strlen(best))) {
			best = path;
			best_named = named;
		}
	}

	char *chosen = best ? alloc_string(best) : NULL;

	free(copy);
	return chosen;
}

char *cgroup_path_resolve(const char *root, const char *path)
{
	size_t kept = strlen(root);

	for (; cgroup_path_is_within(path, "/.."); path += strlen("/.."))
		while (kept && root[--kept] != '/')
			;
	if (strcmp(path, "/") == 0)
		path = "";
	return alloc_printf("%.*s%s", (int)kept, root, kept || *path ? path : "/");
}

bool cgroup_path_is_within(const char *path, const char *ancestor)
{
	size_t length = strlen(ancestor);

	return strncmp(path, ancestor, length) == 0 && (path[length] == '/' || !path[length]);
}
