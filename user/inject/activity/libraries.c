/* Finds vendors' libraries and their functions in the job. */
#include "inject/activity/libraries.h"

#include <dlfcn.h>
#include <limits.h>
#include <link.h>
#include <string.h>

struct search {
	const char *prefix;
	char *path;
};

static int match(struct dl_phdr_info *library, size_t size, void *context)
{
	const char *path = library->dlpi_name, *slash = strrchr(path, '/');
	struct search *search = context;
	size_t length = strlen(path);

	(void)size;
	if (!slash || length >= PATH_MAX ||
	    strncmp(slash + 1, search->prefix, strlen(search->prefix)) != 0)
		return 0;
	memcpy(search->path, path, length + 1);
	return 1;
}

bool library_path(const char *prefix, char *path)
{
	return dl_iterate_phdr(match, &(struct search){ prefix, path });
}

void *library_loaded(const char *prefix)
{
	char path[PATH_MAX];

	return library_path(prefix, path) ? dlopen(path, RTLD_LAZY | RTLD_NOLOAD) : NULL;
}

const char *library_resolve(void *library, const struct wanted_function *functions, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		void *address = dlsym(library, functions[i].name);

		if (!address)
			return functions[i].name;
		memcpy(functions[i].pointer, &address, sizeof(address));
	}
	return NULL;
}

static void *other_function(void *library, const char *name, const void *own)
{
	void *function = library ? dlsym(library, name) : NULL;

	return function == own ? NULL : function;
}

/* RTLD_NEXT does not see what Python has loaded, which is local to an extension. */
void *library_hidden_function(const char *name, const void *own, const void *caller,
			      const char *prefix)
{
	void *function = other_function(RTLD_NEXT, name, own);
	Dl_info place;

	if (!function && dladdr(caller, &place))
		function =
			other_function(dlopen(place.dli_fname, RTLD_LAZY | RTLD_NOLOAD), name, own);
	if (!function)
		function = other_function(library_loaded(prefix), name, own);
	dlerror();
	return function;
}
