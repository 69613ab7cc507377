/* Groups rows by some of their labels, in a table of bounded size. */
#include "analysis/tally.h"

#include <endian.h>
#include <stdlib.h>
#include <string.h>

#include "model/alloc.h"
#include "model/text.h"

/* Of all keys of a tally, so that long names fill it sooner. */
#define KEY_BUDGET (16 << 20)

/* The labels as bytes that memcmp() puts in the labels' order. */
struct key {
	char *bytes; /* `room`, unless it has outgrown that */
	size_t length, capacity;
	char room[256];
};

static void key_clear(struct key *key)
{
	if (key->bytes != key->room)
		free(key->bytes);
}

static void key_append(struct key *key, const void *bytes, size_t length)
{
	if (key->length + length > key->capacity) {
		char *larger = alloc_zeroed(key->capacity = 2 * (key->length + length), 1);

		memcpy(larger, key->bytes, key->length);
		key_clear(key);
		key->bytes = larger;
	}
	memcpy(key->bytes + key->length, bytes, length);
	key->length += length;
}

static void key_append_text(struct key *key, const char *text)
{
	char *mended = text_is_utf8(text) ? NULL : text_to_utf8(text);

	key_append(key, mended ? mended : text, strlen(mended ? mended : text) + 1);
	free(mended);
}

static void key_init(struct key *key, const struct tally *tally, const struct row *row)
{
	key->bytes = key->room;
	key->length = 0;
	key->capacity = sizeof(key->room);
	for (size_t i = 0; i < tally->label_count; i++) {
		enum column_id column = tally->labels[i];
		bool absent = !row_has(row, column);

		key_append(key, &absent, sizeof(absent));
		if (absent)
			continue;
		if (columns[column].type == TYPE_TEXT) {
			key_append_text(key, row_text(row, column));
		} else {
			uint64_t number = htobe64(row_value(row, column).hex);

			key_append(key, &number, sizeof(number));
		}
	}
}

static int compare_labels(const void *left, const void *right)
{
	const UT_hash_handle *a = &(*(const struct entry *const *)left)->hh;
	const UT_hash_handle *b = &(*(const struct entry *const *)right)->hh;

	/* No key is the start of another. */
	return memcmp(a->key, b->key, a->keylen < b->keylen ? a->keylen : b->keylen);
}

static int compare_weights(const void *left, const void *right)
{
	uint64_t a = (*(const struct entry *const *)left)->weight;
	uint64_t b = (*(const struct entry *const *)right)->weight;

	if (a == b)
		return compare_labels(left, right);
	return a > b ? -1 : 1;
}

static struct entry **sort_oldest(const struct tally *tally, size_t count,
				  int (*compare)(const void *, const void *))
{
	struct entry **list = alloc_zeroed(count + 1, sizeof(struct entry *));
	struct entry *entry = tally->entries;

	for (size_t i = 0; entry && i < count; i++, entry = entry->hh.next)
		list[i] = entry;
	qsort(list, count, sizeof(struct entry *), compare);
	return list;
}

static void entry_free(const struct tally *tally, struct entry *entry)
{
	if (tally->release)
		tally->release(entry);
	for (enum column_id column = 0; column < COL_COUNT; column++) {
		if (!row_has(&entry->row, column))
			continue;
		if (columns[column].type == TYPE_TEXT)
			free((void *)row_text(&entry->row, column));
		else if (columns[column].type == TYPE_HISTOGRAM)
			free((void *)row_histogram(&entry->row, column));
	}
	free((void *)entry->row.host);
	free((void *)entry->hh.key);
	free(entry);
}

/* The newer half is spared: a region is announced before the rows that give it weight. */
static void make_room(struct tally *tally)
{
	size_t older = (tally_count(tally) + 1) / 2;
	struct entry **list = sort_oldest(tally, older, compare_weights);

	for (size_t i = older / 2; tally->entries && list[i]; i++) {
		tally->key_bytes -= list[i]->hh.keylen;
		HASH_DEL(tally->entries, list[i]);
		entry_free(tally, list[i]);
		tally->dropped++;
	}
	free(list);
}

void tally_clear(struct tally *tally)
{
	struct entry *entry = tally->entries;

	tally->key_bytes = 0;
	HASH_CLEAR(hh, tally->entries);
	while (entry) {
		struct entry *next = entry->hh.next;

		entry_free(tally, entry);
		entry = next;
	}
}

size_t tally_count(const struct tally *tally)
{
	return HASH_COUNT(tally->entries);
}

struct entry *tally_find(const struct tally *tally, const struct row *row)
{
	struct key key;
	struct entry *entry;

	key_init(&key, tally, row);
	HASH_FIND(hh, tally->entries, key.bytes, key.length, entry);
	key_clear(&key);
	return entry;
}

