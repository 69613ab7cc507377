/* The summary's last lines: what was lost, estimated or not seen, and what the trace cost. */
#include <stdlib.h>
#include <sys/param.h>

#include "analysis/caveats.h"
#include "analysis/words.h"
#include "output/screen.h"
#include "output/sections.h"

#define NOTES_SHOWN 5

static void print_loss(FILE *out, const char *label, const struct entry *loss)
{
	const char *unit = row_text(&loss->row, COL_UNIT), *bytes = strstr(unit, "_bytes");
	const char *source = row_text(&loss->row, COL_SOURCE);
	const char *cause = row_text(&loss->row, COL_CAUSE);
	const char *remedy = caveats_remedy(cause);

	if (bytes)
		screen_paragraph(out, label, SECTION_INDENT, "%s of %.*s (%s: %s)%s%s",
				 words_bytes(loss->weight).text, (int)(bytes - unit), unit, source,
				 cause, remedy ? "; " : "", remedy ?: "");
	else
		screen_paragraph(out, label, SECTION_INDENT, "%s %s (%s: %s)%s%s",
				 words_count(loss->weight).text, unit, source, cause,
				 remedy ? "; " : "", remedy ?: "");
}

static void print_losses(FILE *out, const struct totals *totals, const struct overview *overview)
{
	const struct entry **losses = tally_by_label(&totals->losses);
	const char *label = "Lost";

	for (const struct entry **loss = losses; *loss; loss++, label = "")
		print_loss(out, label, *loss);
	if (overview->lost > totals->lost)
		screen_paragraph(out, label, SECTION_INDENT,
				 "%s by the end row, which the loss rows read do not explain",
				 words_count(overview->lost - totals->lost).text);
	else if (!*losses)
		screen_paragraph(out, label, SECTION_INDENT, "%s",
				 overview->unfinished ? "none so far" : "none");
	free(losses);
}

static void print_blind(FILE *out, const struct totals *totals)
{
	uint64_t times = 0, duration_ns = 0;

	for (const struct entry *file = totals->unprobed.entries; file; file = file->hh.next) {
		times += entry_amount(file, COL_CALLS);
		duration_ns += entry_amount(file, COL_DURATION_NS);
	}
	if (times)
		screen_paragraph(
			out, "Blind", SECTION_INDENT,
			"%s time%s, %s in all, until new code was probed; calls may be missing",
			words_count(times).text, times == 1 ? "" : "s",
			words_duration(duration_ns).text);
}

/* Takes over `texts`. */
static void print_each(FILE *out, const char *label, json_t *texts)
{
	for (size_t i = 0; i < json_array_size(texts); i++)
		screen_paragraph(out, label, SECTION_INDENT, "%s",
				 json_string_value(json_array_get(texts, i)));
	json_decref(texts);
}

static void print_estimates(FILE *out, const struct totals *totals)
{
	json_t *estimates = caveats_estimates(totals);
	char *list = NULL;

	for (size_t i = 0; i < json_array_size(estimates); i++)
		screen_list(&list, "; ", "%s", json_string_value(json_array_get(estimates, i)));
	if (list)
		screen_paragraph(out, "Estimates", SECTION_INDENT, "marked ~: %s", list);
	free(list);
	json_decref(estimates);
}

static void print_notes(FILE *out, const struct tally *notes)
{
	size_t shown = 0;

	for (const struct entry *note = notes->entries; note && shown < NOTES_SHOWN;
	     note = note->hh.next, shown++)
		screen_paragraph(out, "Note", SECTION_INDENT, "%s: %s",
				 row_text(&note->row, COL_SOURCE),
				 row_text(&note->row, COL_MESSAGE));
	if (shown < tally_count(notes))
		screen_paragraph(out, "", SECTION_INDENT,
				 "and %zu more; report -f json has them all",
				 tally_count(notes) - shown);
}

/* One paragraph, which names a source once for a run of its remarks. */
static void print_remarks(FILE *out, const char *label, const struct tally *remarks,
			  enum column_id column)
{
	const char *previous = NULL;
	char *list = NULL;

	for (const struct entry *remark = remarks->entries; remark; remark = remark->hh.next) {
		const char *source = row_text(&remark->row, COL_SOURCE);
		const char *text = row_text(&remark->row, column);

		if (previous && !strcmp(source, previous))
			screen_list(&list, "; ", "%s", text);
		else
			screen_list(&list, "; ", "%s: %s", source, text);
		previous = source;
	}
	if (list)
		screen_paragraph(out, label, SECTION_INDENT, "%s", list);
	free(list);
}

static void print_overhead(FILE *out, const struct tally *overhead)
{
	char *list = NULL;

	for (const struct entry *each = overhead->entries; each; each = each->hh.next)
		screen_list(&list, ", ", "%s ~%.2f%%", row_text(&each->row, COL_SOURCE),
			    100 * (double)each->weight /
				    (double)MAX(entry_amount(each, COL_INTERVAL_NS), 1));
	if (list)
		screen_paragraph(out, "Overhead", SECTION_INDENT,
				 "%s of the busiest thread's time; the budget is %g%%", list,
				 100 * row_real(&overhead->entries->row, COL_BUDGET_RATIO));
	free(list);
}

void section_caveats(FILE *out, const struct totals *totals)
{
	struct overview overview = totals_overview(totals);

	fputc('\n', out);
	print_losses(out, totals, &overview);
	print_blind(out, totals);

	json_t *warnings = caveats_warnings(totals);

	/* The first names the filters, as the title has. */
	if (totals->selection)
		json_array_remove(warnings, 0);
	print_each(out, "Warning", warnings);
	print_each(out, "Unchecked", caveats_unchecked(totals));
	print_notes(out, &totals->notes);
	print_estimates(out, totals);
	print_remarks(out, "Methods", &totals->methods, COL_NAME);
	print_remarks(out, "Not seen", &totals->blind, COL_MESSAGE);
	print_remarks(out, "Off", &totals->off, COL_MESSAGE);
	print_overhead(out, &totals->overhead);
	if (overview.peak_memory_bytes)
		screen_paragraph(out, "Cost", SECTION_INDENT,
				 "%s of CPU and %s for stepscope itself, without its probes",
				 words_duration(overview.cpu_ns).text,
				 words_bytes(overview.peak_memory_bytes).text);
}
