/* Loads the library that $EARLY names before the constructors of those that are preloaded first. */
#include <dlfcn.h>
#include <stdlib.h>

__attribute__((constructor)) static void load(void)
{
	const char *path = getenv("EARLY");

	if (path && !dlopen(path, RTLD_NOW | RTLD_LOCAL))
		abort();
	unsetenv("EARLY");
}
