/* Follows rows that are read again, and tells what the finished totals know about each. */
#include "output/replay.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "model/alloc.h"
#include "model/value.h"

void replay_clear(struct replay *replay)
{
	free(replay->recording);
	replay->recording = NULL;
	parts_clear(&replay->parts);
}

void replay_scope(struct replay *replay, const struct row *row, struct row *scoped)
{
	*scoped = *row;
	if (row->kind == KIND_HEADER && row_has(row, COL_RECORDING)) {
		replay_clear(replay);
		replay->recording = alloc_string(row_text(row, COL_RECORDING));
		parts_begin(&replay->parts, row);
	}
	if (!replay->recording)
		return;
	row_set_text(scoped, COL_RECORDING, replay->recording);
	parts_add(&replay->parts, scoped);
}

const struct row *replay_process(const struct replay *replay, const struct row *row)
{
	const struct entry *entry =
		row_has(row, COL_KEY) ? tally_find(&replay->totals->processes, row) : NULL;

	return entry ? &entry->row : NULL;
}

const struct cluster_rank *replay_member(const struct replay *replay, const struct row *row)
{
	if (!replay->recording || !row_has(row, COL_KEY))
		return NULL;
	return cluster_find_rank(replay->totals->cluster, replay->recording,
				 row_integer(row, COL_KEY));
}

int64_t replay_rank(const struct replay *replay, const struct row *row)
{
	if (row_has(row, COL_RANK))
		return row_integer(row, COL_RANK);

	const struct cluster_rank *member = replay_member(replay, row);

	if (member && member->rank != CLUSTER_UNKNOWN)
		return member->rank;

	const struct row *process = replay_process(replay, row);

	return process && row_has(process, COL_RANK) ? row_integer(process, COL_RANK)
						     : CLUSTER_UNKNOWN;
}

char *replay_spell(const struct row *row, enum column_id column)
{
	if (columns[column].type == TYPE_HEX)
		return alloc_printf("0x%" PRIx64, row_hex(row, column));

	json_t *json = value_to_json(row, column);
	char *text = json_dumps(json, JSON_COMPACT | JSON_ENSURE_ASCII);

	json_decref(json);
	if (!text || !strchr(text, '\x7f'))
		return text;

	/* Jansson leaves DEL as it is, and spelled \x7f it would not be JSON. */
	char *safe = alloc_zeroed(strlen(text) + 1, sizeof("\\u007f")), *end = safe;

	for (const char *c = text; *c; c++)
		if (*c == '\x7f')
			end = stpcpy(end, "\\u007f");
		else
			*end++ = *c;
	free(text);
	return safe;
}
