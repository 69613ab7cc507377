/* The parts that the sections of the HTML report are made of. */
#include "output/html/page.h"

#include <math.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include "output/chart/svg.h"

#define UNKNOWN "–"

void html_escape(struct html_page *page, const char *text)
{
	svg_escape(page->out, text);
}

__attribute__((format(printf, 3, 0))) static void enclose(struct html_page *page,
							  const char *before, const char *format,
							  va_list arguments, const char *after)
{
	char *text;

	fputs(before, page->out);
	if (vasprintf(&text, format, arguments) >= 0) {
		html_escape(page, text);
		free(text);
	}
	fputs(after, page->out);
}

#define TEXT_BETWEEN(name, before, after)                          \
	void name(struct html_page *page, const char *format, ...) \
	{                                                          \
		va_list arguments;                                 \
                                                                   \
		va_start(arguments, format);                       \
		enclose(page, before, format, arguments, after);   \
		va_end(arguments);                                 \
	}

TEXT_BETWEEN(html_text, "", "")
TEXT_BETWEEN(html_heading, "<h3>", "</h3>\n")
TEXT_BETWEEN(html_paragraph, "<p>", "</p>\n")
TEXT_BETWEEN(html_note, "<p class=\"note\">", "</p>\n")
TEXT_BETWEEN(html_fold, "<details><summary>", "</summary>\n")
TEXT_BETWEEN(html_cell, "<td>", "</td>")

void html_section(struct html_page *page, const char *id, const char *title)
{
	if (page->section_count == HTML_MOST_SECTIONS)
		abort();
	fprintf(page->out, "%s<section id=\"%s\">\n<h2>%s</h2>\n",
		page->section_count ? "</section>\n" : "", id, title);
	page->sections[page->section_count].id = id;
	page->sections[page->section_count++].title = title;
}

void html_fold_end(struct html_page *page)
{
	fputs("</details>\n", page->out);
}

void html_key_figures(struct html_page *page)
{
	fputs("<dl class=\"key-figures\">\n", page->out);
}

void html_key_figure(struct html_page *page, const char *label, const char *value,
		     const char *remark)
{
	fputs("<div><dt>", page->out);
	html_escape(page, label);
	fputs("</dt><dd>", page->out);
	html_escape(page, value);
	if (remark) {
		fputs("</dd><dd class=\"note\">", page->out);
		html_escape(page, remark);
	}
	fputs("</dd></div>\n", page->out);
}

void html_key_figures_end(struct html_page *page)
{
	fputs("</dl>\n", page->out);
}

void html_grid(struct html_page *page)
{
	fputs("<div class=\"figures\">\n", page->out);
}

void html_grid_end(struct html_page *page)
{
	fputs("</div>\n", page->out);
}

void html_figure(struct html_page *page)
{
	fputs("<figure>\n", page->out);
}

void html_figure_end(struct html_page *page)
{
	fputs("</figure>\n", page->out);
}

void html_table(struct html_page *page, const char *id, const char *headings)
{
	fputs("<div class=\"table\"><table class=\"sortable\" id=\"", page->out);
	html_escape(page, id);
	fputs("\">\n<thead><tr>", page->out);
	while (*headings) {
		bool is_number = *headings == '>';
		size_t length = strcspn(headings, "|");

		fprintf(page->out, "<th%s>", is_number ? " class=\"number\"" : "");
		html_text(page, "%.*s", (int)(length - is_number), headings + is_number);
		fputs("</th>", page->out);
		headings += length + (headings[length] == '|');
	}
	fputs("</thead>\n<tbody>", page->out);
}

void html_row(struct html_page *page)
{
	fputs("\n<tr>", page->out);
}

void html_cell_code(struct html_page *page, const char *text)
{
	fputs("<td class=\"code\">", page->out);
	html_escape(page, text);
	fputs("</td>", page->out);
}

void html_cell_bar(struct html_page *page, double value, const char *words, double share)
{
	fputs("<td class=\"number\"", page->out);
	if (isfinite(value))
		fprintf(page->out, " data-value=\"%.17g\"", value);
	if (isfinite(value) && isfinite(share))
		fprintf(page->out, " data-share=\"%.3f\"", fmin(fmax(share, 0), 1));
	fputc('>', page->out);
	html_escape(page, isfinite(value) ? words : UNKNOWN);
	fputs("</td>", page->out);
}

void html_cell_number(struct html_page *page, double value, const char *words)
{
	html_cell_bar(page, value, words, NAN);
}

void html_cell_value(struct html_page *page, enum chart_unit unit, double value)
{
	html_cell_number(page, value, scale_value_words(unit, value).text);
}

void html_table_end(struct html_page *page)
{
	fputs("\n</tbody></table></div>\n", page->out);
}

/* In JSON, < stands only within strings; without it nothing can end a script element. */
static int write_json(const char *text, size_t length, void *out)
{
	for (size_t i = 0; i < length; i++) {
		if (text[i] == '<')
			fputs("\\u003c", out);
		else
			fputc(text[i], out);
	}
	return 0;
}

void html_data(struct html_page *page, const char *id, json_t *data)
{
	fputs("<script type=\"application/json\" id=\"", page->out);
	html_escape(page, id);
	fputs("\">", page->out);
	json_dump_callback(data ? data : json_null(), write_json, page->out,
			   JSON_COMPACT | JSON_ENSURE_ASCII | JSON_ENCODE_ANY);
	fputs("</script>\n", page->out);
	json_decref(data);
}
