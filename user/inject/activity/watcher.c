/* The thread that turns a vendor's collection on and off, and flushes it. */
#include "inject/activity/watcher.h"

#include <errno.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#define PERIOD_NS 100000000
#define PATIENCE_SECONDS 2

void watcher_note(const char *format, ...)
{
	char text[256];
	va_list arguments;

	va_start(arguments, format);
	(void)vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);
	inject_note(TOPIC_DEVICE, text);
}

/* The job may hold what the thread waits for, such as the loader's lock. */
static bool lock_for_job(struct watcher *watcher)
{
	struct timespec limit;

	if (watcher->pid != getpid())
		return false;
	clock_gettime(CLOCK_REALTIME, &limit);
	limit.tv_sec += PATIENCE_SECONDS;
	return pthread_mutex_timedlock(&watcher->lock, &limit) == 0;
}

static void flush(struct watcher *watcher, int64_t now_ns, bool is_last)
{
	watcher->flush(is_last);
	collector_settle(watcher->collector, now_ns, is_last);
}

/* Disables nothing: parts of the vendor's library may have been destroyed already. */
static void finish(int status, void *context)
{
	struct watcher *watcher = context;

	(void)status;
	if (atomic_exchange(&watcher->is_exiting, true) || !lock_for_job(watcher))
		return;
	if (watcher->is_on)
		flush(watcher, inject_now_ns(), true);
	pthread_mutex_unlock(&watcher->lock);
}

static void turn_on(struct watcher *watcher)
{
	if (!collector_open(watcher->collector)) {
		watcher_note("no device times: there is no memory for %s's records",
			     watcher->vendor);
		return;
	}
	watcher->calling_tid = inject_tid();
	watcher->is_on = watcher->start();
	watcher->calling_tid = 0;
	if (watcher->is_on)
		collector_begin(watcher->collector);
	else
		collector_close(watcher->collector);
	/* Handlers run in reverse, and this must precede those that the vendor has just added. */
	if (watcher->is_on && !watcher->has_been_on)
		watcher->has_been_on = on_exit(finish, watcher) == 0;
}

static void turn_off(struct watcher *watcher)
{
	int64_t now_ns = inject_now_ns();

	watcher->disable();
	flush(watcher, now_ns, true);
	watcher->leave();
	collector_close(watcher->collector);
	watcher->is_on = false;
}

/* Returns false once there will never be more to do. A failure is tried again by the next tracer.
 */
static bool attend(struct watcher *watcher)
{
	if (watcher->is_exiting)
		return false;
	if (watcher->has_yielded || !inject_still_wants(TOPIC_DEVICE)) {
		if (watcher->is_on)
			turn_off(watcher);
		watcher->has_failed = false;
	} else if (watcher->is_on) {
		flush(watcher, inject_now_ns(), false);
	} else if (!watcher->has_failed && (!watcher->is_ready || watcher->is_ready())) {
		turn_on(watcher);
		watcher->has_failed = !watcher->is_on;
	}
	return watcher->is_on || !watcher->has_yielded;
}

static void *watch(void *context)
{
	struct watcher *watcher = context;

	pthread_setname_np(pthread_self(), "stepscope");
	for (bool goes_on = true; goes_on;) {
		nanosleep(&(struct timespec){ .tv_nsec = PERIOD_NS }, NULL);
		pthread_mutex_lock(&watcher->lock);
		goes_on = attend(watcher);
		pthread_mutex_unlock(&watcher->lock);
	}
	return NULL;
}

static void note_yield(const struct watcher *watcher)
{
	watcher_note("no device times since the job began to use %s itself, as a profiler does",
		     watcher->vendor);
}

void watcher_start(struct watcher *watcher)
{
	int saved_errno = errno;
	sigset_t all, before;
	pthread_t thread;
	pid_t none = 0;

	if (!atomic_compare_exchange_strong(&watcher->pid, &none, getpid()))
		return;
	if (watcher->has_yielded) {
		note_yield(watcher);
		return;
	}
	/* The vendor's threads inherit this too. */
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &before);
	pthread_mutex_lock(&watcher->lock);
	if (on_exit(finish, watcher) == 0 && pthread_create(&thread, NULL, watch, watcher) == 0) {
		pthread_detach(thread);
		if (!watcher->must_start_later)
			attend(watcher);
	} else {
		watcher_note("no device times: a thread for %s could not be started",
			     watcher->vendor);
	}
	pthread_mutex_unlock(&watcher->lock);
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	errno = saved_errno;
}

void watcher_yield(struct watcher *watcher)
{
	int saved_errno = errno;

	/* The vendor's library may call its own exported functions. */
	if (watcher->calling_tid == inject_tid())
		return;
	if (!atomic_exchange(&watcher->has_yielded, true) && lock_for_job(watcher)) {
		attend(watcher);
		pthread_mutex_unlock(&watcher->lock);
		note_yield(watcher);
	}
	errno = saved_errno;
}
