/* The files of one recording that have been read, in any order. `record` writes only one. */
#pragma once

#include "model/row.h"

struct read_part {
	int64_t number;
	int64_t first_ns, last_ns; /* its header's timestamp, and the latest in it */
	uint64_t duration_ns;	   /* by its end row */
	bool has_end;
};

/* All zeros is empty. */
struct parts {
	struct read_part *items; /* by number */
	size_t count, capacity, current;
	int64_t origin_ns; /* when the recording began, even if its first part is not read */
	int64_t offset_ns; /* of the current part */
	bool is_rereading; /* the current part has been read before */
	bool repeated;	   /* some part was read twice to its end */
	bool is_narrowed;  /* filters let only a part of its time pass: */
	uint64_t narrowed_ns;
};

void parts_clear(struct parts *parts);
void parts_begin(struct parts *parts, const struct row *header);

/* Takes note of a row of the current part, and makes its start_ns count from the origin. */
void parts_add(struct parts *parts, struct row *row);

/* Whether `row` is a copy of one that must have been read already. */
bool parts_had(const struct parts *parts, const struct row *row);

bool parts_is_at_last(const struct parts *parts);

/* Whether each part has an end row or its successor, which would count what it lost. */
bool parts_are_complete(const struct parts *parts);

/* The time that they cover, without any gaps. */
uint64_t parts_duration_ns(const struct parts *parts);
