/* The runtimes that stepscope recognises. */
#include "runtime/runtime.h"

extern const struct runtime runtime_ascend;
extern const struct runtime runtime_cuda;
extern const struct runtime runtime_cudart;
extern const struct runtime runtime_gloo;
extern const struct runtime runtime_hccl;
extern const struct runtime runtime_hip;
extern const struct runtime runtime_llama;
extern const struct runtime runtime_mpi;
extern const struct runtime runtime_mstx;
extern const struct runtime runtime_nccl;
extern const struct runtime runtime_nvtx;
extern const struct runtime runtime_opencl;
extern const struct runtime runtime_pytorch;
extern const struct runtime runtime_pytorch_operators;
extern const struct runtime runtime_roctx;
extern const struct runtime runtime_stepscope;

/* clang-format off */
const struct runtime *const runtimes[] = {
	&runtime_ascend,
	&runtime_cuda,
	&runtime_cudart,
	&runtime_gloo,
	&runtime_hccl,
	&runtime_hip,
	&runtime_llama,
	&runtime_mpi,
	&runtime_mstx,
	&runtime_nccl,
	&runtime_nvtx,
	&runtime_opencl,
	&runtime_pytorch,
	&runtime_pytorch_operators,
	&runtime_roctx,
	&runtime_stepscope,
	NULL,
};
/* clang-format on */
