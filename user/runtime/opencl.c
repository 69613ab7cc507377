/* OpenCL, at the loader (libOpenCL) through which programs reach every vendor. */
#include <string.h>

#include "runtime/device.h"

#define SLOT_DIMENSIONS SLOT_STUB
#define SLOT_BLOCKING (SLOT_TO_ARRAY + 1)

#define MAX_REQUESTS 256
#define OBJECT_WORDS 20 /* few enough to lie within any vendor's kernel object */
#define NAME_SIZE 128

/*
 * A loader jumps to the vendor's function, so the first returns to each caller are missed, and
 * with them the handles. These are the names of the latest kernels that were asked for.
 */
struct requests {
	const char *names[MAX_REQUESTS];
	size_t count;
};

struct kernel {
	const char *name;
	int64_t references;
};

static const char requests_table, kernels;

static void request_kernel(struct subject *subject, const struct arguments *arguments,
			   struct call *call)
{
	struct requests *requests = subject_memo(subject, &requests_table, 0, sizeof(*requests));

	(void)call;
	if (arguments->text)
		requests->names[requests->count++ % MAX_REQUESTS] = arguments->text;
}

static const char *requested_name_at(struct subject *subject, const struct requests *requests,
				     uint64_t address)
{
	char text[NAME_SIZE];

	if (!subject_read(subject, address, text, sizeof(text)) || !memchr(text, 0, sizeof(text)))
		return NULL;
	for (size_t i = 0; i < MAX_REQUESTS && requests->names[i]; i++)
		if (strcmp(text, requests->names[i]) == 0)
			return requests->names[i];
	return NULL;
}

/* The one requested name that the vendor's object points to, as PoCL's does. */
static const char *claim_name(struct subject *subject, uint64_t handle)
{
	const struct requests *requests = subject_memo(subject, &requests_table, 0, 0);
	uint64_t words[OBJECT_WORDS];
	const char *claimed = NULL;

	if (!requests || !subject_read(subject, handle, words, sizeof(words)))
		return NULL;
	for (size_t i = 0; i < OBJECT_WORDS; i++) {
		const char *name = requested_name_at(subject, requests, words[i]);

		if (name && claimed && name != claimed)
			return NULL;
		if (name)
			claimed = name;
	}
	return claimed;
}

static void set_kernel(struct subject *subject, uint64_t handle, const char *name)
{
	*(struct kernel *)subject_memo(subject, &kernels, handle, sizeof(struct kernel)) =
		(struct kernel){ name, 1 };
}

static const char *name_of(struct subject *subject, uint64_t handle)
{
	const struct kernel *kernel = subject_memo(subject, &kernels, handle, 0);
	const char *name = kernel ? kernel->name : claim_name(subject, handle);

	if (!kernel)
		set_kernel(subject, handle, name);
	return name;
}

static void kernel_created(struct subject *subject, const struct arguments *arguments,
			   struct call *call)
{
	(void)call;
	set_kernel(subject, arguments->return_value, arguments->text);
}

static void kernel_announced(struct subject *subject, const struct arguments *arguments,
			     struct call *call)
{
	(void)call;
	if (arguments->text)
		set_kernel(subject, arguments->values[1], arguments->text);
}

static void kernel_cloned(struct subject *subject, const struct arguments *arguments,
			  struct call *call)
{
	const char *name = name_of(subject, arguments->values[0]);

	(void)call;
	/* The library may have named the clone of a kernel that is older than the attach. */
	if (name)
		set_kernel(subject, arguments->return_value, name);
}

/* A released kernel's handle may come back for another, unseen. */
static void count_references(struct subject *subject, const struct arguments *arguments,
			     struct call *call)
{
	struct kernel *kernel = subject_memo(subject, &kernels, arguments->values[0], 0);

	(void)call;
	if (kernel && (kernel->references += arguments->function->detail) <= 0)
		subject_forget(subject, &kernels, arguments->values[0]);
}

static void launch(struct subject *subject, const struct arguments *arguments, struct call *call)
{
	uint64_t dimensions = arguments->values[SLOT_DIMENSIONS], threads[3] = { 1, 1, 1 };

	call->has_stream = true;
	call->stream = arguments->values[SLOT_STREAM];
	call->name = name_of(subject, arguments->values[SLOT_KERNEL]);
	if (!call->name)
		subject_note(subject, "some OpenCL kernels have no name, since their creation was "
				      "not seen to its end");
	/* Without a local size the vendor picks one, so that the grid is unknown too. */
	call->has_grid = call->has_block = dimensions >= 1 && dimensions <= 3;
	for (unsigned int i = 0; i < 3; i++) {
		call->block[i] = 1;
		if (i >= dimensions)
			continue;
		threads[i] = arguments->values[SLOT_GRID + i];
		call->block[i] = (uint32_t)arguments->values[SLOT_BLOCK + i];
		call->has_grid &= argument_known(arguments, SLOT_GRID + i);
		call->has_block &= argument_known(arguments, SLOT_BLOCK + i);
	}
	device_threads_to_blocks(call, threads);
}

