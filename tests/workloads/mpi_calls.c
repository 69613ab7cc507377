/*
 * An MPI program that prints each call that it makes after its gate, as a trace should show it.
 *
 * usage: mpi_calls operations|groups|steps|hang
 */
#include <mpi.h>
#include <stdio.h>
#include <string.h>

#include "workload.h"

#define NONE (-1)
#define STEPS 4
#define DELAY_US 200000

static int rank, size;
static double in[4096], out[4096];

/* `group` is this program's label; `bytes` and `peer` may be NONE. */
static void said(const char *op, const char *group, const char *datatype, long bytes, int peer)
{
	printf("{\"rank\":%d,\"op\":\"%s\",\"group\":\"%s\"", rank, op, group);
	if (datatype)
		printf(",\"datatype\":\"%s\"", datatype);
	if (bytes != NONE)
		printf(",\"bytes\":%ld", bytes);
	if (peer != NONE)
		printf(",\"peer\":%d", peer);
	puts("}");
}

static void world_said(const char *op, const char *datatype, long bytes, int peer)
{
	said(op, "world", datatype, bytes, peer);
}

static void describe(MPI_Comm comm, const char *label, const char *name)
{
	int own, members;

	MPI_Comm_rank(comm, &own);
	MPI_Comm_size(comm, &members);
	printf("{\"rank\":%d,\"label\":\"%s\",\"own_rank\":%d,\"size\":%d", rank, label, own,
	       members);
	if (name)
		printf(",\"name\":\"%s\"", name);
	puts("}");
}

static void plain_collectives(MPI_Comm world)
{
	MPI_Barrier(world);
	world_said("barrier", NULL, NONE, NONE);
	MPI_Bcast(in, 3, MPI_BYTE, 1, world);
	world_said("broadcast", "uint8", 3, 1);
	MPI_Reduce(in, out, 5, MPI_INT, MPI_SUM, 1, world);
	world_said("reduce", "int32", 20, 1);
	MPI_Allreduce(in, out, 1000, MPI_DOUBLE, MPI_SUM, world);
	world_said("allreduce", "float64", 8000, NONE);
	MPI_Allreduce(in, out, 2, MPI_DOUBLE_INT, MPI_MAXLOC, world);
	world_said("allreduce", NULL, 24, NONE);
	MPI_Scan(in, out, 7, MPI_LONG, MPI_SUM, world);
	world_said("scan", "int64", 56, NONE);
	MPI_Exscan(in, out, 9, MPI_SHORT, MPI_SUM, world);
	world_said("exscan", "int16", 18, NONE);
	MPI_Allgather(in, 11, MPI_FLOAT, out, 11, MPI_FLOAT, world);
	world_said("allgather", "float32", 44, NONE);
	MPI_Alltoall(in, 13, MPI_UNSIGNED, out, 13, MPI_UNSIGNED, world);
	world_said("alltoall", "uint32", 52, NONE);
	MPI_Reduce_scatter_block(in, out, 15, MPI_C_DOUBLE_COMPLEX, MPI_SUM, world);
	world_said("reduce_scatter", "complex128", 240, NONE);
}

/* The arguments that MPI ignores are wrong on purpose. */
static void in_place(MPI_Comm world)
{
	MPI_Allreduce(MPI_IN_PLACE, out, 6, MPI_FLOAT, MPI_SUM, world);
	world_said("allreduce", "float32", 24, NONE);
	MPI_Allgather(MPI_IN_PLACE, 99, MPI_DATATYPE_NULL, out, 4, MPI_INT, world);
	world_said("allgather", "int32", 16, NONE);
	MPI_Alltoall(MPI_IN_PLACE, 99, MPI_CHAR, out, 5, MPI_INT, world);
	world_said("alltoall", "int32", 20, NONE);
	if (rank == 0) {
		MPI_Gather(MPI_IN_PLACE, 99, MPI_CHAR, out, 6, MPI_INT, 0, world);
		MPI_Scatter(in, 7, MPI_INT, MPI_IN_PLACE, 99, MPI_CHAR, 0, world);
	} else {
		MPI_Gather(in, 6, MPI_INT, NULL, 99, MPI_CHAR, 0, world);
		MPI_Scatter(NULL, 99, MPI_CHAR, out, 7, MPI_INT, 0, world);
	}
	world_said("gather", "int32", 24, 0);
	world_said("scatter", "int32", 28, 0);
}

