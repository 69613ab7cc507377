/*
 * Callbacks alone would not do: PoCL has none for a failed command, the last ones race with exit,
 * and the tracer must hear that an idle device has nothing more to report.
 */
#include "inject/opencl/watcher.h"

#include <linux/futex.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "inject/opencl/pending.h"

#define PERIOD_NS 20000000
#define EXIT_PATIENCE_NS 1000000000

enum {
	ABSENT,
	WATCHING,
	NEEDED_AGAIN,
	EXITING,
	EXITED
};

static atomic_int state;

static void wait_while(int value)
{
	syscall(SYS_futex, &state, FUTEX_WAIT_PRIVATE, value,
		&(struct timespec){ .tv_nsec = PERIOD_NS }, NULL, 0);
}

static void wake(void)
{
	syscall(SYS_futex, &state, FUTEX_WAKE_PRIVATE, 2, NULL, NULL, 0);
}

static bool change(int from, int to)
{
	return atomic_compare_exchange_strong(&state, &from, to);
}

static void *watch(void *unused)
{
	prctl(PR_SET_NAME, "stepscope-cl");
	while (state != EXITING) {
		change(NEEDED_AGAIN, WATCHING);

		bool is_wanted = inject_still_wants(TOPIC_DEVICE);

		if (!pending_sweep(false) && !is_wanted && change(WATCHING, ABSENT))
			return unused;

		int seen = state;

		if (seen != EXITING)
			wait_while(seen);
	}
	pending_sweep(true);
	state = EXITED;
	wake();
	return unused;
}

/* The thread sweeps, not the caller, which may be a signal handler that interrupted the driver. */
static void sweep_at_exit(void)
{
	int64_t deadline_ns = inject_now_ns() + EXIT_PATIENCE_NS;
	int before = atomic_exchange(&state, EXITING);

	if (before != WATCHING && before != NEEDED_AGAIN)
		return;
	wake();
	while (state == EXITING && inject_now_ns() < deadline_ns)
		wait_while(EXITING);
}

static void forget_thread(void)
{
	state = ABSENT;
}

/* Registered after the driver's handlers, so that it runs before them. */
static void register_handlers(void)
{
	pthread_atfork(NULL, NULL, forget_thread);
	atexit(sweep_at_exit);
}

static bool start_thread(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	sigset_t all, before;
	pthread_t thread;

	pthread_once(&once, register_handlers);
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &before);

	int error = pthread_create(&thread, NULL, watch, NULL);

	pthread_sigmask(SIG_SETMASK, &before, NULL);
	if (error) {
		inject_note(TOPIC_DEVICE, "OpenCL commands are not timed while the process cannot "
					  "start a thread; raise its limit on processes");
		change(NEEDED_AGAIN, ABSENT);
		return false;
	}
	pthread_detach(thread);
	return true;
}

bool watcher_ensure(void)
{
	for (;;) {
		int seen = state;

		if (seen == NEEDED_AGAIN)
			return true;
		if (seen == EXITING || seen == EXITED)
			return false;
		if (change(seen, NEEDED_AGAIN))
			return seen == WATCHING || start_thread();
	}
}
