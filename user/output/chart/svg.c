/* The parts that all charts share. None has an id, so that any number can stand in one page. */
#include "output/chart/svg.h"

#include <math.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include "model/alloc.h"
#include "model/text.h"

#define TITLE_COLUMNS 88
#define DESCRIPTION_COLUMNS 128
#define DESCRIPTION_LINES 4
#define TOOLTIP_COLUMNS 300
#define LEGEND_COLUMNS 44
#define LEGEND_ENTRIES 24
#define SWATCH 22.0
#define LEVEL_WIDTH 14.0
#define HATCH_GAP 7

__asm__(".pushsection .rodata\n"
	".globl chart_style\n"
	"chart_style: .incbin \"user/output/chart/chart.css\"\n"
	".byte 0\n"
	".popsection");

static void print_safe(FILE *out, const char *safe, size_t length)
{
	for (const char *c = safe; c < safe + length; c++) {
		if (strchr("<>&\"'", *c)) {
			fprintf(out, "&#%d;", *c);
		} else if (!strncmp(c, "\xef\xbf\xbe", 3) || !strncmp(c, "\xef\xbf\xbf", 3)) {
			/* U+FFFE and U+FFFF are UTF-8, but not XML. */
			fputs("\xef\xbf\xbd", out);
			c += 2;
		} else {
			fputc(*c, out);
		}
	}
}

static void print_fitted(FILE *out, const char *text, size_t columns)
{
	char *safe = text_for_terminal(text ? text : "");
	size_t width = text_width(safe);

	if (width <= columns) {
		print_safe(out, safe, strlen(safe));
	} else if (columns) {
		size_t head = columns / 2;
		const char *tail = safe + text_fit(safe, width - (columns - 1 - head));

		print_safe(out, safe, text_fit(safe, head));
		fputs("…", out);
		print_safe(out, tail, strlen(tail));
	}
	free(safe);
}

void svg_escape(FILE *out, const char *text)
{
	print_fitted(out, text, SIZE_MAX);
}

void svg_tooltip(FILE *out, const char *format, ...)
{
	va_list arguments;
	char *text;

	va_start(arguments, format);
	if (vasprintf(&text, format, arguments) >= 0) {
		fputs("<title>", out);
		print_fitted(out, text, TOOLTIP_COLUMNS);
		fputs("</title>", out);
		free(text);
	}
	va_end(arguments);
}

size_t svg_columns(const char *text)
{
	char *safe = text_for_terminal(text ? text : "");
	size_t width = text_width(safe);

	free(safe);
	return width;
}

void svg_text(FILE *out, double x, double y, const char *classes, const char *text, size_t columns)
{
	if (!text)
		return;
	fprintf(out, "<text x=\"%.1f\" y=\"%.1f\" class=\"%s\">", x, y, classes);
	print_fitted(out, text, columns);
	fputs("</text>\n", out);
}

void svg_upright_text(FILE *out, double x, double y, const char *classes, const char *text,
		      size_t columns)
{
	if (!text)
		return;
	fprintf(out, "<text transform=\"translate(%.1f %.1f) rotate(-90)\" class=\"%s\">", x, y,
		classes);
	print_fitted(out, text, columns);
	fputs("</text>\n", out);
}

/* Returns where it ends, and with `out` NULL draws nothing. */
static double draw_heading(FILE *out, const struct chart_frame *frame)
{
	char *safe = text_for_terminal(frame->description ? frame->description : ""), *rest = safe;
	double y = frame->title ? 28 : 0;

	if (out)
		svg_text(out, SVG_MARGIN, y, "title", frame->title, TITLE_COLUMNS);
	for (int line = 1; *rest; line++) {
		size_t length = line < DESCRIPTION_LINES ? text_fit(rest, DESCRIPTION_COLUMNS)
							 : strlen(rest);
		const char *space = rest[length] ? memrchr(rest, ' ', length) : NULL;

		if (space)
			length = (size_t)(space + 1 - rest);

		char *part = alloc_printf("%.*s", (int)length, rest);

		y += SVG_LINE + (line == 1 ? 2 : -1);
		if (out)
			svg_text(out, SVG_MARGIN, y, "faint", part, DESCRIPTION_COLUMNS);
		free(part);
		rest += length;
	}
	free(safe);
	return y + 14;
}

