/* The address of --listen, and a socket that listens there. */
#include "cmd/listen_address.h"

#include <errno.h>
#include <netdb.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "model/alloc.h"
#include "model/message.h"

#define BACKLOG 128

static bool is_port(const char *text)
{
	return *text && !text[strspn(text, "0123456789")] && strtoul(text, NULL, 10) <= UINT16_MAX;
}

bool listen_address_parse(struct listen_address *address, const char *text)
{
	struct addrinfo *found, hints = { .ai_flags = AI_NUMERICHOST | AI_NUMERICSERV,
					  .ai_family = AF_INET,
					  .ai_socktype = SOCK_STREAM };
	const char *colon = strrchr(text, ':'), *port = colon ? colon + 1 : text;
	int length = colon ? (int)(colon - text) : 0;

	if (length > 2 && text[0] == '[' && text[length - 1] == ']') {
		hints.ai_family = AF_INET6;
		text++;
		length -= 2;
	}

	char *host = alloc_printf("%.*s", length, text);
	bool is_loopback = !*host || strcmp(host, "localhost") == 0;
	bool valid = is_port(port) &&
		     getaddrinfo(is_loopback ? "127.0.0.1" : host, port, &hints, &found) == 0;

	free(host);
	if (!valid)
		return false;
	address->length = found->ai_addrlen;
	memcpy(&address->v6, found->ai_addr, found->ai_addrlen);
	freeaddrinfo(found);
	return true;
}

char *listen_address_text(const struct listen_address *address)
{
	char host[NI_MAXHOST] = "", port[NI_MAXSERV] = "";

	getnameinfo(&address->any, address->length, host, sizeof(host), port, sizeof(port),
		    NI_NUMERICHOST | NI_NUMERICSERV);
	return alloc_printf(address->any.sa_family == AF_INET6 ? "[%s]:%s" : "%s:%s", host, port);
}

static const char *remedy(int error)
{
	if (error == EADDRINUSE)
		return "stop what listens there (ss -ltnp shows it), or choose another port";
	if (error == EACCES)
		return "choose a port from 1024 up";
	return "give --listen an address of this host, or only a port";
}

int listen_address_open(struct listen_address *address)
{
	int fd = socket(address->any.sa_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
	int on = 1;

	if (fd >= 0 && setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &on, sizeof(on)) == 0 &&
	    bind(fd, &address->any, address->length) == 0 && listen(fd, BACKLOG) == 0 &&
	    getsockname(fd, &address->any, &address->length) == 0)
		return fd;

	int error = errno;
	char *text = listen_address_text(address);

	message("cannot listen on %s: %s; %s", text, strerror(error), remedy(error));
	free(text);
	if (fd >= 0)
		close(fd);
	return -1;
}
