/*
 * Turns profiling on in every queue, since a tracer may attach later and a queue cannot be changed,
 * and hides it from a program that did not ask for it.
 */
#include <pthread.h>
#include <stdatomic.h>
#include <string.h>

#include "inject/opencl/layer.h"

#define MAX_QUEUES 1024
#define MAX_PROPERTY_WORDS 15

/* A queue that profiles in secret. It is kept after its release, as its events may outlive it. */
struct secret {
	cl_command_queue queue;
	uint32_t references; /* the program's */
	bool has_list;
	uint8_t list_length; /* with the closing 0 */
	uint64_t list[MAX_PROPERTY_WORDS];
};

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static struct secret secrets[MAX_QUEUES];
static size_t secret_count, next_victim;
/* An extension's function makes queues unseen, and one may get a released queue's address. */
static atomic_bool has_unseen_queues;

static void lock(void)
{
	pthread_mutex_lock(&mutex);
}

static void unlock(void)
{
	pthread_mutex_unlock(&mutex);
}

static struct secret *find(cl_command_queue queue)
{
	for (size_t i = 0; queue && i < secret_count; i++)
		if (secrets[i].queue == queue)
			return secrets[i].references || !has_unseen_queues ? &secrets[i] : NULL;
	return NULL;
}

static bool look_up(cl_command_queue queue, struct secret *copy)
{
	lock();

	const struct secret *secret = find(queue);

	if (secret && copy)
		*copy = *secret;
	unlock();
	return secret;
}

static void forget(cl_command_queue queue)
{
	lock();
	for (size_t i = 0; i < secret_count; i++)
		if (secrets[i].queue == queue)
			secrets[i] = secrets[--secret_count];
	unlock();
}

/* False, with the queue released, where there is no room. */
static bool keep(cl_command_queue queue, struct secret secret)
{
	struct secret *place = NULL;

	secret.queue = queue;
	secret.references = 1;
	forget(queue);
	lock();
	if (secret_count < MAX_QUEUES)
		place = &secrets[secret_count++];
	for (size_t i = 0; !place && i < MAX_QUEUES; i++) {
		next_victim = (next_victim + 1) % MAX_QUEUES;
		if (!secrets[next_victim].references)
			place = &secrets[next_victim];
	}
	if (place)
		*place = secret;
	unlock();
	if (!place)
		opencl_next.clReleaseCommandQueue(queue);
	return place;
}

static bool needs_profiling(uint64_t flags)
{
	return !(flags & (OPENCL_QUEUE_PROFILING_ENABLE | OPENCL_QUEUE_ON_DEVICE));
}

static cl_command_queue create(cl_context context, cl_device_id device, uint64_t flags,
			       int32_t *status)
{
	cl_command_queue queue;

	if (needs_profiling(flags)) {
		queue = opencl_next.clCreateCommandQueue(
			context, device, flags | OPENCL_QUEUE_PROFILING_ENABLE, status);
		if (queue && keep(queue, (struct secret){ 0 }))
			return queue;
	}
	queue = opencl_next.clCreateCommandQueue(context, device, flags, status);
	forget(queue);
	return queue;
}

/* Copies the list to `secret`, and with profiling to `changed`. False if it is to be left alone. */
static bool add_profiling(const uint64_t *list, struct secret *secret, uint64_t *changed)
{
	uint64_t *flags = NULL;
	size_t length = 0;

	for (; list && list[length]; length += 2) {
		if (length + 3 > MAX_PROPERTY_WORDS)
			return false;
		secret->list[length] = changed[length] = list[length];
		secret->list[length + 1] = changed[length + 1] = list[length + 1];
		if (list[length] == OPENCL_QUEUE_PROPERTIES)
			flags = &changed[length + 1];
	}
	secret->list_length = list ? (uint8_t)(length + 1) : 0;
	if (!flags) {
		changed[length] = OPENCL_QUEUE_PROPERTIES;
		flags = &changed[length + 1];
	}
	if (!needs_profiling(*flags))
		return false;
	*flags |= OPENCL_QUEUE_PROFILING_ENABLE;
	return true;
}