void svg_begin(FILE *out, const struct chart_frame *frame, double height)
{
	double whole = ceil(draw_heading(NULL, frame) + height + SVG_MARGIN / 2);

	fprintf(out, "<svg class=\"chart\" role=\"img\" viewBox=\"0 0 %.0f %.0f\" ", SVG_WIDTH,
		whole);
	if (!frame->inlined)
		fprintf(out, "xmlns=\"http://www.w3.org/2000/svg\" width=\"%.0f\" height=\"%.0f\" ",
			SVG_WIDTH, whole);
	fputs("aria-label=\"", out);
	svg_escape(out, frame->title);
	fputs("\">\n", out);
	/* In a page, a title would be the tooltip of the whole chart. */
	if (!frame->inlined)
		svg_tooltip(out, "%s", frame->title ? frame->title : "");
	fputs("<desc>", out);
	svg_escape(out, frame->description);
	fputs("</desc>\n", out);
	if (!frame->inlined)
		fprintf(out,
			"<style>\n%s</style>\n<rect class=\"paper\" width=\"100%%\" "
			"height=\"100%%\"/>\n",
			chart_style);
	fprintf(out, "<g transform=\"translate(0 %.0f)\">\n", draw_heading(out, frame));
}

void svg_end(FILE *out)
{
	fputs("</g>\n</svg>\n", out);
}

double svg_left_axis_width(const struct scale *scale)
{
	size_t widest = 0;

	for (int tick = 0; tick < scale->tick_count; tick++) {
		size_t columns = svg_columns(scale_tick_words(scale, tick).text);

		widest = columns > widest ? columns : widest;
	}
	return ceil(SVG_MARGIN + SVG_LINE + (double)widest * SVG_CHARACTER + 12);
}

void svg_left_axis(FILE *out, const struct plot *plot, const struct scale *scale, const char *label)
{
	for (int tick = 0; tick < scale->tick_count; tick++) {
		double share = scale_share(scale, scale_tick(scale, tick));
		double y = floor(plot->top + plot->height * (1 - share)) + 0.5;

		fprintf(out, "<path class=\"%s\" d=\"M%.1f %.1fh%.1f\"/>", tick ? "grid" : "axis",
			plot->left, y, plot->width);
		svg_text(out, plot->left - 7, y + 4, "faint end",
			 scale_tick_words(scale, tick).text, SIZE_MAX);
	}
	svg_upright_text(out, SVG_MARGIN + 10, plot->top + plot->height / 2, "middle", label,
			 (size_t)(plot->height / SVG_CHARACTER));
}

void svg_bottom_axis(FILE *out, const struct plot *plot, const struct scale *scale,
		     const char *label, bool grid)
{
	double bottom = plot->top + plot->height, taken = 0;

	for (int tick = 0; tick < scale->tick_count; tick++) {
		struct scale_words words = scale_tick_words(scale, tick);
		double share = scale_share(scale, scale_tick(scale, tick));
		double x = floor(plot->left + plot->width * share) + 0.5;
		double half = (double)svg_columns(words.text) * SVG_CHARACTER / 2;

		if (grid)
			fprintf(out, "<path class=\"%s\" d=\"M%.1f %.1fv%.1f\"/>",
				tick ? "grid" : "axis", x, plot->top, plot->height);
		else
			fprintf(out, "<path class=\"axis\" d=\"M%.1f %.1fv5\"/>", x, bottom);
		if (x - half < taken || x + half > SVG_WIDTH)
			continue;
		svg_text(out, x, bottom + 19, "faint middle", words.text, SIZE_MAX);
		taken = x + half + 4;
	}
	svg_text(out, plot->left + plot->width / 2, bottom + 38, "middle", label, TITLE_COLUMNS);
}

const char *svg_series_class(const struct chart_series *series, size_t index)
{
	static const char *const classes[CHART_COLORS] = { "s0", "s1", "s2", "s3",
							   "s4", "s5", "s6", "s7" };
	size_t coloured = 0;

	for (size_t i = 0; i < index; i++)
		coloured += !series[i].muted;
	return series[index].muted ? "muted" : classes[coloured % CHART_COLORS];
}

