/* In the inspector's child: answers questions about places in modules, and keeps some open. */
#pragma once

#include "probe/inspector_protocol.h"
#include "probe/packet.h"

#define KEPT_MODULES 64

/* Start from zeroes. */
struct module_server {
	struct open_module *modules[KEPT_MODULES]; /* the one used last comes last */
	size_t count;
};

/* For REQUEST_RULES and REQUEST_SOURCE. Takes the descriptor. */
void module_server_answer(struct module_server *server, enum request kind, int fd,
			  struct packet *request, struct packet *reply);

/* Returns at the next request, or closes the modules when none has come for a while. */
void module_server_idle(struct module_server *server, int socket);
