/* The rows that a report is made of. */
#include "cmd/report_rows.h"

#include <stdlib.h>

#include "model/message.h"

struct sieve {
	struct selection *selection;
	const struct row_sink *sink;
};

static void add_to_totals(void *totals, const struct row *row)
{
	totals_add(totals, row);
}

static void add_to_survey(void *selection, const struct row *row)
{
	selection_survey(selection, row);
}

static void sift(void *context, const struct row *row)
{
	const struct sieve *sieve = context;

	if (selection_keeps(sieve->selection, row))
		sieve->sink->put(sieve->sink->context, row);
}

static int replay(void *context, const struct row_sink *sink)
{
	struct report_rows *rows = context;
	struct row_sink sifted = { sift, &(struct sieve){ rows->selection, sink } };

	return inputs_read(&rows->inputs, rows->selection ? &sifted : sink);
}

static bool prepare_filters(struct report_rows *rows, const struct filters *filters)
{
	rows->inputs.is_repeatable = true;
	rows->whole = totals_new();
	if (inputs_read(&rows->inputs, &(struct row_sink){ add_to_totals, rows->whole }))
		return false;
	totals_finish(rows->whole);
	rows->selection = selection_new(filters, rows->whole);
	if (inputs_read(&rows->inputs, &(struct row_sink){ add_to_survey, rows->selection }))
		return false;

	char *fault = selection_settle(rows->selection);

	if (!fault)
		return true;
	message("%s", fault);
	free(fault);
	return false;
}

bool report_rows_total(struct report_rows *rows, const struct filters *filters,
		       struct totals *totals)
{
	if (filters_are_given(filters) && !prepare_filters(rows, filters))
		return false;
	if (replay(rows, &(struct row_sink){ add_to_totals, totals }))
		return false;
	if (rows->selection)
		selection_explain(rows->selection, totals);
	totals_finish(totals);
	return true;
}

struct row_source report_rows_again(struct report_rows *rows)
{
	return (struct row_source){ replay, rows };
}

void report_rows_clear(struct report_rows *rows)
{
	selection_free(rows->selection);
	totals_free(rows->whole);
	inputs_clear(&rows->inputs);
}
