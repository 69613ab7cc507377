/*
 * A C program that loads libraries in scopes of their own, as Python does, and runs churn() of the
 * last.
 *
 * usage: churn_host LIBRARY...
 */
#include <dlfcn.h>

#include "workload.h"

int main(int argc, char **argv)
{
	void *library = NULL;

	for (int i = 1; i < argc; i++)
		REQUIRE((library = dlopen(argv[i], RTLD_NOW | RTLD_LOCAL)));

	int (*churn)(void) = dlsym(library, "churn");

	REQUIRE(churn);
	return churn();
}
