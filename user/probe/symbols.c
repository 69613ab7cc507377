/* Finds functions by name in an ELF file, and offers near names where there are none. */
#include "probe/symbols.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "model/alloc.h"
#include "probe/elf_file.h"
#include "probe/name_distance.h"
#include "probe/symbol_name.h"

struct symbols {
	struct elf_file file;
};

struct match {
	const struct elf_function *function;
	int variant_rank;
	char *signature; /* of constructors and destructors only */
};

struct symbols *symbols_open(int fd)
{
	struct symbols *symbols = alloc_zeroed(1, sizeof(*symbols));
	int error = elf_file_open(&symbols->file, fd);

	if (error) {
		symbols_close(symbols);
		errno = -error;
		return NULL;
	}
	return symbols;
}

void symbols_close(struct symbols *symbols)
{
	if (!symbols)
		return;
	elf_file_close(&symbols->file);
	free(symbols);
}

/* Of the aliases at an address, an IFUNC comes first, and then the variant that does the work. */
static int compare_matches(const void *left, const void *right)
{
	const struct match *a = left, *b = right;

	if (a->function->address != b->function->address)
		return a->function->address < b->function->address ? -1 : 1;
	if (a->function->indirect != b->function->indirect)
		return a->function->indirect ? -1 : 1;
	return b->variant_rank - a->variant_rank;
}

/* A probe on a variant that calls another would count one construction or destruction twice. */
static bool calls_other_variant(const struct elf_file *file, const struct match *match,
				const struct match *matches, size_t count)
{
	for (size_t i = 0; match->signature && i < count; i++) {
		const struct match *other = &matches[i];

		if (other->signature && other->variant_rank > match->variant_rank &&
		    strcmp(other->signature, match->signature) == 0 &&
		    elf_file_calls(file, match->function, other->function->address))
			return true;
	}
	return false;
}

/* Returns the matches, to free(), in the order of their addresses. */
static struct match *collect_matches(const struct elf_file *file, const char *name, size_t *count)
{
	struct match *matches = NULL;
	struct name_query query;
	size_t capacity = 0;

	*count = 0;
	name_query_init(&query, name);
	for (size_t i = 0; i < file->count; i++) {
		const char *symbol = file->functions[i].symbol;
		struct match *match;

		if (!name_query_matches(&query, symbol))
			continue;
		match = ARRAY_PUSH(matches, *count, capacity);
		match->function = &file->functions[i];
		match->variant_rank = symbol_variant_rank(symbol);
		match->signature = match->variant_rank ? symbol_name(symbol, NAME_SIGNATURE) : NULL;
	}
	name_query_clear(&query);
	if (matches)
		qsort(matches, *count, sizeof(*matches), compare_matches);
	return matches;
}

void symbols_find(struct symbols *symbols, const char *name, struct function_list *found)
{
	size_t count;
	struct match *matches = collect_matches(&symbols->file, name, &count);

	for (size_t i = 0; i < count; i++) {
		const struct elf_function *function = matches[i].function;

		if (i > 0 && function->address == matches[i - 1].function->address)
			continue;
		if (function->indirect)
			found->indirect++;
		else if (!calls_other_variant(&symbols->file, &matches[i], matches, count))
			*ARRAY_PUSH(found->items, found->count, found->capacity) =
				(struct function){
					.name = symbol_name(function->symbol, NAME_PLAIN),
					.address = function->address,
					.offset = function->offset,
					.size = function->size,
				};
	}
	for (size_t i = 0; i < count; i++)
		free(matches[i].signature);
	free(matches);
}

/* Among equally near names the shorter wins, so the result does not depend on the files' order. */
static bool is_nearer(const char *name, unsigned int distance, const struct near_names *near,
		      size_t place)
{
	const char *other = near->names[place];

	if (distance != near->distances[place])
		return distance < near->distances[place];
	if (strlen(name) != strlen(other))
		return strlen(name) < strlen(other);
	return strcmp(name, other) < 0;
}

static void offer(struct near_names *near, const char *name, unsigned int distance)
{
	size_t place = near->count;

	for (size_t i = 0; i < near->count; i++)
		if (strcmp(near->names[i], name) == 0)
			return;
	while (place > 0 && is_nearer(name, distance, near, place - 1))
		place--;
	if (place == NEAR_NAMES)
		return;
	if (near->count == NEAR_NAMES)
		free(near->names[--near->count]);
	for (size_t i = near->count++; i > place; i--) {
		near->names[i] = near->names[i - 1];
		near->distances[i] = near->distances[i - 1];
	}
	near->names[place] = alloc_string(name);
	near->distances[place] = distance;
}

/* Lambdas and thunks repeat the name of the function that they belong to. */
static bool is_generated(const char *name)
{
	return strstr(name, "::{lambda") || strstr(name, "thunk to ");
}

static void consider(struct near_names *near, const char *written, const char *symbol)
{
	char *name = symbol_name(symbol, NAME_PLAIN);
	unsigned int distance;

	if (!name)
		return;
	name_drop_templates(name);
	distance = name_distance(written, name);
	/* The name itself was right, so its parameters or template arguments were not. */
	if (distance == 0) {
		free(name);
		name = symbol_name(symbol, NAME_SIGNATURE);
	}
	if (distance != NAME_FAR && !is_generated(name))
		offer(near, name, distance);
	free(name);
}

void symbols_near(struct symbols *symbols, const char *name, struct near_names *near)
{
	struct name_query query;

	name_query_init(&query, name);
	name_drop_templates(query.name);
	*strchrnul(query.name, '(') = '\0';
	for (size_t i = 0; i < symbols->file.count; i++)
		if (!symbols->file.functions[i].indirect)
			consider(near, query.name, symbols->file.functions[i].symbol);
	name_query_clear(&query);
}

void function_list_clear(struct function_list *list)
{
	for (size_t i = 0; i < list->count; i++)
		free(list->items[i].name);
	free(list->items);
	*list = (struct function_list){ 0 };
}

void near_names_clear(struct near_names *near)
{
	for (size_t i = 0; i < near->count; i++)
		free(near->names[i]);
	*near = (struct near_names){ 0 };
}