struct cursor {
	double x, y;
};

/* `color` is NULL for a mark. */
static void legend_entry(FILE *out, struct cursor *at, const char *color, const char *name)
{
	double width = SWATCH + fmin((double)svg_columns(name), LEGEND_COLUMNS) * SVG_CHARACTER;

	if (!at->y || at->x + width > SVG_WIDTH - SVG_MARGIN)
		*at = (struct cursor){ SVG_MARGIN, at->y + SVG_LINE };
	if (out && color)
		fprintf(out, "<path class=\"area %s\" d=\"M%.1f %.1fh15v8h-15z\"/>", color, at->x,
			at->y - 12);
	else if (out)
		fprintf(out, "<path class=\"rule mark\" d=\"M%.1f %.1fh15\"/>", at->x, at->y - 7.5);
	if (out)
		svg_text(out, at->x + SWATCH - 2, at->y - 4, "", name, LEGEND_COLUMNS);
	at->x += width + 12;
}

static char *mark_words(const struct chart_mark *mark, enum chart_unit unit)
{
	return alloc_printf("%s: %s", mark->label, scale_value_words(unit, mark->value).text);
}

double svg_legend(FILE *out, const struct chart_series *series, size_t count,
		  const struct chart_mark *mark, enum chart_unit unit)
{
	struct cursor at = { 0 };

	for (size_t i = 0; i < count && i < LEGEND_ENTRIES; i++)
		if (series[i].name)
			legend_entry(out, &at, svg_series_class(series, i), series[i].name);
	if (mark->label) {
		char *words = mark_words(mark, unit);

		legend_entry(out, &at, NULL, words);
		free(words);
	}
	return at.y + 14;
}

double svg_greatest(const struct chart_series *series, size_t count)
{
	double greatest = 0;

	for (size_t i = 0; i < count; i++) {
		if (isfinite(series->values[i]))
			greatest = fmax(greatest, series->values[i]);
		if (series->high && isfinite(series->high[i]))
			greatest = fmax(greatest, series->high[i]);
	}
	return greatest;
}

int svg_level(const struct scale *scale, double value)
{
	return (int)fmax(ceil(scale_share(scale, value) * SVG_LEVELS - 1e-9) - 1, 0);
}

double svg_levels_legend(FILE *out, const struct scale *scale, const char *label,
			 const struct chart_mark *mark)
{
	double columns = fmin((double)svg_columns(label), 24), width = SVG_LEVELS * LEVEL_WIDTH;
	double left = round(SVG_MARGIN + columns * SVG_CHARACTER + 14), next = left + width + 32;

	svg_text(out, SVG_MARGIN, 14, "", label, (size_t)columns);
	for (int level = 0; level < SVG_LEVELS; level++)
		fprintf(out, "<path class=\"area h%d\" d=\"M%.0f 4h%.0fv12h-%.0fz\"/>", level,
			left + level * LEVEL_WIDTH, LEVEL_WIDTH, LEVEL_WIDTH);
	for (int tick = 0; tick < scale->tick_count; tick++)
		svg_text(out, left + width * scale_share(scale, scale_tick(scale, tick)), 30,
			 "faint small middle", scale_tick_words(scale, tick).text, SIZE_MAX);
	if (!mark->label)
		return next;

	char *words = mark_words(mark, scale->unit);

	fprintf(out, "<path class=\"rule\" stroke-width=\"2\" d=\"M%.0f 0v20M%.0f 3v14\"/>",
		left + width * scale_share(scale, mark->value), next);
	svg_text(out, next + 8, 14, "", words, 28);
	next += fmin((double)svg_columns(words), 28) * SVG_CHARACTER + 24;
	free(words);
	return next;
}

void svg_hatch(FILE *out, const struct plot *area)
{
	fputs("<path class=\"hatch\" d=\"", out);
	for (int step = HATCH_GAP; step < area->width + area->height; step += HATCH_GAP) {
		double x = fmax(step - area->height, 0), length = fmin(step, area->width) - x;

		fprintf(out, "M%.0f %.0fl%.0f-%.0f", area->left + x, area->top + step - x, length,
			length);
	}
	fputs("\"/>\n", out);
}
