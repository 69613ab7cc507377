/* Each process's last signs of life. */
#include "analysis/cluster/hang_signs.h"

#define MAX_PROCESSES 65536

void hang_signs_init(struct tally *signs)
{
	*signs = (struct tally){ TALLY_LABELS(COL_RECORDING, COL_KEY), .limit = MAX_PROCESSES,
				 .entry_size = sizeof(struct hang_signs) };
}

static bool is_sign(const struct row *row)
{
	switch (row->kind) {
	case KIND_COLLECTIVE:
		/* Device times are reported long after the host's call. */
		return !row_has(row, COL_DEVICE_CALLS) && !row_has(row, COL_DEVICE_SHARED_CALLS);
	case KIND_SYNC:
	case KIND_COPY:
	case KIND_LAUNCH:
	case KIND_PENDING:
		return true;
	default:
		return false;
	}
}

void hang_signs_add(struct tally *signs, const struct row *row)
{
	if (!is_sign(row) || !row_has(row, COL_KEY) || row_boolean(row, COL_REPEATED))
		return;

	struct hang_signs *own = (struct hang_signs *)tally_get(signs, row);
	int64_t *latest_ns = row->kind == KIND_PENDING ? &own->pending_ns : &own->active_ns;

	own->entry.weight++;
	if (row->timestamp_ns > *latest_ns)
		*latest_ns = row->timestamp_ns;
}

const struct hang_signs *hang_signs_of(const struct tally *signs, const char *recording,
				       int64_t key)
{
	static const struct hang_signs none;
	struct row row;

	row_init(&row, KIND_PENDING);
	row_set_text(&row, COL_RECORDING, recording);
	row_set_integer(&row, COL_KEY, key);

	const struct entry *entry = tally_find(signs, &row);

	return entry ? (const struct hang_signs *)entry : &none;
}
