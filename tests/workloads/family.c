/*
 * A tree of processes, all alive at once, each of which prints its PID and its count of ioctls.
 *
 * usage: family LATE_CHILDREN
 *
 * A child and a grandchild are born before the first gate, and the late children after it.
 */
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "workload.h"

/* Closing the write end of `begin` or `leave` tells every member at once. */
static int begin[2], leave[2], progress[2];

static void report_progress(void)
{
	REQUIRE(write(progress[1], "", 1) == 1);
}

static void await_progress(long members)
{
	char byte;

	for (long i = 0; i < members; i++)
		REQUIRE(read(progress[0], &byte, 1) == 1);
}

static void await_close(int fd)
{
	char byte;

	REQUIRE(read(fd, &byte, 1) == 0);
}

static void work(const char *role, int calls)
{
	int waiting;

	for (int i = 0; i < calls; i++)
		REQUIRE(ioctl(progress[0], FIONREAD, &waiting) == 0);
	printf("{\"role\":\"%s\",\"pid\":%d,\"parent\":%d,\"ioctls\":%d}\n", role, getpid(),
	       getppid(), calls);
}

static void reap_all(void)
{
	int status;

	while (wait(&status) > 0)
		REQUIRE(status == 0);
}

static void live(const char *role, int calls)
{
	close(begin[1]);
	close(leave[1]);
	report_progress();
	await_close(begin[0]);
	work(role, calls);
	report_progress();
	await_close(leave[0]);
	reap_all();
	_exit(0);
}

int main(int argc, char **argv)
{
	REQUIRE(argc == 2 && pipe(begin) == 0 && pipe(leave) == 0 && pipe(progress) == 0);

	long late = number(argv[1]);

	if (!fork_child()) {
		if (!fork_child())
			live("grandchild", 3);
		live("child", 2);
	}
	await_progress(2);
	gate("ready");
	for (int i = 0; i < late; i++)
		if (!fork_child())
			live("late", 4 + i);
	await_progress(late);
	close(begin[1]);
	work("root", 1);
	await_progress(2 + late);
	gate("done");
	close(leave[1]);
	reap_all();
	return 0;
}
