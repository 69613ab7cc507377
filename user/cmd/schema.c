/* The verb schema: prints the JSON Schema of a recording's line. */
#include "model/schema.h"

#include <stdlib.h>
#include <string.h>

#include "cmd/arguments.h"
#include "cmd/deliver.h"
#include "cmd/verbs.h"
#include "model/message.h"

static const struct argp parser = {
	.doc = "Prints the JSON Schema (draft 2020-12) of one line of a recording.",
};

int schema_main(int argc, char **argv)
{
	arguments_parse(&parser, argc, argv, 0, NULL);

	json_t *schema = schema_new();
	char *text = json_dumps(schema, JSON_INDENT(2));

	json_decref(schema);
	if (!text) {
		message("out of memory; raise stepscope's memory limit");
		return EXIT_FAILURE;
	}

	size_t length = strlen(text);

	text[length++] = '\n';

	int status = deliver("-", text, length);

	free(text);
	return status;
}
