/*
 * Sums values by key over an interval, in bounded memory. Beyond a number of keys the smallest are
 * folded: they lose a part of their key, and so merge. No count is lost by that.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* A key has no padding that is not zeroed. A value begins with the uint64_t that ranks it. */
struct sums_type {
	size_t key_size, value_size;
	int folds;
	/* Clears a part of the key for fold number 1 to `folds`. After the last, few keys are left.
	 */
	void (*fold)(void *key, int fold);
	/* NULL where the value is only uint64_t counters. */
	void (*merge)(void *into, const void *from);
	/* Optional: a key is stored, or dropped. */
	void (*hold)(const void *key, bool held);
	void (*put)(void *context, const void *key, const void *value, bool folded);
};

struct sums;

struct sums *sums_new(const struct sums_type *type, size_t max_keys);
void sums_free(struct sums *sums);

/* The key's value, zeroed if it is new. Valid until the next call. */
void *sums_value(struct sums *sums, const void *key);

/* Calls put() for each key, largest first, and empties the sums. */
void sums_flush(struct sums *sums, void *context);
