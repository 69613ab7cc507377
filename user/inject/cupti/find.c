/* Finds the libcupti that suits the job: its own, or else that of the CUDA that it uses. */
#include "inject/cupti/find.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "inject/activity/libraries.h"
#include "inject/activity/watcher.h"

#define LENGTH(array) (sizeof(array) / sizeof((array)[0]))

static const char *const files[] = {
	"libcupti.so.13",   "libcupti.so.12",	"libcupti.so.11.8", "libcupti.so.11.7",
	"libcupti.so.11.6", "libcupti.so.11.5", "libcupti.so.11.4", "libcupti.so.11.3",
	"libcupti.so.11.2", "libcupti.so.11.1", "libcupti.so.11.0", "libcupti.so",
};

static const char *const neighbours[] = { "libcudart.so", "libcudart-", "libcublas.so",
					  "libtorch_cuda.so", "libnccl.so" };

/* From a neighbour's folder: in conda, in a toolkit, and among pip's packages. */
static const char *const beside_neighbour[] = {
	".",
	"../extras/CUPTI/lib64",
	"../../../extras/CUPTI/lib64",
	"../../cuda_cupti/lib",
	"../../cu13/lib",
	"../../nvidia/cuda_cupti/lib",
	"../../nvidia/cu13/lib",
};

/* `folder` is empty for the loader's own search. `major` begins the files that will do. */
static void *open_in(const char *folder, const char *below, const char *major)
{
	char path[PATH_MAX];
	void *library = NULL;

	for (size_t i = 0; !library && i < LENGTH(files); i++) {
		if (strncmp(files[i], major, strlen(major)) != 0)
			continue;
		if (!*folder)
			library = dlopen(files[i], RTLD_LAZY);
		else if (snprintf(path, sizeof(path), "%s/%s/%s", folder, below, files[i]) <
			 (int)sizeof(path))
			library = dlopen(path, RTLD_LAZY);
	}
	return library;
}

static void *open_in_toolkit(const char *folder, const char *major)
{
	if (!folder || !*folder)
		return NULL;

	void *library = open_in(folder, "lib64", major);

	return library ? library : open_in(folder, "extras/CUPTI/lib64", major);
}

static void *search(const char *major)
{
	char folder[PATH_MAX];
	void *library = NULL;

	for (size_t i = 0; !library && i < LENGTH(neighbours); i++) {
		if (!library_path(neighbours[i], folder))
			continue;
		*strrchr(folder, '/') = '\0';
		for (size_t j = 0; !library && j < LENGTH(beside_neighbour); j++)
			library = open_in(folder, beside_neighbour[j], major);
	}
	if (!library)
		library = open_in("", NULL, major);
	if (!library)
		library = open_in_toolkit(secure_getenv("CUDA_HOME"), major);
	return library ? library : open_in_toolkit("/usr/local/cuda", major);
}

void *cupti_find(void)
{
	const char *chosen = secure_getenv("STEPSCOPE_CUPTI"), *runtime = "libcudart.so.";
	void *library = library_loaded("libcupti");
	char path[PATH_MAX], major[32] = "";

	if (library)
		return library;
	if (chosen && *chosen) {
		library = dlopen(chosen, RTLD_LAZY);
		if (!library)
			watcher_note("no device times: STEPSCOPE_CUPTI: %s", dlerror());
		return library;
	}
	if (library_path(runtime, path))
		(void)snprintf(major, sizeof(major), "libcupti.so.%.2s",
			       strrchr(path, '/') + 1 + strlen(runtime));
	library = search(major);
	if (!library)
		watcher_note("no device times: %s was not found; set STEPSCOPE_CUPTI to its path "
			     "in the job",
			     *major ? major : "libcupti");
	dlerror();
	return library;
}
