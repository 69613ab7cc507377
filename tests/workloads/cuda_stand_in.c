/* Stands in for libcuda and NCCL: each call launches what has been planned for it. */
#include <dlfcn.h>
#include <stdlib.h>

#include "device_collectives.h"
#include "device_steps.h"
#include "workload.h"

#pragma GCC diagnostic ignored "-Wunused-parameter"
/* NOLINTBEGIN(misc-unused-parameters) */

/* The hash, the rank and the size lie in a row, as in NCCL. */
struct communicator {
	uint64_t unused, hash;
	int rank, size;
};

static const struct planned_work *planned;
static size_t planned_count;

int ncclGetVersion(int *version);
int ncclCommUserRank(const struct communicator *communicator, int *rank);
int ncclCommCount(const struct communicator *communicator, int *size);

void plan_launch(const struct planned_work *work, size_t count)
{
	planned = work;
	planned_count = count;
}

int cuInit(unsigned int flags)
{
	const char *path = getenv("CUDA_INJECTION64_PATH");

	if (!path)
		return 0;

	void *library = dlopen(path, RTLD_NOW);
	int (*initialize)(void) = library ? dlsym(library, "InitializeInjection") : NULL;

	REQUIRE(initialize && initialize());
	return 0;
}

#define LAUNCHES(...)                                    \
	PROBED int __VA_ARGS__                           \
	{                                                \
		stand_in_launch(planned, planned_count); \
		return 0;                                \
	}

LAUNCHES(cuLaunchKernel(void *function, unsigned int grid_x, unsigned int grid_y,
			unsigned int grid_z, unsigned int block_x, unsigned int block_y,
			unsigned int block_z, unsigned int shared, void *stream, void **arguments,
			void **extra))
LAUNCHES(cuGraphLaunch(void *graph, void *stream))
LAUNCHES(cuMemcpyHtoDAsync_v2(void *to, const void *from, size_t bytes, void *stream))
LAUNCHES(cuMemcpyDtoDAsync_v2(void *to, const void *from, size_t bytes, void *stream))
LAUNCHES(cuMemsetD8Async(void *to, unsigned char value, size_t bytes, void *stream))
LAUNCHES(ncclAllReduce(BUFFERS, int op, QUEUE))

int ncclGetVersion(int *version)
{
	*version = 22809;
	return 0;
}

int ncclCommUserRank(const struct communicator *communicator, int *rank)
{
	*rank = communicator->rank;
	return 0;
}

int ncclCommCount(const struct communicator *communicator, int *size)
{
	*size = communicator->size;
	return 0;
}

int ncclCommInitRank(void **comm, int size, struct nccl_id id, int rank)
{
	static struct communicator only;

	only = (struct communicator){ .hash = 0x5eed, .rank = rank, .size = size };
	*comm = &only;
	return 0;
}
/* NOLINTEND(misc-unused-parameters) */
