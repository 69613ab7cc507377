/* Writes rows as CSV, with the columns that their kind has. */
#include "output/csv_rows.h"

#include <stdlib.h>

#include "model/timestamp.h"

static bool is_about_a_process(const struct kind *kind)
{
	for (size_t i = 0; i < kind->field_count; i++)
		if (kind->fields[i].column == COL_KEY)
			return true;
	return false;
}

static bool is_leading(const struct kind *kind, enum column_id column)
{
	return column == COL_RECORDING || (column == COL_RANK && is_about_a_process(kind));
}

void csv_rows_heading(struct csv *csv, enum kind_id id)
{
	const struct kind *kind = &kinds[id];

	fprintf(csv->out, "recording,host,timestamp%s", is_about_a_process(kind) ? ",rank" : "");
	for (size_t i = 0; i < kind->field_count; i++)
		if (!is_leading(kind, kind->fields[i].column))
			fprintf(csv->out, ",%s", columns[kind->fields[i].column].name);
	csv_end_line(csv);
}

static void put_cell(struct csv *csv, const struct row *row, enum column_id column)
{
	enum column_type type = columns[column].type;

	if (!row_has(row, column)) {
		csv_text(csv, NULL);
	} else if (type == TYPE_INTEGER) {
		csv_integer(csv, row_integer(row, column));
	} else if (type == TYPE_REAL) {
		csv_fraction(csv, row_real(row, column));
	} else if (type == TYPE_BOOLEAN) {
		csv_boolean(csv, row_boolean(row, column));
	} else if (type == TYPE_TEXT) {
		csv_text(csv, row_text(row, column));
	} else {
		char *text = replay_spell(row, column);

		csv_text(csv, text);
		free(text);
	}
}

void csv_rows_put(struct csv *csv, const struct replay *replay, const struct row *scoped)
{
	const struct kind *kind = &kinds[scoped->kind];
	char timestamp[TIMESTAMP_SIZE];

	timestamp_format(timestamp, scoped->timestamp_ns);
	csv_text(csv, replay->recording);
	csv_text(csv, scoped->host);
	csv_text(csv, timestamp);
	if (is_about_a_process(kind)) {
		int64_t rank = replay_rank(replay, scoped);

		if (rank == CLUSTER_UNKNOWN)
			csv_text(csv, NULL);
		else
			csv_integer(csv, rank);
	}
	for (size_t i = 0; i < kind->field_count; i++)
		if (!is_leading(kind, kind->fields[i].column))
			put_cell(csv, scoped, kind->fields[i].column);
	csv_end_line(csv);
}
