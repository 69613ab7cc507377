/* The files of one recording that have been read, in any order. */
#include "analysis/parts.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "model/alloc.h"

void parts_clear(struct parts *parts)
{
	free(parts->items);
	*parts = (struct parts){ 0 };
}

void parts_begin(struct parts *parts, const struct row *header)
{
	int64_t number = row_integer(header, COL_PART), time_ns = header->timestamp_ns;
	size_t at = parts->count;

	parts->offset_ns = row_integer(header, COL_OFFSET_NS);
	if (__builtin_sub_overflow(time_ns, parts->offset_ns, &parts->origin_ns))
		parts->origin_ns = time_ns;
	while (at && parts->items[at - 1].number >= number)
		at--;
	parts->current = at;
	parts->is_rereading = at < parts->count && parts->items[at].number == number;
	if (parts->is_rereading) {
		parts->items[at].first_ns = MIN(parts->items[at].first_ns, time_ns);
		return;
	}
	(void)ARRAY_PUSH(parts->items, parts->count, parts->capacity);
	memmove(&parts->items[at + 1], &parts->items[at],
		(parts->count - 1 - at) * sizeof(*parts->items));
	parts->items[at] =
		(struct read_part){ .number = number, .first_ns = time_ns, .last_ns = time_ns };
}

static void shift_time(const struct parts *parts, struct row *row, enum column_id column)
{
	int64_t time_ns;

	if (row_has(row, column) &&
	    !__builtin_add_overflow(row_integer(row, column), parts->offset_ns, &time_ns))
		row_set_integer(row, column, time_ns);
}

void parts_add(struct parts *parts, struct row *row)
{
	struct read_part *part = &parts->items[parts->current];

	part->last_ns = MAX(part->last_ns, row->timestamp_ns);
	shift_time(parts, row, COL_START_NS);
	shift_time(parts, row, COL_LAUNCH_NS);
	if (row->kind != KIND_END)
		return;
	parts->repeated |= part->has_end;
	part->has_end = true;
	part->duration_ns = MAX(row_integer(row, COL_DURATION_NS), 0);
}

bool parts_had(const struct parts *parts, const struct row *row)
{
	return row_boolean(row, COL_REPEATED) && parts->current &&
	       parts->items[parts->current].number == (int64_t)parts->current + 1;
}

bool parts_is_at_last(const struct parts *parts)
{
	return parts->current + 1 == parts->count;
}

static bool is_continued(const struct parts *parts, size_t at)
{
	return at + 1 < parts->count && parts->items[at + 1].number - 1 == parts->items[at].number;
}

bool parts_are_complete(const struct parts *parts)
{
	for (size_t i = 0; i < parts->count; i++)
		if (!parts->items[i].has_end && !is_continued(parts, i))
			return false;
	return true;
}

uint64_t parts_duration_ns(const struct parts *parts)
{
	uint64_t sum = 0;

	for (size_t i = 0; i < parts->count; i++) {
		const struct read_part *part = &parts->items[i];

		sum += part->has_end ? part->duration_ns
				     : (uint64_t)part->last_ns - (uint64_t)part->first_ns;
	}
	return parts->is_narrowed ? MIN(sum, parts->narrowed_ns) : sum;
}
