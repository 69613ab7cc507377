/* Serves one read-only page over HTTP, on the loop, through libmicrohttpd. */
#include "cmd/http_server.h"

#include <dlfcn.h>
#include <microhttpd.h>
#include <stdlib.h>
#include <string.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include "model/alloc.h"
#include "model/clock.h"
#include "model/message.h"

/* Loaded on demand: it brings GnuTLS, which every run and every child would otherwise map. */
#define LIBRARY "libmicrohttpd.so.12"

/* Beyond these the oldest clients are cut off, so that slow ones cannot keep a scraper out. */
#define MAX_CLIENTS 32
#define MAX_HELD_BYTES (16 << 20)
#define IDLE_SECONDS 30
#define REQUEST_BYTES 16384
/* A page is served again for this many times as long as it took to write. */
#define REUSE_FACTOR 20

#define FUNCTIONS(X)                   \
	X(start_daemon)                \
	X(stop_daemon)                 \
	X(run)                         \
	X(get_timeout)                 \
	X(get_daemon_info)             \
	X(get_connection_info)         \
	X(create_response_from_buffer) \
	X(add_response_header)         \
	X(queue_response)              \
	X(destroy_response)

struct client {
	struct MHD_Connection *connection;
	size_t held_bytes; /* of the page that it is being sent */
};

struct http_server {
#define POINTER(name) __typeof__(MHD_##name) *(name);
	FUNCTIONS(POINTER)
#undef POINTER
	struct MHD_Daemon *daemon;
	struct loop *loop;
	struct watch sockets, timer;
	struct http_page page;
	struct MHD_Response *latest; /* or NULL */
	size_t latest_bytes;
	int64_t reuse_until_ns;
	struct client clients[MAX_CLIENTS]; /* the oldest first */
	size_t client_count;
};

static bool load(struct http_server *server)
{
	void *library = dlopen(LIBRARY, RTLD_NOW);
	bool loaded = library;

#define RESOLVE(name) loaded = loaded && (server->name = dlsym(library, "MHD_" #name));
	FUNCTIONS(RESOLVE)
#undef RESOLVE
	if (!loaded)
		message("--listen needs libmicrohttpd: %s; install it (libmicrohttpd12 on Debian)",
			dlerror());
	return loaded;
}

static struct client *find_client(struct http_server *server, struct MHD_Connection *connection)
{
	for (size_t i = 0; i < server->client_count; i++)
		if (server->clients[i].connection == connection)
			return &server->clients[i];
	return NULL;
}

static void remove_client(struct http_server *server, struct client *client)
{
	struct client *end = &server->clients[--server->client_count];

	memmove(client, client + 1, (size_t)(end - client) * sizeof(*client));
}

static int socket_of(struct http_server *server, struct MHD_Connection *connection)
{
	return server->get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)
		->connect_fd;
}

/* The library sees the socket's end on its next run. No lingering frees what is still unsent. */
static void cut_off(struct http_server *server, struct client *client)
{
	int fd = socket_of(server, client->connection);
	struct linger none = { .l_onoff = 1 };

	setsockopt(fd, SOL_SOCKET, SO_LINGER, &none, sizeof(none));
	shutdown(fd, SHUT_RDWR);
	remove_client(server, client);
}

static void on_connection(void *context, struct MHD_Connection *connection, void **unused,
			  enum MHD_ConnectionNotificationCode change)
{
	struct http_server *server = context;
	struct client *client = find_client(server, connection);

	(void)unused;
	if (client)
		remove_client(server, client);
	if (change != MHD_CONNECTION_NOTIFY_STARTED)
		return;
	if (server->client_count == MAX_CLIENTS)
		cut_off(server, &server->clients[0]);
	server->clients[server->client_count++] = (struct client){ connection, 0 };
}

static void make_room_for_page(struct http_server *server)
{
	size_t held_bytes = server->latest_bytes;

	for (size_t i = server->client_count; i-- > 0;) {
		held_bytes += server->clients[i].held_bytes;
		if (server->clients[i].held_bytes && held_bytes > MAX_HELD_BYTES)
			cut_off(server, &server->clients[i]);
	}
}

/* Takes `body`. One request a connection keeps a client's age that of its request. */
static struct MHD_Response *response_new(struct http_server *server, char *body, size_t bytes,
					 const char *content_type)
{
	struct MHD_Response *response =
		server->create_response_from_buffer(bytes, body, MHD_RESPMEM_MUST_FREE);

	if (!response) {
		free(body);
		return NULL;
	}
	server->add_response_header(response, MHD_HTTP_HEADER_CONTENT_TYPE, content_type);
	server->add_response_header(response, MHD_HTTP_HEADER_CONNECTION, "close");
	server->add_response_header(response, MHD_HTTP_HEADER_ALLOW, "GET, HEAD");
	server->add_response_header(response, "X-Content-Type-Options", "nosniff");
	return response;
}

