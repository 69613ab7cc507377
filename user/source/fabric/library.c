/* Loads libibnetdisc, and through it libibmad and libibumad. */
#include "source/fabric/library.h"

#include <dlfcn.h>

#define IB_LOOK_UP(name)                         \
	if (!(ib->name = dlsym(library, #name))) \
		return dlerror();

const char *ib_library_load(struct ib_library *ib)
{
	void *library = dlopen("libibnetdisc.so.5", RTLD_NOW);

	if (!library)
		return dlerror();
	IB_FUNCTIONS(IB_LOOK_UP)
	return NULL;
}
