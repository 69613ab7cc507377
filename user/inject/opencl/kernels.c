/*
 * Tells a tracer's probes each new kernel's name. From outside they miss the return of its
 * creation, and must look for the name in memory later, when the job may have ended.
 */
#include <errno.h>

#include "inject/markers/hooks.h"
#include "inject/opencl/layer.h"

static cl_kernel announce(cl_kernel kernel)
{
	char name[DEVICE_NAME_LIMIT];
	int saved_errno = errno;

	if (kernel && !opencl_next.clGetKernelInfo(kernel, OPENCL_KERNEL_FUNCTION_NAME,
						   sizeof(name), name, NULL))
		stepscope_opencl_kernel(name, kernel);
	errno = saved_errno;
	return kernel;
}

static cl_kernel create(cl_program program, const char *name, int32_t *status)
{
	return announce(opencl_next.clCreateKernel(program, name, status));
}

static cl_kernel duplicate(cl_kernel original, int32_t *status)
{
	return announce(opencl_next.clCloneKernel(original, status));
}

static int32_t create_all(cl_program program, uint32_t room, cl_kernel *kernels,
			  uint32_t *count_out)
{
	uint32_t own_count = 0, *count = count_out || !kernels ? count_out : &own_count;
	int32_t status = opencl_next.clCreateKernelsInProgram(program, room, kernels, count);

	for (uint32_t i = 0; !status && kernels && i < *count && i < room; i++)
		announce(kernels[i]);
	return status;
}

void opencl_wrap_kernels(union opencl_table *table)
{
	table->clCreateKernel = create;
	table->clCloneKernel = duplicate;
	table->clCreateKernelsInProgram = create_all;
}
