/* Sends and receives packets, trusting nothing that arrives. */
#include "probe/packet.h"

#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>

#include "model/alloc.h"
#include "model/clock.h"

union control {
	struct cmsghdr header;
	char bytes[CMSG_SPACE(sizeof(int))];
};

void packet_clear(struct packet *packet)
{
	free(packet->bytes);
	*packet = (struct packet){ 0 };
}

static char *extend(struct packet *packet, size_t size)
{
	packet->size += size;
	packet->bytes = alloc_grow(packet->bytes, packet->size, &packet->capacity, 1);
	return packet->bytes + packet->size - size;
}

void packet_put(struct packet *packet, uint64_t number)
{
	memcpy(extend(packet, sizeof(number)), &number, sizeof(number));
}

void packet_put_string(struct packet *packet, const char *text)
{
	size_t length = text ? strnlen(text, PACKET_STRING_LIMIT) : 0;
	char *copy = extend(packet, length + 1);

	memcpy(copy, text ? text : "", length);
	copy[length] = '\0';
}

void packet_append(struct packet *packet, const struct packet *more)
{
	if (more->size)
		memcpy(extend(packet, more->size), more->bytes, more->size);
}

uint64_t packet_get(struct packet *packet)
{
	uint64_t number;

	packet->bad |= packet->size - packet->read < sizeof(number);
	if (packet->bad)
		return 0;
	memcpy(&number, packet->bytes + packet->read, sizeof(number));
	packet->read += sizeof(number);
	return number;
}

uint64_t packet_get_below(struct packet *packet, uint64_t limit)
{
	uint64_t number = packet_get(packet);

	packet->bad |= number >= limit;
	return packet->bad ? 0 : number;
}

const char *packet_get_string(struct packet *packet)
{
	size_t left = packet->size - packet->read;
	size_t length = left ? strnlen(packet->bytes + packet->read, left) : 0;

	packet->bad |= length == left || length > PACKET_STRING_LIMIT;
	if (packet->bad)
		return "";
	packet->read += length + 1;
	return packet->bytes + packet->read - length - 1;
}

static int wait_for(int socket, short events, int64_t deadline)
{
	int64_t left = deadline - monotonic_ns();

	if (left <= 0)
		return -ETIMEDOUT;
	ppoll(&(struct pollfd){ .fd = socket, .events = events }, 1,
	      &(struct timespec){ left / NS_PER_S, left % NS_PER_S }, NULL);
	return 0;
}

static void advance(struct msghdr *message, size_t done)
{
	while (message->msg_iovlen > 0 && done >= message->msg_iov->iov_len) {
		done -= message->msg_iov++->iov_len;
		message->msg_iovlen--;
	}
	if (message->msg_iovlen > 0) {
		message->msg_iov->iov_base = (char *)message->msg_iov->iov_base + done;
		message->msg_iov->iov_len -= done;
	}
	/* A descriptor travels with the first byte. */
	message->msg_control = NULL;
	message->msg_controllen = 0;
}

/* Moves all of the message's bytes, in the direction of POLLIN or POLLOUT. */
static int transfer(int socket, struct msghdr *message, short direction, int64_t deadline)
{
	int flags = deadline == PACKET_NO_DEADLINE ? 0 : MSG_DONTWAIT;

	while (message->msg_iovlen > 0) {
		ssize_t done = direction == POLLIN ? recvmsg(socket, message, flags)
						   : sendmsg(socket, message, flags | MSG_NOSIGNAL);

		if (done > 0)
			advance(message, done);
		else if (done == 0 || (errno != EAGAIN && errno != EINTR))
			return -EPIPE;
		else if (wait_for(socket, direction, deadline) != 0)
			return -ETIMEDOUT;
	}
	return 0;
}

int packet_send(int socket, const struct packet *packet, int fd, int64_t deadline)
{
	uint64_t size = packet->size;
	struct iovec parts[] = { { &size, sizeof(size) }, { packet->bytes, packet->size } };
	struct msghdr message = { .msg_iov = parts, .msg_iovlen = ARRAY_SIZE(parts) };
	union control control = { .bytes = { 0 } };

	if (size > PACKET_SIZE_LIMIT)
		return -EMSGSIZE;
	if (fd >= 0) {
		control.header.cmsg_len = CMSG_LEN(sizeof(fd));
		control.header.cmsg_level = SOL_SOCKET;
		control.header.cmsg_type = SCM_RIGHTS;
		memcpy(CMSG_DATA(&control.header), &fd, sizeof(fd));
		message.msg_control = &control;
		message.msg_controllen = sizeof(control);
	}
	return transfer(socket, &message, POLLOUT, deadline);
}

int packet_receive(int socket, struct packet *packet, int *fd, int64_t deadline)
{
	uint64_t size = 0;
	union control control = { .bytes = { 0 } };
	struct iovec part = { &size, sizeof(size) };
	struct msghdr message = {
		.msg_iov = &part,
		.msg_iovlen = 1,
		.msg_control = fd ? &control : NULL,
		.msg_controllen = fd ? sizeof(control) : 0,
	};
	int error = transfer(socket, &message, POLLIN, deadline);

	packet_clear(packet);
	if (fd) {
		*fd = -1;
		if (control.header.cmsg_type == SCM_RIGHTS)
			memcpy(fd, CMSG_DATA(&control.header), sizeof(*fd));
	}
	if (error || size == 0)
		return error;
	if (size > PACKET_SIZE_LIMIT)
		return -EMSGSIZE;
	part = (struct iovec){ extend(packet, size), size };
	return transfer(socket, &(struct msghdr){ .msg_iov = &part, .msg_iovlen = 1 }, POLLIN,
			deadline);
}