static cl_command_queue create_with_list(cl_context context, cl_device_id device,
					 const uint64_t *list, int32_t *status)
{
	uint64_t changed[MAX_PROPERTY_WORDS + 2] = { 0 };
	struct secret secret = { .has_list = true };
	cl_command_queue queue;

	if (add_profiling(list, &secret, changed)) {
		queue = opencl_next.clCreateCommandQueueWithProperties(context, device, changed,
								       status);
		if (queue && keep(queue, secret))
			return queue;
	}
	queue = opencl_next.clCreateCommandQueueWithProperties(context, device, list, status);
	forget(queue);
	return queue;
}

static void count_reference(cl_command_queue queue, int change)
{
	lock();

	struct secret *secret = find(queue);

	if (secret && (secret->references || change > 0))
		secret->references += change;
	unlock();
}

static int32_t retain(cl_command_queue queue)
{
	count_reference(queue, 1);
	return opencl_next.clRetainCommandQueue(queue);
}

static int32_t release(cl_command_queue queue)
{
	count_reference(queue, -1);
	return opencl_next.clReleaseCommandQueue(queue);
}

static void hide_flag(void *value)
{
	uint64_t flags;

	memcpy(&flags, value, sizeof(flags));
	flags &= ~(uint64_t)OPENCL_QUEUE_PROFILING_ENABLE;
	memcpy(value, &flags, sizeof(flags));
}

static int32_t get_queue_info(cl_command_queue queue, OPENCL_QUERY)
{
	struct secret secret;
	size_t ignored;
	int32_t status;

	if (name == OPENCL_QUEUE_PROPERTIES_ARRAY && look_up(queue, &secret) && secret.has_list) {
		/* A driver before OpenCL 3.0 does not know the query. */
		status = opencl_next.clGetCommandQueueInfo(queue, name, 0, NULL, &ignored);
		if (status)
			return status;
		return opencl_answer(secret.list, secret.list_length * sizeof(uint64_t), size,
				     value, size_out);
	}
	status = opencl_next.clGetCommandQueueInfo(queue, name, size, value, size_out);
	if (!status && name == OPENCL_QUEUE_PROPERTIES && value && look_up(queue, NULL))
		hide_flag(value);
	return status;
}

/* OpenCL 1.0 lets a program change its mind. */
static int32_t set_property(cl_command_queue queue, uint64_t flags, uint32_t enables,
			    uint64_t *old_flags)
{
	int32_t status = opencl_next.clSetCommandQueueProperty(queue, flags, enables, old_flags);

	if (status || !look_up(queue, NULL))
		return status;
	if (old_flags)
		hide_flag(old_flags);
	if (flags & OPENCL_QUEUE_PROFILING_ENABLE)
		forget(queue);
	return status;
}

static int32_t get_profiling_info(cl_event event, OPENCL_QUERY)
{
	cl_command_queue queue;

	if (!opencl_next.clGetEventInfo(event, OPENCL_EVENT_COMMAND_QUEUE, sizeof(cl_command_queue),
					&queue, NULL) &&
	    look_up(queue, NULL))
		return OPENCL_PROFILING_INFO_NOT_AVAILABLE;
	return opencl_next.clGetEventProfilingInfo(event, name, size, value, size_out);
}

static void *notice_extension(const char *name, void *function)
{
	if (function && name && strstr(name, "CommandQueue"))
		has_unseen_queues = true;
	return function;
}

static void *get_extension(const char *name)
{
	return notice_extension(name, opencl_next.clGetExtensionFunctionAddress(name));
}

static void *get_platform_extension(cl_platform_id platform, const char *name)
{
	return notice_extension(
		name, opencl_next.clGetExtensionFunctionAddressForPlatform(platform, name));
}

void opencl_wrap_queues(union opencl_table *table)
{
	pthread_atfork(lock, unlock, unlock);
	table->clCreateCommandQueue = create;
	table->clCreateCommandQueueWithProperties = create_with_list;
	table->clRetainCommandQueue = retain;
	table->clReleaseCommandQueue = release;
	table->clGetCommandQueueInfo = get_queue_info;
	table->clSetCommandQueueProperty = set_property;
	table->clGetEventProfilingInfo = get_profiling_info;
	table->clGetExtensionFunctionAddress = get_extension;
	table->clGetExtensionFunctionAddressForPlatform = get_platform_extension;
}
