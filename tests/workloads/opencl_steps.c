/*
 * An OpenCL loop with known work. The step function is `advance`; `solve` is a range within it.
 *
 * usage: opencl_steps [--profile] [--steps N] [--burst N] [--every-form] [--failed] [--abandon]
 *
 * A step writes 1 MiB on a second queue, runs `brief` twice and `lengthy` (8 times the rounds) once
 * within `solve`, which waits for them, sleeps 2 ms, and reads 64 KiB on the second queue.
 *
 *   --profile     asks for profiling, and prints each command's times by its own event
 *   --burst N     then N launches of `brief` that do nothing, all in flight at once
 *   --every-form  then one command of each other form
 *   --failed      then a call that is refused, and a command that fails
 *   --abandon     exits with 3 commands that can never start
 *
 * Between the gates it prints a line for each command (kind "command") and for what it can see of
 * its queues and events ("seen"). Without --profile nothing in them differs from run to run; the
 * host's clock around each `solve` goes to stderr.
 */
#define CL_TARGET_OPENCL_VERSION 300
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#include <CL/cl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "workload.h"

#define ROUNDS 300000
#define ABANDONED 3

void advance(int step);
void solve(int step);

static const char *source =
	"uint churn(uint x, int rounds) {"
	"  for (int i = 0; i < rounds; i++) x = (x ^ x >> 7) * 31 + i;"
	"  return x; }"
	"kernel void brief(global uint *n, int rounds) { *n = churn(*n, rounds); }"
	"kernel void lengthy(global uint *n, int rounds) { *n = churn(*n, 8 * rounds); }";
static cl_context context;
static cl_command_queue compute, transfer;
static cl_kernel brief, lengthy;
static cl_mem state, data;
static char host[MIB];
static bool profiles;
static cl_event last;

/* A program that does not profile seldom wants events. */
static cl_event *wanted(cl_event *event)
{
	return profiles ? event : NULL;
}

static cl_ulong stamp(cl_event event, cl_profiling_info name)
{
	cl_ulong value;

	REQUIRE(!clGetEventProfilingInfo(event, name, sizeof(value), &value, NULL));
	return value;
}

static void print_command(int step, const char *category, const char *name, size_t bytes,
			  cl_event event)
{
	printf("{\"kind\":\"command\",\"category\":\"%s\",\"name\":\"%s\"", category, name);
	if (step >= 0)
		printf(",\"step\":%d", step);
	if (bytes)
		printf(",\"bytes\":%zu", bytes);
	if (event) {
		REQUIRE(!clWaitForEvents(1, &event));
		printf(",\"duration_ns\":%" PRIu64,
		       stamp(event, CL_PROFILING_COMMAND_END) -
			       stamp(event, CL_PROFILING_COMMAND_START));
		REQUIRE(!clReleaseEvent(event));
	}
	puts("}");
}

static void see(const char *what, long value)
{
	printf("{\"kind\":\"seen\",\"what\":\"%s\",\"value\":%ld}\n", what, value);
}

static void launch(cl_kernel kernel, int rounds, cl_event after, cl_event *event)
{
	REQUIRE(!clSetKernelArg(kernel, 1, sizeof(rounds), &rounds));
	REQUIRE(!clEnqueueNDRangeKernel(compute, kernel, 1, NULL, &(size_t){ 1 }, NULL, !!after,
					after ? &after : NULL, event));
}

PROBED void solve(int step)
{
	uint64_t start_ns = clock_ns(CLOCK_MONOTONIC);
	cl_event events[3] = { 0 };

	launch(brief, ROUNDS, NULL, wanted(&events[0]));
	launch(lengthy, ROUNDS, NULL, wanted(&events[1]));
	launch(brief, ROUNDS, NULL, wanted(&events[2]));
	REQUIRE(!clFinish(compute));
	fprintf(stderr, "solve: %" PRIu64 " ns\n", clock_ns(CLOCK_MONOTONIC) - start_ns);
	for (int i = 0; i < 3; i++)
		print_command(step, "kernel", i == 1 ? "lengthy" : "brief", 0, events[i]);
}

PROBED void advance(int step)
{
	cl_event written = NULL, read = NULL;

	REQUIRE(!clEnqueueWriteBuffer(transfer, data, CL_FALSE, 0, MIB, host, 0, NULL,
				      wanted(&written)));
	solve(step);
	sleep_us(2000);
	REQUIRE(!clEnqueueReadBuffer(transfer, data, CL_TRUE, 0, 64 * KIB, host, 0, NULL,
				     wanted(&read)));
	print_command(step, "copy", "clEnqueueWriteBuffer", MIB, written);
	print_command(step, "copy", "clEnqueueReadBuffer", 64 * KIB, read);
}

