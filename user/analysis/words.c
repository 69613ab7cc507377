/* Amounts, processes and regions as people read them. */
#include "analysis/words.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "model/alloc.h"

static const char *const byte_units[] = { "B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB" };

struct words words_format(const char *format, ...)
{
	struct words words;
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(words.text, sizeof(words.text), format, arguments);
	va_end(arguments);
	return words;
}

static struct words three_digits(double value, const char *unit)
{
	return words_format("%.*f %s", (value < 99.95) + (value < 9.995), value, unit);
}

/* Divides until three digits hold the value, and returns how often. */
static size_t scale(double *value, double base)
{
	size_t steps = 0;

	while (*value >= 999.5) {
		*value /= base;
		steps++;
	}
	return steps;
}

struct words words_bytes(uint64_t bytes)
{
	double value = (double)bytes;
	size_t unit = scale(&value, 1024);

	return unit ? three_digits(value, byte_units[unit]) : words_format("%" PRIu64 " B", bytes);
}

struct words words_bytes_short(uint64_t bytes)
{
	double value = (double)bytes;
	size_t unit = scale(&value, 1024);

	return words_format("%.*f%c", unit && value < 9.95, value, byte_units[unit][0]);
}

struct words words_duration(uint64_t duration_ns)
{
	static const char *const units[] = { "ns", "us", "ms", "s" };
	double value = (double)duration_ns, seconds = value / 1e9;

	if (seconds >= 2 * 3600)
		return three_digits(seconds / 3600, "h");
	if (seconds >= 600)
		return three_digits(seconds / 60, "min");

	size_t unit = scale(&value, 1000);

	return unit ? three_digits(value, units[unit])
		    : words_format("%" PRIu64 " ns", duration_ns);
}

/* Decimal, as nccl-tests and data sheets have it. */
struct words words_byte_rate(double bytes_per_s)
{
	static const char *const units[] = { "B/s", "kB/s", "MB/s", "GB/s", "TB/s" };
	size_t unit = 0;

	for (; bytes_per_s >= 999.5 && unit < ARRAY_SIZE(units) - 1; unit++)
		bytes_per_s /= 1000;
	return words_format("%.3g %s", bytes_per_s, units[unit]);
}

struct words words_count(uint64_t count)
{
	struct words digits = words_format("%" PRIu64, count), words = { 0 };
	size_t length = strlen(digits.text), used = 0;

	for (size_t i = 0; i < length; i++) {
		if (i && (length - i) % 3 == 0)
			words.text[used++] = ',';
		words.text[used++] = digits.text[i];
	}
	return words;
}

struct words words_count_within(uint64_t count, size_t width)
{
	struct words words = words_count(count);
	double value = (double)count;
	size_t unit = scale(&value, 1000);

	return strlen(words.text) <= width ? words : words_format("%.3g%c", value, " kMGTPE"[unit]);
}

struct words words_mean(double mean)
{
	if (mean >= 99.5)
		return words_count((uint64_t)(mean + 0.5));
	return mean > 0 && mean < 0.01 ? words_format("<0.01")
				       : words_format("%.*g", mean < 1 ? 2 : 3, mean);
}

struct words words_share(uint64_t part, uint64_t whole)
{
	double percent = whole ? 100.0 * (double)part / (double)whole : 0;

	if (part && percent < 1)
		return words_format("<1%%");
	return part < whole && percent > 99 ? words_format(">99%%")
					    : words_format("%.0f%%", percent);
}

struct words words_at_least(bool estimated, bool at_least, struct words words)
{
	return at_least ? words_format(">%s", words.text) : words_about(estimated, words);
}

struct words words_scaled(const struct entry *entry, struct words words)
{
	return words_at_least(row_boolean(&entry->row, COL_ESTIMATED),
			      row_boolean(&entry->row, COL_AT_LEAST), words);
}

struct words words_about(bool estimated, struct words words)
{
	return estimated ? words_format("~%s", words.text) : words;
}

char *words_process(const struct totals *totals, const struct entry *entry)
{
	const struct entry *process = tally_find(&totals->processes, &entry->row);
	const char *comm = process ? row_text(&process->row, COL_COMM) : NULL;
	bool many_hosts = tally_count(&totals->hosts) > 1;
	struct words rank = { 0 };

	if (process && row_has(&process->row, COL_RANK))
		rank = words_format(", rank %" PRId64, row_integer(&process->row, COL_RANK));
	return alloc_printf("%s (pid %" PRId64 "%s%s%s)", comm ? comm : "process",
			    row_integer(&entry->row, COL_PID), many_hosts ? " on " : "",
			    many_hosts ? entry->row.host : "", rank.text);
}

char *words_region(const struct entry *region)
{
	const char *name = row_text(&region->row, COL_NAME);
	const char *backing = row_text(&region->row, COL_BACKING);

	if (name && *name) {
		const char *slash = strrchr(name, '/');

		return alloc_string(*name == '/' && slash[1] ? slash + 1 : name);
	}
	if (backing)
		return alloc_printf("%s 0x%" PRIx64, backing, row_hex(&region->row, COL_START));
	return alloc_printf("number %" PRId64, row_integer(&region->row, COL_REGION));
}

struct words words_measure(enum measure_id id, uint64_t amount)
{
	const char *unit = columns[measures[id].column].unit;

	if (!strcmp(unit, "bytes"))
		return words_bytes(amount);
	return *unit ? words_duration(amount) : words_count_within(amount, 9);
}

struct words words_steps(const struct step_window *steps)
{
	if (steps->last == INT64_MAX)
		return words_format("steps from %" PRId64, steps->first);
	if (steps->first == steps->last)
		return words_format("step %" PRId64, steps->first);
	return words_format("steps %" PRId64 " to %" PRId64, steps->first, steps->last);
}

char *words_coverage(struct coverage coverage, uint64_t total)
{
	struct words estimated = words_share(coverage.estimated, total);
	struct words unknown = words_share(coverage.without_site, total);

	if (coverage.estimated && coverage.without_site)
		return alloc_printf("%s has an estimated site, and %s has none", estimated.text,
				    unknown.text);
	if (coverage.estimated)
		return alloc_printf("%s has an estimated site", estimated.text);
	return coverage.without_site ? alloc_printf("%s has no site", unknown.text) : NULL;
}
