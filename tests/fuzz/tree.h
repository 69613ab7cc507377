/*
 * An input as a tree of files. Each is a form feed, a path and a newline, and then its content. At
 * an empty path, and at the end, the tree is read.
 */
#pragma once

#include "../unit/made_up_tree.h"
#include "fuzz.h"
#include "model/message.h"
#include "model/row.h"

#define PATH_LETTERS "abcdefghijklmnopqrstuvwxyz0123456789/_-:."
#define LONGEST_PATH 200

static inline void drop_message(void *context, const char *text)
{
	(void)context, (void)text;
}

/* The reader of recordings refuses a negative counter. */
static inline void check_row(void *context, const struct row *row)
{
	const struct kind *kind = &kinds[row->kind];

	(void)context;
	for (const struct field *field = kind->fields; field < kind->fields + kind->field_count;
	     field++)
		if (field->role == ROLE_COUNTER && columns[field->column].type == TYPE_INTEGER)
			REQUIRE(row_integer(row, field->column) >= 0);
}

static inline void put_file(char *text, const char *end, void (*read_all)(void))
{
	size_t length = strspn(text, PATH_LETTERS);

	if (text[length] != '\n' || length > LONGEST_PATH)
		return;
	text[length] = '\0';

	FILE *file = length && !strstr(text, "..") ? fopen(tree_path(text), "we") : NULL;

	if (file) {
		fwrite(text + length + 1, 1, (size_t)(end - text) - length - 1, file);
		fclose(file);
	} else if (!length) {
		read_all();
	}
}

static inline void play_tree(const uint8_t *data, size_t size, void (*read_all)(void))
{
	char *text = fuzz_text(data, size), *end = text + size;

	REQUIRE(tree_make(NULL) == 0);
	message_divert(drop_message, NULL);
	for (char *at = memchr(text, '\f', size), *next; at; at = next) {
		next = memchr(at + 1, '\f', (size_t)(end - at) - 1);
		put_file(at + 1, next ?: end, read_all);
	}
	read_all();
	tree_remove(NULL);
	free(text);
}
