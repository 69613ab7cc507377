/* Writes CSV cells. */
#include "output/csv.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "model/text.h"

static void start_cell(struct csv *csv)
{
	if (csv->in_line)
		fputc(',', csv->out);
	csv->in_line = true;
}

void csv_text(struct csv *csv, const char *text)
{
	start_cell(csv);
	if (!text)
		return;

	char *safe = text_for_terminal(text);
	char first = safe[strspn(safe, " ")];
	bool formula = first && strchr("=+-@", first);
	/* In many locales a spreadsheet splits at semicolons. */
	bool quoted = csv->quotes_all_text || formula || strpbrk(safe, "\",;");

	if (quoted)
		fputs(formula ? "\"'" : "\"", csv->out);
	for (const char *c = safe; *c; c++) {
		if (*c == '"')
			fputc('"', csv->out);
		fputc(*c, csv->out);
	}
	if (quoted)
		fputc('"', csv->out);
	free(safe);
}

void csv_integer(struct csv *csv, int64_t value)
{
	start_cell(csv);
	fprintf(csv->out, "%" PRId64, value);
}

void csv_real(struct csv *csv, double value)
{
	start_cell(csv);
	if (isfinite(value))
		fprintf(csv->out, fabs(value) >= 1e9 && fabs(value) < 1e20 ? "%.0f" : "%.9g",
			value);
}

void csv_boolean(struct csv *csv, bool value)
{
	start_cell(csv);
	fputs(value ? "true" : "false", csv->out);
}

void csv_fraction(struct csv *csv, double value)
{
	char text[32];

	start_cell(csv);
	if (!isfinite(value))
		return;
	snprintf(text, sizeof(text), "%.15g", value);
	fprintf(csv->out, "%s%s", text, strpbrk(text, ".e") ? "" : ".0");
}

void csv_end_line(struct csv *csv)
{
	fputs("\r\n", csv->out);
	csv->in_line = false;
}

void csv_heading(struct csv *csv, const char *names)
{
	fputs(names, csv->out);
	csv_end_line(csv);
}
