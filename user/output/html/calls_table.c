/* A table of a tally's entries, from a list of its columns. */
#include "output/html/calls_table.h"

#include <math.h>
#include <stdlib.h>

#include "analysis/fabric/port_words.h"
#include "model/alloc.h"
#include "output/chart/scale.h"

#define MOST_ROWS 1024
#define MOST_COLUMNS 16
#define MILLION 1000000

double entry_number(const struct entry *entry, enum column_id column)
{
	if (!row_has(&entry->row, column))
		return NAN;

	double value = columns[column].type == TYPE_REAL ? row_real(&entry->row, column)
							 : (double)row_integer(&entry->row, column);

	return value >= 0 ? value : NAN;
}

char *entry_host(const struct totals *totals, const struct entry *entry)
{
	return tally_count(&totals->hosts) > 1 && entry->row.host ? alloc_string(entry->row.host)
								  : NULL;
}

static uint64_t whole(double value)
{
	return value < 0x1p63 ? (uint64_t)fmax(round(value), 0) : INT64_MAX;
}

static struct words words_as(enum cell_format format, double value)
{
	switch (format) {
	case CELL_ID:
		return words_format("%.0f", value);
	case CELL_BYTES:
		return words_bytes(whole(value));
	case CELL_TIME:
		return words_duration(whole(value));
	case CELL_SHARE:
		return words_share(whole(fmin(value, 1) * MILLION), MILLION);
	case CELL_BYTE_RATE:
		return words_format("%s", scale_value_words(CHART_BYTE_RATE, value).text);
	case CELL_WATTS:
		return words_format("%s W", words_count(whole(value)).text);
	case CELL_CELSIUS:
		return words_format("%s °C", words_count(whole(value)).text);
	case CELL_HERTZ:
		return words_format("%s MHz", words_count(whole(value / MILLION)).text);
	default:
		return words_count(whole(value));
	}
}

void html_cell_as(struct html_page *page, enum cell_format format, double value)
{
	html_cell_number(page, value, words_as(format, value).text);
}

void html_key_figure_as(struct html_page *page, const char *label, enum cell_format format,
			double value, const char *remark)
{
	if (isfinite(value))
		html_key_figure(page, label, words_as(format, value).text, remark);
}

static double number_in(const struct totals *totals, const struct entry_column *column,
			const struct entry *entry)
{
	return column->number ? column->number(totals, entry, column->column)
			      : entry_number(entry, column->column);
}

static char *text_in(const struct totals *totals, const struct entry_column *column,
		     const struct entry *entry)
{
	if (column->text)
		return column->text(totals, entry);
	return row_has(&entry->row, column->column)
		       ? alloc_string(row_text(&entry->row, column->column))
		       : NULL;
}

/* NAN where no entry has a value, and 0 for text. */
static double greatest_in(const struct totals *totals, const struct entry_column *column,
			  const struct entry **entries, size_t count)
{
	double greatest = NAN;

	for (size_t i = 0; i < count; i++) {
		char *text =
			column->format <= CELL_CODE ? text_in(totals, column, entries[i]) : NULL;

		if (column->format > CELL_CODE)
			greatest = fmax(greatest, number_in(totals, column, entries[i]));
		else if (text)
			greatest = 0;
		free(text);
	}
	return greatest;
}

static void write_cell(struct html_page *page, const struct entry_column *column,
		       const struct entry *entry, double greatest)
{
	if (column->format <= CELL_CODE) {
		char *text = text_in(page->totals, column, entry);

		if (text && column->format == CELL_CODE)
			html_cell_code(page, text);
		else
			html_cell(page, "%s", text ?: "–");
		free(text);
		return;
	}

	double value = number_in(page->totals, column, entry);
	double full = column->format == CELL_SHARE ? 1 : greatest;
	struct words words = words_as(column->format, value);

	if (column->is_rough)
		words = words_about(true, words);
	else if (!column->is_unscaled)
		words = words_scaled(entry, words);
	if (column->has_bar && isfinite(value))
		html_cell_bar(page, value, words.text, full > 0 ? value / full : 0);
	else
		html_cell_number(page, value, words.text);
}

void html_entries(struct html_page *page, const char *id, const char *heading,
		  const struct entry **entries, const struct entry_column *list)
{
	double greatest[MOST_COLUMNS];
	char *headings = NULL;
	size_t count = 0, width = 0;

	while (entries[count])
		count++;

	size_t shown = count < MOST_ROWS ? count : MOST_ROWS;

	for (; width < MOST_COLUMNS && list[width].heading; width++) {
		greatest[width] = greatest_in(page->totals, &list[width], entries, shown);
		if (!isnan(greatest[width]))
			words_append(&headings, "|", "%s%s",
				     list[width].format > CELL_CODE ? ">" : "",
				     list[width].heading);
	}
	if (headings) {
		if (heading)
			html_heading(page, "%s", heading);
		html_table(page, id, headings);
		for (size_t row = 0; row < shown; row++) {
			html_row(page);
			for (size_t i = 0; i < width; i++)
				if (!isnan(greatest[i]))
					write_cell(page, &list[i], entries[row], greatest[i]);
		}
		html_table_end(page);
	}
	if (shown < count)
		html_note(page, "The first %s of %s; report -f json has them all.",
			  words_count(shown).text, words_count(count).text);
	free(headings);
	free(entries);
}
