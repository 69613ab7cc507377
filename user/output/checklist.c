/* What `check` has found: items with a state and a remedy, as text or JSON. */
#include "output/checklist.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include "model/alloc.h"
#include "model/text.h"
#include "output/screen.h"

#define INDENT 25

static const char *const state_names[] = {
	[CHECK_OK] = "ok",	     [CHECK_LIMITED] = "limited", [CHECK_OFF] = "off",
	[CHECK_UNKNOWN] = "unknown", [CHECK_FAILED] = "failed",
};

void checklist_init(struct checklist *list)
{
	*list = (struct checklist){ json_array(), json_array(), json_array(), json_array() };
}

void checklist_clear(struct checklist *list)
{
	json_decref(list->system);
	json_decref(list->sources);
	json_decref(list->job);
	json_decref(list->files);
}

json_t *checklist_add(json_t *section, const char *name, enum check_state state, const char *format,
		      ...)
{
	json_t *item = json_pack("{ssss}", "name", name, "state", state_names[state]);
	va_list arguments;
	char *text;

	va_start(arguments, format);
	if (vasprintf(&text, format, arguments) < 0)
		text = alloc_string(format);
	va_end(arguments);

	char *remedy = state == CHECK_OK ? NULL : strstr(text, "; ");

	if (remedy)
		*remedy = '\0';
	json_object_set_new(item, "detail", text_to_json(text));
	if (remedy)
		json_object_set_new(item, "remedy", text_to_json(remedy + 2));
	free(text);
	json_array_append_new(section, item);
	return item;
}

void checklist_add_command(json_t *item, const char *command)
{
	json_object_set_new(item, "command", text_to_json(command));
}

static const char *member(const json_t *item, const char *key)
{
	return json_string_value(json_object_get(item, key));
}

/* The names of the items that failed, to free(); or NULL. */
static char *list_failures(const struct checklist *list)
{
	const json_t *sections[] = { list->system, list->sources, list->job };
	char *names = NULL;

	for (size_t s = 0; s < ARRAY_SIZE(sections); s++) {
		for (size_t i = 0; i < json_array_size(sections[s]); i++) {
			const json_t *item = json_array_get(sections[s], i);

			if (strcmp(member(item, "state"), state_names[CHECK_FAILED]) == 0)
				screen_list(&names, ", ", "%s", member(item, "name"));
		}
	}
	return names;
}

bool checklist_passes(const struct checklist *list)
{
	char *failures = list_failures(list);
	bool passes = !failures;

	free(failures);
	return passes;
}

static void print_item(FILE *out, const json_t *item)
{
	char *label = alloc_printf("  %-14s %s", member(item, "name"), member(item, "state"));
	const json_t *blind = json_object_get(item, "blind");
	char *unseen = NULL;

	screen_paragraph(out, label, INDENT, "%s", member(item, "detail"));
	for (size_t i = 0; i < json_array_size(blind); i++)
		screen_list(&unseen, "; ", "%s", json_string_value(json_array_get(blind, i)));
	if (unseen)
		screen_paragraph(out, "", INDENT, "Not seen: %s", unseen);
	if (member(item, "remedy"))
		screen_paragraph(out, "", INDENT, "Remedy: %s", member(item, "remedy"));
	if (member(item, "command"))
		screen_paragraph(out, "", INDENT, "%s", member(item, "command"));
	free(unseen);
	free(label);
}

static void print_section(FILE *out, const char *title, const json_t *section)
{
	if (!json_array_size(section))
		return;
	fprintf(out, "%s\n", title);
	for (size_t i = 0; i < json_array_size(section); i++)
		print_item(out, json_array_get(section, i));
	fputc('\n', out);
}

void checklist_print(FILE *out, const struct checklist *list)
{
	char *failures = list_failures(list);

	print_section(out, "System", list->system);
	print_section(out, "Sources", list->sources);
	print_section(out, "Job", list->job);
	if (failures)
		screen_paragraph(out, "Failed:", strlen("Failed: "), "%s", failures);
	else
		fputs("Nothing failed.\n", out);
	free(failures);
}

void checklist_print_json(FILE *out, const struct checklist *list)
{
	json_t *all =
		json_pack("{sbsOsOsOsO}", "ok", checklist_passes(list), "system", list->system,
			  "sources", list->sources, "job", list->job, "files", list->files);

	json_dumpf(all, out, JSON_INDENT(2));
	fputc('\n', out);
	json_decref(all);
}
