/* Asks a confined child about modules, and gives up those that it cannot read. */
#pragma once

#include "probe/inspector_place.h"
#include "stack/module.h"

struct module_client;

/* The key under which an answer is remembered. */
struct module_place {
	uint64_t module, offset;
};

/* `loss` completes the warning "cannot read FILE: CAUSE, so ...". */
struct module_client *module_client_new(const char *loss, int64_t time_limit_ns);
void module_client_free(struct module_client *client);

/* The question may be put twice, so its read() must begin afresh. */
enum place_outcome module_client_ask(struct module_client *client, const struct module *module,
				     const struct place_question *question);

/* The oldest sentence, to free(); or NULL. */
char *module_client_take_warning(struct module_client *client);
