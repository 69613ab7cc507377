/* One client of the control socket: takes in its request and sends answers, without waiting. */
#include "control/connection.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "model/alloc.h"
#include "model/clock.h"
#include "model/text.h"

#define PATIENCE_NS (5 * NS_PER_S)

void connection_open(struct connection *connection, struct loop *loop, struct watch watch)
{
	*connection = (struct connection){
		.loop = loop,
		.watch = watch,
		.folders = { -1, -1 },
		.deadline_ns = monotonic_ns() + PATIENCE_NS,
	};
}

void connection_drop_request(struct connection *connection)
{
	for (int i = 0; i < FOLDER_COUNT; i++) {
		if (connection->folders[i] >= 0)
			close(connection->folders[i]);
		connection->folders[i] = -1;
	}
	free(connection->input);
	connection->input = NULL;
}

void connection_close(struct connection *connection)
{
	connection_drop_request(connection);
	loop_unwatch(connection->loop, &connection->watch);
	close(connection->watch.fd);
	free(connection->output);
}

bool connection_receive(struct connection *connection)
{
	if (connection->received)
		return false;
	if (!connection->input)
		connection->input = alloc_zeroed(REQUEST_MAX_BYTES + 1, 1);

	/* The kernel drops descriptors for which there is no room. */
	_Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(connection->folders))];
	struct iovec room = { connection->input + connection->input_size,
			      REQUEST_MAX_BYTES + 1 - connection->input_size };
	struct msghdr header = {
		.msg_iov = &room,
		.msg_iovlen = 1,
		.msg_control = control,
		.msg_controllen =
			connection->input_size ? 0 : CMSG_LEN(sizeof(connection->folders)),
	};
	ssize_t got = recvmsg(connection->watch.fd, &header, MSG_CMSG_CLOEXEC);

	if (got < 0)
		return false;

	struct cmsghdr *rights = CMSG_FIRSTHDR(&header);

	if (rights && rights->cmsg_type == SCM_RIGHTS)
		memcpy(connection->folders, CMSG_DATA(rights), rights->cmsg_len - CMSG_LEN(0));
	connection->input_size += (size_t)got;
	if (connection->input_size > REQUEST_MAX_BYTES)
		connection_conclude(connection, "the request is too long; give fewer options");
	if (got)
		return false;
	connection->received = true;
	connection->deadline_ns = 0;
	return true;
}

void connection_say(struct connection *connection, json_t *answer)
{
	char *line = json_dumps(answer, JSON_COMPACT), *before = connection->output;

	connection->output = alloc_printf("%s%s\n", before ? before : "", line ? line : "");
	connection->output_size = strlen(connection->output);
	free(before);
	free(line);
	json_decref(answer);
}

void connection_conclude(struct connection *connection, const char *error)
{
	connection_say(connection, error ? json_pack("{so}", "error", text_to_json(error))
					 : json_pack("{sb}", "done", true));
	connection->received = connection->answered = true;
	connection->deadline_ns = monotonic_ns() + PATIENCE_NS;
}

bool connection_flush(struct connection *connection)
{
	uint32_t events = connection->received ? 0 : EPOLLIN;

	if (connection->sent < connection->output_size) {
		ssize_t sent = send(connection->watch.fd, connection->output + connection->sent,
				    connection->output_size - connection->sent, MSG_NOSIGNAL);

		if (sent < 0 && errno != EAGAIN)
			return false;
		connection->sent += sent > 0 ? (size_t)sent : 0;
	}
	if (connection->sent < connection->output_size)
		events |= EPOLLOUT;
	else if (connection->answered)
		return false;
	return loop_watch(connection->loop, &connection->watch, events) == 0;
}
