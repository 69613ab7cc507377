/* The totals of steps, per boundary function over all processes. */
#include "analysis/steps.h"

static void release(struct entry *entry)
{
	durations_clear(&((struct step_total *)entry)->durations);
}

void steps_init(struct tally *steps)
{
	*steps = (struct tally){ TALLY_LABELS(COL_BOUNDARY), .limit = 32,
				 .entry_size = sizeof(struct step_total), .release = release };
}

static uint64_t extreme(const struct row *row, enum column_id column, double quantile)
{
	if (row_has(row, column))
		return row_integer(row, column);
	return histogram_quantile(row_histogram(row, COL_HISTOGRAM), quantile);
}

static void add_durations(struct durations *durations, const struct row *row)
{
	if (row_integer(row, COL_STEPS) == 1)
		durations_add(durations, row_integer(row, COL_DURATION_NS));
	else if (row_has(row, COL_HISTOGRAM))
		durations_merge(durations, row_histogram(row, COL_HISTOGRAM),
				extreme(row, COL_MIN_NS, 0), extreme(row, COL_MAX_NS, 1));
}

/* A summarised row does not say what its partial step did, so there that step counts too. */
static void add_counters(struct step_total *total, const struct row *row)
{
	const struct kind *kind = &kinds[KIND_STEP];

	for (size_t i = 0; i < kind->field_count; i++) {
		enum column_id column = kind->fields[i].column;

		if (kind->fields[i].role != ROLE_COUNTER || columns[column].type != TYPE_INTEGER ||
		    column == COL_STEPS || !row_has(row, column))
			continue;
		entry_add(&total->entry, column, row_integer(row, column));
		total->measured[column] += row_integer(row, COL_STEPS);
	}
}

void steps_add(struct tally *steps, const struct row *row)
{
	int64_t count = row_integer(row, COL_STEPS);
	bool partial = row_boolean(row, COL_PARTIAL);

	if (count < 1)
		return;

	struct step_total *total = (struct step_total *)tally_get(steps, row);

	total->partial += partial;
	total->complete += count - partial;
	total->entry.weight = total->complete;
	if (count == 1 && partial)
		return;
	total->forward_inferred |= row_boolean(row, COL_FORWARD_INFERRED);
	entry_mark_estimate(&total->entry, row);
	add_durations(&total->durations, row);
	add_counters(total, row);
}

bool step_mean(const struct step_total *total, enum column_id column, double *mean)
{
	if (!total->measured[column])
		return false;
	*mean = (double)entry_amount(&total->entry, column) / (double)total->measured[column];
	return true;
}
