/*
 * An MPI job whose ranks work, reduce in pairs, and then reduce all together, step after step.
 *
 * usage: lockstep [NAME=VALUE]...
 *
 *   steps=N    how many; 0, the default, is until there is a file "enough"
 *   work=MS    every rank sleeps this long in each step (10)
 *   jitter=MS  and up to this much longer, at random (0)
 *   bytes=N    of the allreduce of all ranks (65536); that of a pair has 64
 *   late=RANK  this rank is delayed before the collectives; it can be given again
 *   delay=MS   by this long (40)
 *   how=WORD   sleeping, computing or faulting
 *   every=N    only in steps whose number N divides (1)
 *   stop=RANK  this rank waits at the gate "stopped" before the collectives
 *   at=STEP    of this step (5)
 *   pause=STEP every rank waits at the gate "paused" before this step
 *   via=WORD   mpi; or nccl, for a stand-in that only enqueues, and cudaStreamSynchronize
 *
 * The step function is `advance`. Each rank passes the gate "ready" first, and prints a line a
 * step. Its times are by CLOCK_REALTIME.
 */
#include <inttypes.h>
#include <mpi.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "device_collectives.h"
#include "workload.h"

#define NCCL_INT32 2
#define PAIR_BYTES 64
#define STREAM ((void *)0x5000)

int cudaStreamSynchronize(void *stream);
void advance(long step);

static long steps, work_ms = 10, bytes = 65536, delay_ms = 40, every = 1, stop = -1, stop_step = 5;
static long jitter_ms, pause_step = -1;
static const char *how = "sleeping", *via = "mpi";
static bool is_late, had_enough;
static int rank, *input, *output;
static MPI_Comm pair;
static void *device_world, *device_pair;

static bool is_option(const char *word, const char *name, long *value)
{
	size_t length = strlen(name);

	if (strncmp(word, name, length) != 0)
		return false;
	*value = number(word + length);
	return true;
}

static void read_option(const char *word)
{
	long late;

	if (strncmp(word, "how=", 4) == 0)
		how = word + 4;
	else if (strncmp(word, "via=", 4) == 0)
		via = word + 4;
	else if (is_option(word, "late=", &late))
		is_late |= late == rank;
	else
		REQUIRE(is_option(word, "steps=", &steps) || is_option(word, "work=", &work_ms) ||
			is_option(word, "jitter=", &jitter_ms) ||
			is_option(word, "bytes=", &bytes) || is_option(word, "delay=", &delay_ms) ||
			is_option(word, "every=", &every) || is_option(word, "stop=", &stop) ||
			is_option(word, "at=", &stop_step) ||
			is_option(word, "pause=", &pause_step));
}

static PROBED void compute_until(uint64_t end_ns)
{
	while (clock_ns(CLOCK_MONOTONIC) < end_ns)
		for (volatile int i = 0; i < 20000; i++)
			;
}

static PROBED void fault_until(uint64_t end_ns)
{
	while (clock_ns(CLOCK_MONOTONIC) < end_ns) {
		char *memory = map_small(NULL, MIB, MAP_PRIVATE | MAP_ANONYMOUS, -1);

		write_pages(memory, MIB);
		REQUIRE(munmap(memory, MIB) == 0);
	}
}

static PROBED void dawdle(void)
{
	uint64_t end_ns = clock_ns(CLOCK_MONOTONIC) + delay_ms * 1000000;

	if (strcmp(how, "computing") == 0)
		compute_until(end_ns);
	else if (strcmp(how, "faulting") == 0)
		fault_until(end_ns);
	else
		REQUIRE(strcmp(how, "sleeping") == 0 && usleep(delay_ms * 1000) == 0);
}

static void reduce(MPI_Comm group, void *device_group, long length)
{
	int count = (int)(length / sizeof(int));

	if (device_group)
		ncclAllReduce(input, output, count, NCCL_INT32, 0, device_group, STREAM);
	else
		MPI_Allreduce(input, output, count, MPI_INT, MPI_SUM, group);
}

PROBED void advance(long step)
{
	uint64_t start_ns = clock_ns(CLOCK_REALTIME);

	sleep_us(work_ms * 1000 +
		 (jitter_ms ? (long)(start_ns * 2654435761U >> 16) % (jitter_ms * 1000) : 0));
	if (is_late && step % every == 0)
		dawdle();
	if (rank == stop && step == stop_step)
		gate("stopped");
	input[0] = rank == 0 && access("enough", F_OK) == 0;

	uint64_t arrived_ns = clock_ns(CLOCK_REALTIME);

	reduce(pair, device_pair, PAIR_BYTES);

	uint64_t entered_ns = clock_ns(CLOCK_REALTIME);

	reduce(MPI_COMM_WORLD, device_world, bytes);
	if (device_world)
		cudaStreamSynchronize(STREAM);

	uint64_t left_ns = clock_ns(CLOCK_REALTIME);

	had_enough = output[0];
	printf("{\"rank\":%d,\"pid\":%d,\"step\":%ld,\"start_us\":%" PRIu64
	       ",\"arrived_us\":%" PRIu64 ",\"entered_us\":%" PRIu64 ",\"left_us\":%" PRIu64 "}\n",
	       rank, getpid(), step, start_ns / 1000, arrived_ns / 1000, entered_ns / 1000,
	       left_ns / 1000);
}

static void *device_group_like(MPI_Comm group)
{
	static int made;
	struct nccl_id id = { 0 };
	int own_rank, members;
	void *device_group;

	MPI_Comm_rank(group, &own_rank);
	MPI_Comm_size(group, &members);
	(void)snprintf(id.bytes, sizeof(id.bytes), "%d.%d", getpid(), made++);
	MPI_Bcast(&id, sizeof(id), MPI_BYTE, 0, group);
	ncclCommInitRank(&device_group, members, id, own_rank);
	return device_group;
}

int main(int argc, char **argv)
{
	MPI_Init(&argc, &argv);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	for (int i = 1; i < argc; i++)
		read_option(argv[i]);
	REQUIRE(bytes >= PAIR_BYTES && every > 0);
	input = (int *)map_small(NULL, bytes, MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1);
	output = (int *)map_small(NULL, bytes, MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1);
	MPI_Comm_split(MPI_COMM_WORLD, rank / 2, rank, &pair);
	if (strcmp(via, "mpi") != 0) {
		REQUIRE(strcmp(via, "nccl") == 0);
		device_world = device_group_like(MPI_COMM_WORLD);
		device_pair = device_group_like(pair);
	}
	gate("ready");
	for (long step = 0; steps ? step < steps : !had_enough; step++) {
		if (step == pause_step)
			gate("paused");
		advance(step);
	}
	MPI_Finalize();
	return 0;
}
