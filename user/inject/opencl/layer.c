/* The entry points by which an OpenCL loader makes this library a layer (OPENCL_LAYERS). */
#include "inject/opencl/layer.h"

#include <dlfcn.h>
#include <errno.h>
#include <link.h>
#include <stdatomic.h>
#include <string.h>

INJECT_EXPORT int32_t clGetLayerInfo(OPENCL_QUERY);
INJECT_EXPORT int32_t clInitLayer(uint32_t length, const union opencl_table *target,
				  uint32_t *length_out, const union opencl_table **table_out);

union opencl_table opencl_next;
static atomic_bool is_layer;

int32_t opencl_answer(const void *answer, size_t answer_size, size_t size, void *value,
		      size_t *size_out)
{
	if (value && size < answer_size)
		return OPENCL_INVALID_VALUE;
	if (value)
		memcpy(value, answer, answer_size);
	if (size_out)
		*size_out = answer_size;
	return OPENCL_SUCCESS;
}

int32_t clGetLayerInfo(OPENCL_QUERY)
{
	static const uint32_t version = OPENCL_LAYER_API_VERSION_100;
	static const char layer_name[] = "stepscope";

	if (name == OPENCL_LAYER_API_VERSION)
		return opencl_answer(&version, sizeof(version), size, value, size_out);
	if (name == OPENCL_LAYER_NAME)
		return opencl_answer(layer_name, sizeof(layer_name), size, value, size_out);
	return OPENCL_INVALID_VALUE;
}

/* Commands may end, and be asked about, after the program has closed the loader. */
static void keep_loaded(const void *code)
{
	int saved_errno = errno;
	Dl_info file;

	if (dladdr(code, &file) && !dlopen(file.dli_fname, RTLD_LAZY | RTLD_NOLOAD | RTLD_NODELETE))
		dlerror();
	errno = saved_errno;
}

int32_t clInitLayer(uint32_t length, const union opencl_table *target, uint32_t *length_out,
		    const union opencl_table **table_out)
{
	static union opencl_table table;

	if (length < OPENCL_TABLE_LENGTH || !target || !length_out || !table_out)
		return OPENCL_INVALID_VALUE;
	if (atomic_exchange(&is_layer, true)) {
		inject_note(TOPIC_DEVICE, "the process has two OpenCL loaders; only work that goes "
					  "through the first has device times");
		return OPENCL_INVALID_VALUE;
	}
	keep_loaded(__builtin_return_address(0));
	table = opencl_next = *target;
	opencl_wrap_queues(&table);
	opencl_wrap_kernels(&table);
	opencl_wrap_commands(&table);
	opencl_wrap_events(&table);
	*length_out = OPENCL_TABLE_LENGTH;
	*table_out = &table;
	return OPENCL_SUCCESS;
}

static int is_loader_without_layers(struct dl_phdr_info *file, size_t size, void *unused)
{
	static const char variable[] = "OPENCL_LAYERS";

	(void)size;
	(void)unused;
	if (!file->dlpi_name || !strstr(file->dlpi_name, "/libOpenCL."))
		return false;
	for (const ElfW(Phdr) *part = file->dlpi_phdr; part < file->dlpi_phdr + file->dlpi_phnum;
	     part++)
		if (part->p_type == PT_LOAD && part->p_flags & PF_R &&
		    memmem((const void *)(file->dlpi_addr + part->p_vaddr), part->p_filesz,
			   variable, sizeof(variable)))
			return false;
	return true;
}

/* Such a loader never calls the library, so that exit is the one chance to say so. */
__attribute__((destructor)) static void explain_absence(void)
{
	if (!is_layer && inject_wants(TOPIC_DEVICE) &&
	    dl_iterate_phdr(is_loader_without_layers, NULL))
		inject_note(TOPIC_DEVICE,
			    "the process's libOpenCL has no layers, so OpenCL work has no device "
			    "times; "
			    "put that of ocl-icd 2.3 or later first in LD_LIBRARY_PATH");
}
