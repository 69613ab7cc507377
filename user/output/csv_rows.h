/* Writes rows as CSV, with the columns that their kind has. */
#pragma once

#include "output/csv.h"
#include "output/replay.h"

void csv_rows_heading(struct csv *csv, enum kind_id kind);
void csv_rows_put(struct csv *csv, const struct replay *replay, const struct row *scoped);
