/* The runtimes that stepscope recognises. */
#include "runtime/runtime.h"

const struct runtime *const runtimes[] = {
	NULL,
};
