/* For the files that take in rows: values within bounds, and the ranks that they are about. */
#pragma once

#include <string.h>
#include <sys/param.h>

#include "analysis/cluster/model.h"

#define LATEST_NS (1LL << 62)
#define LONGEST_NS (1LL << 56)
#define LARGEST_NUMBER (1LL << 48)

static inline int64_t within(const struct row *row, enum column_id column, int64_t least,
			     int64_t most)
{
	if (!row_has(row, column))
		return UNKNOWN;

	int64_t value = row_integer(row, column);

	return value < least || value > most ? UNKNOWN : value;
}

static inline int64_t number_in(const struct row *row, enum column_id column)
{
	return within(row, column, 0, LARGEST_NUMBER);
}

static inline int64_t amount_in(const struct row *row, enum column_id column)
{
	return within(row, column, 0, LONGEST_NS);
}

static inline int64_t start_in(const struct row *row)
{
	return within(row, COL_START_NS, -LONGEST_NS, LONGEST_NS);
}

static inline int64_t time_of(const struct recording *recording, const struct row *row)
{
	int64_t since_ns = MIN(MAX(row->timestamp_ns, 0), LATEST_NS) - recording->origin_ns;

	return MIN(MAX(since_ns, -LONGEST_NS), LONGEST_NS);
}

static inline bool says(const struct row *row, enum column_id column, const char *text)
{
	return !strcmp(row_text(row, column) ?: "", text);
}

static inline void note_activity(struct rank *rank, int64_t from_ns, int64_t until_ns)
{
	rank->is.is_silent = false;
	rank->first_ns = MIN(rank->first_ns, from_ns);
	rank->last_ns = MAX(rank->last_ns, until_ns);
}

/* Those that return a pointer give NULL where the row names none, or there is no room. */
bool intake_has_room(const struct cluster *cluster, size_t part);
const char *intake_keep(struct cluster *cluster, const char *text);
struct rank *intake_find_rank(const struct cluster *cluster, const struct recording *recording,
			      const struct row *row);
struct rank *intake_get_rank(struct cluster *cluster, const struct row *row);
struct member *intake_get_member(struct cluster *cluster, struct rank *rank, const struct row *row);
void intake_append(struct cluster *cluster, struct rank *rank, struct series *series,
		   const int64_t *values);

/* intake_calls.c */
void intake_calls(struct cluster *cluster, const struct row *row);
void intake_device_calls(struct cluster *cluster, const struct row *row);
void intake_pending(struct cluster *cluster, const struct row *row);
void intake_other_wait(const struct cluster *cluster, const struct row *row);
