/*
 * Calls NCCL or HCCL between two gates. The library is preloaded.
 *
 * usage: device_collectives real HASH_OFFSET RANK_OFFSET SIZE_OFFSET | nccl | hccl
 */
#include "device_collectives.h"

#include <string.h>

#include "workload.h"

#define STREAM ((void *)0x5000)

static char data[64];

/* Without a GPU there is no communicator. NCCL refuses this imitation before it uses anything. */
static void real(char **offsets)
{
	char *comm = map_private(16 * MIB);

	*(uint64_t *)(comm + number(offsets[0])) = 0xfedcba9876543210;
	*(int *)(comm + number(offsets[1])) = 5;
	*(int *)(comm + number(offsets[2])) = 8;
	gate("ready");
	REQUIRE(ncclAllReduce(data, data, (1UL << 32) + 1, 9, 0, comm, STREAM));
	REQUIRE(ncclAllReduceConfig(data, data, 2, 7, 0, comm, STREAM, NULL));
	REQUIRE(ncclReduceScatter(data, data, 3, 6, 0, comm, STREAM));
	REQUIRE(ncclReduce(data, data, 4, 8, 0, 7, comm, STREAM));
	REQUIRE(ncclAllGather(data, data, 5, 4, comm, STREAM));
	REQUIRE(ncclAlltoAll(data, data, 6, 10, comm, STREAM));
	REQUIRE(ncclSend(data, 7, 2, 6, comm, STREAM));
	REQUIRE(ncclRecv(data, 8, 3, 4, comm, STREAM));
	REQUIRE(ncclBcast(data, 9, 0, 3, comm, STREAM));
	REQUIRE(ncclBroadcast(data, data, 10, 1, 2, comm, STREAM));
	REQUIRE(ncclGather(data, data, 11, 5, 1, comm, STREAM));
	REQUIRE(ncclScatter(data, data, 12, 11, 0, comm, STREAM));
	REQUIRE(ncclAllReduce(data, data, 13, 7, 0, NULL, STREAM));
}

static void nccl(void)
{
	struct nccl_id first = { "first" }, second = { "second" };
	struct nccl_config config = { .size = sizeof(config), .version = 22700, .name = "tp" };
	void *early, *comm, *other;

	ncclCommInitRank(&early, 16, second, 9);
	gate("ready");
	ncclAllReduce(data, data, 1, 7, 0, early, STREAM);
	ncclCommInitRank(&comm, 4, first, 2);
	ncclCommInitRank(&other, 4, first, 3);
	ncclAllToAll(data, data, 2, 7, comm, STREAM);
	ncclAllReduce(data, data, 3, 99, 0, other, STREAM);
	ncclCommDestroy(other);
	ncclCommInitRankConfig(&comm, 2, second, 1, &config);
	REQUIRE(comm == other);
	ncclAllReduce(data, data, 4, 7, 0, comm, STREAM);
}

static void hccl(void)
{
	struct hccl_config config = { .size = sizeof(config), .name = "dp" };
	void *early, *comm;
	uint32_t size;

	HcclCommInitRootInfo(16, data, 9, &early);
	gate("ready");
	HcclGetRankSize(early, &size);
	HcclAllReduce(data, data, 1, 11, 0, early, STREAM);
	HcclCommInitRootInfoConfig(8, data, 6, &config, &comm);
	HcclReduce(data, data, 2, 4, 0, 7, comm, STREAM);
	HcclAllGather(data, data, 3, 3, comm, STREAM);
	HcclSend(data, 4, 1, 5, comm, STREAM);
	HcclAlltoAll(data, 5, 5, data, 5, 5, comm, STREAM);
	HcclCommDestroy(comm);
	HcclCommInitRootInfo(2, data, 1, &comm);
	HcclBroadcast(data, 6, 10, 1, comm, STREAM);
}

int main(int argc, char **argv)
{
	REQUIRE(argc == 2 || argc == 5);
	if (argc == 5)
		real(argv + 2);
	else if (strcmp(argv[1], "nccl") == 0)
		nccl();
	else
		hccl();
	gate("done");
	return 0;
}
