/* What `check` has found: items with a state and a remedy, as text or JSON. */
#pragma once

#include <jansson.h>
#include <stdbool.h>
#include <stdio.h>

enum check_state {
	CHECK_OK,
	CHECK_LIMITED, /* it works, but misses something that has a remedy */
	CHECK_OFF,     /* it does not apply here */
	CHECK_UNKNOWN, /* it could not be examined */
	CHECK_FAILED,
};

/* Arrays of items, but for `files`. */
struct checklist {
	json_t *system, *sources, *job, *files;
};

void checklist_init(struct checklist *list);
void checklist_clear(struct checklist *list);

/*
 * Appends an item, and returns it for more members. As in every message, what follows the text's
 * first "; " is the remedy.
 */
json_t *checklist_add(json_t *section, const char *name, enum check_state state, const char *format,
		      ...) __attribute__((format(printf, 4, 5)));

/* A line to copy, which is printed unbroken. */
void checklist_add_command(json_t *item, const char *command);

bool checklist_passes(const struct checklist *list);
void checklist_print(FILE *out, const struct checklist *list);
void checklist_print_json(FILE *out, const struct checklist *list);
