/* Groups rows by some of their labels, in a table of bounded size. */
#pragma once

#include <uthash.h>

#include "model/row.h"

#define TALLY_LABELS(...)          \
	.labels = { __VA_ARGS__ }, \
	.label_count = sizeof((enum column_id[]){ __VA_ARGS__ }) / sizeof(enum column_id)

/* One group. A larger struct may start with it: see `entry_size`. */
struct entry {
	/*
	 * The group's labels and sums, whatever their kind, and its first row's host and timestamp.
	 * It owns its text, which is valid UTF-8, so a row groups alike before and after writing.
	 */
	struct row row;
	uint64_t weight; /* what it is ranked by */
	UT_hash_handle hh;
};

struct tally {
	enum column_id labels[7];
	size_t label_count;
	size_t limit;			      /* when full, it drops old, light entries */
	size_t entry_size;		      /* 0 for a plain struct entry */
	void (*release)(struct entry *entry); /* frees what a larger struct holds */

	struct entry *entries; /* oldest first, linked by hh.next */
	size_t key_bytes;
	uint64_t dropped;
};

void tally_clear(struct tally *tally);
size_t tally_count(const struct tally *tally);

/* The entry whose labels are those of `row`, or NULL. An absent label matches an absent one. */
struct entry *tally_find(const struct tally *tally, const struct row *row);

/* The same, but a missing entry is made, which may drop others. */
struct entry *tally_get(struct tally *tally, const struct row *row);

/* Adds the row's counters, and its longest time, to its entry, and the column `weight` to the
 * weight. */
struct entry *tally_fold(struct tally *tally, const struct row *row, enum column_id weight);

/* Arrays to free(), ended by NULL: heaviest first, and in the order of the labels. */
const struct entry **tally_by_weight(const struct tally *tally);
const struct entry **tally_by_label(const struct tally *tally);

/* An integer column as an amount: 0 where it is absent or negative, or `entry` is NULL. */
uint64_t entry_amount(const struct entry *entry, enum column_id column);
void entry_add(struct entry *entry, enum column_id column, uint64_t amount);

/* Takes over an integer, boolean, hex or text column, where `row` has it. */
void entry_copy(struct entry *entry, const struct row *row, enum column_id column);

/* A sum is an estimate, or a lower bound, if any of its rows is. */
void entry_mark_estimate(struct entry *entry, const struct row *row);

/* Takes over all such columns of a row that describes the entry's subject. */
void entry_describe(struct entry *entry, const struct row *row);
