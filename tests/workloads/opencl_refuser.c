/* An OpenCL layer that makes the device below it refuse queues with profiling. */
#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl_layer.h>

static cl_icd_dispatch next, own;

static cl_command_queue refuse(cl_int *status)
{
	if (status)
		*status = CL_INVALID_QUEUE_PROPERTIES;
	return NULL;
}

static cl_command_queue create(cl_context context, cl_device_id device, cl_ulong flags,
			       cl_int *status)
{
	if (flags & CL_QUEUE_PROFILING_ENABLE)
		return refuse(status);
	return next.clCreateCommandQueue(context, device, flags, status);
}

static cl_command_queue create_with_list(cl_context context, cl_device_id device,
					 const cl_ulong *list, cl_int *status)
{
	for (const cl_ulong *pair = list; pair && pair[0]; pair += 2)
		if (pair[0] == CL_QUEUE_PROPERTIES && pair[1] & CL_QUEUE_PROFILING_ENABLE)
			return refuse(status);
	return next.clCreateCommandQueueWithProperties(context, device, list, status);
}

cl_int clGetLayerInfo(cl_layer_info name, size_t size, void *value, size_t *size_out)
{
	if (name != CL_LAYER_API_VERSION || size < sizeof(cl_uint) || !value)
		return CL_INVALID_VALUE;
	*(cl_uint *)value = CL_LAYER_API_VERSION_100;
	if (size_out)
		*size_out = sizeof(cl_uint);
	return CL_SUCCESS;
}

cl_int clInitLayer(cl_uint length, const cl_icd_dispatch *target, cl_uint *length_out,
		   const cl_icd_dispatch **table_out)
{
	*length_out = sizeof(own) / sizeof(void *);
	if (length < *length_out)
		return CL_INVALID_VALUE;
	own = next = *target;
	own.clCreateCommandQueue = create;
	own.clCreateCommandQueueWithProperties = create_with_list;
	*table_out = &own;
	return CL_SUCCESS;
}
