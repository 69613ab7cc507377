/* Writes Markdown: CommonMark, with GitHub's tables. */
#include "output/markdown/markup.h"

#include <ctype.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#include "model/text.h"

static bool is_alphanumeric(char c)
{
	return isalnum((unsigned char)c);
}

/* Whether the character at `c` would be markup. Others stay as they are, for those who read the
 * source. */
static bool needs_escape(const char *start, const char *c)
{
	if (*c == '_')
		return c == start || !is_alphanumeric(c[-1]) || !is_alphanumeric(c[1]);
	if (strchr("\\`*[]|~$#@", *c))
		return true;
	/* What would start a list or underline a heading. */
	if (strchr("-+=", *c))
		return c == start;
	if (strchr(".)", *c) && c > start && c == start + strspn(start, "0123456789") &&
	    (!c[1] || c[1] == ' '))
		return true;
	/* What GitHub would make a link of. */
	if (*c == ':')
		return c[1] == '/';
	return *c == '.' && c - start >= 3 && !strncasecmp(c - 3, "www", 3);
}

__attribute__((format(printf, 2, 0))) static void print_escaped(FILE *out, const char *format,
								va_list arguments)
{
	char *text;

	if (vasprintf(&text, format, arguments) < 0)
		return;

	char *safe = text_for_terminal(text);
	/* Indented text would be code. */
	const char *start = safe + strspn(safe, " ");

	if (start > safe)
		fputc(' ', out);
	for (const char *c = start; *c; c++) {
		if (strchr("<>&", *c))
			fputs(*c == '<' ? "&lt;" : *c == '>' ? "&gt;" : "&amp;", out);
		else
			fprintf(out, "%s%c", needs_escape(start, c) ? "\\" : "", *c);
	}
	free(safe);
	free(text);
}

#define PRINT_ARGUMENTS(out, format)                   \
	do {                                           \
		va_list arguments;                     \
		va_start(arguments, format);           \
		print_escaped(out, format, arguments); \
		va_end(arguments);                     \
	} while (0)

void markdown_text(FILE *out, const char *format, ...)
{
	PRINT_ARGUMENTS(out, format);
}

void markdown_heading(FILE *out, int level, const char *format, ...)
{
	fprintf(out, "%.*s ", level, "######");
	PRINT_ARGUMENTS(out, format);
	fputs("\n\n", out);
}

void markdown_paragraph(FILE *out, const char *format, ...)
{
	PRINT_ARGUMENTS(out, format);
	fputs("\n\n", out);
}

void markdown_item(FILE *out, const char *lead, const char *format, ...)
{
	fputs("- ", out);
	if (lead) {
		fputs("**", out);
		markdown_text(out, "%s", lead);
		fputs("** ", out);
	}
	PRINT_ARGUMENTS(out, format);
	fputc('\n', out);
}

void markdown_table(FILE *out, const char *columns)
{
	for (int line = 0; line < 2; line++) {
		const char *column = columns;

		do {
			bool right = *column == '>';
			int length = (int)strcspn(column += right, "|");

			if (line)
				fputs(right ? "|--:" : "|---", out);
			else
				markdown_cell(out, "%.*s", length, column);
			column += length;
		} while (*column++);
		markdown_end_row(out);
	}
}

void markdown_cell(FILE *out, const char *format, ...)
{
	fputs("| ", out);
	PRINT_ARGUMENTS(out, format);
	fputc(' ', out);
}

void markdown_end_row(FILE *out)
{
	fputs("|\n", out);
}

void markdown_end(FILE *out)
{
	fputc('\n', out);
}

void markdown_image(FILE *out, const char *description, const char *file)
{
	fputs("![", out);
	markdown_text(out, "%s", description);
	fprintf(out, "](%s)\n\n", file);
}

/* Indented, because no text can end such a block early, as it could a fenced one. */
void markdown_verbatim(FILE *out, const char *lines)
{
	for (const char *line = lines + strspn(lines, "\n"); *line;) {
		int length = (int)strcspn(line, "\n");

		fprintf(out, "%s%.*s\n", length ? "    " : "", length, line);
		line += length + (line[length] == '\n');
	}
	fputc('\n', out);
}
