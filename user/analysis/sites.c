/* The call stacks of any number of recordings, each kept once, in bounded memory. */
#include "analysis/sites.h"

#include <inttypes.h>
#include <stdlib.h>
#include <sys/param.h>

#include "analysis/interner.h"
#include "model/alloc.h"

/* Whole stacks are kept up to the first size, and the user's own frames up to the second. */
#define STACKS_BUDGET (96 << 20)
#define LABELS_BUDGET (128 << 20)
#define NUMBERS_BUDGET (64 << 20)
#define NAME_LIMIT 4096
#define PAGE_SITES 64

/* Site numbers are dense, so a page of them costs little more than a pointer each. */
struct page_key {
	const char *recording;
	uint64_t index;
};

struct stack_key {
	uint32_t own, truncated;
	const struct site_frame *frames[SITE_MAX_FRAMES];
};

struct site_table {
	struct interner names, frames, stacks;
	struct interner recordings;
	struct interner pages; /* struct page_key: PAGE_SITES of struct site_ref */
	bool overflowed;
};

struct site_table *site_table_new(void)
{
	struct site_table *sites = alloc_zeroed(1, sizeof(*sites));

	sites->stacks.value_size = sizeof(struct site);
	sites->pages.value_size = PAGE_SITES * sizeof(struct site_ref);
	return sites;
}

void site_table_free(struct site_table *sites)
{
	if (!sites)
		return;
	interner_clear(&sites->names);
	interner_clear(&sites->frames);
	interner_clear(&sites->stacks);
	interner_clear(&sites->recordings);
	interner_clear(&sites->pages);
	free(sites);
}

bool site_table_overflowed(const struct site_table *sites)
{
	return sites->overflowed;
}

static const char *recording_of(const struct row *row)
{
	return row_text(row, COL_RECORDING) ? row_text(row, COL_RECORDING) : "";
}

static struct site_ref *find_ref(const struct site_table *sites, const struct row *row)
{
	uint64_t number = row_integer(row, COL_SITE);
	const char *name = recording_of(row);
	const struct interned *recording = interner_find(&sites->recordings, name, strlen(name));
	struct page_key key = { recording ? recording->key : NULL, number / PAGE_SITES };
	const struct interned *page = interner_find(&sites->pages, &key, sizeof(key));

	return page ? (struct site_ref *)page->value + number % PAGE_SITES : NULL;
}

const struct site *site_table_find(const struct site_table *sites, const struct row *row)
{
	return row_has(row, COL_SITE) ? site_of(find_ref(sites, row)) : NULL;
}

struct site_ref *site_table_refer(struct site_table *sites, const struct row *row)
{
	if (!row_has(row, COL_SITE))
		return NULL;

	struct site_ref *ref = find_ref(sites, row);

	if (ref)
		return ref;
	if (sites->pages.bytes + sites->recordings.bytes >= NUMBERS_BUDGET) {
		sites->overflowed = true;
		return NULL;
	}

	struct page_key key = { interner_text(&sites->recordings, recording_of(row))->key,
				(uint64_t)row_integer(row, COL_SITE) / PAGE_SITES };

	interner_get(&sites->pages, &key, sizeof(key));
	return find_ref(sites, row);
}

static const char *keep_name(struct site_table *sites, const json_t *frame, const char *member)
{
	const char *text = json_string_value(json_object_get(frame, member));
	size_t length = text ? strnlen(text, NAME_LIMIT) : 0;

	/* A cut falls between characters. */
	while (length && (text[length] & 0xc0) == 0x80)
		length--;
	return length ? interner_get(&sites->names, text, length)->key : NULL;
}

static bool read_offset(const json_t *value, uint64_t *offset)
{
	const char *text = json_string_value(value);

	if (json_is_integer(value) && json_integer_value(value) >= 0)
		*offset = json_integer_value(value);
	else if (text && !strncmp(text, "0x", 2) && text[2] &&
		 !text[2 + MIN(16, strspn(text + 2, "0123456789abcdefABCDEF"))])
		*offset = strtoull(text, NULL, 16);
	else
		return false;
	return true;
}

static const struct site_frame *keep_frame(struct site_table *sites, const struct site_frame *frame)
{
	struct site_frame key;

	memset(&key, 0, sizeof(key)); /* padding is compared too */
	key.function = frame->function;
	key.file = frame->file;
	key.module = frame->module;
	key.offset = frame->offset;
	key.line = frame->line;
	key.inlined = frame->inlined;
	key.python = frame->python;
	key.has_offset = frame->has_offset;
	return interner_get(&sites->frames, &key, sizeof(key))->key;
}

/* The reader has checked only that `frames` is an array: a member of another type is unknown. */
static const struct site_frame *read_frame(struct site_table *sites, const json_t *object)
{
	double line = json_number_value(json_object_get(object, "line"));
	struct site_frame frame = {
		.function = keep_name(sites, object, "function"),
		.file = keep_name(sites, object, "file"),
		.module = keep_name(sites, object, "module"),
		.line = line >= 1 && line <= INT32_MAX ? (uint32_t)line : 0,
		.inlined = json_is_true(json_object_get(object, "inlined")),
		.python = json_is_true(json_object_get(object, "python")),
	};

	frame.has_offset = read_offset(json_object_get(object, "offset"), &frame.offset);
	return keep_frame(sites, &frame);
}

