/* Wraps each call that enqueues work, and says what work it is. */
#include "inject/opencl/pending.h"

/* A wrapper's body. `command` is evaluated only while tracing, and for arguments that are valid. */
#define ENQUEUE(function, command, ...)                                              \
	struct launch launch;                                                        \
	int32_t status = opencl_next.function(queue, __VA_ARGS__, wait_count, waits, \
					      launch_begin(&launch, event));         \
                                                                                     \
	if (launch_end(&launch, status))                                             \
		launch_follow(&launch, queue, named(command, #function));            \
	return status

#define MAP(function, command, ...)                                              \
	struct launch launch;                                                    \
	int32_t own_status, *status = status_out ? status_out : &own_status;     \
	void *host = opencl_next.function(queue, __VA_ARGS__, wait_count, waits, \
					  launch_begin(&launch, event), status); \
                                                                                 \
	if (launch_end(&launch, *status))                                        \
		launch_follow(&launch, queue, named(command, #function));        \
	return host

#define RECTANGLES origin, other_origin, region, row, slice, other_row, other_slice

/* What is not a kernel is named after its function. */
static struct command named(struct command command, const char *function)
{
	if (command.category != DEVICE_KERNEL)
		command.name = function;
	return command;
}

static struct command kernel_named(const char *name)
{
	return (struct command){ .name = name, .category = DEVICE_KERNEL };
}

static struct command copy(enum device_direction direction, uint64_t bytes)
{
	return (struct command){ .category = DEVICE_COPY, .direction = direction, .bytes = bytes };
}

/* The driver decides what moves, if anything, and which way. */
static struct command movement(uint64_t bytes)
{
	return (struct command){ .category = DEVICE_COPY, .bytes = bytes };
}

static struct command fill(uint64_t bytes)
{
	return (struct command){ .category = DEVICE_FILL, .bytes = bytes };
}

static uint64_t volume(const size_t *region)
{
	return region ? (uint64_t)region[0] * region[1] * region[2] : 0;
}

static uint64_t image_bytes(cl_mem image, const size_t *region)
{
	size_t size;

	if (opencl_next.clGetImageInfo(image, OPENCL_IMAGE_ELEMENT_SIZE, sizeof(size), &size, NULL))
		return 0;
	return size * volume(region);
}

static int32_t run_kernel(cl_command_queue queue, cl_kernel kernel, uint32_t dimensions,
			  const size_t *offset, const size_t *global, const size_t *local,
			  OPENCL_EVENTS)
{
	ENQUEUE(clEnqueueNDRangeKernel, kernel_named(opencl_kernel_name(kernel)), kernel,
		dimensions, offset, global, local);
}

static int32_t run_task(cl_command_queue queue, cl_kernel kernel, OPENCL_EVENTS)
{
	ENQUEUE(clEnqueueTask, kernel_named(opencl_kernel_name(kernel)), kernel);
}

static int32_t run_native(cl_command_queue queue, void (*function)(void *), void *arguments,
			  size_t size, uint32_t count, const cl_mem *buffers, const void **places,
			  OPENCL_EVENTS)
{
	ENQUEUE(clEnqueueNativeKernel, kernel_named("clEnqueueNativeKernel"), function, arguments,
		size, count, buffers, places);
}

static int32_t read_buffer(cl_command_queue queue, cl_mem buffer, uint32_t blocks, size_t offset,
			   size_t size, void *host, OPENCL_EVENTS)
{
	ENQUEUE(clEnqueueReadBuffer, copy(DEVICE_DEVICE_TO_HOST, size), buffer, blocks, offset,
		size, host);
}

static int32_t write_buffer(cl_command_queue queue, cl_mem buffer, uint32_t blocks, size_t offset,
			    size_t size, const void *host, OPENCL_EVENTS)
{
	ENQUEUE(clEnqueueWriteBuffer, copy(DEVICE_HOST_TO_DEVICE, size), buffer, blocks, offset,
		size, host);
}

static int32_t copy_buffer(cl_command_queue queue, cl_mem from, cl_mem to, size_t from_offset,
			   size_t to_offset, size_t size, OPENCL_EVENTS)
{
	ENQUEUE(clEnqueueCopyBuffer, copy(DEVICE_DEVICE_TO_DEVICE, size), from, to, from_offset,
		to_offset, size);
}

static int32_t fill_buffer(cl_command_queue queue, cl_mem buffer, const void *pattern,
			   size_t pattern_size, size_t offset, size_t size, OPENCL_EVENTS)
{
	ENQUEUE(clEnqueueFillBuffer, fill(size), buffer, pattern, pattern_size, offset, size);
}

static int32_t read_rectangle(cl_command_queue queue, cl_mem buffer, uint32_t blocks,
			      OPENCL_RECTANGLES, void *host, OPENCL_EVENTS)
{
	ENQUEUE(clEnqueueReadBufferRect, copy(DEVICE_DEVICE_TO_HOST, volume(region)), buffer,
		blocks, RECTANGLES, host);
}

static int32_t write_rectangle(cl_command_queue queue, cl_mem buffer, uint32_t blocks,
			       OPENCL_RECTANGLES, const void *host, OPENCL_EVENTS)
{
	ENQUEUE(clEnqueueWriteBufferRect, copy(DEVICE_HOST_TO_DEVICE, volume(region)), buffer,
		blocks, RECTANGLES, host);
}

static int32_t copy_rectangle(cl_command_queue queue, cl_mem from, cl_mem to, OPENCL_RECTANGLES,
			      OPENCL_EVENTS)
{
	ENQUEUE(clEnqueueCopyBufferRect, copy(DEVICE_DEVICE_TO_DEVICE, volume(region)), from, to,
		RECTANGLES);
}

static int32_t read_image(cl_command_queue queue, cl_mem image, uint32_t blocks,
			  const size_t *origin, const size_t *region, size_t row, size_t slice,
			  void *host, OPENCL_EVENTS)
{
	ENQUEUE(clEnqueueReadImage, copy(DEVICE_DEVICE_TO_HOST, image_bytes(image, region)), image,
		blocks, origin, region, row, slice, host);
}

static int32_t write_image(cl_command_queue queue, cl_mem image, uint32_t blocks,
			   const size_t *origin, const size_t *region, size_t row, size_t slice,
			   const void *host, OPENCL_EVENTS)
{
	ENQUEUE(clEnqueueWriteImage, copy(DEVICE_HOST_TO_DEVICE, image_bytes(image, region)), image,
		blocks, origin, region, row, slice, host);
}

static int32_t copy_image(cl_command_queue queue, cl_mem from, cl_mem to, const size_t *from_origin,
			  const size_t *to_origin, const size_t *region, OPENCL_EVENTS)
{
	ENQUEUE(clEnqueueCopyImage, copy(DEVICE_DEVICE_TO_DEVICE, image_bytes(from, region)), from,
		to, from_origin, to_origin, region);
}

static int32_t copy_from_image(cl_command_queue queue, cl_mem image, cl_mem buffer,
			       const size_t *origin, const size_t *region, size_t offset,
			       OPENCL_EVENTS)
{
	ENQUEUE(clEnqueueCopyImageToBuffer,
		copy(DEVICE_DEVICE_TO_DEVICE, image_bytes(image, region)), image, buffer, origin,
		region, offset);
}

static int32_t copy_to_image(cl_command_queue queue, cl_mem buffer, cl_mem image, size_t offset,
			     const size_t *origin, const size_t *region, OPENCL_EVENTS)
{
	ENQUEUE(clEnqueueCopyBufferToImage,
		copy(DEVICE_DEVICE_TO_DEVICE, image_bytes(image, region)), buffer, image, offset,
		origin, region);
}

static int32_t fill_image(cl_command_queue queue, cl_mem image, const void *color,
			  const size_t *origin, const size_t *region, OPENCL_EVENTS)
{
	ENQUEUE(clEnqueueFillImage, fill(image_bytes(image, region)), image, color, origin, region);
}

static void *map_buffer(cl_command_queue queue, cl_mem buffer, uint32_t blocks, uint64_t flags,
			size_t offset, size_t size, OPENCL_EVENTS, int32_t *status_out)
{
	MAP(clEnqueueMapBuffer, movement(size), buffer, blocks, flags, offset, size);
}

static void *map_image(cl_command_queue queue, cl_mem image, uint32_t blocks, uint64_t flags,
		       const size_t *origin, const size_t *region, size_t *row, size_t *slice,
		       OPENCL_EVENTS, int32_t *status_out)
{
	MAP(clEnqueueMapImage, movement(image_bytes(image, region)), image, blocks, flags, origin,
	    region, row, slice);
}

static int32_t unmap(cl_command_queue queue, cl_mem object, void *host, OPENCL_EVENTS)
{
	ENQUEUE(clEnqueueUnmapMemObject, movement(0), object, host);
}

static int32_t migrate(cl_command_queue queue, uint32_t count, const cl_mem *objects,
		       uint64_t flags, OPENCL_EVENTS)
{
	ENQUEUE(clEnqueueMigrateMemObjects, movement(0), count, objects, flags);
}

static int32_t copy_shared(cl_command_queue queue, uint32_t blocks, void *to, const void *from,
			   size_t size, OPENCL_EVENTS)
{
	ENQUEUE(clEnqueueSVMMemcpy, movement(size), blocks, to, from, size);
}

static int32_t fill_shared(cl_command_queue queue, void *start, const void *pattern,
			   size_t pattern_size, size_t size, OPENCL_EVENTS)
{
	ENQUEUE(clEnqueueSVMMemFill, fill(size), start, pattern, pattern_size, size);
}

static int32_t map_shared(cl_command_queue queue, uint32_t blocks, uint64_t flags, void *start,
			  size_t size, OPENCL_EVENTS)
{
	ENQUEUE(clEnqueueSVMMap, movement(size), blocks, flags, start, size);
}

static int32_t unmap_shared(cl_command_queue queue, void *start, OPENCL_EVENTS)
{
	ENQUEUE(clEnqueueSVMUnmap, movement(0), start);
}

static int32_t migrate_shared(cl_command_queue queue, uint32_t count, const void **starts,
			      const size_t *sizes, uint64_t flags, OPENCL_EVENTS)
{
	ENQUEUE(clEnqueueSVMMigrateMem, movement(0), count, starts, sizes, flags);
}

void opencl_wrap_commands(union opencl_table *table)
{
	table->clEnqueueNDRangeKernel = run_kernel;
	table->clEnqueueTask = run_task;
	table->clEnqueueNativeKernel = run_native;
	table->clEnqueueReadBuffer = read_buffer;
	table->clEnqueueWriteBuffer = write_buffer;
	table->clEnqueueCopyBuffer = copy_buffer;
	table->clEnqueueFillBuffer = fill_buffer;
	table->clEnqueueReadBufferRect = read_rectangle;
	table->clEnqueueWriteBufferRect = write_rectangle;
	table->clEnqueueCopyBufferRect = copy_rectangle;
	table->clEnqueueReadImage = read_image;
	table->clEnqueueWriteImage = write_image;
	table->clEnqueueCopyImage = copy_image;
	table->clEnqueueCopyImageToBuffer = copy_from_image;
	table->clEnqueueCopyBufferToImage = copy_to_image;
	table->clEnqueueFillImage = fill_image;
	table->clEnqueueMapBuffer = map_buffer;
	table->clEnqueueMapImage = map_image;
	table->clEnqueueUnmapMemObject = unmap;
	table->clEnqueueMigrateMemObjects = migrate;
	table->clEnqueueSVMMemcpy = copy_shared;
	table->clEnqueueSVMMemFill = fill_shared;
	table->clEnqueueSVMMap = map_shared;
	table->clEnqueueSVMUnmap = unmap_shared;
	table->clEnqueueSVMMigrateMem = migrate_shared;
}
