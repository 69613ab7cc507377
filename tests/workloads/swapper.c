/* Calls two libraries in quick succession at one address, and then maps a large block. */
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

static void gate(const char *name)
{
	fprintf(stderr, "waiting: %s\n", name);
	getchar();
}

static void *load_and_call(const char *name, size_t bytes)
{
	void *library = dlopen(name, RTLD_NOW);

	if (!library)
		abort();
	((void (*)(size_t))dlsym(library, "map_and_touch"))(bytes);
	return library;
}

int main(void)
{
	gate("ready");
	dlclose(load_and_call("libswapped-first.so", 1 << 19));
	load_and_call("libswapped-second.so", 1 << 20);

	char *large =
		mmap(NULL, 1 << 23, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0); /* large */

	memset(large, 1, 1 << 23);
	gate("done");
	return 0;
}
