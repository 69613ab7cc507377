/* The address of --listen, and a socket that listens there. */
#pragma once

#include <netinet/in.h>
#include <stdbool.h>

struct listen_address {
	union {
		struct sockaddr any;
		struct sockaddr_in v4;
		struct sockaddr_in6 v6;
	};
	socklen_t length; /* 0 where none was given */
};

/* Takes PORT, :PORT, ADDRESS:PORT or [ADDRESS]:PORT. Without an address it is loopback. */
bool listen_address_parse(struct listen_address *address, const char *text);

/* As in a URL; a string to free(). */
char *listen_address_text(const struct listen_address *address);

/* Returns a socket that does not block, and fills in a port of 0; or prints why not, and -1. */
int listen_address_open(struct listen_address *address);
