/* The one epoll loop, on which a trace and the daemon's servers wait together. */
#pragma once

#include <stdint.h>
#include <sys/epoll.h>

struct loop;

/* Owned by the caller, and valid while it is watched. `ready` may be NULL, and must not block. */
struct watch {
	int fd;
	void (*ready)(void *context, uint32_t events);
	void *context;
};

/* Returns NULL with errno set on failure. */
struct loop *loop_new(void);
void loop_free(struct loop *loop);

/* Adds a watch, or changes its epoll events. Returns 0 or a negative errno. */
int loop_watch(struct loop *loop, struct watch *watch, uint32_t events);
void loop_unwatch(struct loop *loop, struct watch *watch);

/* Serves at most one watch, so that its function may remove and free any. */
void loop_wait(struct loop *loop, int64_t longest_ns);