static void varying_counts(MPI_Comm world)
{
	const int counts[] = { 3, 5 }, same[] = { 2, 2 }, places[] = { 0, 10 };
	int own = counts[rank];

	MPI_Gatherv(in, own, MPI_INT, out, counts, places, MPI_INT, 1, world);
	world_said("gatherv", "int32", 4L * own, 1);
	MPI_Scatterv(in, counts, places, MPI_INT, out, own, MPI_INT, 1, world);
	world_said("scatterv", "int32", 4L * own, 1);
	MPI_Allgatherv(in, own, MPI_INT, out, counts, places, MPI_INT, world);
	world_said("allgatherv", "int32", 4L * own, NONE);
	MPI_Allgatherv(MPI_IN_PLACE, 99, MPI_CHAR, out, counts, places, MPI_INT, world);
	world_said("allgatherv", "int32", NONE, NONE);
	MPI_Alltoallv(in, same, places, MPI_INT, out, same, places, MPI_INT, world);
	world_said("alltoallv", "int32", NONE, NONE);
	MPI_Reduce_scatter(in, out, counts, MPI_INT, MPI_SUM, world);
	world_said("reduce_scatter", "int32", NONE, NONE);
}

static void messages(MPI_Comm world)
{
	int other = 1 - rank;
	MPI_Request requests[2];
	MPI_Status statuses[2];

	if (rank == 0)
		MPI_Send(in, 17, MPI_DOUBLE, 1, 0, world);
	else
		MPI_Recv(out, 17, MPI_DOUBLE, MPI_ANY_SOURCE, 0, world, statuses);
	world_said(rank ? "recv" : "send", "float64", 136, rank ? NONE : 1);
	MPI_Send(in, 17, MPI_DOUBLE, MPI_PROC_NULL, 0, world);
	world_said("send", NULL, 0, NONE);
	MPI_Sendrecv(in, 19, MPI_INT, other, 0, out, 50, MPI_INT, other, 0, world, statuses);
	world_said("sendrecv", "int32", 76, other);
	MPI_Sendrecv_replace(out, 21, MPI_INT, other, 0, other, 0, world, statuses);
	world_said("sendrecv", "int32", 84, other);
	MPI_Irecv(out, 23, MPI_FLOAT, other, 0, world, &requests[0]);
	world_said("irecv", "float32", 92, other);
	MPI_Isend(in, 23, MPI_FLOAT, other, 0, world, &requests[1]);
	world_said("isend", "float32", 92, other);
	MPI_Waitall(2, requests, statuses);
	MPI_Iallreduce(in, out, 25, MPI_INT, MPI_SUM, world, requests);
	world_said("iallreduce", "int32", 100, NONE);
	MPI_Wait(requests, statuses);
}

/* A vector has gaps, so its size is less than its extent. */
static MPI_Datatype vector_of(int blocks)
{
	MPI_Datatype type;

	MPI_Type_vector(blocks, 2, 3, MPI_FLOAT, &type);
	MPI_Type_commit(&type);
	return type;
}

/* The first handle is reused at once. MPICH keeps the later ones of many in another place. */
static void derived_types(MPI_Comm world, MPI_Datatype early)
{
	MPI_Datatype type;

	MPI_Bcast(in, 2, early, 0, world);
	world_said("broadcast", "derived", 2L * 50 * 8, 0);
	for (int blocks = 1; blocks <= 4; blocks++) {
		type = vector_of(blocks);
		MPI_Bcast(in, 3, type, 0, world);
		world_said("broadcast", "derived", 3L * blocks * 8, 0);
		MPI_Type_free(&type);
		for (int i = 0; blocks == 2 && i < 1500; i++)
			vector_of(100);
	}
}