static void burst(long count)
{
	cl_event start = clCreateUserEvent(context, NULL);

	for (long i = 0; i < count; i++)
		launch(brief, 0, i ? NULL : start, NULL);
	REQUIRE(!clSetUserEventStatus(start, CL_COMPLETE) && !clFinish(compute));
	see("burst", count);
}

#define FORM(category, bytes, function, ...)                                \
	(REQUIRE(!function(transfer, __VA_ARGS__, 0, NULL, wanted(&last))), \
	 print_command(-1, category, #function, bytes, last))

static void do_nothing(void *arguments)
{
	(void)arguments;
}

static void buffer_forms(cl_mem other)
{
	const size_t origin[3] = { 0 }, region[3] = { 16, 4, 2 };
	void *mapped;

	REQUIRE(!clEnqueueTask(transfer, clCloneKernel(brief, NULL), 0, NULL, wanted(&last)));
	print_command(-1, "kernel", "brief", 0, last);
	FORM("kernel", 0, clEnqueueNativeKernel, do_nothing, host, 8, 0, NULL, NULL);
	FORM("copy", 3000, clEnqueueCopyBuffer, data, other, 8, 16, 3000);
	FORM("fill", 2000, clEnqueueFillBuffer, other, "abc", 4, 8, 2000);
	FORM("copy", 128, clEnqueueReadBufferRect, data, CL_TRUE, origin, origin, region, 0, 0, 0,
	     0, host);
	FORM("copy", 128, clEnqueueWriteBufferRect, data, CL_TRUE, origin, origin, region, 0, 0, 0,
	     0, host);
	FORM("copy", 128, clEnqueueCopyBufferRect, data, other, origin, origin, region, 0, 0, 0, 0);
	mapped = clEnqueueMapBuffer(transfer, other, CL_TRUE, CL_MAP_READ, 256, 500, 0, NULL,
				    wanted(&last), NULL);
	REQUIRE(mapped && !strcmp(mapped, "abc"));
	print_command(-1, "copy", "clEnqueueMapBuffer", 500, last);
	FORM("copy", 0, clEnqueueUnmapMemObject, other, mapped);
	FORM("copy", 0, clEnqueueMigrateMemObjects, 1, &other, 0);
}

static void image_forms(cl_mem other)
{
	const cl_image_format format = { CL_RGBA, CL_UNSIGNED_INT8 };
	const cl_image_desc shape = { .image_type = CL_MEM_OBJECT_IMAGE2D,
				      .image_width = 16,
				      .image_height = 16 };
	const size_t origin[3] = { 0 }, region[3] = { 8, 5, 1 }, bytes = 160;
	cl_mem image = clCreateImage(context, 0, &format, &shape, NULL, NULL);
	cl_mem second = clCreateImage(context, 0, &format, &shape, NULL, NULL);
	size_t row;
	void *mapped;

	FORM("fill", bytes, clEnqueueFillImage, image, host, origin, region);
	FORM("copy", bytes, clEnqueueWriteImage, image, CL_TRUE, origin, region, 0, 0, host);
	FORM("copy", bytes, clEnqueueReadImage, image, CL_TRUE, origin, region, 0, 0, host);
	FORM("copy", bytes, clEnqueueCopyImage, image, second, origin, origin, region);
	FORM("copy", bytes, clEnqueueCopyImageToBuffer, image, other, origin, region, 0);
	FORM("copy", bytes, clEnqueueCopyBufferToImage, other, image, 0, origin, region);
	mapped = clEnqueueMapImage(transfer, image, CL_TRUE, CL_MAP_READ, origin, region, &row,
				   NULL, 0, NULL, wanted(&last), NULL);
	print_command(-1, "copy", "clEnqueueMapImage", bytes, last);
	FORM("copy", 0, clEnqueueUnmapMemObject, image, mapped);
}

static void shared_forms(void)
{
	void *shared = clSVMAlloc(context, CL_MEM_READ_WRITE, 4096, 0);

	FORM("fill", 4096, clEnqueueSVMMemFill, shared, "abc", 4, 4096);
	FORM("copy", 700, clEnqueueSVMMemcpy, CL_TRUE, host, shared, 700);
	FORM("copy", 4096, clEnqueueSVMMap, CL_TRUE, CL_MAP_READ, shared, 4096);
	FORM("copy", 0, clEnqueueSVMUnmap, shared);
	FORM("copy", 0, clEnqueueSVMMigrateMem, 1, (const void **)&shared, NULL, 0);
}

static void every_form(void)
{
	cl_mem other = clCreateBuffer(context, 0, 4096, NULL, NULL);

	buffer_forms(other);
	image_forms(other);
	shared_forms();
	REQUIRE(!clFinish(transfer));
}

static void look_at_queue(cl_command_queue queue)
{
	cl_queue_properties list[8];
	cl_ulong flags;
	size_t size;

	REQUIRE(!clGetCommandQueueInfo(queue, CL_QUEUE_PROPERTIES, sizeof(flags), &flags, NULL));
	see("flags", (long)flags);
	REQUIRE(!clGetCommandQueueInfo(queue, CL_QUEUE_PROPERTIES_ARRAY, sizeof(list), list,
				       &size));
	see("list size", (long)size);
	for (size_t i = 0; i < size / sizeof(list[0]); i++)
		see("list word", (long)list[i]);
}

/* The command is held back, so that the count of references stands still. */
static void look_at_event(cl_device_id device)
{
	const cl_queue_properties list[] = { CL_QUEUE_PROPERTIES,
					     CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE, 0 };
	cl_command_queue queue = clCreateCommandQueueWithProperties(context, device, list, NULL);
	cl_event start = clCreateUserEvent(context, NULL), event;
	cl_uint references, result;
	cl_ulong end;

	look_at_queue(queue);
	REQUIRE(!clEnqueueReadBuffer(queue, state, CL_FALSE, 0, 4, &result, 1, &start, &event));
	REQUIRE(!clGetEventInfo(event, CL_EVENT_REFERENCE_COUNT, sizeof(references), &references,
				NULL));
	see("references", references);
	REQUIRE(!clSetUserEventStatus(start, CL_COMPLETE) && !clFinish(queue));
	print_command(-1, "copy", "clEnqueueReadBuffer", 4, NULL);
	see("result", result);
	REQUIRE(!clReleaseCommandQueue(queue));
	see("profiling",
	    clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_END, sizeof(end), &end, NULL));
}

static void fail(cl_device_id device)
{
	cl_event start = clCreateUserEvent(context, NULL), event;
	cl_int status;

	see("refusal", clEnqueueReadBuffer(transfer, data, CL_TRUE, MIB, 1, host, 0, NULL, NULL));
	REQUIRE(!clCreateCommandQueue(context, device, 1 << 20, &status));
	see("queue refusal", status);
	launch(brief, 0, start, &event);
	REQUIRE(!clSetUserEventStatus(start, -1));
	see("failure", clWaitForEvents(1, &event));
}

static cl_device_id set_up(void)
{
	const cl_queue_properties list[] = { CL_QUEUE_PROPERTIES, CL_QUEUE_PROFILING_ENABLE, 0 };
	cl_platform_id platform;
	cl_device_id device;
	cl_kernel both[2];
	char name[16];

	REQUIRE(!clGetPlatformIDs(1, &platform, NULL));
	REQUIRE(!clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL));
	context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
	compute = clCreateCommandQueueWithProperties(context, device, profiles ? list : NULL, NULL);
	transfer = clCreateCommandQueue(context, device, profiles ? list[1] : 0, NULL);
	state = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof(cl_uint), host, NULL);
	data = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, MIB, host, NULL);

	cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, NULL);

	REQUIRE(!clBuildProgram(program, 1, &device, "", NULL, NULL));
	REQUIRE(!clCreateKernelsInProgram(program, 2, both, NULL));
	REQUIRE(!clGetKernelInfo(both[0], CL_KERNEL_FUNCTION_NAME, sizeof(name), name, NULL));
	brief = both[strcmp(name, "brief") != 0];
	lengthy = clCreateKernel(program, "lengthy", NULL);
	REQUIRE(!clSetKernelArg(brief, 0, sizeof(cl_mem), &state));
	REQUIRE(!clSetKernelArg(lengthy, 0, sizeof(cl_mem), &state));
	return device;
}

static int option(char **argv, const char *name)
{
	for (int i = 1; argv[i]; i++)
		if (!strcmp(argv[i], name))
			return i;
	return 0;
}

static long option_value(char **argv, const char *name, long otherwise)
{
	int place = option(argv, name);

	return place && argv[place + 1] ? number(argv[place + 1]) : otherwise;
}

int main(int argc, char **argv)
{
	(void)argc;
	profiles = option(argv, "--profile");

	cl_device_id device = set_up();

	gate("ready");
	for (int step = 0; step < option_value(argv, "--steps", 5); step++)
		advance(step);
	if (option(argv, "--burst"))
		burst(option_value(argv, "--burst", 0));
	if (option(argv, "--every-form"))
		every_form();
	look_at_queue(compute);
	look_at_queue(transfer);
	if (!profiles)
		look_at_event(device);
	if (option(argv, "--failed"))
		fail(device);
	fflush(stdout);
	gate("done");
	for (int i = 0; option(argv, "--abandon") && i < ABANDONED; i++)
		launch(brief, 0, clCreateUserEvent(context, NULL), NULL);
	return 0;
}
