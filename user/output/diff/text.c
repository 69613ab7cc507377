/* A comparison as text in 80 columns. */
#include <stdlib.h>
#include <sys/param.h>

#include "analysis/diff/wording.h"
#include "model/text.h"
#include "output/diff/diff.h"
#include "output/screen.h"

#define LABEL_WIDTH 19
#define LINE_WIDTH 58

static void print_heading(FILE *out, const char *name)
{
	fprintf(out, "\n%-*s %9s %9s %7s  %-14s %s\n", LABEL_WIDTH, name, "Before", "After",
		"Change", "99% interval", "Verdict");
}

static void print_compared(FILE *out, const struct compared *compared)
{
	char *label = wording_label(compared->id, compared->subject, compared->per);
	char *safe = text_for_terminal(label);
	bool is_long = text_width(safe) > LABEL_WIDTH - 1;

	/* The end of a port's name is what tells it from its siblings, so it is not cut off. */
	if (is_long)
		screen_paragraph(out, "", 1, "%s", label);
	screen_cell(out, LABEL_WIDTH, " %s", is_long ? "" : label);
	fprintf(out, " %9s %9s %7s  %-14s %s\n", wording_side(compared, BEFORE).text,
		wording_side(compared, AFTER).text, wording_change(compared).text,
		wording_interval(compared).text, wording_verdict(compared->change.verdict));
	if (compared->id == QUANTITY_HOTTEST_PORT && compared->where[BEFORE] &&
	    compared->where[AFTER])
		screen_paragraph(out, "", 3, "%s before, %s after", compared->where[BEFORE],
				 compared->where[AFTER]);
	free(safe);
	free(label);
}

static void print_measures(FILE *out, const struct compared_list *list)
{
	if (!list->count)
		fputs("\nNeither run recorded a measure that can be compared.\n", out);
	for (size_t i = 0; i < list->count; i++) {
		bool is_bandwidth = list->items[i].id == QUANTITY_BANDWIDTH;

		if (!i || (is_bandwidth && list->items[i - 1].id != QUANTITY_BANDWIDTH))
			print_heading(out, is_bandwidth ? "Bus bandwidth" : "Measure");
		print_compared(out, &list->items[i]);
	}
}

static void print_ports(FILE *out, const struct compared_list *ports, size_t top)
{
	if (ports->count)
		print_heading(out, "Ports that changed");
	for (size_t i = 0; i < MIN(ports->count, top); i++)
		print_compared(out, &ports->items[i]);
	if (ports->count > top)
		fprintf(out, " and %zu more; --top shows them\n", ports->count - top);
}

static void print_lines(FILE *out, const struct comparison *comparison)
{
	for (size_t i = 0; i < comparison->line_count; i++) {
		const struct changed_line *line = &comparison->lines[i];
		char *label = wording_label(line->id, NULL, line->per), *words = wording_line(line);

		if (!i || line->id != line[-1].id) {
			fputc('\n', out);
			screen_cell(out, LINE_WIDTH, "%s: the lines that changed most", label);
			fprintf(out, " %10s %10s\n", "Before", "After");
		}
		screen_cell(out, LINE_WIDTH, " %s", words);
		fprintf(out, " %10s %10s\n", wording_line_side(line, BEFORE).text,
			wording_line_side(line, AFTER).text);
		free(words);
		free(label);
	}
}

static void print_findings(FILE *out, const struct comparison *comparison, size_t top)
{
	size_t alike = 0;

	for (size_t i = 0; i < comparison->finding_count; i++) {
		const struct changed_finding *changed = &comparison->findings[i];

		if (!i || wording_fate(changed) != wording_fate(changed - 1)) {
			fprintf(out, "\nFindings: %s\n", wording_fate(changed));
			alike = 0;
		}
		if (++alike <= top)
			screen_paragraph(out, " -", 3, "%s: %s", changed->finding->rule,
					 changed->finding->summary);
		else if (alike == top + 1)
			fputs(" and more; --top shows them\n", out);
	}
}

void diff_print_text(FILE *out, const struct comparison *comparison, const struct gates *gates,
		     size_t top)
{
	for (enum side side = 0; side < SIDES; side++) {
		char *words = wording_run(comparison, side);

		screen_paragraph(out, side == BEFORE ? "Before" : "After", 8, "%s", words);
		free(words);
	}
	print_measures(out, &comparison->measures);
	print_ports(out, &comparison->ports, top);
	print_lines(out, comparison);
	print_findings(out, comparison, top);
	fputc('\n', out);
	for (size_t i = 0; i < json_array_size(comparison->caveats); i++)
		screen_paragraph(out, "Note", 8, "%s",
				 json_string_value(json_array_get(comparison->caveats, i)));
	screen_paragraph(out, "Method", 8, "%s", wording_method);
	if (gates->count)
		fputs("\nGates\n", out);
	for (size_t i = 0; i < gates->count; i++) {
		const struct gate *gate = &gates->items[i];
		char label[16];

		snprintf(label, sizeof(label), " %s", gate_outcome_names[gate->outcome]);
		screen_paragraph(out, label, 12, "%s. %s", gate->text, gate->reason);
	}
}
