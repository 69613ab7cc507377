/* Where on-demand recordings go. */
#include "control/paths.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <libgen.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cmd/output_name.h"
#include "model/alloc.h"
#include "model/clock.h"
#include "model/message.h"

#define STATE_FOLDER "/var/lib/stepscope"

static char *real_folder(const char *path)
{
	char *copy = alloc_string(path), *folder = realpath(dirname(copy), NULL);

	free(copy);
	return folder;
}

static char *expand(const char *pattern)
{
	char host[256] = "";

	gethostname(host, sizeof(host) - 1);
	return output_name(pattern, host, clock_ns(CLOCK_REALTIME));
}

static bool is_special(const char *path)
{
	struct stat file;

	return stat(path, &file) == 0 && !S_ISREG(file.st_mode);
}

char *paths_default_folder(const char *recording)
{
	const char *state = getenv("STATE_DIRECTORY");
	char *folder = NULL;
	struct stat file;

	if (recording && strcmp(recording, "-") != 0) {
		char *path = expand(recording), *real = realpath(path, NULL);

		if (real && stat(real, &file) == 0 && S_ISDIR(file.st_mode))
			folder = alloc_string(real);
		else if (!is_special(path))
			folder = real_folder(real ? real : path);
		free(real);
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

char *paths_resolve(const char *pattern, int *folder)
{
	char *given = expand(pattern), *real = realpath(given, NULL), *path = NULL;
	const char *file = real ? real : given, *slash = strrchr(file, '/');
	const char *name = slash ? slash + 1 : file;
	char *parent = real_folder(file);

	*folder = parent ? open(parent, O_PATH | O_DIRECTORY | O_CLOEXEC) : -1;
	if (!parent || *folder < 0)
		message("cannot write %s: %s; give -o a path in a folder that exists", given,
			strerror(errno));
	else if (!*name || is_special(given))
		message("'%s' is not a regular file; give -o the path of one", given);
	else
		path = alloc_printf("%s/%s", parent[1] ? parent : "", name);
	free(parent);
	free(real);
	free(given);
	return path;
}
