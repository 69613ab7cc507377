/*
 * The library's calls on a tracer's socket. They are raw, since libc's are cancellation points, and
 * a job may have its own.
 */
#include <errno.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "inject/channel.h"

/* Returns a socket, or a negative errno. */
static int call(uint64_t token)
{
	struct sockaddr_un address;
	socklen_t size = tracer_address(&address, token);
	int fd =
		(int)syscall(SYS_socket, AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);

	if (fd < 0)
		return -errno;
	if (syscall(SYS_connect, fd, &address, size) == 0)
		return fd;

	int error = errno;

	syscall(SYS_close, fd);
	return -error;
}

/* Anyone can take the name of a tracer that has gone. */
static bool is_trusted(int fd)
{
	struct ucred peer;
	socklen_t size = sizeof(peer);

	return syscall(SYS_getsockopt, fd, SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 &&
	       (peer.uid == 0 || peer.uid == (uid_t)syscall(SYS_geteuid));
}

bool tracer_hand_over(uint64_t token, int fd)
{
	union {
		struct cmsghdr header;
		char bytes[CMSG_SPACE(sizeof(int))];
	} control = { .bytes = { 0 } };
	char byte = 0;
	struct msghdr message = { .msg_iov = &(struct iovec){ &byte, 1 },
				  .msg_iovlen = 1,
				  .msg_control = &control,
				  .msg_controllen = sizeof(control) };
	int tracer = call(token);

	if (tracer < 0)
		return false;
	control.header.cmsg_len = CMSG_LEN(sizeof(int));
	control.header.cmsg_level = SOL_SOCKET;
	control.header.cmsg_type = SCM_RIGHTS;
	memcpy(CMSG_DATA(&control.header), &fd, sizeof(fd));

	bool is_sent = is_trusted(tracer) &&
		       syscall(SYS_sendmsg, tracer, &message, MSG_NOSIGNAL | MSG_DONTWAIT) == 1;

	syscall(SYS_close, tracer);
	return is_sent;
}

bool tracer_is_alive(uint64_t token)
{
	int tracer = call(token);

	if (tracer < 0)
		return tracer == -EAGAIN;

	bool is_alive = is_trusted(tracer);

	syscall(SYS_close, tracer);
	return is_alive;
}
