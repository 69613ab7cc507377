/* Keeps the texts behind domains' and registered strings' handles, in memory of a fixed size. */
#include "inject/markers/handles.h"

#include <stdatomic.h>
#include <string.h>

#define MAX_STRINGS 65536
#define IDS_AT_ONCE 4096

/* An open hash table, with twice the slots that it may fill, over space that is given out once. */
struct pool {
	char *space;
	size_t space_bytes, unit, longest, max_texts;
	_Atomic uint32_t *slots; /* offsets in the space; 0 is none */
	_Atomic size_t used, texts;
};

char marker_domains[MAX_DOMAINS][DOMAIN_BYTES];
char marker_strings[STRING_BYTES];

static _Atomic uint32_t domain_slots[2 * MAX_DOMAINS], string_slots[2 * MAX_STRINGS];

static struct pool domains = {
	.space = (char *)marker_domains,
	.space_bytes = sizeof(marker_domains),
	.unit = DOMAIN_BYTES,
	.longest = DOMAIN_BYTES - 1,
	.max_texts = MAX_DOMAINS,
	.slots = domain_slots,
	.used = DOMAIN_BYTES,
};

static struct pool strings = {
	.space = marker_strings,
	.space_bytes = sizeof(marker_strings),
	.unit = 1,
	.longest = NAME_BYTES - 1,
	.max_texts = MAX_STRINGS,
	.slots = string_slots,
	.used = 1,
};

static size_t hash_of(const char *text, size_t length)
{
	uint64_t hash = 0xcbf29ce484222325ULL;

	for (size_t i = 0; i < length; i++)
		hash = (hash ^ (unsigned char)text[i]) * 0x100000001b3ULL;
	return hash ^ hash >> 32;
}

static uint32_t copy_in(struct pool *pool, const char *text, size_t length)
{
	size_t bytes = (length + pool->unit) / pool->unit * pool->unit;
	size_t offset = atomic_fetch_add(&pool->used, bytes);

	if (offset + bytes > pool->space_bytes ||
	    atomic_fetch_add(&pool->texts, 1) >= pool->max_texts)
		return 0;
	memcpy(pool->space + offset, text, length);
	return (uint32_t)offset;
}

static const char *keep(struct pool *pool, const char *text)
{
	size_t length = strnlen(text, pool->longest);
	uint32_t own = 0;

	/* Not within a character. */
	while (length && (text[length] & 0xc0) == 0x80)
		length--;
	for (size_t at = hash_of(text, length);; at++) {
		_Atomic uint32_t *slot = &pool->slots[at % (2 * pool->max_texts)];
		uint32_t offset = atomic_load(slot);

		if (!offset) {
			own = own ? own : copy_in(pool, text, length);
			if (!own)
				return NULL;
			if (atomic_compare_exchange_strong(slot, &offset, own))
				return pool->space + own;
		}
		if (strncmp(pool->space + offset, text, length) == 0 &&
		    !pool->space[offset + length])
			return pool->space + offset;
	}
}

const char *marker_domain_create(const char *name)
{
	const char *handle = name && *name ? keep(&domains, name) : marker_domains[0];

	if (handle)
		return handle;
	inject_note(TOPIC_MARKERS, "the job has created over a thousand marker domains; the "
				   "later ones count as the default domain");
	return marker_domains[0];
}

const char *marker_string_register(const char *text)
{
	const char *handle = text ? keep(&strings, text) : NULL;

	if (text && !handle)
		inject_note(TOPIC_MARKERS, "the job has registered over 65,536 NVTX strings or "
					   "4 MiB of them; markers with later ones have no name");
	return handle;
}

/* Threads take them in blocks, so as not to share a cache line at every range. */
uint64_t marker_range_id(void)
{
	static _Atomic uint64_t given;
	static MARKERS_PER_THREAD uint64_t last;

	if (last % IDS_AT_ONCE == 0)
		last = atomic_fetch_add_explicit(&given, IDS_AT_ONCE, memory_order_relaxed);
	return ++last;
}

const char *marker_narrow(const wchar_t *wide, char buffer[NAME_BYTES])
{
	static const unsigned char leads[] = { 0, 0xc0, 0xe0, 0xf0 };
	size_t at = 0;

	if (!wide)
		return NULL;
	for (; *wide; wide++) {
		uint32_t code = (uint32_t)*wide;

		if (code > 0x10ffff || (code >= 0xd800 && code < 0xe000))
			code = 0xfffd;

		size_t more = (size_t)(code >= 0x80) + (code >= 0x800) + (code >= 0x10000);

		if (at + more + 1 >= NAME_BYTES)
			break;
		buffer[at++] = (char)(leads[more] | code >> 6 * more);
		while (more--)
			buffer[at++] = (char)(0x80 | (code >> 6 * more & 0x3f));
	}
	buffer[at] = 0;
	return buffer;
}

void marker_table_fill(marker_function *const *table, unsigned int size,
		       const marker_function *functions, size_t count)
{
	for (size_t i = 0; table && i < size && i < count; i++)
		if (functions[i] && table[i])
			*table[i] = functions[i];
}
