/* Compiles only if the library's own declarations of OpenCL agree with Khronos's headers. */
#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl_layer.h>

#include "../../user/inject/opencl/abi.h"

#define SAME_CONSTANT(name, value) _Static_assert(CL_##name == OPENCL_##name, #name);
#define SAME_FUNCTION(place, name, ...)                                                           \
	_Static_assert(offsetof(cl_icd_dispatch, name) == offsetof(union opencl_table, name),     \
		       "the place of " #name);                                                    \
	_Static_assert(__builtin_types_compatible_p(__typeof__(((cl_icd_dispatch *)0)->name),     \
						    __typeof__(((union opencl_table *)0)->name)), \
		       "the type of " #name);

OPENCL_CONSTANTS(SAME_CONSTANT)
OPENCL_FUNCTIONS(SAME_FUNCTION)
_Static_assert(CL_DEVICE_TYPE_ALL == OPENCL_DEVICE_TYPE_ALL, "DEVICE_TYPE_ALL");
_Static_assert(sizeof(union opencl_table) == OPENCL_TABLE_LENGTH * sizeof(void *), "the length");
