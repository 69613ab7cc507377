/* Decodes the launches, copies and allocations of accelerators' runtimes. */
#include "runtime/device.h"

#include "runtime/kernel_names.h"

#define STREAM_PER_THREAD 2 /* the handle by which CUDA and HIP name it */

static bool is_filled(const struct arguments *arguments, unsigned int slot)
{
	return arguments->function->recipe.values[slot].source != FROM_NOWHERE;
}

static void read_stream(const struct arguments *arguments, struct call *call)
{
	call->has_stream = argument_known(arguments, SLOT_STREAM);
	call->stream = arguments->values[SLOT_STREAM];
	if (!call->stream && arguments->function->detail == PER_THREAD)
		call->stream = STREAM_PER_THREAD;
}

static bool read_dimensions(const struct arguments *arguments, unsigned int slot, uint32_t sizes[3])
{
	const uint64_t *values = &arguments->values[slot];
	bool packed = arguments->function->recipe.values[slot].bytes == 8;

	sizes[0] = (uint32_t)values[0];
	sizes[1] = packed ? (uint32_t)(values[0] >> 32) : 1;
	sizes[2] = 1;
	for (unsigned int i = 1; i < 3; i++) {
		if (!is_filled(arguments, slot + i))
			continue;
		if (!argument_known(arguments, slot + i))
			return false;
		sizes[i] = (uint32_t)values[i];
	}
	return argument_known(arguments, slot);
}

void device_launch(struct subject *subject, const struct arguments *arguments, struct call *call)
{
	read_stream(arguments, call);
	call->has_grid = read_dimensions(arguments, SLOT_GRID, call->grid);
	call->has_block = read_dimensions(arguments, SLOT_BLOCK, call->block);
	if (!argument_known(arguments, SLOT_KERNEL))
		return;
	call->name = kernel_name(subject, arguments->values[SLOT_KERNEL]);
	if (!call->name && argument_known(arguments, SLOT_STUB))
		call->name = kernel_name_of_stub(subject, arguments->values[SLOT_STUB]);
	if (!call->name)
		subject_note(subject,
			     "some kernels have no name, since they were looked up before the "
			     "attach or their file is stripped; trace the job from its start");
}

void device_graph_launch(struct subject *subject, const struct arguments *arguments,
			 struct call *call)
{
	(void)subject;
	read_stream(arguments, call);
	call->graph = true;
}

void device_threads_to_blocks(struct call *call, const uint64_t threads[3])
{
	call->has_grid &= call->has_block;
	for (int i = 0; i < 3 && call->has_grid; i++) {
		uint32_t block = call->block[i];
		uint64_t blocks = block ? threads[i] / block + (threads[i] % block != 0) : 0;

		call->has_grid = block && blocks <= UINT32_MAX;
		call->grid[i] = (uint32_t)blocks;
	}
}

static int64_t bytes_of(const struct arguments *arguments)
{
	int64_t bytes = 1;

	/* Where an array takes part, the width counts its elements, whose size is not given. */
	if (!is_filled(arguments, SLOT_WIDTH) || arguments->values[SLOT_FROM_ARRAY] ||
	    arguments->values[SLOT_TO_ARRAY])
		return -1;
	for (unsigned int slot = SLOT_WIDTH; slot <= SLOT_DEPTH && is_filled(arguments, slot);
	     slot++)
		if (!argument_known(arguments, slot) ||
		    __builtin_mul_overflow(bytes, arguments->values[slot], &bytes))
			return -1;
	return bytes;
}

/* Of a CUmemorytype: 0 for the host, 1 for a device's memory or array, and -1 where unified. */
static int side_of(uint64_t type)
{
	return type == 1 ? 0 : type == 2 || type == 3 ? 1 : -1;
}

static const char *direction_of(const struct arguments *arguments)
{
	/* In the order of cudaMemcpyKind, which HIP and Ascend follow. */
	static const char *const directions[] = { "host_to_host", HOST_TO_DEVICE, DEVICE_TO_HOST,
						  DEVICE_TO_DEVICE };
	int from = side_of(arguments->values[SLOT_FROM_TYPE]);
	int to = side_of(arguments->values[SLOT_TO_TYPE]);

	if (argument_known(arguments, SLOT_KIND) && arguments->values[SLOT_KIND] < 4)
		return directions[arguments->values[SLOT_KIND]];
	return from >= 0 && to >= 0 ? directions[2 * from + to] : NULL;
}

void device_transfer(struct subject *subject, const struct arguments *arguments, struct call *call)
{
	(void)subject;
	read_stream(arguments, call);
	call->bytes = bytes_of(arguments);
	if (!call->op)
		call->op = direction_of(arguments);
}

static bool gave_handle(const struct arguments *arguments)
{
	return (uint32_t)arguments->return_value == 0 && arguments->has_result;
}

void device_kernel_named(struct subject *subject, const struct arguments *arguments,
			 struct call *call)
{
	(void)call;
	if (gave_handle(arguments))
		kernel_set_name(subject, arguments->result, arguments->text);
}

void device_kernel_aliased(struct subject *subject, const struct arguments *arguments,
			   struct call *call)
{
	(void)call;
	if (gave_handle(arguments))
		kernel_set_alias(subject, arguments->result, arguments->values[SLOT_ORIGIN]);
}

void device_kernel_registered(struct subject *subject, const struct arguments *arguments,
			      struct call *call)
{
	(void)call;
	kernel_register(subject, arguments->values[SLOT_HANDLE], arguments->values[SLOT_ORIGIN]);
}
