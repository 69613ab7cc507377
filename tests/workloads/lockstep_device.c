/*
 * Stands in for NCCL and a GPU: a collective returns at once, and cudaStreamSynchronize sleeps
 * until every rank has issued as many. The ranks meet in a file of the current folder.
 */
#include <fcntl.h>
#include <limits.h>
#include <linux/futex.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "device_collectives.h"
#include "workload.h"

#pragma GCC diagnostic ignored "-Wunused-parameter"
/* NOLINTBEGIN(misc-unused-parameters) */

/* Only a call's first element is reduced. No rank gets two calls ahead of another. */
struct member {
	atomic_uint issued;
	int values[2];
};

/* The hash, the rank and the size lie in a row, as in NCCL. */
struct communicator {
	struct member *members;
	int *result;
	uint64_t hash;
	int rank, size;
};

static struct communicator communicators[2];
static size_t used;

int ncclGetVersion(int *version);
int ncclCommUserRank(const struct communicator *communicator, int *rank);
int ncclCommCount(const struct communicator *communicator, int *size);
int cudaStreamSynchronize(void *stream);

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
	size_t bytes = size * sizeof(struct member);
	char path[sizeof(id) + 16];
	uint64_t hash = 1;

	(void)snprintf(path, sizeof(path), "communicator.%s", id.bytes);
	for (const char *letter = id.bytes; *letter; letter++)
		hash = hash * 1000003 + *letter;

	int fd = open(path, O_RDWR | O_CREAT, 0600);

	REQUIRE(used < LENGTH(communicators) && fd >= 0 && ftruncate(fd, (off_t)bytes) == 0);
	communicators[used] = (struct communicator){
		.members = (struct member *)map_small(NULL, bytes, MAP_SHARED, fd),
		.hash = hash,
		.rank = rank,
		.size = size,
	};
	*comm = &communicators[used++];
	return close(fd);
}

PROBED int ncclAllReduce(BUFFERS, int op, QUEUE)
{
	struct communicator *communicator = comm;
	struct member *own = &communicator->members[communicator->rank];

	own->values[(own->issued + 1) % 2] = *(const int *)in;
	own->issued++;
	communicator->result = out;
	return 0;
}

/* A rank wakes the others only here, so that an enqueue never gives up the CPU. */
static void complete(const struct communicator *communicator)
{
	unsigned int issued = communicator->members[communicator->rank].issued, seen;
	int sum = 0;

	for (int rank = 0; rank < communicator->size; rank++) {
		struct member *member = &communicator->members[rank];

		while ((seen = member->issued) < issued)
			syscall(SYS_futex, &member->issued, FUTEX_WAIT, seen, NULL);
		sum += member->values[issued % 2];
	}
	if (communicator->result)
		*communicator->result = sum;
}

PROBED int cudaStreamSynchronize(void *stream)
{
	for (size_t i = 0; i < used; i++)
		syscall(SYS_futex, &communicators[i].members[communicators[i].rank].issued,
			FUTEX_WAKE, INT_MAX);
	for (size_t i = used; i--;)
		complete(&communicators[i]);
	return 0;
}
/* NOLINTEND(misc-unused-parameters) */
