/* Asks the inspector's child about modules, so that a bad one costs one failure and one warning. */
#include "stack/module_client.h"

#include <stdlib.h>
#include <string.h>

#include "model/alloc.h"

#define KEPT_FAULTS 1024
#define KEPT_WARNINGS 64

struct fault {
	uint64_t module;
	enum place_outcome outcome; /* PLACE_ANSWERED where only a debug file was bad */
};

struct module_client {
	struct inspector *inspector;
	const char *loss;
	struct fault faults[KEPT_FAULTS]; /* a ring */
	size_t fault_count;
	char *warnings[KEPT_WARNINGS];
	size_t warning_count;
};

struct module_client *module_client_new(const char *loss, int64_t time_limit_ns)
{
	struct module_client *client = alloc_zeroed(1, sizeof(*client));

	client->inspector = inspector_new();
	client->loss = loss;
	inspector_set_time_limit(client->inspector, time_limit_ns);
	return client;
}

void module_client_free(struct module_client *client)
{
	if (!client)
		return;
	inspector_free(client->inspector);
	for (size_t i = 0; i < client->warning_count; i++)
		free(client->warnings[i]);
	free(client);
}

static struct fault *fault_of(struct module_client *client, const struct module *module)
{
	for (size_t i = 0; i < client->fault_count && i < KEPT_FAULTS; i++)
		if (client->faults[i].module == module->number)
			return &client->faults[i];
	return NULL;
}

static void warn(struct module_client *client, const char *path, enum place_outcome outcome,
		 const char *cause)
{
	if (client->warning_count == KEPT_WARNINGS)
		return;
	client->warnings[client->warning_count++] =
		outcome == PLACE_ANSWERED
			? alloc_printf("%s, so it is not used for the stacks in %s", cause, path)
			: alloc_printf("cannot read %s: %s, so %s", path, cause, client->loss);
}

enum place_outcome module_client_ask(struct module_client *client, const struct module *module,
				     const struct place_question *question)
{
	struct fault *fault = fault_of(client, module);
	bool was_used = inspector_pid(client->inspector) != 0;
	enum place_outcome outcome;
	char *cause;

	if (fault && fault->outcome != PLACE_ANSWERED)
		return fault->outcome;
	outcome = inspector_ask(client->inspector, &module->file, question, &cause);
	/* Another module may have used up the child's memory, or damaged it. */
	if (outcome == PLACE_FAILED && was_used && !inspector_pid(client->inspector)) {
		free(cause);
		outcome = inspector_ask(client->inspector, &module->file, question, &cause);
	}
	if (cause && (!fault || outcome != PLACE_ANSWERED))
		warn(client, module->file.path, outcome, cause);
	if (cause || outcome != PLACE_ANSWERED) {
		if (!fault)
			fault = &client->faults[client->fault_count++ % KEPT_FAULTS];
		*fault = (struct fault){ module->number, outcome };
	}
	free(cause);
	return outcome;
}

char *module_client_take_warning(struct module_client *client)
{
	char *oldest = client->warnings[0];

	if (client->warning_count == 0)
		return NULL;
	memmove(client->warnings, client->warnings + 1, --client->warning_count * sizeof(oldest));
	return oldest;
}
