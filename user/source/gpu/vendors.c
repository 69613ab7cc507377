/* The vendors whose devices the gpu source reads. */
#include "source/gpu/vendor.h"

extern const struct gpu_vendor nvidia_vendor, amd_vendor, intel_vendor, ascend_vendor;

const struct gpu_vendor *const gpu_vendors[] = {
	&nvidia_vendor, &amd_vendor, &intel_vendor, &ascend_vendor, NULL,
};
