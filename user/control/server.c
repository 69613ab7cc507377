/* The daemon's side of ctl: admits clients, and carries out their requests. */
#include "control/server.h"

#include <errno.h>
#include <inttypes.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/timerfd.h>
#include <unistd.h>
#include <utlist.h>

#include "cmd/safe_path.h"
#include "control/connection.h"
#include "control/paths.h"
#include "control/socket.h"
#include "control/traces.h"
#include "model/alloc.h"
#include "model/clock.h"
#include "model/message.h"

#define MAX_CLIENTS 64

struct client {
	struct client *next;
	struct control *control;
	struct connection connection;
	uint64_t awaited[TRACES_MAX_RUNNING];
	size_t awaited_count;
	bool started_it, leaves_at_begin;
	size_t log_seen;
};

struct control {
	struct loop *loop;
	struct listener listener;
	struct watch arrivals, timer;
	bool timer_is_set;
	struct traces traces;
	struct client *clients;
};

/* The timer runs only while something has a deadline, so that an idle daemon sleeps. */
static void set_timer(struct control *control)
{
	if (!control->timer_is_set)
		timerfd_settime(control->timer.fd, 0, &(struct itimerspec){ .it_value.tv_sec = 1 },
				NULL);
	control->timer_is_set = true;
}

static void drop(struct client *client)
{
	LL_DELETE(client->control->clients, client);
	connection_close(&client->connection);
	free(client);
}

static void flush(struct client *client)
{
	set_timer(client->control);
	if (!connection_flush(&client->connection))
		drop(client);
}

static void tell(struct client *client, const struct on_demand *trace, bool with_log)
{
	connection_say(&client->connection,
		       json_pack("{soso*}", "trace", on_demand_describe(trace), "log",
				 with_log ? on_demand_log(trace, client->log_seen) : NULL));
	if (client->started_it)
		client->log_seen = trace->printed;
}

static void trace_changed(void *context, const struct on_demand *trace)
{
	struct control *control = context;
	struct client *client, *next;

	LL_FOREACH_SAFE(control->clients, client, next) {
		size_t i = 0;

		while (i < client->awaited_count && client->awaited[i] != trace->number)
			i++;
		if (i == client->awaited_count || (!trace->ended_ns && !client->started_it))
			continue;
		tell(client, trace, true);
		if (trace->ended_ns || client->leaves_at_begin)
			client->awaited[i] = client->awaited[--client->awaited_count];
		if (!client->awaited_count)
			connection_conclude(&client->connection, NULL);
		flush(client);
	}
}

/* Each verb returns NULL, or a refusal to free(). */
static char *start(struct client *client, const struct request *request)
{
	char *refusal;
	struct on_demand *trace = traces_start(&client->control->traces, request,
					       client->connection.folders, &refusal);

	if (trace)
		client->awaited[client->awaited_count++] = trace->number;
	client->started_it = true;
	client->leaves_at_begin = !request->wait;
	return refusal;
}

static char *stop(struct client *client, const struct request *request)
{
	bool found = !request->trace;

	for (struct on_demand *trace = client->control->traces.list; trace; trace = trace->next) {
		if (request->trace ? trace->number != request->trace : trace->ended_ns)
			continue;
		found = true;
		on_demand_stop(trace);
		if (trace->ended_ns)
			tell(client, trace, true);
		else
			client->awaited[client->awaited_count++] = trace->number;
	}
	return found ? NULL
		     : alloc_printf("there is no trace %" PRIu64
				    "; 'stepscope ctl status' lists them",
				    request->trace);
}

static char *status(struct client *client, const struct request *request)
{
	(void)request;
	for (struct on_demand *trace = client->control->traces.list; trace; trace = trace->next)
		tell(client, trace, false);
	return NULL;
}

static void carry_out(struct client *client)
{
	static char *(*const verbs[])(struct client *, const struct request *) = {
		[REQUEST_START] = start,
		[REQUEST_STOP] = stop,
		[REQUEST_STATUS] = status,
	};
	struct connection *connection = &client->connection;
	struct request request;
	const char *fault = request_parse(&request, connection->input, connection->input_size);
	char *refusal =
		fault ? alloc_printf("the request %s; use the ctl of stepscope " STEPSCOPE_VERSION
				     ", or restart the daemon",
				     fault)
		      : verbs[request.verb](client, &request);

	if (!client->awaited_count)
		connection_conclude(connection, refusal);
	connection_drop_request(connection);
	free(refusal);
}

