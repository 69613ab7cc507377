/*
 * Takes steps of known content in two threads, and prints what each held and when it began.
 *
 * usage: steps COUNT PAUSE_US [NODE]
 *
 * Between its gates it causes no first touch, mapping call or ioctl but those that it counts. With
 * NODE it runs on the first node and binds one thread's pages to NODE.
 */
#include <inttypes.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include "nodes.h"
#include "workload.h"

struct reading {
	uint64_t ns;
	long faults;
};

struct work {
	size_t first_touch_bytes;
	int mappings, launches, ioctls;
};

/* The boundary lies between the two readings, however long the thread is preempted. */
struct step {
	struct reading before, after;
	struct work own, helper;
};

static long count, bound_node = -1;
static struct step *steps;
static pthread_barrier_t barrier;
static int pipe_ends[2];

static PROBED void begin_step(void)
{
}

static PROBED void launch_kernel(void)
{
}

static struct reading take_reading(void)
{
	struct rusage usage;

	REQUIRE(getrusage(RUSAGE_SELF, &usage) == 0);
	return (struct reading){ clock_ns(CLOCK_MONOTONIC), usage.ru_minflt + usage.ru_majflt };
}

/* The amounts vary from step to step, so that work credited to a neighbour shows. */
static struct work do_work(long seed, long node)
{
	struct work work = { (1 + seed % 7) * page_size(), 0, (int)(seed % 5), (int)(seed % 3) };
	int waiting;

	for (int i = 0; i < work.launches; i++)
		launch_kernel();
	for (int i = 0; i < work.ioctls; i++)
		REQUIRE(ioctl(pipe_ends[0], FIONREAD, &waiting) == 0);

	char *buffer = map_small(NULL, work.first_touch_bytes, MAP_PRIVATE | MAP_ANONYMOUS, -1);

	if (node >= 0)
		bind_range(buffer, work.first_touch_bytes, (int)node);
	write_pages(buffer, work.first_touch_bytes);
	work.mappings = 1;
	/* Every fourth buffer stays, so that its pages are a thread's last act in the step. */
	if (seed % 4) {
		REQUIRE(munmap(buffer, work.first_touch_bytes) == 0);
		work.mappings++;
	}
	return work;
}

static void *help(void *unused)
{
	for (long i = 0; i <= count; i++) {
		pthread_barrier_wait(&barrier);
		steps[i].helper = do_work(3 * i + 11, bound_node);
		pthread_barrier_wait(&barrier);
	}
	for (;;)
		pause();
	return unused;
}

static void take_step(long i, long pause_us)
{
	steps[i].before = take_reading();
	if (i)
		begin_step();
	steps[i].after = take_reading();
	sleep_us(pause_us * (1 + i % 4));
	pthread_barrier_wait(&barrier);
	steps[i].own = do_work(i + 1, -1);
	pthread_barrier_wait(&barrier);
}

static void print_step(long i)
{
	const struct step *step = &steps[i];
	const struct work *own = &step->own, *helper = &step->helper;

	printf("{\"step\":%ld,\"before_ns\":%" PRIu64 ",\"after_ns\":%" PRIu64
	       ",\"faults_before\":%ld,\"faults_after\":%ld,\"first_touch_bytes\":%zu,"
	       "\"helper_bytes\":%zu,\"mappings\":%d,\"launches\":%d,\"ioctls\":%d}\n",
	       i - 1, step->before.ns - steps[0].before.ns, step->after.ns - steps[0].before.ns,
	       step->before.faults, step->after.faults,
	       own->first_touch_bytes + helper->first_touch_bytes, helper->first_touch_bytes,
	       own->mappings + helper->mappings, own->launches + helper->launches,
	       own->ioctls + helper->ioctls);
}

int main(int argc, char **argv)
{
	REQUIRE(argc == 3 || argc == 4);
	count = number(argv[1]);
	if (argc == 4) {
		bound_node = number(argv[3]);
		run_on_node(nodes_with_cpus().node[0]);
	}

	long pause_us = number(argv[2]);
	size_t bytes = (count + 1) * sizeof(*steps);

	steps = (struct step *)map_private(bytes);
	write_pages((char *)steps, bytes);
	REQUIRE(pipe(pipe_ends) == 0 && pthread_barrier_init(&barrier, NULL, 2) == 0);
	start_thread(help, NULL);

	/* A rehearsal, without a boundary, faults in the stacks and the data. */
	take_step(0, pause_us);
	gate("ready");
	for (long i = 1; i <= count; i++)
		take_step(i, pause_us);
	gate("done");
	for (long i = 1; i <= count; i++)
		print_step(i);
	return 0;
}
