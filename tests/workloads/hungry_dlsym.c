/* A dlsym() that allocates, as glibc's did before 2.34, and keeps a block until the exit. */
#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

static char *kept;

void *dlsym(void *handle, const char *name)
{
	void *(*real)(void *, const char *) = dlvsym(RTLD_NEXT, "dlsym", "GLIBC_2.34");

	free(realloc(malloc(10), 20));
	if (!kept && (kept = calloc(1, 32)))
		memcpy(kept, "early", sizeof("early"));
	/* As a jump, so that RTLD_NEXT is still that of the caller. */
	return real(handle, name);
}

__attribute__((destructor)) static void check(void)
{
	if (!kept || !(kept = realloc(kept, 100000)) || strcmp(kept, "early") != 0)
		abort();
	free(kept);
}
