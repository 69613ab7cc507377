/* Round ticks for a range of values, and values in words. */
#include "output/chart/scale.h"

#include <math.h>

/* Beyond these, arithmetic on ticks would overflow or lose its steps. */
#define GREATEST 1e30
#define LEAST 1e-12
#define ROUNDING 1e-9

struct prefix {
	double from, size;
	const char *name;
};

/* clang-format off */
static const struct prefix prefixes[][8] = {
	[CHART_COUNT] = { { 0, 1, "" }, { 1e4, 1e3, "k" }, { 1e6, 1e6, "M" }, { 1e9, 1e9, "G" },
			  { 1e12, 1e12, "T" } },
	[CHART_BYTES] = { { 0, 1, " B" }, { 0x1p10, 0x1p10, " KiB" }, { 0x1p20, 0x1p20, " MiB" },
			  { 0x1p30, 0x1p30, " GiB" }, { 0x1p40, 0x1p40, " TiB" },
			  { 0x1p50, 0x1p50, " PiB" } },
	[CHART_TIME] = { { 0, 1, " ns" }, { 1e3, 1e3, " µs" }, { 1e6, 1e6, " ms" }, { 1e9, 1e9, " s" },
			 { 600e9, 60e9, " min" }, { 18000e9, 3600e9, " h" } },
	[CHART_SHARE] = { { 0, 0.01, "%" } },
	[CHART_BYTE_RATE] = { { 0, 1, " B/s" }, { 1e3, 1e3, " kB/s" }, { 1e6, 1e6, " MB/s" },
			      { 1e9, 1e9, " GB/s" }, { 1e12, 1e12, " TB/s" } },
	[CHART_RATE] = { { 0, 1, "/s" }, { 1e4, 1e3, "k/s" }, { 1e6, 1e6, "M/s" },
			 { 1e9, 1e9, "G/s" }, { 1e12, 1e12, "T/s" } },
};
/* clang-format on */

static const struct prefix *prefix_for(enum chart_unit unit, double value)
{
	const struct prefix *prefix = prefixes[unit];

	while (prefix[1].name && fabs(value) >= prefix[1].from)
		prefix++;
	return prefix;
}

/* 1, 2 or 5 times a power of ten, in the unit in which `high` is written. */
static double round_step(enum chart_unit unit, double high, double at_least)
{
	double size = prefix_for(unit, high)->size, wanted = fmax(at_least, LEAST) / size;
	double power = pow(10, floor(log10(wanted))), digit = wanted / power - ROUNDING;

	return size * power * (digit <= 1 ? 1 : digit <= 2 ? 2 : digit <= 5 ? 5 : 10);
}

struct scale scale_of_values(const struct chart_axis *axis, double greatest, int most_ticks)
{
	double high = fmin(fmax(fmax(greatest, axis->reach), 0), GREATEST);

	if (high < LEAST)
		high = 1;

	double step = round_step(axis->unit, high, high / (most_ticks - 1));
	int steps = (int)fmax(ceil(high / step - ROUNDING), 1);

	return (struct scale){ axis->unit, 0, steps * step, 0, step, steps + 1, high };
}

struct scale scale_of_span(const struct chart_span *span, int most_ticks)
{
	bool counts = span->unit == CHART_COUNT;
	double part = span->step > LEAST && span->step < GREATEST ? span->step : 1;
	double length = part * fmax((double)span->count, 1);
	double low = fabs(span->start) < GREATEST ? span->start : 0;

	if (counts && part == 1)
		low -= 0.5;

	double high = low + length;
	double step = round_step(span->unit, high, fmax(length / (most_ticks - 1), counts));
	double first = ceil(low / step - ROUNDING) * step;
	double ticks = floor((high - first) / step + ROUNDING) + 1;

	return (struct scale){ span->unit, low,	 high,
			       first,	   step, (int)fmin(fmax(ticks, 0), most_ticks),
			       high };
}

double scale_share(const struct scale *scale, double value)
{
	return fmin(fmax((value - scale->low) / (scale->high - scale->low), 0), 1);
}

static struct scale_words in_words(double value, int decimals, const struct prefix *prefix)
{
	struct scale_words words;

	value /= prefix->size;
	if (fabs(value) >= 1e12 || decimals > 9)
		snprintf(words.text, sizeof(words.text), "%.3g%s", value, prefix->name);
	else
		snprintf(words.text, sizeof(words.text), "%.*f%s", decimals, value + 0.0,
			 prefix->name);
	return words;
}

static int decimals_for(double step)
{
	return (int)fmax(ceil(-log10(step) - ROUNDING), 0);
}

struct scale_words scale_tick_words(const struct scale *scale, int tick)
{
	const struct prefix *prefix = prefix_for(scale->unit, scale->written_as);
	double value = scale_tick(scale, tick);

	if (scale->unit == CHART_COUNT && scale->step < prefix->size / 10)
		prefix = prefixes[CHART_COUNT];
	if (value == 0 && scale->unit != CHART_SHARE)
		return (struct scale_words){ "0" };
	return in_words(value, decimals_for(scale->step / prefix->size), prefix);
}

struct scale_words scale_value_words(enum chart_unit unit, double value)
{
	if (!isfinite(value / prefixes[unit][0].size))
		return (struct scale_words){ "unknown" };

	const struct prefix *prefix = prefix_for(unit, value);
	double amount = fabs(value / prefix->size);
	bool whole = fabs(amount - round(amount)) <= amount * 1e-6;

	return in_words(value, whole || amount >= 100 ? 0 : amount >= 10 ? 1 : 2, prefix);
}

struct scale_words scale_part_words(const struct chart_span *span, size_t index)
{
	double value = span->start + (double)index * span->step;

	if ((span->unit == CHART_COUNT && isfinite(value)) || value == 0)
		return in_words(value, 0, prefixes[CHART_COUNT]);
	return scale_value_words(span->unit, value);
}