/* Both are more than 32 bits. */
static void large_counts(MPI_Comm world)
{
	MPI_Datatype huge;

	MPI_Type_contiguous(1 << 30, MPI_DOUBLE, &huge);
	MPI_Type_commit(&huge);
	MPI_Bcast(in, 3, huge, 0, MPI_COMM_SELF);
	said("broadcast", "self", "derived", 3L << 33, 0);
#if MPI_VERSION >= 4
	MPI_Bcast_c(in, (1L << 32) + 5, MPI_SHORT, 0, MPI_COMM_SELF);
	said("broadcast", "self", "int16", (2L << 32) + 10, 0);
	MPI_Allreduce_c(in, out, 27, MPI_INT, MPI_SUM, world);
#else
	MPI_Allreduce(in, out, 27, MPI_INT, MPI_SUM, world);
#endif
	world_said("allreduce", "int32", 108, NONE);
}

static void operations(MPI_Comm world)
{
	MPI_Datatype early = vector_of(50);

	REQUIRE(size == 2);
	gate("ready");
	plain_collectives(world);
	in_place(world);
	varying_counts(world);
	messages(world);
	derived_types(world, early);
	large_counts(world);
}

/* A group's count of elements tells it from the others in a trace. */
static void use_group(MPI_Comm comm, const char *kind, int part, const char *name, int count)
{
	char label[32];

	snprintf(label, sizeof(label), "%s %d", kind, part);
	describe(comm, label, name);
	for (int i = 0; i < 2; i++) {
		MPI_Allreduce(in, out, count, MPI_INT, MPI_SUM, comm);
		said("allreduce", label, "int32", 4L * count, NONE);
	}
}

static void groups(MPI_Comm world)
{
	MPI_Comm rows, copy, later, bridge;

	REQUIRE(size == 4);
	MPI_Comm_split(world, rank / 2, -rank, &rows);
	MPI_Comm_set_name(rows, "tp");
	MPI_Intercomm_create(rows, 0, world, rank < 2 ? 3 : 1, 0, &bridge);
	for (int i = 0; i < 9; i++)
		MPI_Comm_dup(world, &copy);
	gate("ready");
	use_group(world, "world", 0, "MPI_COMM_WORLD", 1);
	use_group(rows, "early", rank / 2, "tp", 2);
	use_group(copy, "copy", 0, NULL, 3);
	MPI_Comm_split(world, rank % 2, rank, &later);
	MPI_Comm_set_name(later, "dp");
	use_group(later, "later", rank % 2, "dp", 4);
	MPI_Comm_free(&later);
	MPI_Comm_split(world, 7 + (rank == 3), rank, &later);
	use_group(later, "reused", rank == 3, NULL, 5);
	use_group(bridge, "bridge", 0, NULL, 6);
}

PROBED void advance(int step);
void advance(int step)
{
	MPI_Bcast(in, step + 1, MPI_INT, 0, MPI_COMM_WORLD);
	if (rank == 1)
		sleep_us(DELAY_US);

	uint64_t before = clock_ns(CLOCK_MONOTONIC);

	MPI_Allreduce(in, out, 10, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
	printf("{\"rank\":%d,\"allreduce_ns\":%lu}\n", rank, clock_ns(CLOCK_MONOTONIC) - before);
}

static void hang(MPI_Comm world)
{
	gate("ready");
	MPI_Barrier(world);
	if (rank == 1)
		gate("absent");
	MPI_Allreduce(in, out, 10, MPI_DOUBLE, MPI_SUM, world);
}

int main(int argc, char **argv)
{
	REQUIRE(argc == 2);
	MPI_Init(NULL, NULL);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	MPI_Comm_size(MPI_COMM_WORLD, &size);
	if (strcmp(argv[1], "operations") == 0) {
		operations(MPI_COMM_WORLD);
	} else if (strcmp(argv[1], "groups") == 0) {
		groups(MPI_COMM_WORLD);
	} else if (strcmp(argv[1], "hang") == 0) {
		hang(MPI_COMM_WORLD);
	} else {
		gate("ready");
		for (int step = 0; step < STEPS; step++)
			advance(step);
	}
	return MPI_Finalize();
}
