/* A library that the solver workload is linked against, and that launches before main(). */
#include "libraries.h"
#include "workload.h"

PROBED int runtime_launch(int value)
{
	return value * 3 + 1;
}

__attribute__((constructor)) static void warm_up(void)
{
	runtime_launch(0);
}
