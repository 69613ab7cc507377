/* Stands in for HCCL, and for an NCCL that has a GPU and whose layout is unknown. */
#include "device_collectives.h"
#include "workload.h"

#pragma GCC diagnostic ignored "-Wunused-parameter"
/* NOLINTBEGIN(misc-unused-parameters) */

/* A handle points to its size, and the last one that was destroyed is the next. */
static uint32_t sizes[8], used;
static volatile int calls;

static int create(void **comm, uint32_t size)
{
	sizes[used] = size;
	*comm = &sizes[used++];
	return 0;
}

#define IDLE(...)                \
	PROBED int __VA_ARGS__   \
	{                        \
		return !++calls; \
	}

IDLE(ncclAllReduce(BUFFERS, int op, QUEUE))
IDLE(ncclSend(const void *data, size_t count, int type, int peer, QUEUE))
IDLE(HcclAllReduce(BUFFERS, int op, QUEUE))
IDLE(HcclReduce(BUFFERS, int op, uint32_t root, QUEUE))
IDLE(HcclAllGather(BUFFERS, QUEUE))
IDLE(HcclAlltoAll(const void *in, size_t count, int type, void *out, size_t out_count, int out_type,
		  QUEUE))
IDLE(HcclBroadcast(void *data, size_t count, int type, uint32_t root, QUEUE))
IDLE(HcclSend(void *data, size_t count, int type, uint32_t peer, QUEUE))

/* As in RCCL. */
int ncclAllToAll(BUFFERS, QUEUE)
{
	for (int peer = 0; peer < 2; peer++)
		ncclSend(in, count, type, peer, comm, stream);
	return 0;
}

int ncclCommInitRank(void **comm, int size, struct nccl_id id, int rank)
{
	return create(comm, (uint32_t)size);
}

int ncclCommInitRankConfig(void **comm, int size, struct nccl_id id, int rank,
			   struct nccl_config *config)
{
	return create(comm, (uint32_t)size);
}

int ncclCommDestroy(void *comm)
{
	return !used--;
}

int HcclCommInitRootInfo(uint32_t size, const void *root, uint32_t rank, void **comm)
{
	return create(comm, size);
}

int HcclCommInitRootInfoConfig(uint32_t size, const void *root, uint32_t rank,
			       const struct hccl_config *config, void **comm)
{
	return create(comm, size);
}

int HcclGetRankSize(void *comm, uint32_t *size)
{
	*size = *(uint32_t *)comm;
	return 0;
}

int HcclCommDestroy(void *comm)
{
	return !used--;
}
/* NOLINTEND(misc-unused-parameters) */
