/* Reads what PyTorch's ProcessGroupGloo knows of a group, taking only what can be checked. */
#include "runtime/gloo_backend.h"

#include <string.h>

#define OBJECT_WORDS 64
#define MAX_TEXT 200
#define MAX_STORES 8
#define SHARED_POINTER_BYTES 16

static uint64_t word_at(struct subject *subject, uint64_t address)
{
	uint64_t word;

	return subject_read(subject, address, &word, sizeof(word)) ? word : 0;
}

static bool read_characters(struct subject *subject, uint64_t address, uint64_t length, char *text)
{
	if (!length || length >= MAX_TEXT || !subject_read(subject, address, text, length + 1))
		return false;
	for (size_t i = 0; i < length; i++)
		if ((unsigned char)text[i] < ' ')
			return false;
	return !text[length];
}

/*
 * Returns the size of the std::string at an address, or 0 where there is none or it is empty. The
 * new one keeps its length beside the pointer, and the old one before the characters.
 */
static size_t read_string(struct subject *subject, uint64_t address, char text[MAX_TEXT])
{
	uint64_t words[3], header[2];

	if (!subject_read(subject, address, words, sizeof(words)))
		return 0;
	if ((words[0] == address + 16 || (words[2] >= words[1] && words[2] < 2ULL * MAX_TEXT)) &&
	    read_characters(subject, words[0], words[1], text))
		return 32;
	if (subject_read(subject, words[0] - 24, header, sizeof(header)) &&
	    header[1] >= header[0] && header[1] < 2ULL * MAX_TEXT &&
	    read_characters(subject, words[0], header[0], text))
		return 8;
	return 0;
}

/* By the name in the type information, which precedes a class's virtual functions. */
static bool is_instance(struct subject *subject, uint64_t object, const char *mangled_class)
{
	uint64_t type = word_at(subject, word_at(subject, object) - 8);
	char name[MAX_TEXT];

	return type &&
	       read_characters(subject, word_at(subject, type + 8), strlen(mangled_class), name) &&
	       strcmp(name, mangled_class) == 0;
}

/* The prefix of the keys under which the ranks met, and which they therefore share. */
static const char *store_prefix(struct subject *subject, uint64_t store)
{
	const char *whole = NULL;
	char prefix[MAX_TEXT];

	for (int depth = 0; is_instance(subject, store, "N4c10d11PrefixStoreE"); depth++) {
		size_t size = read_string(subject, store + 32, prefix);

		if (!size || depth == MAX_STORES)
			return NULL;
		whole = whole ? subject_printf(subject, "%s/%s", prefix, whole)
			      : subject_keep(subject, prefix);
		if (!whole)
			return NULL;
		store = word_at(subject, store + 32 + size);
	}
	return whole;
}

/* In newer versions the group's unique name and its description follow rank, size and a debug
 * level. */
static void read_names(struct subject *subject, uint64_t address, struct gloo_backend *backend)
{
	char unique[MAX_TEXT], description[MAX_TEXT];
	size_t size = read_string(subject, address, unique);

	if (!size)
		return;
	backend->identity = subject_keep(subject, unique);
	if (read_string(subject, address + size, description) == size &&
	    strcmp(description, "undefined") != 0)
		backend->name = subject_keep(subject, description);
}

static void note_contexts(struct subject *subject, const uint64_t *vector,
			  struct gloo_backend *backend)
{
	uint64_t bytes = vector[1] - vector[0];

	if (vector[2] < vector[1] || bytes % SHARED_POINTER_BYTES ||
	    bytes / SHARED_POINTER_BYTES > MAX_CONTEXTS - backend->context_count)
		return;
	for (uint64_t at = vector[0]; at < vector[1]; at += SHARED_POINTER_BYTES)
		backend->contexts[backend->context_count++] = word_at(subject, at);
}

bool gloo_backend_read(struct subject *subject, uint64_t address,
		       const uint64_t witness[WITNESS_WORDS], struct gloo_backend *backend)
{
	uint64_t words[OBJECT_WORDS];

	*backend = (struct gloo_backend){ 0 };
	if (!subject_read(subject, address, words, sizeof(words)))
		return false;

	/* The reference counts take one word or two. A second has no upper half; the size is one.
	 */
	size_t place = witness[0] >> 32 ? 0 : 1, first = WITNESS_OFFSET / 8 + place;

	if (words[first] != witness[place])
		return false;
	backend->rank = (int32_t)words[first];
	backend->size = (int32_t)(words[first] >> 32);
	read_names(subject, address + (first + 2) * 8, backend);
	/* Older versions have a counter there instead, which has moved on. */
	if (backend->identity &&
	    memcmp(&words[first], &witness[place], (WITNESS_WORDS - place) * 8) != 0)
		return false;

	/* The object's end is unknown, so the search stops soon after its store. */
	for (size_t i = first + 1; i + 2 < OBJECT_WORDS; i++) {
		if (!is_instance(subject, words[i], "N4c10d16ProcessGroupGloo9GlooStoreE"))
			continue;
		if (!backend->identity)
			backend->identity = store_prefix(subject, word_at(subject, words[i] + 8));
		for (size_t j = i + 1; j < i + 16 && j + 2 < OBJECT_WORDS; j++)
			note_contexts(subject, &words[j], backend);
		return true;
	}
	return false;
}
