/* The page's last section: what was lost, estimated or not seen, and what the trace cost. */
#include "analysis/caveats.h"

#include <math.h>
#include <stdlib.h>

#include "analysis/cluster/cluster.h"
#include "analysis/node_series.h"
#include "analysis/words.h"
#include "model/alloc.h"
#include "output/html/calls_table.h"

static char *remedy_of(const struct totals *totals, const struct entry *loss)
{
	const char *remedy = caveats_remedy(row_text(&loss->row, COL_CAUSE));

	(void)totals;
	return remedy ? alloc_string(remedy) : NULL;
}

static double of_interval(const struct totals *totals, const struct entry *entry,
			  enum column_id column)
{
	(void)totals;
	return entry_amount(entry, COL_INTERVAL_NS)
		       ? entry_number(entry, column) / entry_number(entry, COL_INTERVAL_NS)
		       : NAN;
}

static const struct entry_column loss_columns[] = {
	{ "Source", CELL_TEXT, .column = COL_SOURCE },
	{ "Cause", CELL_CODE, .column = COL_CAUSE },
	{ "Lost", CELL_COUNT, .column = COL_COUNT_LOST },
	{ "Unit", CELL_TEXT, .column = COL_UNIT },
	{ "Remedy", CELL_TEXT, .text = remedy_of },
	{ 0 },
};

static const struct entry_column blind_columns[] = {
	{ "File", CELL_CODE, .column = COL_NAME },
	{ "Times", CELL_COUNT, .column = COL_CALLS },
	{ "Time in which calls may be missing", CELL_TIME, .column = COL_DURATION_NS },
	{ 0 },
};

static const struct entry_column thinned_columns[] = {
	{ "Source", CELL_TEXT, .column = COL_SOURCE },
	{ "Probes", CELL_CODE, .column = COL_NAME },
	{ "Off for", CELL_TIME, .column = COL_UNOBSERVED_NS },
	{ "Of the time in which they were thinned", CELL_SHARE, COL_UNOBSERVED_NS, .has_bar = true,
	  .number = of_interval },
	{ 0 },
};

static void begin_list(struct html_page *page, const char *class, const char *heading)
{
	fprintf(page->out, "<div class=\"remarks %s\">", class);
	html_heading(page, "%s", heading);
	fputs("<ul>", page->out);
}

/* Takes over `texts`. */
static void write_texts(struct html_page *page, const char *class, const char *heading,
			json_t *texts)
{
	if (json_array_size(texts)) {
		begin_list(page, class, heading);
		for (size_t i = 0; i < json_array_size(texts); i++) {
			fputs("<li>", page->out);
			html_escape(page, json_string_value(json_array_get(texts, i)));
		}
		fputs("</ul></div>\n", page->out);
	}
	json_decref(texts);
}

static void write_remarks(struct html_page *page, const char *class, const char *heading,
			  const struct tally *remarks, enum column_id column)
{
	if (!remarks->entries)
		return;
	begin_list(page, class, heading);
	for (const struct entry *remark = remarks->entries; remark; remark = remark->hh.next) {
		fputs("<li><b>", page->out);
		html_escape(page, row_text(&remark->row, COL_SOURCE));
		fputs("</b> ", page->out);
		html_escape(page, row_text(&remark->row, column));
	}
	fputs("</ul></div>\n", page->out);
}

static void add_count(json_t *list, const char *what, uint64_t count)
{
	if (count)
		json_array_append_new(list, json_sprintf("%s: %s", what, words_count(count).text));
}

static json_t *list_warnings(const struct totals *totals, const struct overview *overview)
{
	json_t *list = caveats_warnings(totals);

	add_count(list, "lost by the end row, which the loss rows read do not explain",
		  overview->lost - totals->lost);
	add_count(list, "earlier steps and calls that count in the totals alone, to bound memory",
		  cluster_trimmed_rows(totals->cluster));
	add_count(list, "rows of processes or groups that were too many to merge",
		  cluster_refused_rows(totals->cluster));
	add_count(list, "readings of GPUs and hosts that were too many to chart",
		  node_series_dropped(totals->node_series));
	return list;
}

static void write_key_figures(struct html_page *page, const struct overview *overview)
{
	html_key_figures(page);
	if (overview->lost)
		html_key_figure(page, "Lost", "some", "counts may be too low");
	else
		html_key_figure(page, "Lost", overview->unfinished ? "none so far" : "none", NULL);
	if (overview->peak_memory_bytes) {
		html_key_figure(page, "stepscope's CPU time", words_duration(overview->cpu_ns).text,
				"without its probes");
		html_key_figure(page, "stepscope's memory",
				words_bytes(overview->peak_memory_bytes).text, "at its peak");
	}
	html_key_figures_end(page);
}

static void write_overhead(struct html_page *page)
{
	for (const struct entry *each = page->totals->overhead.entries; each;
	     each = each->hh.next) {
		double share = of_interval(page->totals, each, COL_OVERHEAD_NS);

		if (isfinite(share))
			html_note(page,
				  "The probes of %s took ~%.2f%% of the busiest thread's time; the "
				  "budget is %g%%.",
				  row_text(&each->row, COL_SOURCE) ?: "a source", 100 * share,
				  100 * row_real(&each->row, COL_BUDGET_RATIO));
	}
}

void html_caveats(struct html_page *page)
{
	const struct totals *totals = page->totals;
	struct overview overview = totals_overview(totals);

	html_section(page, "caveats", "Lost or not seen");
	write_key_figures(page, &overview);
	write_overhead(page);
	write_texts(page, "warnings", "Warnings", list_warnings(totals, &overview));
	write_texts(page, "unchecked", "Not checked", caveats_unchecked(totals));
	html_entries(page, "loss-table", "Losses", tally_by_label(&totals->losses), loss_columns);
	html_entries(page, "blind-table", "Blind until new code was probed",
		     tally_by_weight(&totals->unprobed), blind_columns);
	html_entries(page, "thinned-table", "Thinned by --max-overhead",
		     tally_by_weight(&totals->thinned), thinned_columns);
	fputs("<div class=\"remark-columns\">", page->out);
	write_remarks(page, "notes", "Notes", &totals->notes, COL_MESSAGE);
	write_texts(page, "estimates", "Estimates, marked ~", caveats_estimates(totals));
	write_remarks(page, "unseen", "Not seen", &totals->blind, COL_MESSAGE);
	write_remarks(page, "off", "Sources that were off", &totals->off, COL_MESSAGE);
	write_remarks(page, "methods", "Methods", &totals->methods, COL_NAME);
	fputs("</div>\n", page->out);
}
