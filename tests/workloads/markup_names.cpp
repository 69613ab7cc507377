/*
 * Takes ten steps under the names that it is given, through the stand-ins for CUDA and ROCTx.
 *
 * usage: markup_names PROCESS RANGE KERNEL     the step function is `advance`
 */
#include <sys/prctl.h>

#include "devices/stand_ins.h"
#include "workload.h"

extern "C" PROBED void advance(const char *range, void *kernel)
{
	roctxRangePushA(range);
	cuLaunchKernel(kernel, 1, 1, 1, 32, 1, 1, 0, nullptr, nullptr, nullptr);
	write_pages(map_private(MIB), MIB);
	sleep_us(5000);
	roctxRangePop();
}

int main(int count, char **arguments)
{
	void *kernel;

	REQUIRE(count == 4 && !prctl(PR_SET_NAME, arguments[1]));
	gate("ready");
	cuModuleGetFunction(&kernel, nullptr, arguments[3]);
	for (int step = 0; step < 10; step++)
		advance(arguments[2], kernel);
	gate("done");
	return 0;
}
