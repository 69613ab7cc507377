/*
 * Steps with known CPU time, context switches and migrations, spread over threads.
 *
 * usage: counted STEPS QUIET_MS SLEEPERS [exit]
 *
 * In each step a thread that was there at the attach works, and so do a new thread and a child
 * process. Nothing runs for QUIET_MS after a boundary, so a reading within that time is exact. With
 * `exit`, the process ends in its last step without a gate.
 */
#include <sched.h>
#include <semaphore.h>
#include <stdio.h>
#include <sys/resource.h>
#include <unistd.h>

#include "workload.h"

#define SPIN_NS 10000000
#define NAPS 20
#define HOPS 10

struct usage {
	uint64_t cpu_ns, switches, time_ns;
};

static sem_t work, done;
static int cpus[2], cpu_count;

PROBED static void begin_step(void)
{
	__asm__ volatile("");
}

static void pin(int cpu)
{
	cpu_set_t set;

	CPU_ZERO(&set);
	CPU_SET(cpu, &set);
	REQUIRE(sched_setaffinity(0, sizeof(set), &set) == 0);
}

static void find_cpus(void)
{
	cpu_set_t set;

	REQUIRE(sched_getaffinity(0, sizeof(set), &set) == 0);
	for (int cpu = 0; cpu < CPU_SETSIZE && cpu_count < 2; cpu++)
		if (CPU_ISSET(cpu, &set))
			cpus[cpu_count++] = cpu;
}

/* Every thread is pinned, so these are the only migrations. */
static void *labour(void *unused)
{
	uint64_t until_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID) + SPIN_NS;

	while (clock_ns(CLOCK_THREAD_CPUTIME_ID) < until_ns)
		continue;
	for (int i = 0; i < NAPS; i++)
		sleep_us(20);
	for (int i = 1; i <= HOPS; i++)
		pin(cpus[i % cpu_count]);
	return unused;
}

static void *serve(void *unused)
{
	while (sem_wait(&work) == 0) {
		labour(NULL);
		sem_post(&done);
	}
	return unused;
}

static void *idle(void *unused)
{
	sem_post(&done);
	pause();
	return unused;
}

static struct usage usage_now(void)
{
	struct rusage usage;

	REQUIRE(getrusage(RUSAGE_SELF, &usage) == 0);
	return (struct usage){ clock_ns(CLOCK_PROCESS_CPUTIME_ID),
			       (uint64_t)(usage.ru_nvcsw + usage.ru_nivcsw),
			       clock_ns(CLOCK_MONOTONIC) };
}

static void play_step(long step, long quiet_ms)
{
	struct usage before = usage_now();
	long labours = 1 + step % 3;

	begin_step();
	sleep_us(quiet_ms * 1000);
	for (long i = 0; i < labours; i++) {
		sem_post(&work);
		sem_wait(&done);
	}
	join_thread(start_thread(labour, NULL));

	pid_t child = fork_child();

	if (!child) {
		labour(NULL);
		_exit(0);
	}
	reap_child(child);

	struct usage after = usage_now();

	printf("{\"cpu_ns\":%lu,\"switches\":%lu,\"migrations\":%ld,\"duration_ns\":%lu}\n",
	       after.cpu_ns - before.cpu_ns, after.switches - before.switches,
	       cpu_count > 1 ? (labours + 1) * HOPS : 0, after.time_ns - before.time_ns);
}

int main(int argc, char **argv)
{
	REQUIRE(argc >= 4);
	find_cpus();
	pin(cpus[0]);
	REQUIRE(sem_init(&work, 0, 0) == 0 && sem_init(&done, 0, 0) == 0);
	start_thread(serve, NULL);
	for (long i = 0; i < number(argv[3]); i++) {
		start_thread(idle, NULL);
		sem_wait(&done);
	}
	gate("ready");
	for (long step = 0; step < number(argv[1]); step++)
		play_step(step, number(argv[2]));
	fflush(stdout);
	if (argc == 4)
		gate("done");
	return 0;
}