/* One without a limit never drops an entry, so its user may keep pointers. */
static bool is_full(const struct tally *tally)
{
	return tally_count(tally) >= tally->limit ||
	       (tally->limit != SIZE_MAX && tally->key_bytes >= KEY_BUDGET);
}

struct entry *tally_get(struct tally *tally, const struct row *row)
{
	struct entry *entry = tally_find(tally, row);

	if (entry)
		return entry;
	if (is_full(tally))
		make_room(tally);

	struct key key;

	key_init(&key, tally, row);

	char *bytes = memcpy(alloc_zeroed(key.length + 1, 1), key.bytes, key.length);

	entry = alloc_zeroed(1, tally->entry_size ? tally->entry_size : sizeof(*entry));
	row_init(&entry->row, row->kind);
	entry->row.timestamp_ns = row->timestamp_ns;
	entry->row.host = text_to_utf8(row->host ? row->host : "");
	for (size_t i = 0; i < tally->label_count; i++)
		entry_copy(entry, row, tally->labels[i]);
	HASH_ADD_KEYPTR(hh, tally->entries, bytes, key.length, entry);
	tally->key_bytes += key.length;
	key_clear(&key);
	return entry;
}

static void entry_merge(struct entry *entry, enum column_id column, const struct histogram *from)
{
	struct histogram *into = (struct histogram *)row_histogram(&entry->row, column);

	if (!into)
		into = alloc_zeroed(1, sizeof(*into));
	histogram_merge(into, from);
	row_set_histogram(&entry->row, column, into);
}

struct entry *tally_fold(struct tally *tally, const struct row *row, enum column_id weight)
{
	static const enum column_id longest[] = { COL_MAX_NS, COL_HOST_MAX_NS, COL_DEVICE_MAX_NS };
	const struct kind *kind = &kinds[row->kind];
	struct entry *entry = tally_get(tally, row);

	for (size_t i = 0; i < kind->field_count; i++) {
		enum column_id column = kind->fields[i].column;

		if (kind->fields[i].role != ROLE_COUNTER || !row_has(row, column))
			continue;
		if (columns[column].type == TYPE_HISTOGRAM)
			entry_merge(entry, column, row_histogram(row, column));
		else
			entry_add(entry, column, row_integer(row, column));
	}
	for (size_t i = 0; i < ARRAY_SIZE(longest); i++)
		if (row_integer(row, longest[i]) >= row_integer(&entry->row, longest[i]))
			entry_copy(entry, row, longest[i]);
	entry_mark_estimate(entry, row);
	entry->weight = entry_amount(entry, weight);
	return entry;
}

const struct entry **tally_by_weight(const struct tally *tally)
{
	return (const struct entry **)sort_oldest(tally, tally_count(tally), compare_weights);
}

const struct entry **tally_by_label(const struct tally *tally)
{
	return (const struct entry **)sort_oldest(tally, tally_count(tally), compare_labels);
}

uint64_t entry_amount(const struct entry *entry, enum column_id column)
{
	int64_t amount = entry ? row_integer(&entry->row, column) : 0;

	return amount > 0 ? amount : 0;
}

void entry_add(struct entry *entry, enum column_id column, uint64_t amount)
{
	int64_t sum;

	if (__builtin_add_overflow(entry_amount(entry, column), amount, &sum))
		sum = INT64_MAX;
	row_set_integer(&entry->row, column, sum);
}

void entry_copy(struct entry *entry, const struct row *row, enum column_id column)
{
	if (!row_has(row, column))
		return;
	if (columns[column].type == TYPE_TEXT) {
		free((void *)row_text(&entry->row, column));
		row_set_text(&entry->row, column, text_to_utf8(row_text(row, column)));
	} else if (columns[column].type == TYPE_HEX) {
		row_set_hex(&entry->row, column, row_hex(row, column));
	} else if (columns[column].type == TYPE_REAL) {
		row_set_real(&entry->row, column, row_real(row, column));
	} else if (columns[column].type == TYPE_BOOLEAN) {
		row_set_boolean(&entry->row, column, row_boolean(row, column));
	} else {
		row_set_integer(&entry->row, column, row_integer(row, column));
	}
}

void entry_mark_estimate(struct entry *entry, const struct row *row)
{
	if (row_boolean(row, COL_ESTIMATED))
		entry_copy(entry, row, COL_ESTIMATED);
	if (row_boolean(row, COL_AT_LEAST))
		entry_copy(entry, row, COL_AT_LEAST);
}

void entry_describe(struct entry *entry, const struct row *row)
{
	const struct kind *kind = &kinds[row->kind];

	for (size_t i = 0; i < kind->field_count; i++) {
		enum column_id column = kind->fields[i].column;

		if (columns[column].type != TYPE_ARRAY && columns[column].type != TYPE_HISTOGRAM &&
		    column != COL_REPEATED)
			entry_copy(entry, row, column);
	}
}
