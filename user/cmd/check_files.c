/* Which of a job's files have symbols and line information. */
#include "cmd/check_files.h"

#include <stdlib.h>
#include <string.h>

#include "model/alloc.h"
#include "model/text.h"
#include "output/screen.h"
#include "probe/inspector_place.h"

#define NAMED_FILES 6

static void read_contents(struct packet *results, void *entry)
{
	json_object_set_new(entry, "symbols", json_boolean(packet_get(results)));
	json_object_set_new(entry, "lines", json_boolean(packet_get(results)));

	const char *build_id = packet_get_string(results);

	if (*build_id)
		json_object_set_new(entry, "build_id", text_to_json(build_id));
}

void check_file(struct checklist *list, struct inspector *inspector,
		const struct inspected_file *file, const char *role)
{
	json_t *entry = json_pack("{soss}", "path", text_to_json(file->path), "role", role);
	struct place_question question = { .request = REQUEST_CONTENTS,
					   .number = (uint64_t)file->fd,
					   .read = read_contents,
					   .answer = entry };
	char *fault;
	enum place_outcome outcome = inspector_ask(inspector, file, &question, &fault);

	if (outcome == PLACE_ANSWERED)
		json_array_append(list->files, entry);
	if (fault)
		checklist_add(list->job, "note", CHECK_LIMITED, "%s: %s", file->path, fault);
	free(fault);
	json_decref(entry);
}

/* Names those that lack `key`, the most important first, and returns how many they are. */
static size_t list_lacking(const json_t *files, const char *key, char **names)
{
	static const char *const roles[] = { "program", "runtime", "library" };
	size_t count = 0;

	for (size_t r = 0; r < ARRAY_SIZE(roles); r++) {
		for (size_t i = 0; i < json_array_size(files); i++) {
			const json_t *file = json_array_get(files, i);

			if (strcmp(json_string_value(json_object_get(file, "role")), roles[r]) !=
				    0 ||
			    json_is_true(json_object_get(file, key)) || count++ >= NAMED_FILES)
				continue;
			screen_list(names, ", ", "%s",
				    basename(json_string_value(json_object_get(file, "path"))));
		}
	}
	if (count > NAMED_FILES)
		screen_list(names, " and ", "%zu more (-f json lists them)", count - NAMED_FILES);
	return count;
}

static void sum_up(struct checklist *list, const char *key, const char *effect, const char *remedy)
{
	char *names = NULL;
	size_t all = json_array_size(list->files), lacking = list_lacking(list->files, key, &names);

	if (lacking)
		checklist_add(list->job, key, CHECK_LIMITED, "in %zu of %zu files. %s %s; %s",
			      all - lacking, all, effect, names, remedy);
	else if (all)
		checklist_add(list->job, key, CHECK_OK, "in all %zu files", all);
	free(names);
}

void check_files_sum_up(struct checklist *list)
{
	sum_up(list, "symbols", "Only exported functions have names in",
	       "do not strip your own code, or put its debug file at "
	       "/usr/lib/debug/.build-id/XX/REST.debug. For a package, install its -dbgsym or "
	       "-debuginfo");
	sum_up(list, "lines", "Sites have no source lines in",
	       "compile with -g, which does not slow the code, or install the debug file");
}
