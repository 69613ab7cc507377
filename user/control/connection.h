/* One client of the control socket: takes in its request and sends answers, without waiting. */
#pragma once

#include <jansson.h>

#include "cmd/loop.h"
#include "control/request.h"

struct connection {
	struct loop *loop;
	struct watch watch;
	int folders[FOLDER_COUNT];
	char *input, *output;
	size_t input_size, output_size, sent;
	bool received, answered; /* each wholly */
	int64_t deadline_ns;	 /* 0 while the client waits for the daemon */
};

void connection_open(struct connection *connection, struct loop *loop, struct watch watch);
void connection_close(struct connection *connection);

/* Returns true once, when the request is whole. */
bool connection_receive(struct connection *connection);

/* Frees the request, whose folders would keep their file systems busy. */
void connection_drop_request(struct connection *connection);

/* Queues an answer, and takes its reference. */
void connection_say(struct connection *connection, json_t *answer);

/* Queues the last answer: an error, or with NULL that all is done. */
void connection_conclude(struct connection *connection, const char *error);

/* Sends what fits, and watches for what comes next. Returns false if nothing will. */
bool connection_flush(struct connection *connection);
