/* Finds a C++ runtime that the library cannot see, as where Python loads an extension. */
#include <dlfcn.h>
#include <limits.h>
#include <link.h>
#include <string.h>

#include "inject/heap/next.h"
#include "inject/heap/operators.h"

struct wanted_object {
	size_t to_skip;
	char path[PATH_MAX];
};

static int copy_path(struct dl_phdr_info *object, size_t size, void *argument)
{
	struct wanted_object *wanted = argument;

	(void)size;
	if (wanted->to_skip--)
		return 0;
	wanted->path[0] = '\0';
	strncat(wanted->path, object->dlpi_name, sizeof(wanted->path) - 1);
	return 1;
}

static bool are_in_one_file(const void *one, const void *other)
{
	Dl_info first, second;

	return dladdr(one, &first) && dladdr(other, &second) && first.dli_fbase == second.dli_fbase;
}

/* One object per walk, since dlopen() within a walk would take the loader's locks out of order. */
new_function *runtime_find_new(const char *symbol)
{
	new_function *any = NULL;
	struct wanted_object object;

	for (size_t index = 0; object.to_skip = index, dl_iterate_phdr(copy_path, &object);
	     index++) {
		void *handle = *object.path ? dlopen(object.path, RTLD_LAZY | RTLD_NOLOAD) : NULL;

		if (!handle) {
			dlerror();
			continue;
		}

		new_function *function = next_lookup(handle, symbol);
		void *get_handler = next_lookup(handle, "_ZSt15get_new_handlerv");

		dlclose(handle);
		if (!function || are_in_one_file(function, runtime_find_new))
			continue;
		/* Otherwise it is a plugin's replacement, or that of a runtime before C++11. */
		if (are_in_one_file(function, get_handler))
			return function;
		any = function;
	}
	return any;
}
