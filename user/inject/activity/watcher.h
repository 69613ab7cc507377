/* Keeps a vendor's collection on for just as long as a tracer listens. */
#pragma once

#include "inject/activity/collector.h"

struct watcher {
	const char *vendor;
	struct collector *collector;
	/* For a start from a constructor, when those of the vendor may not have run. */
	bool must_start_later;
	/* Whether the job has begun to use the device. NULL means that it has. */
	bool (*is_ready)(void);
	/* Where it fails, it notes why and leaves nothing enabled. */
	bool (*start)(void);
	void (*flush)(bool is_last);
	/* To stop, these two are called with a last flush between them. */
	void (*disable)(void);
	void (*leave)(void);

	/* The rest is the watcher's own, and starts as zero. */
	pthread_mutex_t lock;
	_Atomic pid_t pid;
	_Atomic int32_t calling_tid; /* which is within the vendor's functions on our behalf */
	atomic_bool has_yielded, is_exiting;
	bool is_on, has_failed, has_been_on;
};

/* Starts the thread, once. Collection is on when this returns, if a tracer listens already. */
void watcher_start(struct watcher *watcher);

/* Leaves the vendor's interface to a profiler of the job's own, for good. */
void watcher_yield(struct watcher *watcher);

__attribute__((format(printf, 1, 2))) void watcher_note(const char *format, ...);
