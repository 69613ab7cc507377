/* Lays text out in 80 columns. */
#include "output/screen.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include "model/alloc.h"
#include "model/text.h"

#define ELLIPSIS "..."

static char *__attribute__((format(printf, 1, 0))) expand(const char *format, va_list arguments)
{
	char *text;

	if (vasprintf(&text, format, arguments) < 0)
		text = NULL;

	char *safe = text_for_terminal(text ? text : "");

	free(text);
	return safe;
}

void screen_cell(FILE *out, size_t width, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);

	char *text = expand(format, arguments);
	const char *ending = "";

	va_end(arguments);
	if (text_width(text) > width) {
		ending = ELLIPSIS;
		width -= strlen(ELLIPSIS);
		text[text_fit(text, width)] = '\0';
	}
	fprintf(out, "%s%s%*s", text, ending, (int)(width - text_width(text)), "");
	free(text);
}

void screen_heading(FILE *out, size_t width, const char *name, size_t shown, size_t count)
{
	fputc('\n', out);
	if (count > shown)
		screen_cell(out, width, "%s (top %zu of %zu)", name, shown, count);
	else
		screen_cell(out, width, "%s", name);
}

/* Breaks at the last space that fits, but not between a number and its unit of bytes. */
static size_t line_length(const char *text, size_t width)
{
	size_t fit = text_fit(text, width);

	if (!text[fit])
		return fit;
	for (size_t length = fit; length; length--)
		if (text[length] == ' ' && text[length - 1] != ' ' &&
		    !(text[length + 1] && !strncmp(text + length + 2, "iB", 2)))
			return length;
	return fit;
}

void screen_paragraph(FILE *out, const char *label, size_t indent, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);

	char *text = expand(format, arguments);

	va_end(arguments);
	for (const char *rest = text; *rest; label = "") {
		size_t length = line_length(rest, SCREEN_WIDTH - indent);

		fprintf(out, "%-*s%.*s\n", (int)indent, label, (int)length, rest);
		rest += length + strspn(rest + length, " ");
	}
	free(text);
}

void screen_list(char **list, const char *separator, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);

	char *item = expand(format, arguments);
	char *longer = alloc_printf("%s%s%s", *list ? *list : "", *list ? separator : "", item);

	va_end(arguments);
	free(item);
	free(*list);
	*list = longer;
}
