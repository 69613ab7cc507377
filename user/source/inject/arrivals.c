/* The socket on which new processes hand over their channels, which then outlive them. */
#include "source/inject/arrivals.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/random.h>
#include <unistd.h>

#include "inject/layout.h"
#include "model/alloc.h"
#include "model/clock.h"

#define BACKLOG 4096
#define MAX_WAITING 8192
#define MAX_SWEEPS 2
#define MAX_WAIT_NS (2 * NS_PER_S)

struct arrival {
	pid_t pid;
	int connection; /* until its message has come */
	int fd;		/* from then on */
	unsigned int sweeps;
	int64_t since_ns;
};

struct arrivals {
	int epoll, listener;
	uint64_t token;
	struct arrival *items;
	size_t count, capacity;
};

struct arrivals *arrivals_new(void)
{
	int epoll = epoll_create1(EPOLL_CLOEXEC);

	if (epoll < 0)
		return NULL;

	struct arrivals *arrivals = alloc_zeroed(1, sizeof(*arrivals));

	arrivals->epoll = epoll;
	arrivals->listener = -1;
	return arrivals;
}

static void discard(struct arrival *arrival)
{
	if (arrival->connection >= 0)
		close(arrival->connection);
	if (arrival->fd >= 0)
		close(arrival->fd);
	arrival->connection = arrival->fd = -1;
}

static void compact(struct arrivals *arrivals)
{
	size_t kept = 0;

	for (size_t i = 0; i < arrivals->count; i++)
		if (arrivals->items[i].connection >= 0 || arrivals->items[i].fd >= 0)
			arrivals->items[kept++] = arrivals->items[i];
	arrivals->count = kept;
}

void arrivals_free(struct arrivals *arrivals)
{
	if (!arrivals)
		return;
	for (size_t i = 0; i < arrivals->count; i++)
		discard(&arrivals->items[i]);
	if (arrivals->listener >= 0)
		close(arrivals->listener);
	close(arrivals->epoll);
	free(arrivals->items);
	free(arrivals);
}

int arrivals_fd(const struct arrivals *arrivals)
{
	return arrivals->epoll;
}

/* By edges, so that a queue which cannot be emptied does not keep the loop spinning. */
static bool watch(struct arrivals *arrivals, int fd)
{
	struct epoll_event event = { .events = EPOLLIN | EPOLLET };

	return epoll_ctl(arrivals->epoll, EPOLL_CTL_ADD, fd, &event) == 0;
}

uint64_t arrivals_listen(struct arrivals *arrivals)
{
	struct sockaddr_un address;
	uint64_t token;

	if (arrivals->token || getrandom(&token, sizeof(token), GRND_INSECURE) != sizeof(token))
		return arrivals->token;

	socklen_t size = tracer_address(&address, token);
	int fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);

	if (fd < 0)
		return 0;
	if (bind(fd, (struct sockaddr *)&address, size) < 0 || listen(fd, BACKLOG) < 0 ||
	    !watch(arrivals, fd)) {
		close(fd);
		return 0;
	}
	arrivals->listener = fd;
	return arrivals->token = token;
}

bool arrivals_are_taken_by(uint64_t token)
{
	struct sockaddr_un address;
	socklen_t size = tracer_address(&address, token);
	int fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);

	if (fd < 0)
		return false;

	bool listens = connect(fd, (struct sockaddr *)&address, size) == 0 || errno == EAGAIN;

	close(fd);
	return listens;
}

/* There is room for just one descriptor; the kernel drops any others. */
static void receive(struct arrival *arrival)
{
	union {
		struct cmsghdr header;
		char bytes[CMSG_SPACE(sizeof(int))];
	} control = { .bytes = { 0 } };
	char byte;
	struct msghdr message = { .msg_iov = &(struct iovec){ &byte, 1 },
				  .msg_iovlen = 1,
				  .msg_control = &control,
				  .msg_controllen = CMSG_LEN(sizeof(int)) };

	if (recvmsg(arrival->connection, &message, MSG_DONTWAIT | MSG_CMSG_CLOEXEC) < 0)
		return;
	discard(arrival);
	if (control.header.cmsg_len == CMSG_LEN(sizeof(int)) &&
	    control.header.cmsg_level == SOL_SOCKET && control.header.cmsg_type == SCM_RIGHTS)
		memcpy(&arrival->fd, CMSG_DATA(&control.header), sizeof(int));
}

void arrivals_receive(struct arrivals *arrivals)
{
	struct epoll_event events[64];

	if (arrivals->listener < 0)
		return;
	epoll_wait(arrivals->epoll, events, ARRAY_SIZE(events), 0);
	for (size_t i = 0; i < arrivals->count; i++)
		if (arrivals->items[i].connection >= 0)
			receive(&arrivals->items[i]);
	while (arrivals->count < MAX_WAITING) {
		int fd = accept4(arrivals->listener, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
		struct ucred peer = { 0 };
		socklen_t size = sizeof(peer);

		if (fd < 0)
			break;
		getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &size);

		struct arrival *arrival =
			ARRAY_PUSH(arrivals->items, arrivals->count, arrivals->capacity);

		*arrival = (struct arrival){ peer.pid, fd, -1, 0, monotonic_ns() };
		receive(arrival);
		if (arrival->connection >= 0)
			watch(arrivals, fd);
	}
	compact(arrivals);
}

void arrivals_offer(struct arrivals *arrivals, bool (*take)(void *context, pid_t pid, int fd),
		    void *context)
{
	for (size_t i = 0; i < arrivals->count; i++) {
		struct arrival *arrival = &arrivals->items[i];

		if (arrival->fd >= 0 && take(context, arrival->pid, arrival->fd))
			discard(arrival);
	}
	compact(arrivals);
}

void arrivals_age(struct arrivals *arrivals)
{
	int64_t now = monotonic_ns();

	for (size_t i = 0; i < arrivals->count; i++) {
		struct arrival *arrival = &arrivals->items[i];

		if (++arrival->sweeps <= MAX_SWEEPS || now - arrival->since_ns < MAX_WAIT_NS)
			continue;
		discard(arrival);
	}
	compact(arrivals);
}
