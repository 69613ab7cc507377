/* Starts the real libcuda, after loading the libraries that its arguments name, and ends with 7. */
#include <dlfcn.h>
#include <stdio.h>

#include "workload.h"

int main(int argc, char **argv)
{
	for (int i = 1; i < argc; i++)
		REQUIRE(dlopen(argv[i], RTLD_LAZY));

	void *driver = dlopen("libcuda.so.1", RTLD_NOW);

	REQUIRE(driver);

	int (*start)(unsigned int flags) = dlsym(driver, "cuInit");

	printf("{\"result\":%d}\n", start(0));
	return 7;
}
