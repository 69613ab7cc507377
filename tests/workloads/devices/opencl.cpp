/* Runs two kernels on an OpenCL device, and checks what they computed. */
#define CL_TARGET_OPENCL_VERSION 200
#include <CL/cl.h>

#include "expect.h"

#define COUNT (10 * 18 * 28)
#define BYTES (COUNT * sizeof(int))

static const char *source = "kernel void twice(global int *n) { n[get_global_linear_id()] *= 2; }"
			    "kernel void next(global int *n) { n[get_global_id(0)] += 1; }";
static int numbers[COUNT];

static void compute(cl_context context, cl_command_queue stream, cl_program program)
{
	const size_t threads[] = { 10, 18, 28 }, block[] = { BLOCK }, all = COUNT;
	const size_t origin[] = { 0, 0, 0 }, region[] = { 8, 7, 3 };
	cl_kernel twice = clCreateKernel(program, "twice", nullptr);
	cl_kernel next = clCreateKernel(program, "next", nullptr);
	cl_mem buffers[2];

	for (cl_mem &buffer : buffers) {
		buffer = clCreateBuffer(context, CL_MEM_READ_WRITE, BYTES, nullptr, nullptr);
		expect("device_memory", "clCreateBuffer", text("op", "allocate") + sized(BYTES));
	}
	for (cl_kernel kernel : { twice, next })
		REQUIRE(clSetKernelArg(kernel, 0, sizeof(cl_mem), &buffers[0]) == CL_SUCCESS);
	numbers[COUNT - 1] = 20;
	COPY_ON_STREAM(TO_DEVICE, BYTES, clEnqueueWriteBuffer, stream, buffers[0], CL_FALSE, 0,
		       BYTES, numbers, 0, nullptr, nullptr);
	CALL("launch", text("name", "next") + on(stream), clEnqueueNDRangeKernel, stream, next, 1,
	     nullptr, &all, nullptr, 0, nullptr, nullptr);
	LAUNCH("twice", clEnqueueNDRangeKernel, stream, twice, 3, nullptr, threads, block, 0,
	       nullptr, nullptr);
	COPY_ON_STREAM(WITHIN, BYTES, clEnqueueCopyBuffer, stream, buffers[0], buffers[1], 0, 0,
		       BYTES, 0, nullptr, nullptr);
	COPY_ON_STREAM(TO_HOST, 168, clEnqueueReadBufferRect, stream, buffers[1], CL_TRUE, origin,
		       origin, region, 0, 0, 0, 0, numbers, 0, nullptr, nullptr);
	COPY_ON_STREAM(TO_HOST, BYTES, clEnqueueReadBuffer, stream, buffers[1], CL_TRUE, 0, BYTES,
		       numbers, 0, nullptr, nullptr);
	SYNC_STREAM(clFinish, stream);
	REQUIRE(numbers[COUNT - 1] == 42);
}

int main()
{
	cl_platform_id platform;
	cl_device_id device;

	REQUIRE(clGetPlatformIDs(1, &platform, nullptr) == CL_SUCCESS);
	REQUIRE(clGetDeviceIDs(platform, CL_DEVICE_TYPE_CPU, 1, &device, nullptr) == CL_SUCCESS);

	cl_context context = clCreateContext(nullptr, 1, &device, nullptr, nullptr, nullptr);
	cl_command_queue queue =
		clCreateCommandQueueWithProperties(context, device, nullptr, nullptr);
	cl_program program = clCreateProgramWithSource(context, 1, &source, nullptr, nullptr);

	REQUIRE(clBuildProgram(program, 1, &device, "-cl-std=CL2.0", nullptr, nullptr) ==
		CL_SUCCESS);
	gate("ready");
	compute(context, queue, program);
	gate("done");
}
