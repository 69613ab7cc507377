/*
 * Processes that step at known rates, until they are killed.
 *
 * usage: paced NAME STEPS_A_SECOND [NAME STEPS_A_SECOND]...
 *
 * Each pair is a child of that name; at a rate of 0 it only sleeps. A step has 3 launches, 2 ioctls
 * and 256 KiB of first touch.
 */
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "workload.h"

#define SECOND 1000000000L
#define STEP_BYTES (256 * KIB)

static PROBED void begin_step(void)
{
}

static PROBED void launch_kernel(void)
{
}

/* By absolute times, so that a late step does not delay the later ones. */
static void step_for_ever(long rate, int fd)
{
	for (uint64_t due = clock_ns(CLOCK_MONOTONIC);; due += (uint64_t)(SECOND / rate)) {
		struct timespec time = { (time_t)(due / SECOND), (long)(due % SECOND) };
		int waiting;

		clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &time, NULL);
		begin_step();

		char *memory = map_private(STEP_BYTES);

		write_pages(memory, STEP_BYTES);
		REQUIRE(munmap(memory, STEP_BYTES) == 0);
		for (int i = 0; i < 3; i++)
			launch_kernel();
		for (int i = 0; i < 2; i++)
			REQUIRE(ioctl(fd, FIONREAD, &waiting) == 0);
	}
}

int main(int argc, char **argv)
{
	int named[2];
	char byte;

	REQUIRE(pipe(named) == 0);
	for (int i = 1; i + 1 < argc; i += 2) {
		if (fork_child()) {
			REQUIRE(read(named[0], &byte, 1) == 1);
			continue;
		}
		REQUIRE(prctl(PR_SET_PDEATHSIG, SIGKILL) == 0 && prctl(PR_SET_NAME, argv[i]) == 0);
		REQUIRE(write(named[1], "", 1) == 1);
		if (number(argv[i + 1]))
			step_for_ever(number(argv[i + 1]), named[0]);
		for (;;)
			pause();
	}
	gate("ready");
	return 0;
}
