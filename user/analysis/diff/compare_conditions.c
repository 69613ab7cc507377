/* Flags what makes two runs unlike, and what qualifies the figures of each. */
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "analysis/caveats.h"
#include "analysis/diff/parts.h"
#include "analysis/diff/wording.h"
#include "model/text.h"

#define UNLIKE_READINGS 1.5 /* times as long */

static void __attribute__((format(printf, 2, 3)))
flag(struct comparison *comparison, const char *format, ...)
{
	va_list arguments;
	char *text;

	va_start(arguments, format);
	if (vasprintf(&text, format, arguments) >= 0) {
		json_array_append_new(comparison->caveats, text_to_json(text));
		free(text);
	}
	va_end(arguments);
}

static void flag_numbers(struct comparison *comparison, const char *what, size_t before,
			 size_t after)
{
	if (before != after)
		flag(comparison, "the number of %s differs: %zu before, %zu after", what, before,
		     after);
}

static void flag_steps(struct comparison *comparison)
{
	const struct run_steps *before = comparison->steps[BEFORE];
	const struct run_steps *after = comparison->steps[AFTER];

	if (before && after && strcmp(before->boundary, after->boundary) != 0)
		flag(comparison,
		     "steps begin at %s before and at %s after, so they are not compared; record "
		     "both with the same --step",
		     before->boundary, after->boundary);
	else if (!before != !after)
		flag(comparison, "only the run %s has complete steps, so counts are per second",
		     side_names[before ? BEFORE : AFTER]);
	else if (before && (comparison->runs[BEFORE]->boundary_count > 1 ||
			    comparison->runs[AFTER]->boundary_count > 1))
		flag(comparison, "of several kinds of step, only those of %s are compared",
		     before->boundary);
}

const struct entry *method_of(const struct totals *totals, const char *source)
{
	for (const struct entry *entry = totals->methods.entries; entry; entry = entry->hh.next)
		if (!strcmp(row_text(&entry->row, COL_SOURCE), source))
			return entry;
	return NULL;
}

static void flag_sources(struct comparison *comparison, enum side side)
{
	const struct totals *own = comparison->runs[side]->totals;
	const struct totals *other = comparison->runs[!side]->totals;

	for (const struct entry *entry = own->methods.entries; entry; entry = entry->hh.next) {
		const char *source = row_text(&entry->row, COL_SOURCE);
		const struct entry *twin = method_of(other, source);

		if (!twin && entry == method_of(own, source))
			flag(comparison, "the source %s ran only %s; what it costs the job differs",
			     source, side_names[side]);
		else if (twin && side == BEFORE && !tally_find(&other->methods, &entry->row))
			flag(comparison, "the source %s used %s before and %s after", source,
			     row_text(&entry->row, COL_NAME), row_text(&twin->row, COL_NAME));
	}
}

static void flag_side(struct comparison *comparison, enum side side)
{
	json_t *caveats = caveats_export(comparison->runs[side]->totals, 0);
	bool estimated = false;

	for (size_t i = 0; i < json_array_size(caveats); i++)
		flag(comparison, "%s: %s", side_names[side],
		     json_string_value(json_array_get(caveats, i)));
	json_decref(caveats);
	for (size_t i = 0; i < comparison->measures.count; i++)
		estimated |= comparison->measures.items[i].sides[side].estimated;
	if (estimated)
		flag(comparison, "%s: figures marked ~ are estimates", side_names[side]);
	if (comparison->lone_ports[side] &&
	    comparison->lone_ports[!side] + comparison->common_ports)
		flag(comparison, "ports with a utilisation only %s: %zu", side_names[side],
		     comparison->lone_ports[side]);
}

void compare_conditions(struct comparison *comparison)
{
	const struct run *before = comparison->runs[BEFORE], *after = comparison->runs[AFTER];

	flag_numbers(comparison, "hosts", tally_count(&before->totals->hosts),
		     tally_count(&after->totals->hosts));
	flag_numbers(comparison, "ranks", run_ranks(before), run_ranks(after));
	flag_numbers(comparison, "GPUs", tally_count(&before->totals->gpus.devices),
		     tally_count(&after->totals->gpus.devices));
	if (before->port_readings && after->port_readings &&
	    fabs(log(before->port_reading_ns / after->port_reading_ns)) > log(UNLIKE_READINGS))
		flag(comparison,
		     "ports were read every %s before and every %s after; shorter "
		     "readings peak higher",
		     wording_amount(QUANTITY_STEP_TIME, before->port_reading_ns).text,
		     wording_amount(QUANTITY_STEP_TIME, after->port_reading_ns).text);
	flag_steps(comparison);
	for (enum side side = 0; side < SIDES; side++)
		flag_sources(comparison, side);
	for (enum side side = 0; side < SIDES; side++)
		flag_side(comparison, side);
}
