/*
 * Stands in for runtimes whose calls do not simply return.
 *
 * usage: unusual_calls escape|initialise
 */
#include <setjmp.h>
#include <string.h>

#include "workload.h"

#define ROUNDS 5

int cudaDeviceSynchronize(void);
int nvtxRangePushA(const char *name);
int nvtxRangePop(void);
void step(void);

static jmp_buf handler;
static volatile bool fails, uninitialised = true;
static volatile long calls;

PROBED int cudaDeviceSynchronize(void)
{
	if (fails)
		longjmp(handler, 1);
	return (int)calls++;
}

/* As in NVTX, the first call sets the library up and then makes itself again. */
/* NOLINTNEXTLINE(misc-no-recursion) */
PROBED int nvtxRangePushA(const char *name)
{
	if (uninitialised) {
		uninitialised = false;
		nvtxRangePushA(name);
	}
	return (int)calls++;
}

PROBED int nvtxRangePop(void)
{
	return (int)calls++;
}

PROBED void step(void)
{
	calls++;
}

static PROBED void *wait_deeper(void *unused)
{
	cudaDeviceSynchronize();
	calls++;
	return unused;
}

static void escape(void)
{
	fails = true;
	if (!setjmp(handler))
		cudaDeviceSynchronize();
	fails = false;
	for (int round = 0; round < ROUNDS; round++) {
		step();
		wait_deeper(NULL);
	}
}

int main(int argc, char **argv)
{
	REQUIRE(argc == 2);
	gate("ready");
	if (strcmp(argv[1], "escape") == 0)
		escape();
	for (int round = 0; round < ROUNDS && strcmp(argv[1], "initialise") == 0; round++) {
		nvtxRangePushA("round");
		nvtxRangePop();
	}
	gate("done");
	return 0;
}
