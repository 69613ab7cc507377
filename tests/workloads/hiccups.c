/*
 * A loop of short steps, of which every eighth has a hiccup.
 *
 * usage: hiccups sleeping|computing|faulting|ioctl [mended]
 *
 * A mended loop follows the advice: another thread has the hiccup, or the memory is kept. The step
 * function is `advance`. For each hiccup it prints the step, and how long it took by its own clock.
 */
#include <errno.h>
#include <inttypes.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <unistd.h>

#include "workload.h"

#define STEPS 35
#define EVERY 8
#define STEP_US 2000
#define HICCUP_US 100000
#define BYTES (96 * MIB)

void advance(long step);
void checkpoint(void);

static const char *how;
static bool is_mended;
static char *kept;
static int listener;

static void on_alarm(int signal)
{
	(void)signal;
}

/* Waiting for news from a filter that has none is an ioctl that blocks, and needs no device. */
static void open_listener(void)
{
	struct sock_filter allow = BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW);
	struct sock_fprog filter = { 1, &allow };

	REQUIRE(!prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0));
	listener = (int)syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER,
				SECCOMP_FILTER_FLAG_NEW_LISTENER, &filter);
	REQUIRE(listener >= 0);
	REQUIRE(!sigaction(SIGALRM, &(struct sigaction){ .sa_handler = on_alarm }, NULL));
}

static void block_in_ioctl(void)
{
	struct itimerval timer = { { 0, HICCUP_US }, { 0, HICCUP_US } };
	struct seccomp_notif news = { 0 };

	REQUIRE(!setitimer(ITIMER_REAL, &timer, NULL));
	REQUIRE(ioctl(listener, SECCOMP_IOCTL_NOTIF_RECV, &news) < 0 && errno == EINTR);
	REQUIRE(!setitimer(ITIMER_REAL, &(struct itimerval){ 0 }, NULL));
}

static void mask_alarm(int change)
{
	sigset_t alarm;

	sigemptyset(&alarm);
	sigaddset(&alarm, SIGALRM);
	pthread_sigmask(change, &alarm, NULL);
}

PROBED void checkpoint(void)
{
	uint64_t until_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID) + HICCUP_US * 1000ULL;

	if (!strcmp(how, "sleeping")) {
		REQUIRE(!usleep(HICCUP_US)); /* the hiccup's line */
	} else if (!strcmp(how, "computing")) {
		while (clock_ns(CLOCK_THREAD_CPUTIME_ID) < until_ns)
			continue;
	} else if (!strcmp(how, "ioctl")) {
		mask_alarm(SIG_UNBLOCK);
		block_in_ioctl();
		mask_alarm(SIG_BLOCK);
	} else if (kept) {
		write_pages(kept, BYTES);
	} else {
		char *memory = map_private(BYTES);

		write_pages(memory, BYTES);
		munmap(memory, BYTES);
	}
}

static void *run_aside(void *unused)
{
	checkpoint();
	return unused;
}

PROBED void advance(long step)
{
	sleep_us(STEP_US);
	if (!step || step % EVERY || (is_mended && !kept))
		return;

	uint64_t start_ns = clock_ns(CLOCK_MONOTONIC);

	checkpoint();
	printf("{\"step\":%ld,\"ns\":%" PRIu64 "}\n", step, clock_ns(CLOCK_MONOTONIC) - start_ns);
}

int main(int argc, char **argv)
{
	pthread_t aside = 0;

	REQUIRE(argc > 1);
	how = argv[1];
	is_mended = argc > 2;
	mask_alarm(SIG_BLOCK);
	if (!strcmp(how, "ioctl"))
		open_listener();
	if (is_mended && !strcmp(how, "faulting")) {
		kept = map_private(BYTES);
		write_pages(kept, BYTES);
	}
	gate("ready");
	if (is_mended && !kept)
		aside = start_thread(run_aside, NULL);
	for (long step = 0; step < STEPS; step++)
		advance(step);
	if (aside)
		join_thread(aside);
	fflush(stdout);
	gate("done");
	return 0;
}
