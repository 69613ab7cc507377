/* The sources of one trace: starts them, and passes on to them what the tracker hears. */
#pragma once

#include "source/source.h"

struct running_source {
	const struct source *source;
	void *state; /* NULL while it is off */
	struct source_status status;
	char *off; /* why */
	int error; /* an errno, if it was tried and failed */
};

struct source_set {
	struct trace *trace;
	struct running_source items[SOURCE_COUNT];
};

/* Calls `function` of each running source that has it. */
#define SOURCES_CALL(set, function, ...)                                                     \
	for (struct running_source *each = (set)->items; each < (set)->items + SOURCE_COUNT; \
	     each++)                                                                         \
		if (each->state && each->source->function)                                   \
	each->source->function(each->state, ##__VA_ARGS__)

/* A bit for each that needs no target. */
unsigned int sources_of_node(void);

struct tracker_listener sources_listener(struct source_set *set);

/*
 * Starts the sources that have their bit in `wanted`. One that fails costs only itself, unless the
 * user forced the method or no other runs: then this prints the cause and returns -1.
 */
int sources_start(struct source_set *set, unsigned int wanted);
/* The same without a word on those that are off. Returns how many serve the user, or -1. */
int sources_try(struct source_set *set, unsigned int wanted);
void sources_stop(struct source_set *set);

/* Whether a command must be held at its start, until its code is probed. */
bool sources_need_preparing(const struct source_set *set);
bool sources_verify(struct source_set *set);
bool sources_are_done(struct source_set *set);

/* For the header. The caller owns the result. */
json_t *sources_describe(const struct source_set *set);
