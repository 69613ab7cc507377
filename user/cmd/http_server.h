/* Serves one read-only page over HTTP, on the loop, through libmicrohttpd. */
#pragma once

#include <stdio.h>

#include "cmd/listen_address.h"
#include "cmd/loop.h"

struct http_server;

struct http_page {
	const char *path, *content_type;
	void (*write)(void *context, FILE *out);
	void *context;
};

/* Fills in a port of 0. Prints the cause and returns NULL on failure. */
struct http_server *http_server_open(struct listen_address *address, struct loop *loop,
				     struct http_page page);
void http_server_close(struct http_server *server);
