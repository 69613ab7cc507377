/* The vendors whose devices the gpu source reads. */
#include "source/gpu/vendor.h"

const struct gpu_vendor *const gpu_vendors[] = {
	NULL,
};
