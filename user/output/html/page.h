/*
 * The parts that the sections of the HTML report are made of. All text may hold any bytes, and is
 * escaped here; NULL is empty. A value that is not finite is unknown, and is shown as a dash.
 *
 * The build embeds every .css and .js file of this folder. The page's policy admits only those:
 * markup has no `style` or `on...` attributes, and no script of its own.
 */
#pragma once

#include "analysis/totals.h"
#include "output/chart/chart.h"

#define HTML_MOST_SECTIONS 32
#define HTML_FORMAT(at) __attribute__((format(printf, at, (at) + 1)))

struct hot_files;

struct html_page {
	FILE *out;
	const struct totals *totals;
	const struct hot_files *sources; /* NULL without --embed-source */
	struct {
		const char *id, *title;
	} sections[HTML_MOST_SECTIONS];
	size_t section_count;
};

/* Each writes the sections for which there is data. */
void html_memory_sections(struct html_page *page);
void html_device_sections(struct html_page *page);
void html_caveats(struct html_page *page);

/* Ends the section before, and enters the navigation. Both are constants; `id` is the anchor. */
void html_section(struct html_page *page, const char *id, const char *title);

void html_escape(struct html_page *page, const char *text); /* also for a quoted attribute */
void html_text(struct html_page *page, const char *format, ...) HTML_FORMAT(2);
void html_heading(struct html_page *page, const char *format, ...) HTML_FORMAT(2);
void html_paragraph(struct html_page *page, const char *format, ...) HTML_FORMAT(2);
void html_note(struct html_page *page, const char *format, ...) HTML_FORMAT(2); /* small, faint */

/* A part that is closed until its summary is clicked. */
void html_fold(struct html_page *page, const char *format, ...) HTML_FORMAT(2);
void html_fold_end(struct html_page *page);

/* A row of large numbers. `remark` may be NULL. */
void html_key_figures(struct html_page *page);
void html_key_figure(struct html_page *page, const char *label, const char *value,
		     const char *remark);
void html_key_figures_end(struct html_page *page);

/* Figures between these stand side by side, where the window is wide enough. */
void html_grid(struct html_page *page);
void html_grid_end(struct html_page *page);

/* Around one chart, whose frame is `inlined`. */
void html_figure(struct html_page *page);
void html_figure_end(struct html_page *page);

/*
 * `headings` is like "Name|>Calls", where > marks a column of numbers. A click on a heading sorts.
 * A long table has a filter, and shows its first rows until asked for all.
 */
void html_table(struct html_page *page, const char *id, const char *headings);
void html_row(struct html_page *page); /* starts one */
void html_cell(struct html_page *page, const char *format, ...) HTML_FORMAT(2);
void html_cell_code(struct html_page *page, const char *text); /* a symbol or a path */
void html_cell_number(struct html_page *page, double value, const char *words);
void html_cell_value(struct html_page *page, enum chart_unit unit, double value);
void html_cell_bar(struct html_page *page, double value, const char *words, double share);
void html_table_end(struct html_page *page);

/* Takes over `data`, whose strings come from text_to_json(). Scripts get it by page.data(id). */
void html_data(struct html_page *page, const char *id, json_t *data);
