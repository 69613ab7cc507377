/* Finds functions by name in an ELF file, and offers near names where there are none. */
#include "probe/symbols.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "model/alloc.h"
#include "probe/elf_file.h"
#include "probe/name_distance.h"
#include "probe/symbol_name.h"
#include "probe/word_filter.h"

#define NAMES_AHEAD 8

struct symbols {
	struct elf_file file;
	bool sorted; /* the functions, by offset */
};

struct match {
	const struct elf_function *function;
	int variant_rank;
	char *signature; /* of constructors and destructors only */
};

struct search {
	const char *text;
	struct name_query query; /* parsed at the first use */
	struct match *matches;
	size_t count, capacity;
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

struct elf_file *symbols_file(struct symbols *symbols)
{
	return &symbols->file;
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

static const struct name_query *query_of(struct search *search)
{
	if (!search->query.text)
		name_query_init(&search->query, search->text);
	return &search->query;
}

/* The last word is the rarest. Any symbol may match a query without words, such as an operator. */
static const char *key_word(struct search *search)
{
	if (name_is_own_word(search->text))
		return search->text;

	const struct name_query *query = query_of(search);

	for (size_t i = query->word_count; i-- > 0;)
		if (strlen(query->words[i]) >= WORD_FILTER_FAST)
			return query->words[i];
	return query->word_count ? query->words[query->word_count - 1] : "";
}

static void try_function(struct search *search, const struct elf_function *function)
{
	struct match *match;

	if (!name_query_matches(query_of(search), function->symbol))
		return;
	match = ARRAY_PUSH(search->matches, search->count, search->capacity);
	match->function = function;
	match->variant_rank = symbol_variant_rank(function->symbol);
	if (match->variant_rank)
		match->signature = symbol_name(function->symbol, NAME_SIGNATURE);
}

static void collect_matches(const struct elf_file *file, struct search *searches, size_t count)
{
	const char **words = alloc_zeroed(count, sizeof(*words));
	struct word_filter *filter;

	for (size_t i = 0; i < count; i++)
		words[i] = key_word(&searches[i]);
	filter = word_filter_new(words, count);
	for (size_t i = 0; i < file->count; i++) {
		/* Names lie in no order, and waiting for them is half of the work. */
		if (i + NAMES_AHEAD < file->count)
			__builtin_prefetch(file->functions[i + NAMES_AHEAD].symbol);

		const size_t *numbers;
		size_t hits = word_filter_scan(filter, file->functions[i].symbol, &numbers);

		for (size_t j = 0; j < hits; j++)
			try_function(&searches[numbers[j]], &file->functions[i]);
	}
	word_filter_free(filter);
	free(words);
}

/* Frees the matches. */
static void list_matches(struct symbols *symbols, struct match *matches, size_t count,
			 struct function_list *found)
{
	if (!matches)
		return;
	qsort(matches, count, sizeof(*matches), compare_matches);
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

void symbols_find_each(struct symbols *symbols, const char *const *names, size_t count,
		       struct function_list *found)
{
	struct search *searches = alloc_zeroed(count, sizeof(*searches));

	for (size_t i = 0; i < count; i++)
		searches[i].text = names[i];
	collect_matches(&symbols->file, searches, count);
	for (size_t i = 0; i < count; i++) {
		list_matches(symbols, searches[i].matches, searches[i].count, &found[i]);
		name_query_clear(&searches[i].query);
	}
	free(searches);
}

void symbols_find(struct symbols *symbols, const char *name, struct function_list *found)
{
	symbols_find_each(symbols, &name, 1, found);
}

/* Of the aliases at an offset, the last is the largest, and then the one with the shortest name. */
static int compare_offsets(const void *left, const void *right)
{
	const struct elf_function *a = left, *b = right;

	if (a->offset != b->offset)
		return a->offset < b->offset ? -1 : 1;
	if (a->size != b->size)
		return a->size < b->size ? -1 : 1;
	if (strlen(a->symbol) != strlen(b->symbol))
		return strlen(a->symbol) > strlen(b->symbol) ? -1 : 1;
	return strcmp(b->symbol, a->symbol);
}

const char *symbols_at(struct symbols *symbols, uint64_t offset)
{
	struct elf_function *functions = symbols->file.functions;
	size_t low = 0, high = symbols->file.count;

	if (high == 0)
		return NULL;
	if (!symbols->sorted)
		qsort(functions, high, sizeof(*functions), compare_offsets);
	symbols->sorted = true;
	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (functions[middle].offset <= offset)
			low = middle + 1;
		else
			high = middle;
	}
	if (low == 0)
		return NULL;
	offset -= functions[low - 1].offset;
	return offset == 0 || offset < functions[low - 1].size ? functions[low - 1].symbol : NULL;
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

void near_names_offer(struct near_names *near, const char *name, unsigned int distance)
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
		near_names_offer(near, name, distance);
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
