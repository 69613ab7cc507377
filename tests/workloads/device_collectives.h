/* The parts of NCCL's and HCCL's interfaces that the tests call. */
#pragma once

#include <stddef.h>
#include <stdint.h>

struct nccl_id {
	char bytes[128];
};

struct nccl_config {
	size_t size;
	unsigned int magic, version;
	int tuning[4];
	const char *network;
	int split_share, traffic_class;
	const char *name;
};

struct hccl_config {
	size_t size;
	uint32_t reserved[4], buffer_size, deterministic;
	char name[128];
};

/* Neither library has them all. */
#define OPTIONAL __attribute__((weak))
#define BUFFERS const void *in, void *out, size_t count, int type
#define QUEUE void *comm, void *stream

OPTIONAL int ncclAllReduce(BUFFERS, int op, QUEUE);
OPTIONAL int ncclAllReduceConfig(BUFFERS, int op, QUEUE, const void *config);
OPTIONAL int ncclReduceScatter(BUFFERS, int op, QUEUE);
OPTIONAL int ncclReduce(BUFFERS, int op, int root, QUEUE);
OPTIONAL int ncclAllGather(BUFFERS, QUEUE);
OPTIONAL int ncclAlltoAll(BUFFERS, QUEUE);
OPTIONAL int ncclAllToAll(BUFFERS, QUEUE);
OPTIONAL int ncclBroadcast(BUFFERS, int root, QUEUE);
OPTIONAL int ncclGather(BUFFERS, int root, QUEUE);
OPTIONAL int ncclScatter(BUFFERS, int root, QUEUE);
OPTIONAL int ncclBcast(void *data, size_t count, int type, int root, QUEUE);
OPTIONAL int ncclSend(const void *data, size_t count, int type, int peer, QUEUE);
OPTIONAL int ncclRecv(void *data, size_t count, int type, int peer, QUEUE);
OPTIONAL int ncclCommInitRank(void **comm, int size, struct nccl_id id, int rank);
OPTIONAL int ncclCommInitRankConfig(void **comm, int size, struct nccl_id id, int rank,
				    struct nccl_config *config);
OPTIONAL int ncclCommDestroy(void *comm);

OPTIONAL int HcclAllReduce(BUFFERS, int op, QUEUE);
OPTIONAL int HcclReduce(BUFFERS, int op, uint32_t root, QUEUE);
OPTIONAL int HcclAllGather(BUFFERS, QUEUE);
OPTIONAL int HcclAlltoAll(const void *in, size_t count, int type, void *out, size_t out_count,
			  int out_type, QUEUE);
OPTIONAL int HcclBroadcast(void *data, size_t count, int type, uint32_t root, QUEUE);
OPTIONAL int HcclSend(void *data, size_t count, int type, uint32_t peer, QUEUE);
OPTIONAL int HcclCommInitRootInfo(uint32_t size, const void *root, uint32_t rank, void **comm);
OPTIONAL int HcclCommInitRootInfoConfig(uint32_t size, const void *root, uint32_t rank,
					const struct hccl_config *config, void **comm);
OPTIONAL int HcclGetRankSize(void *comm, uint32_t *size);
OPTIONAL int HcclCommDestroy(void *comm);
