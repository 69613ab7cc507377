/* Where on-demand recordings go. */
#include "control/paths.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cmd/output_name.h"
#include "cmd/safe_path.h"
#include "model/alloc.h"
#include "model/clock.h"
#include "model/message.h"

#define STATE_FOLDER "/var/lib/stepscope"

/* Where an open file lies, without symbolic links; or NULL. */
static char *path_of(int fd)
{
	char *link = alloc_printf("/proc/self/fd/%d", fd), path[PATH_MAX];
	ssize_t length = readlink(link, path, sizeof(path));

	free(link);
	return length < 0 ? NULL : alloc_printf("%.*s", (int)length, path);
}

static char *expand(const char *pattern)
{
	char host[256] = "";

	gethostname(host, sizeof(host) - 1);
	return output_name(pattern, host, clock_ns(CLOCK_REALTIME));
}

static bool is_special(const struct safe_path *found)
{
	return found->handle >= 0 && (!S_ISREG(found->status.st_mode) || found->is_descriptor);
}

char *paths_default_folder(const char *recording)
{
	const char *state = getenv("STATE_DIRECTORY");
	char *folder = NULL;

	if (recording && strcmp(recording, "-") != 0) {
		char *path = expand(recording);
		struct safe_path found;
		int error = safe_path_find(&found, path);

		if (!error && !is_special(&found))
			folder = path_of(found.folder);
		else if (!error && S_ISDIR(found.status.st_mode))
			folder = path_of(found.handle);
		safe_path_clear(&found);
		free(path);
	}
	if (folder)
		return folder;
	/* systemd's list of the unit's StateDirectory= folders. */
	if (state && *state == '/')
		return alloc_printf("%.*s", (int)strcspn(state, ":"), state);
	return alloc_string(STATE_FOLDER);
}

char *paths_choose(const char *folder, uint64_t number)
{
	char *name = expand("trace-%h-%t");
	char *path = alloc_printf("%s/%s-%" PRIu64 ".jsonl", folder, name, number);

	free(name);
	return path;
}

/* /dev/stdout means another file to the daemon, so one that is open goes by its own name. */
static int find_by_name(struct safe_path *found, const char *path)
{
	int error = safe_path_find(found, path);
	char *name = !error && found->is_descriptor && S_ISREG(found->status.st_mode)
			     ? path_of(found->handle)
			     : NULL;

	if (!name)
		return error;
	safe_path_clear(found);
	error = safe_path_find(found, name);
	free(name);
	return error;
}

char *paths_resolve(const char *pattern, int *folder)
{
	char *given = expand(pattern), *parent = NULL, *path = NULL;
	struct safe_path found;
	int error = -find_by_name(&found, given);

	if (!error && !(parent = path_of(found.folder)))
		error = errno;
	if (!parent)
		message("cannot write %s: %s; %s", given, safe_path_cause(error),
			safe_path_remedy(error, "give -o a path in a folder that exists"));
	else if (is_special(&found))
		message("'%s' is not a regular file; give -o the path of one", given);
	else
		path = alloc_printf("%s/%s", parent[1] ? parent : "", found.name);
	*folder = found.folder;
	found.folder = -1;
	safe_path_clear(&found);
	free(parent);
	free(given);
	return path;
}