static void forget_page(struct http_server *server)
{
	if (server->latest)
		server->destroy_response(server->latest);
	server->latest = NULL;
}

static void write_page(struct http_server *server)
{
	int64_t began_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
	char *body = NULL;

	forget_page(server);

	FILE *out = open_memstream(&body, &server->latest_bytes);

	if (!out)
		return;
	server->page.write(server->page.context, out);

	bool failed = ferror(out);

	if (fclose(out) != 0 || failed) {
		free(body);
		return;
	}
	server->latest =
		response_new(server, body, server->latest_bytes, server->page.content_type);
	server->reuse_until_ns =
		monotonic_ns() + REUSE_FACTOR * (clock_ns(CLOCK_THREAD_CPUTIME_ID) - began_ns);
}

static enum MHD_Result refuse(struct http_server *server, struct MHD_Connection *connection,
			      unsigned int status)
{
	char *body = alloc_printf("stepscope answers only GET %s\n", server->page.path);
	struct MHD_Response *response = response_new(server, body, strlen(body), "text/plain");

	if (!response)
		return MHD_NO;

	enum MHD_Result result = server->queue_response(connection, status, response);

	server->destroy_response(response);
	return result;
}

/* Answers as soon as the headers are in, so that no request's body is read. */
static enum MHD_Result on_request(void *context, struct MHD_Connection *connection,
				  const char *path, const char *method, const char *version,
				  const char *upload, size_t *upload_bytes, void **unused)
{
	struct http_server *server = context;

	(void)version, (void)upload, (void)upload_bytes, (void)unused;
	if (strcmp(method, MHD_HTTP_METHOD_GET) != 0 && strcmp(method, MHD_HTTP_METHOD_HEAD) != 0)
		return refuse(server, connection, MHD_HTTP_METHOD_NOT_ALLOWED);
	if (strcmp(path, server->page.path) != 0)
		return refuse(server, connection, MHD_HTTP_NOT_FOUND);
	if (!server->latest || monotonic_ns() >= server->reuse_until_ns)
		write_page(server);
	make_room_for_page(server);

	struct client *client = find_client(server, connection);

	if (!client || !server->latest)
		return MHD_NO;
	client->held_bytes = server->latest_bytes;
	return server->queue_response(connection, MHD_HTTP_OK, server->latest);
}

static void serve(void *context, uint32_t events)
{
	struct http_server *server = context;
	struct itimerspec next = { 0 };
	MHD_UNSIGNED_LONG_LONG wait_ms;

	(void)events;
	server->run(server->daemon);
	/* Setting the timer also clears it. A time of 0 would turn it off. */
	if (server->get_timeout(server->daemon, &wait_ms) == MHD_YES)
		next.it_value = timespec_of((int64_t)wait_ms * NS_PER_MS + 1);
	timerfd_settime(server->timer.fd, 0, &next, NULL);
}

/* The library takes the socket. */
static bool start(struct http_server *server, int listener)
{
	/* Those that were cut off count against the library's limit until its next run. */
	server->daemon = server->start_daemon(
		MHD_USE_EPOLL, 0, NULL, NULL, on_request, server, MHD_OPTION_LISTEN_SOCKET,
		listener, MHD_OPTION_NOTIFY_CONNECTION, on_connection, server,
		MHD_OPTION_CONNECTION_LIMIT, 4U * MAX_CLIENTS, MHD_OPTION_CONNECTION_TIMEOUT,
		(unsigned int)IDLE_SECONDS, MHD_OPTION_CONNECTION_MEMORY_LIMIT,
		(size_t)REQUEST_BYTES, MHD_OPTION_END);
	if (!server->daemon)
		return false;
	server->sockets.fd =
		server->get_daemon_info(server->daemon, MHD_DAEMON_INFO_EPOLL_FD)->epoll_fd;
	server->timer.fd = timerfd_create(CLOCK_MONOTONIC, TFD_NONBLOCK | TFD_CLOEXEC);
	return loop_watch(server->loop, &server->sockets, EPOLLIN) == 0 &&
	       loop_watch(server->loop, &server->timer, EPOLLIN) == 0;
}

struct http_server *http_server_open(struct listen_address *address, struct loop *loop,
				     struct http_page page)
{
	struct http_server *server = alloc_zeroed(1, sizeof(*server));
	int listener = load(server) ? listen_address_open(address) : -1;

	server->loop = loop;
	server->page = page;
	server->sockets = server->timer = (struct watch){ -1, serve, server };
	if (listener >= 0 && start(server, listener))
		return server;
	if (listener >= 0)
		message("cannot start the HTTP server; raise the limit on open files");
	http_server_close(server);
	return NULL;
}

void http_server_close(struct http_server *server)
{
	if (!server)
		return;
	loop_unwatch(server->loop, &server->sockets);
	loop_unwatch(server->loop, &server->timer);
	if (server->timer.fd >= 0)
		close(server->timer.fd);
	if (server->daemon)
		server->stop_daemon(server->daemon);
	forget_page(server);
	free(server);
}