static void transfer(struct subject *subject, const struct arguments *arguments, struct call *call)
{
	device_transfer(subject, arguments, call);
	if (arguments->values[SLOT_BLOCKING])
		call->phase = STEP_PHASE_DEVICE_WAIT;
	else if (call->role == CALL_SYNC)
		call->role = CALL_NONE;
}

/* A vendor's library may export the same names, and is reached through the loader. */
static bool survey(const struct runtime_file *file, int64_t layout[LAYOUT_WORDS])
{
	char code;

	(void)layout;
	return !file->code(file, "clIcdGetPlatformIDsKHR", &code, 1) ||
	       (file->soname && strncmp(file->soname, "libOpenCL.", 10) == 0);
}

/* clang-format off */

#define SIZES(slot, number) SLOT(slot) = AT_ARGUMENT(number, 0, 8), \
	SLOT((slot) + 1) = AT_ARGUMENT(number, 8, 8), SLOT((slot) + 2) = AT_ARGUMENT(number, 16, 8)
#define REGION(number) SIZES(SLOT_WIDTH, number)
#define MAY_BLOCK(flag) .timing = CALL_TIMED, .decode = transfer, STREAM(1), \
	SLOT(SLOT_BLOCKING) = ARGUMENT(flag, 4)
#define READ .role = CALL_COPY, .op = DEVICE_TO_HOST, MAY_BLOCK(3)
#define WRITE .role = CALL_COPY, .op = HOST_TO_DEVICE, MAY_BLOCK(3)
#define WITHIN_DEVICES ASYNC_COPY, STREAM(1), .op = DEVICE_TO_DEVICE
#define ENQUEUES_KERNEL .role = CALL_LAUNCH, ENQUEUES, .decode = launch, STREAM(1), KERNEL(2)

static const struct runtime_function functions[] = {
	FUNCTION("clEnqueueNDRangeKernel", ENQUEUES_KERNEL, SLOT(SLOT_DIMENSIONS) = ARGUMENT(3, 4),
		 SIZES(SLOT_GRID, 5), SIZES(SLOT_BLOCK, 6)),
	FUNCTION("clEnqueueTask", ENQUEUES_KERNEL),

	FUNCTION("clCreateKernel", SLOT(0) = ARGUMENT(2, 8), .recipe.text = VALUE(0),
		 .decode = request_kernel, .returned = kernel_created),
	FUNCTION("clCloneKernel", SLOT(0) = ARGUMENT(1, 8), .returned = kernel_cloned),
	FUNCTION("stepscope_opencl_kernel", SLOT(0) = ARGUMENT(1, 8), SLOT(1) = ARGUMENT(2, 8),
		 .recipe.text = VALUE(0), .decode = kernel_announced),
	FUNCTION("clRetainKernel", SLOT(0) = ARGUMENT(1, 8), .decode = count_references, .detail = 1),
	FUNCTION("clReleaseKernel", SLOT(0) = ARGUMENT(1, 8), .decode = count_references, .detail = -1),

	FUNCTION("clEnqueueReadBuffer", READ, BYTES(5)),
	FUNCTION("clEnqueueReadBufferRect", READ, REGION(6)),
	FUNCTION("clEnqueueReadImage", READ),
	FUNCTION("clEnqueueWriteBuffer", WRITE, BYTES(5)),
	FUNCTION("clEnqueueWriteBufferRect", WRITE, REGION(6)),
	FUNCTION("clEnqueueWriteImage", WRITE),
	FUNCTION("clEnqueueCopyBuffer", WITHIN_DEVICES, BYTES(6)),
	FUNCTION("clEnqueueCopyBufferRect", WITHIN_DEVICES, REGION(6)),
	FUNCTION("clEnqueueSVMMemcpy", .role = CALL_COPY, MAY_BLOCK(2), BYTES(5)),

	/* clReleaseMemObject is left out, since it need not free. */
	FUNCTION("clCreateBuffer", ALLOCATE, BYTES(3)),
	FUNCTION("clCreateBufferWithProperties", ALLOCATE, BYTES(4)),
	FUNCTION("clSVMAlloc", ALLOCATE, BYTES(3)),
	FUNCTION("clSVMFree", FREE),

	FUNCTION("clFinish", SYNC, STREAM(1)),
	FUNCTION("clWaitForEvents", SYNC),
	FUNCTION("clEnqueueMapBuffer", .role = CALL_SYNC, MAY_BLOCK(3)),
	FUNCTION("clEnqueueSVMMap", .role = CALL_SYNC, MAY_BLOCK(2)),
};

/* clang-format on */

const struct runtime runtime_opencl = { .name = "opencl", FUNCTIONS(functions), .survey = survey };
