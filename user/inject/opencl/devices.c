/* Finds and numbers the devices behind queues. */
#include "inject/opencl/devices.h"

#include <pthread.h>
#include <stdatomic.h>

#define MAX_DEVICES 128
#define MAX_DEPTH 8

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static struct opencl_device devices[MAX_DEVICES];
static atomic_uint device_count;

static struct opencl_device *find(cl_device_id handle)
{
	for (unsigned int i = 0, count = device_count; i < count; i++)
		if (devices[i].handle == handle)
			return &devices[i];
	return NULL;
}

static void add(cl_device_id handle)
{
	size_t resolution_ns = 0;

	opencl_next.clGetDeviceInfo(handle, OPENCL_DEVICE_PROFILING_TIMER_RESOLUTION,
				    sizeof(resolution_ns), &resolution_ns, NULL);
	pthread_mutex_lock(&mutex);

	unsigned int count = device_count;

	if (count < MAX_DEVICES && !find(handle)) {
		devices[count] = (struct opencl_device){ handle, count, resolution_ns, { 0 } };
		device_count = count + 1;
	}
	pthread_mutex_unlock(&mutex);
}

/* Other platforms are left alone: asking for their devices would start their drivers. */
static void add_platform_of(cl_device_id handle)
{
	cl_device_id all[MAX_DEVICES];
	cl_platform_id platform;
	uint32_t count;

	if (!opencl_next.clGetDeviceInfo(handle, OPENCL_DEVICE_PLATFORM, sizeof(cl_platform_id),
					 &platform, NULL) &&
	    !opencl_next.clGetDeviceIDs(platform, OPENCL_DEVICE_TYPE_ALL, MAX_DEVICES, all, &count))
		for (uint32_t i = 0; i < count && i < MAX_DEVICES; i++)
			add(all[i]);
	/* "All" leaves out custom devices. */
	add(handle);
}

struct opencl_device *opencl_device_of(cl_command_queue queue)
{
	cl_device_id handle, parent;

	if (opencl_next.clGetCommandQueueInfo(queue, OPENCL_QUEUE_DEVICE, sizeof(cl_device_id),
					      &handle, NULL))
		return NULL;
	for (int depth = 0; depth < MAX_DEPTH && !find(handle); depth++) {
		if (!opencl_next.clGetDeviceInfo(handle, OPENCL_DEVICE_PARENT_DEVICE,
						 sizeof(cl_device_id), &parent, NULL) &&
		    parent)
			handle = parent;
		else
			add_platform_of(handle);
	}
	return find(handle);
}
