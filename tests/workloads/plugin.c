/* A library that the solver workload loads while it is being traced. */
#include "libraries.h"

int plugin_launch(int value)
{
	return value + 1;
}
