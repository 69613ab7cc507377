/* The one epoll loop, on which a trace and the daemon's servers wait together. */
#include "cmd/loop.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "model/alloc.h"
#include "model/clock.h"

#define LONGEST_WAIT_NS (3600 * NS_PER_S)

struct loop {
	int fd;
};

struct loop *loop_new(void)
{
	int fd = epoll_create1(EPOLL_CLOEXEC);
	struct loop *loop = fd < 0 ? NULL : alloc_zeroed(1, sizeof(*loop));

	if (loop)
		loop->fd = fd;
	return loop;
}

void loop_free(struct loop *loop)
{
	if (loop)
		close(loop->fd);
	free(loop);
}

int loop_watch(struct loop *loop, struct watch *watch, uint32_t events)
{
	struct epoll_event event = { .events = events, .data.ptr = watch };

	if (epoll_ctl(loop->fd, EPOLL_CTL_ADD, watch->fd, &event) == 0 ||
	    (errno == EEXIST && epoll_ctl(loop->fd, EPOLL_CTL_MOD, watch->fd, &event) == 0))
		return 0;
	return -errno;
}

void loop_unwatch(struct loop *loop, struct watch *watch)
{
	epoll_ctl(loop->fd, EPOLL_CTL_DEL, watch->fd, NULL);
}

void loop_wait(struct loop *loop, int64_t longest_ns)
{
	int64_t wait_ns = longest_ns < LONGEST_WAIT_NS ? longest_ns : LONGEST_WAIT_NS;
	struct epoll_event event;

	if (epoll_wait(loop->fd, &event, 1, (int)((wait_ns + NS_PER_MS - 1) / NS_PER_MS)) != 1)
		return;

	struct watch *watch = event.data.ptr;

	if (watch->ready)
		watch->ready(watch->context, event.events);
}
