/*
 * Loops that use an OpenCL device well or badly. The step function is `advance`.
 *
 * usage: turns MODE
 *
 *   tiny       a launch for each of 400 numbers, and one wait
 *   fused      one launch for all of them
 *   stalling   12 times: host work, a kernel, and a blocking read
 *   queued     the same, but only the last read blocks
 *   throttled  one kernel; in one step a far longer one, while the file throttled.0 exists
 */
#define CL_TARGET_OPENCL_VERSION 200
#include <CL/cl.h>
#include <fcntl.h>
#include <sched.h>
#include <string.h>
#include <unistd.h>

#include "workload.h"

#define STEPS 8
#define NUMBERS 400
#define TURNS 12
#define ROUNDS 1500000
#define THROTTLED_STEP 12

void advance(const char *mode, int step);

static const char *source = "kernel void churn(global uint *n, int rounds) {"
			    "  uint x = n[get_global_id(0)];"
			    "  for (int i = 0; i < rounds; i++) x = (x ^ x >> 7) * 31 + i;"
			    "  n[get_global_id(0)] = x; }";
static cl_command_queue queue;
static cl_kernel kernel;
static cl_mem buffer;

static void launch(size_t first, size_t count, int rounds)
{
	REQUIRE(!clSetKernelArg(kernel, 1, sizeof(rounds), &rounds));
	REQUIRE(!clEnqueueNDRangeKernel(queue, kernel, 1, &first, &count, NULL, 0, NULL, NULL));
}

static void fetch(cl_bool blocks)
{
	static cl_uint result;

	REQUIRE(!clEnqueueReadBuffer(queue, buffer, blocks, 0, sizeof(result), &result, 0, NULL,
				     NULL));
}

PROBED void advance(const char *mode, int step)
{
	if (!strcmp(mode, "tiny")) {
		for (size_t i = 0; i < NUMBERS; i++)
			launch(i, 1, 1);
	} else if (!strcmp(mode, "fused")) {
		launch(0, NUMBERS, 1);
	} else if (!strcmp(mode, "throttled")) {
		if (step == THROTTLED_STEP)
			close(creat("throttled.0", 0644));
		launch(0, 1, ROUNDS * (step == THROTTLED_STEP ? 200 : 4));
	} else {
		/* The host works for as long as it last waited, however fast the machine is. */
		for (uint64_t turn = 0, waited_ns = 0; turn < TURNS; turn++) {
			sleep_us(500 + waited_ns / 1000);
			launch(0, 1, ROUNDS);

			uint64_t start_ns = clock_ns(CLOCK_MONOTONIC);

			fetch(!strcmp(mode, "stalling"));
			waited_ns = clock_ns(CLOCK_MONOTONIC) - start_ns;
		}
	}
	fetch(CL_TRUE);
	unlink("throttled.0");
}

int main(int argc, char **argv)
{
	static cl_uint zeros[NUMBERS];
	cl_platform_id platform;
	cl_device_id device;

	/* Else PoCL's thread may take the CPU at the launch, and be done before the host waits. */
	REQUIRE(!sched_setscheduler(0, SCHED_BATCH, &(struct sched_param){ 0 }));
	REQUIRE(argc == 2 && !clGetPlatformIDs(1, &platform, NULL));
	REQUIRE(!clGetDeviceIDs(platform, CL_DEVICE_TYPE_CPU, 1, &device, NULL));

	cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
	cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, NULL);

	queue = clCreateCommandQueueWithProperties(context, device, NULL, NULL);
	buffer = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof(zeros), zeros, NULL);
	REQUIRE(!clBuildProgram(program, 1, &device, "", NULL, NULL));
	kernel = clCreateKernel(program, "churn", NULL);
	REQUIRE(!clSetKernelArg(kernel, 0, sizeof(cl_mem), &buffer));
	/* PoCL compiles a kernel when it first runs. */
	advance(argv[1], 0);
	gate("ready");
	for (int step = 0; step < (strcmp(argv[1], "throttled") ? STEPS : THROTTLED_STEP + 2);
	     step++)
		advance(argv[1], step);
	gate("done");
	return 0;
}
