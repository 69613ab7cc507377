/* Annotated source: the lines around each hot line, with their figures in the margin. */
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "analysis/hot_files.h"
#include "output/html/memory.h"

#define OPEN_FILES 3
#define SHADES 8

bool html_link_line(struct html_page *page, const struct site_frame *frame)
{
	for (size_t i = 0; page->sources && frame->file && i < page->sources->count; i++) {
		const struct hot_file *file = &page->sources->items[i];

		if (strcmp(file->path, frame->file) != 0)
			continue;
		for (size_t at = 0; at < file->text_count; at++)
			if (file->text[at].line == frame->line) {
				fprintf(page->out, "<a href=\"#line-%zu-%" PRIu32 "\">", i,
					frame->line);
				return true;
			}
	}
	return false;
}

void html_cell_line(struct html_page *page, const struct site_frame *label, bool inferred)
{
	char *words = site_frame_words(label);

	if (!label) {
		html_cell(page, "–");
	} else {
		fputs("<td class=\"code\" title=\"", page->out);
		html_text(page, "%s\n%s", words, label->file ? label->file : "");
		fputs("\">", page->out);

		bool is_link = html_link_line(page, label);

		html_text(page, "%s%s", inferred ? "~" : "", words);
		fputs(is_link ? "</a>" : "", page->out);
	}
	free(words);
}

static void write_figure(struct html_page *page, const struct line_total *line, enum measure_id id)
{
	uint64_t amount = line ? line->figures.values[id] : 0;
	uint64_t total = page->totals->profile.total.values[id];

	fprintf(page->out, "<td data-column=\"%d\"", id);
	if (!amount) {
		fputc('>', page->out);
		return;
	}
	fprintf(page->out, " class=\"shade%d\" title=\"%s of all\">%s",
		(int)ceil(SHADES * (double)amount / (double)total), words_share(amount, total).text,
		words_about(line->inferred >> id & 1 || figures_estimate(&line->figures, id),
			    words_measure(id, amount))
			.text);
}

/* Tabs are control characters, which the page would spell out. */
static void write_code(struct html_page *page, const char *text)
{
	fputs("<td class=\"text\">", page->out);
	for (const char *end; *text; text = *end ? end + 1 : end) {
		end = strchrnul(text, '\t');
		html_text(page, "%.*s", (int)(end - text), text);
		fputs(*end ? "\t" : "", page->out);
	}
}

static void write_listing(struct html_page *page, const struct hot_file *file, size_t index)
{
	fputs("<div class=\"listing\"><table><thead><tr>", page->out);
	for (size_t i = 0; i < MEASURE_COUNT; i++)
		if (file->measures >> html_measures[i].id & 1)
			fprintf(page->out, "<th data-column=\"%d\">%s", html_measures[i].id,
				html_measures[i].title);
	fputs("<th>Line<th>", page->out);
	for (const struct source_line *text = file->text; text < file->text + file->text_count;
	     text++) {
		const struct line_total *line = hot_file_line(file, text->line);

		if (text == file->text || text[-1].line + 1 != text->line)
			fputs("<tbody>", page->out);
		fprintf(page->out, "<tr id=\"line-%zu-%" PRIu32 "\"%s>", index, text->line,
			line && line->hot ? " class=\"hot\"" : "");
		for (size_t i = 0; i < MEASURE_COUNT; i++)
			if (file->measures >> html_measures[i].id & 1)
				write_figure(page, line, html_measures[i].id);
		fprintf(page->out, "<th>%" PRIu32, text->line);
		write_code(page, text->text);
		fputs("</tr>\n", page->out);
	}
	fputs("</table></div>", page->out);
}

static const char *doubt_about(const struct hot_file *file)
{
	if (file->shorter)
		return "not the file that ran: it lacks a recorded line";
	return file->newer
		       ? "changed or copied after the recording began, so its lines may have moved"
		       : NULL;
}

static void write_file(struct html_page *page, const struct hot_file *file, size_t index, bool open)
{
	fprintf(page->out, "<details class=\"source-file\"%s><summary>", open ? " open" : "");
	html_escape(page, file->found);
	if (doubt_about(file))
		fprintf(page->out, " <span class=\"doubt\">%s</span>", doubt_about(file));
	fputs("</summary>", page->out);
	write_listing(page, file, index);
	fputs("</details>\n", page->out);
}

static void write_states(struct html_page *page, const struct hot_files *files, size_t shown)
{
	html_fold(page, "Files that have hot lines: %zu embedded, %zu not", shown,
		  files->count - shown);
	html_table(page, "source-table", "Recorded as|Read from|State");
	for (const struct hot_file *file = files->items; file < files->items + files->count;
	     file++) {
		const char *why =
			file->state == SOURCE_EMBEDDED ? doubt_about(file) : file->refusal;

		html_row(page);
		html_cell_code(page, file->path);
		html_cell_code(page, file->found);
		html_cell(page, "%s%s%s",
			  file->state == SOURCE_EMBEDDED ? "embedded"
			  : why				 ? "refused"
							 : "not found",
			  why ? ": " : "", why ? why : "");
	}
	html_table_end(page);
	html_fold_end(page);
}

void html_source(struct html_page *page)
{
	const struct hot_files *files = page->sources;
	size_t shown = 0;

	if (!files || !files->count)
		return;
	html_section(page, "source", "Source");
	html_note(page, "A line's figures include the libraries that it called, but not your other "
			"functions. Darker is a larger share; ~ marks an estimate.");
	fputs("<div id=\"source-columns\" class=\"flame-tabs\"></div>", page->out);
	for (size_t i = 0; i < files->count; i++)
		if (files->items[i].text_count)
			write_file(page, &files->items[i], i, shown++ < OPEN_FILES);
	write_states(page, files, shown);
}
