/*
 * The job that tools/demo traces: a multi-threaded heat solver with the habits of real ones. One
 * thread initialises each grid, workers map scratch memory anew in every step, and a checkpoint
 * makes some steps slow. It runs until stdin has a line or ends.
 */
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "nodes.h"
#include "workload.h"

#define WORKERS 4
#define WIDTH 1024UL
#define HEIGHT 2048UL
#define GRID_BYTES (WIDTH * HEIGHT * sizeof(double))
#define BAND (HEIGHT / WORKERS)
#define TILE 64UL
#define REGRID_EVERY 60
#define CHECKPOINT_EVERY 25
#define DISK_US 80000

static double *grid;
static pthread_barrier_t barrier;
static struct node_list nodes;
static int queue[2];

static void *map_memory(size_t bytes, int sharing)
{
	void *start = mmap(NULL, bytes, PROT_READ | PROT_WRITE, sharing | MAP_ANONYMOUS, -1, 0);

	REQUIRE(start != MAP_FAILED);
	return start;
}

/* Smooths each row of a tile. */
static PROBED void launch_stencil(double *tile, double *scratch)
{
	for (size_t i = 1; i < TILE * WIDTH - 1; i++)
		scratch[i] = 0.5 * tile[i] + 0.25 * (tile[i - 1] + tile[i + 1]);
	memcpy(tile, scratch, TILE * WIDTH * sizeof(*tile));
}

static void *work(void *argument)
{
	int worker = *(int *)argument, pending;
	size_t scratch_bytes = TILE * WIDTH * sizeof(double);

	run_on_node(nodes.node[worker % nodes.count]);
	for (;;) {
		pthread_barrier_wait(&barrier);

		double *scratch = map_memory(scratch_bytes, MAP_PRIVATE);

		for (size_t row = worker * BAND; row < (worker + 1) * BAND; row += TILE)
			launch_stencil(grid + row * WIDTH, scratch);
		REQUIRE(ioctl(queue[0], FIONREAD, &pending) == 0);
		REQUIRE(munmap(scratch, scratch_bytes) == 0);
		pthread_barrier_wait(&barrier);
	}
	return NULL;
}

static void regrid(void)
{
	if (grid)
		REQUIRE(munmap(grid, GRID_BYTES) == 0);
	grid = map_memory(GRID_BYTES, MAP_PRIVATE);
	for (size_t i = 0; i < WIDTH * HEIGHT; i++)
		grid[i] = (double)(i % 97);
}

static PROBED void checkpoint(void)
{
	void *copy = map_memory(GRID_BYTES / 2, MAP_SHARED);

	memcpy(copy, grid, GRID_BYTES / 2);
	/* Stands for the wait for a disk. */
	sleep_us(DISK_US);
	REQUIRE(munmap(copy, GRID_BYTES / 2) == 0);
}

static PROBED void time_step(long step)
{
	if (step % REGRID_EVERY == 0)
		regrid();
	pthread_barrier_wait(&barrier);
	pthread_barrier_wait(&barrier);
	if (step % CHECKPOINT_EVERY == 0)
		checkpoint();
	/* Stands for the exchange with other ranks. */
	sleep_us(5000);
}

int main(void)
{
	static int workers[WORKERS];

	nodes = nodes_with_cpus();
	REQUIRE(pipe(queue) == 0 && pthread_barrier_init(&barrier, NULL, WORKERS + 1) == 0);
	for (int i = 0; i < WORKERS; i++) {
		workers[i] = i;
		start_thread(work, &workers[i]);
	}
	time_step(0);
	announce("ready");
	for (long step = 1; !gate_is_open(); step++)
		time_step(step);
	return 0;
}