static void serve(void *context, uint32_t events)
{
	struct client *client = context;

	if (events & (EPOLLHUP | EPOLLERR)) {
		drop(client);
		return;
	}
	if (connection_receive(&client->connection))
		carry_out(client);
	flush(client);
}

static void admit(void *context, uint32_t events)
{
	struct control *control = context;
	int fd = accept4(control->listener.fd, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC), count;

	(void)events;
	if (fd < 0) {
		/* Out of descriptors, the socket would stay readable; the timer tries again. */
		if (errno != EAGAIN && errno != ECONNABORTED) {
			loop_unwatch(control->loop, &control->arrivals);
			set_timer(control);
		}
		return;
	}

	struct client *client = alloc_zeroed(1, sizeof(*client)), *other;

	client->control = control;
	connection_open(&client->connection, control->loop, (struct watch){ fd, serve, client });
	LL_COUNT(control->clients, other, count);
	LL_PREPEND(control->clients, client);
	/* A refusal fits in a new socket, so these two hold no place. */
	if (!socket_peer_is_root(fd))
		connection_conclude(&client->connection,
				    "only root may control the daemon; run ctl with sudo");
	else if (count >= MAX_CLIENTS)
		connection_conclude(&client->connection,
				    "the daemon has too many clients; try again");
	flush(client);
}

static void check_deadlines(void *context, uint32_t events)
{
	struct control *control = context;
	struct client *client, *next;
	uint64_t expirations;

	(void)events;
	(void)!read(control->timer.fd, &expirations, sizeof(expirations));
	control->timer_is_set = false;
	if (traces_enforce(&control->traces) ||
	    loop_watch(control->loop, &control->arrivals, EPOLLIN))
		set_timer(control);
	LL_FOREACH_SAFE(control->clients, client, next) {
		struct connection *connection = &client->connection;

		if (!connection->deadline_ns)
			continue;
		if (monotonic_ns() < connection->deadline_ns) {
			set_timer(control);
		} else if (connection->answered) {
			drop(client);
		} else {
			connection_conclude(connection, "the request came too slowly; try again");
			flush(client);
		}
	}
}

static void explain(const char *path, int error, bool goes_on)
{
	if (error == EADDRINUSE)
		message("another daemon listens on %s; stop it, or give --socket another path",
			path);
	else if (error == ENOTSOCK)
		message("%s exists and is not a socket; give --socket another path", path);
	else
		message("cannot listen on %s: %s; %sgive --socket a short path in a folder that "
			"exists and is writable",
			path, safe_path_cause(error), goes_on ? "for ctl to work, " : "");
}

bool control_open(struct control **opened, struct loop *loop, const char *path,
		  const char *recording)
{
	if (geteuid()) {
		if (path)
			message("not listening on %s: ctl needs a daemon that runs as root", path);
		return true;
	}
	if (!path)
		mkdir(SOCKET_FOLDER, 0755);

	struct control *control = alloc_zeroed(1, sizeof(*control));
	int error = listener_open(&control->listener, path ? path : SOCKET_DEFAULT);

	control->loop = loop;
	control->traces = (struct traces){ .loop = loop,
					   .folder = paths_default_folder(recording),
					   .changed = trace_changed,
					   .context = control };
	control->arrivals = (struct watch){ control->listener.fd, admit, control };
	control->timer =
		(struct watch){ timerfd_create(CLOCK_MONOTONIC, TFD_NONBLOCK | TFD_CLOEXEC),
				check_deadlines, control };
	if (!error)
		error = loop_watch(loop, &control->timer, EPOLLIN);
	if (!error)
		error = loop_watch(loop, &control->arrivals, EPOLLIN);
	if (!error) {
		/* If the daemon's parent ignored it, the traces' statuses would be discarded. */
		signal(SIGCHLD, SIG_DFL);
		*opened = control;
		return true;
	}

	/* A container's /run may be read-only. */
	bool goes_on = !path && error != -EADDRINUSE;

	explain(control->listener.path, -error, goes_on);
	control_close(control);
	return goes_on;
}

void control_close(struct control *control)
{
	struct client *client, *next;

	if (!control)
		return;
	loop_unwatch(control->loop, &control->arrivals);
	listener_close(&control->listener);
	traces_finish(&control->traces);
	LL_FOREACH_SAFE(control->clients, client, next)
		drop(client);
	loop_unwatch(control->loop, &control->timer);
	if (control->timer.fd >= 0)
		close(control->timer.fd);
	free(control);
}
