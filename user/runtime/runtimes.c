/* The runtimes that stepscope recognises. */
#include "runtime/runtime.h"

extern const struct runtime runtime_hccl;
extern const struct runtime runtime_mpi;
extern const struct runtime runtime_nccl;

const struct runtime *const runtimes[] = {
	&runtime_hccl,
	&runtime_mpi,
	&runtime_nccl,
	NULL,
};
