/*
 * Computes and sleeps in known places, and reports the times by its own clocks.
 *
 *   profiled steps COUNT MS	each step computes for 5 MS, and sleeps for MS in four ways
 *   profiled crowd COUNT MS	that many threads and a child each compute for 4 MS, and nap
 *   profiled naps COUNT US	sleeps that often
 *
 * Throughout, a second thread waits for a lock.
 */
#include <fcntl.h>
#include <linux/futex.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "workload.h"

#define MS 1000000ULL
#define MAX_THREADS 64

static long step = -1, unit_ms;
static int idler_lock;
static pid_t idler_tid;

/* Nanoseconds for which this thread has been runnable without a CPU. */
static uint64_t run_delay_ns(void)
{
	char text[128] = "";
	int fd = open("/proc/thread-self/schedstat", O_RDONLY);

	REQUIRE(fd >= 0 && read(fd, text, sizeof(text) - 1) > 0 && close(fd) == 0);
	return strtoull(strchr(text, ' '), NULL, 10);
}

/* Stands still while the thread runs or waits for a CPU. */
static int64_t asleep_ns(void)
{
	for (;;) {
		uint64_t delay = run_delay_ns();
		uint64_t idle = clock_ns(CLOCK_MONOTONIC) - clock_ns(CLOCK_THREAD_CPUTIME_ID);

		if (run_delay_ns() == delay)
			return (int64_t)(idle - delay);
	}
}

static void report(const char *function, int line, const char *measure, int64_t time_ns)
{
	REQUIRE(dprintf(STDOUT_FILENO,
			"{\"pid\":%d,\"tid\":%d,\"step\":%ld,\"function\":\"%s\",\"line\":%d,"
			"\"%s\":%ld}\n",
			getpid(), gettid(), step, function, line, measure, time_ns) > 0);
}

#define COMPUTE(ms, ...)                                                               \
	do {                                                                           \
		uint64_t began = clock_ns(CLOCK_THREAD_CPUTIME_ID), spent;             \
		do                                                                     \
			__VA_ARGS__;                                                   \
		while ((spent = clock_ns(CLOCK_THREAD_CPUTIME_ID) - began) < (ms)*MS); \
		report(__func__, __LINE__, "cpu_ns", (int64_t)spent);                  \
	} while (0)

#define SLEEP(call)                                                            \
	do {                                                                   \
		int64_t began = asleep_ns();                                   \
		call;                                                          \
		report(__func__, __LINE__, "blocked_ns", asleep_ns() - began); \
	} while (0)

#define SPIN for (volatile int i = 0; i < 100000; i++)

PROBED static void heavy(void)
{
	COMPUTE(3 * unit_ms, SPIN);
}

PROBED static void light(void)
{
	COMPUTE(unit_ms, SPIN);
}

PROBED static void read_zeroes(void)
{
	static char buffer[MIB];
	int fd = open("/dev/zero", O_RDONLY);

	COMPUTE(unit_ms, REQUIRE(read(fd, buffer, sizeof(buffer)) > 0));
	close(fd);
}

static struct timespec unit(void)
{
	return (struct timespec){ unit_ms / 1000, unit_ms % 1000 * (long)MS };
}

PROBED static void nap(void)
{
	struct timespec time = unit();

	SLEEP(nanosleep(&time, NULL));
}

PROBED static void wait_for_futex(void)
{
	struct timespec time = unit();
	int word = 0;

	SLEEP(syscall(SYS_futex, &word, FUTEX_WAIT, 0, &time));
}

static void *write_late(void *ends)
{
	sleep_us(unit_ms * 1000);
	REQUIRE(write(((int *)ends)[1], "", 1) == 1);
	return NULL;
}

PROBED static void wait_for_pipe(void)
{
	int ends[2];
	char byte;

	REQUIRE(pipe(ends) == 0);

	pthread_t writer = start_thread(write_late, ends);

	SLEEP(REQUIRE(read(ends[0], &byte, 1) == 1));
	join_thread(writer);
	close(ends[0]);
	close(ends[1]);
}

static int end_late(void *time)
{
	return nanosleep(time, NULL);
}

/* The kernel makes the parent of a vfork wait uninterruptibly. */
PROBED static void wait_for_vfork(void)
{
	static char stack[64 * KIB] __attribute__((aligned(16)));
	struct timespec time = unit();
	pid_t child;

	SLEEP(child = clone(end_late, stack + sizeof(stack), CLONE_VFORK | SIGCHLD, &time));
	reap_child(child);
}

PROBED static void *idle(void *unused)
{
	__atomic_store_n(&idler_tid, gettid(), __ATOMIC_RELEASE);
	for (;;)
		syscall(SYS_futex, &idler_lock, FUTEX_WAIT_PRIVATE, 0, NULL);
	return unused;
}

static void start_idler(void)
{
	start_thread(idle, NULL);
	/* Moving it from one lock to the same succeeds once it waits. */
	while (syscall(SYS_futex, &idler_lock, FUTEX_CMP_REQUEUE_PRIVATE, 0, 1, &idler_lock, 0) < 1)
		sleep_us(1000);
	REQUIRE(dprintf(STDOUT_FILENO, "{\"idler\":%d}\n", idler_tid) > 0);
}

PROBED static void begin_step(void)
{
	step++;
}

static void *work(void *unused)
{
	heavy();
	light();
	nap();
	return unused;
}

static void play_steps(long count)
{
	for (long i = 0; i < count; i++) {
		begin_step();
		work(NULL);
		read_zeroes();
		wait_for_futex();
		wait_for_pipe();
		wait_for_vfork();
	}
}

static void play_crowd(long count)
{
	pthread_t threads[MAX_THREADS];
	pid_t child = fork_child();

	if (!child) {
		work(NULL);
		_exit(0);
	}
	REQUIRE(count <= MAX_THREADS);
	for (long i = 0; i < count; i++)
		threads[i] = start_thread(work, NULL);
	for (long i = 0; i < count; i++)
		join_thread(threads[i]);
	reap_child(child);
}

/* The kernel's own count of them, since a short sleep may be over before it has begun. */
static void *take_naps(void *arguments)
{
	struct rusage usage;

	for (long i = 0; i < ((long *)arguments)[0]; i++)
		sleep_us(((long *)arguments)[1]);
	REQUIRE(getrusage(RUSAGE_THREAD, &usage) == 0);
	report(__func__, __LINE__, "waits", usage.ru_nvcsw);
	return NULL;
}

int main(int argc, char **argv)
{
	REQUIRE(argc == 4);

	long arguments[] = { number(argv[2]), number(argv[3]) };

	unit_ms = arguments[1];
	start_idler();
	gate("ready");
	if (strcmp(argv[1], "steps") == 0)
		play_steps(arguments[0]);
	else if (strcmp(argv[1], "crowd") == 0)
		play_crowd(arguments[0]);
	else
		join_thread(start_thread(take_naps, arguments));
	gate("done");
	return 0;
}
