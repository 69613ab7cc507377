/* The before-and-after report: a Markdown page, with its figures and data beside it. */
#include <math.h>
#include <stdlib.h>
#include <sys/param.h>

#include "analysis/diff/wording.h"
#include "model/alloc.h"
#include "output/csv.h"
#include "output/diff/diff.h"
#include "output/markdown/markup.h"

static char *side_with_port(const struct compared *compared, enum side side)
{
	const char *port = compared->where[side];

	return alloc_printf("%s%s%s", wording_side(compared, side).text, port ? " at " : "",
			    port ? port : "");
}

static void write_table(FILE *page, const struct compared_list *list, size_t limit)
{
	markdown_table(page, "Measure|>Before|>After|>Change|>99% interval|Verdict");
	for (size_t i = 0; i < MIN(list->count, limit); i++) {
		const struct compared *compared = &list->items[i];
		char *label = wording_label(compared->id, compared->subject, compared->per);

		markdown_cell(page, "%s%s",
			      compared->id == QUANTITY_BANDWIDTH ? "Bus bandwidth, " : "", label);
		for (enum side side = 0; side < SIDES; side++) {
			char *words = side_with_port(compared, side);

			markdown_cell(page, "%s", words);
			free(words);
		}
		markdown_cell(page, "%s", wording_change(compared).text);
		markdown_cell(page, "%s", wording_interval(compared).text);
		markdown_cell(page, "%s", wording_verdict(compared->change.verdict));
		markdown_end_row(page);
		free(label);
	}
	markdown_end(page);
}

static void write_rows(struct csv *csv, const struct compared_list *list)
{
	for (size_t i = 0; i < list->count; i++) {
		const struct compared *compared = &list->items[i];
		const struct bounded *changes[] = { &compared->change.difference,
						    &compared->change.relative };

		csv_text(csv, quantities[compared->id].name);
		csv_text(csv, compared->subject);
		csv_text(csv, quantity_unit_names[quantities[compared->id].unit]);
		csv_text(csv, compared->per);
		for (enum side side = 0; side < SIDES; side++) {
			const struct estimate *estimate = &compared->sides[side];

			csv_real(csv, estimate->known ? estimate->value : NAN);
			csv_real(csv, estimate->known ? (double)estimate->samples : NAN);
			csv_text(csv, estimate->at_least    ? "at_least"
				      : estimate->estimated ? "estimated"
							    : NULL);
		}
		for (size_t k = 0; k < ARRAY_SIZE(changes); k++) {
			csv_real(csv, changes[k]->value);
			csv_real(csv, changes[k]->low);
			csv_real(csv, changes[k]->high);
		}
		csv_text(csv, verdict_names[compared->change.verdict]);
		csv_end_line(csv);
	}
}

static void write_data(struct bundle *bundle, const struct comparison *comparison)
{
	struct csv csv = { .out = bundle_add(bundle, "changes.csv") };

	csv_heading(&csv, "name,subject,unit,per,before,before_samples,before_mark,after,"
			  "after_samples,after_mark,difference,difference_low,difference_high,"
			  "relative,relative_low,relative_high,verdict");
	write_rows(&csv, &comparison->measures);
	write_rows(&csv, &comparison->ports);
}

static void write_gates(FILE *page, const struct gates *gates)
{
	if (!gates->count)
		return;
	markdown_heading(page, 2, "Gates");
	for (const struct gate *gate = gates->items; gate < gates->items + gates->count; gate++)
		markdown_item(page, gate_outcome_names[gate->outcome], "%s. %s", gate->text,
			      gate->reason);
	markdown_end(page);
}

static void write_lines(FILE *page, const struct comparison *comparison)
{
	if (!comparison->line_count)
		return;
	markdown_heading(page, 2, "The source lines that changed most");
	markdown_table(page, "Measure|Line|>Before|>After");
	for (size_t i = 0; i < comparison->line_count; i++) {
		const struct changed_line *line = &comparison->lines[i];
		char *label = wording_label(line->id, NULL, line->per), *words = wording_line(line);

		markdown_cell(page, "%s", label);
		markdown_cell(page, "%s", words);
		markdown_cell(page, "%s", wording_line_side(line, BEFORE).text);
		markdown_cell(page, "%s", wording_line_side(line, AFTER).text);
		markdown_end_row(page);
		free(words);
		free(label);
	}
	markdown_end(page);
}

static void write_findings(FILE *page, const struct comparison *comparison)
{
	markdown_heading(page, 2, "Findings");
	if (!comparison->finding_count) {
		markdown_paragraph(page, "Neither run has any.");
		return;
	}
	markdown_table(page, "Fate|Rule|Summary|What to try");
	for (size_t i = 0; i < comparison->finding_count; i++) {
		const struct changed_finding *changed = &comparison->findings[i];

		markdown_cell(page, "%s", wording_fate(changed));
		markdown_cell(page, "%s", changed->finding->rule);
		markdown_cell(page, "%s", changed->finding->summary);
		markdown_cell(page, "%s", changed->side == AFTER ? changed->finding->advice : "");
		markdown_end_row(page);
	}
	markdown_end(page);
}

static void write_runs(FILE *page, const struct comparison *comparison)
{
	for (enum side side = 0; side < SIDES; side++) {
		char *words = wording_run(comparison, side);

		markdown_item(page, side == BEFORE ? "Before" : "After", "%s", words);
		free(words);
	}
	for (size_t i = 0; i < json_array_size(comparison->caveats); i++)
		markdown_item(page, "Note", "%s",
			      json_string_value(json_array_get(comparison->caveats, i)));
	markdown_end(page);
}

void diff_write_markdown(struct bundle *bundle, const struct comparison *comparison,
			 const struct gates *gates, size_t top)
{
	FILE *page = bundle_add(bundle, "report.md");

	markdown_heading(page, 1, "Before and after");
	write_runs(page, comparison);
	write_gates(page, gates);
	markdown_heading(page, 2, "Measures");
	if (comparison->measures.count)
		write_table(page, &comparison->measures, SIZE_MAX);
	else
		markdown_paragraph(page, "Neither run recorded a measure that can be compared.");
	if (comparison->common_ports) {
		markdown_heading(page, 2, "Ports that changed");
		markdown_paragraph(page, "%zu of %zu ports moved by 5 points or more.%s",
				   comparison->ports.count, comparison->common_ports,
				   comparison->ports.count > top ? " changes.csv has them all."
								 : "");
	}
	if (comparison->ports.count)
		write_table(page, &comparison->ports, top);
	write_lines(page, comparison);
	write_findings(page, comparison);
	diff_write_figures(page, bundle, comparison, top);
	markdown_heading(page, 2, "Method");
	markdown_paragraph(page, "%s A share's change is in percentage points (pt).",
			   wording_method);
	markdown_paragraph(page, "The tables' data is in changes.csv.");
	write_data(bundle, comparison);
}
