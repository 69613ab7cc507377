/* Keeps kernels' names, since a kernel may be released before its command ends. */
#include <stdatomic.h>
#include <string.h>
#include <sys/mman.h>

#include "inject/opencl/layer.h"

#define PLACES 16384
#define MAX_TRIES 64
#define TEXT_SIZE (2 << 20)

static _Atomic(const char *) places[PLACES];
static char text[TEXT_SIZE];
static atomic_size_t text_used;

static const char *copy_of(const char *name)
{
	size_t size = strlen(name) + 1, start = atomic_fetch_add(&text_used, size);

	return start + size <= TEXT_SIZE ? memcpy(text + start, name, size) : NULL;
}

static const char *intern(const char *name)
{
	const char *copy = NULL;
	size_t hash = 0;

	for (const char *letter = name; *letter; letter++)
		hash = hash * 131 + (unsigned char)*letter;
	for (size_t i = 0; i < MAX_TRIES; i++) {
		_Atomic(const char *) *place = &places[(hash + i * i) % PLACES];
		const char *found = *place;

		if (!found) {
			copy = copy ? copy : copy_of(name);
			if (!copy)
				break;
			if (atomic_compare_exchange_strong(place, &found, copy))
				return copy;
		}
		if (strcmp(found, name) == 0)
			return found;
	}
	inject_note(TOPIC_DEVICE,
		    "the process has too many OpenCL kernels to keep all their names");
	return NULL;
}

static const char *read_name(cl_kernel kernel, char *buffer, size_t size)
{
	if (opencl_next.clGetKernelInfo(kernel, OPENCL_KERNEL_FUNCTION_NAME, size, buffer, NULL))
		return NULL;
	buffer[(size < DEVICE_NAME_LIMIT ? size : DEVICE_NAME_LIMIT) - 1] = 0;
	return intern(buffer);
}

const char *opencl_kernel_name(cl_kernel kernel)
{
	char buffer[DEVICE_NAME_LIMIT];
	size_t size = 0;

	if (opencl_next.clGetKernelInfo(kernel, OPENCL_KERNEL_FUNCTION_NAME, 0, NULL, &size) ||
	    !size)
		return NULL;
	if (size <= sizeof(buffer))
		return read_name(kernel, buffer, size);

	/* OpenCL gives a name whole or not at all. */
	char *large = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (large == MAP_FAILED)
		return NULL;

	const char *name = read_name(kernel, large, size);

	munmap(large, size);
	return name;
}