static const struct site_frame *label_of(struct site_table *sites, struct site_frame frame)
{
	frame.inlined = false;
	if (frame.file)
		frame.module = NULL;
	if (frame.function || frame.file) {
		frame.offset = 0;
		frame.has_offset = false;
	}
	return keep_frame(sites, &frame);
}

static const struct site *keep_stack(struct site_table *sites, const struct stack_key *key,
				     size_t count)
{
	const struct interned *stack = interner_get(
		&sites->stacks, key, offsetof(struct stack_key, frames) + count * sizeof(void *));
	const char *kept = stack->key;
	struct site *site = stack->value;

	if (!site->count)
		*site = (struct site){
			.ref = { site },
			.label = label_of(sites, *key->frames[key->own]),
			.own = key->own,
			.count = count,
			.truncated = key->truncated,
			.frames = (const void *)(kept + offsetof(struct stack_key, frames)),
		};
	return site;
}

void site_table_add(struct site_table *sites, const struct row *row)
{
	const json_t *frames = row_array(row, COL_FRAMES);
	size_t used = sites->names.bytes + sites->frames.bytes + sites->stacks.bytes;
	size_t all = json_array_size(frames), first = 0, count = MIN(all, SITE_MAX_FRAMES);
	uint64_t own = row_integer(row, COL_FRAME);
	struct site_ref *ref = site_table_refer(sites, row);
	struct stack_key key;

	if (!ref || ref->site || !all)
		return;
	if (own >= all)
		own = 0;
	sites->overflowed |= used >= STACKS_BUDGET;
	if (used >= LABELS_BUDGET)
		return;
	if (used >= STACKS_BUDGET || own >= count) {
		first = own;
		count = 1;
	}
	key.own = own - first;
	key.truncated = row_boolean(row, COL_TRUNCATED) || first + count < all;
	for (size_t i = 0; i < count; i++)
		key.frames[i] = read_frame(sites, json_array_get(frames, first + i));
	ref->site = keep_stack(sites, &key, count);
}

static int compare_names(const char *a, const char *b)
{
	if (a == b)
		return 0;
	return a && b ? strcmp(a, b) : !a - !b;
}

static int compare_numbers(uint64_t a, uint64_t b)
{
	return (a > b) - (a < b);
}

static unsigned int flags_of(const struct site_frame *frame)
{
	return frame->inlined + 2 * frame->python + 4 * frame->has_offset;
}

int site_frame_compare(const struct site_frame *a, const struct site_frame *b)
{
	if (a == b || !a || !b)
		return !a - !b;

	int order = compare_names(a->file, b->file);

	order = order ? order : compare_numbers(a->line, b->line);
	order = order ? order : compare_names(a->function, b->function);
	order = order ? order : compare_names(a->module, b->module);
	order = order ? order : compare_numbers(a->offset, b->offset);
	return order ? order : compare_numbers(flags_of(a), flags_of(b));
}

int site_compare(const struct site *a, const struct site *b)
{
	if (a == b || !a || !b)
		return !a - !b;

	int order = site_frame_compare(a->label, b->label);

	for (size_t i = 1; !order && i <= MIN(a->count, b->count); i++)
		order = site_frame_compare(a->frames[a->count - i], b->frames[b->count - i]);
	order = order ? order : compare_numbers(a->count, b->count);
	order = order ? order : compare_numbers(a->own, b->own);
	return order ? order : a->truncated - b->truncated;
}

static const char *base_name(const char *path)
{
	const char *slash = strrchr(path, '/');

	return slash && slash[1] ? slash + 1 : path;
}

char *site_frame_function(const struct site_frame *frame)
{
	if (frame && frame->function)
		return alloc_string(frame->function);
	if (frame && frame->has_offset)
		return alloc_printf("%s%s0x%" PRIx64, frame->module ? base_name(frame->module) : "",
				    frame->module ? "+" : "", frame->offset);
	return alloc_string(frame && frame->module ? base_name(frame->module) : "unknown");
}

char *site_frame_place(const struct site_frame *frame)
{
	if (!frame || !frame->file)
		return NULL;
	return frame->line ? alloc_printf("%s:%" PRIu32, base_name(frame->file), frame->line)
			   : alloc_string(base_name(frame->file));
}

char *site_frame_words(const struct site_frame *frame)
{
	char *place = site_frame_place(frame);

	if (!frame || !frame->function)
		return place ? place : site_frame_function(frame);
	if (!place)
		return frame->module
			       ? alloc_printf("%s (%s)", frame->function, base_name(frame->module))
			       : alloc_string(frame->function);

	char *words = alloc_printf("%s %s", place, frame->function);

	free(place);
	return words;
}

json_t *site_frame_json(const struct site_frame *frame)
{
	if (!frame)
		return json_object();
	return json_pack("{ss* ss* so* ss* so* so* so*}", "function", frame->function, "file",
			 frame->file, "line", frame->line ? json_integer(frame->line) : NULL,
			 "module", frame->module, "offset",
			 frame->has_offset ? json_sprintf("0x%" PRIx64, frame->offset) : NULL,
			 "inlined", frame->inlined ? json_true() : NULL, "python",
			 frame->python ? json_true() : NULL);
}
