/* A comparison as one JSON object. What is unknown is absent. */
#include <math.h>

#include "analysis/diff/wording.h"
#include "model/text.h"
#include "output/diff/diff.h"

static const char *const fate_names[] = { "appeared", "went_away", "stayed", "unknown" };

static json_t *real_or_null(double value)
{
	return isfinite(value) ? json_real(value) : NULL;
}

static json_t *text_or_null(const char *text)
{
	return text ? text_to_json(text) : NULL;
}

static json_t *true_or_null(bool value)
{
	return value ? json_true() : NULL;
}

static json_t *of_run(const struct comparison *comparison, enum side side)
{
	const struct run *run = comparison->runs[side];
	const struct run_steps *steps = comparison->steps[side];
	struct overview overview = totals_overview(run->totals);

	return json_pack("{so sI sI sI sI so* so* sI}", "path", text_to_json(run->name),
			 "recordings", (json_int_t)tally_count(&run->totals->recordings), "hosts",
			 (json_int_t)tally_count(&run->totals->hosts), "ranks",
			 (json_int_t)run_ranks(run), "duration_ns",
			 (json_int_t)(overview.duration_ns & INT64_MAX), "boundary",
			 steps ? text_to_json(steps->boundary) : NULL, "steps",
			 steps ? json_integer((json_int_t)steps->duration.samples) : NULL, "lost",
			 (json_int_t)(overview.lost > INT64_MAX ? INT64_MAX : overview.lost));
}

static json_t *of_side(const struct compared *compared, enum side side)
{
	const struct estimate *estimate = &compared->sides[side];

	if (!estimate->known)
		return NULL;
	return json_pack(
		"{so* so* sI so* so* so*}", "value", real_or_null(estimate->value),
		"standard_error", estimate->freedom ? real_or_null(sqrt(estimate->variance)) : NULL,
		"samples", (json_int_t)estimate->samples, "port",
		text_or_null(compared->where[side]), "estimated", true_or_null(estimate->estimated),
		"at_least", true_or_null(estimate->at_least));
}

static json_t *of_bounded(const struct bounded *bounded)
{
	if (!isfinite(bounded->value))
		return NULL;
	return json_pack("{sf so* so*}", "value", bounded->value, "low", real_or_null(bounded->low),
			 "high", real_or_null(bounded->high));
}

static json_t *of_list(const struct compared_list *list)
{
	json_t *array = json_array();

	for (size_t i = 0; i < list->count; i++) {
		const struct compared *compared = &list->items[i];
		const struct change *change = &compared->change;

		json_array_append_new(
			array,
			json_pack("{ss so* ss ss* so* so* so* so* ss so*}", "name",
				  quantities[compared->id].name, "subject",
				  text_or_null(compared->subject), "unit",
				  quantity_unit_names[quantities[compared->id].unit], "per",
				  compared->per, "before", of_side(compared, BEFORE), "after",
				  of_side(compared, AFTER), "difference",
				  of_bounded(&change->difference), "relative",
				  of_bounded(&change->relative), "verdict",
				  verdict_names[change->verdict], "worse",
				  change_is_real(change) ? json_boolean(compared_is_worse(compared))
							 : NULL));
	}
	return array;
}

static json_t *of_line_side(const struct changed_line *line, enum side side)
{
	return json_pack("{so* so* so*}", "value", real_or_null(line->values[side]), "frame",
			 line->frames[side] ? site_frame_json(line->frames[side]) : NULL,
			 "estimated", true_or_null(line->estimated[side]));
}

static json_t *of_lines(const struct comparison *comparison)
{
	json_t *array = json_array();

	for (size_t i = 0; i < comparison->line_count; i++) {
		const struct changed_line *line = &comparison->lines[i];

		json_array_append_new(array, json_pack("{ss ss so so}", "name",
						       quantities[line->id].name, "per", line->per,
						       "before", of_line_side(line, BEFORE),
						       "after", of_line_side(line, AFTER)));
	}
	return array;
}

static json_t *of_findings(const struct comparison *comparison)
{
	json_t *array = json_array();

	for (size_t i = 0; i < comparison->finding_count; i++) {
		const struct changed_finding *changed = &comparison->findings[i];
		const struct finding *finding = changed->finding;

		json_array_append_new(
			array,
			json_pack("{ss ss ss so so so sO*}", "rule", finding->rule, "fate",
				  fate_names[changed->fate], "run", side_names[changed->side],
				  "summary", text_to_json(finding->summary), "evidence",
				  text_to_json(finding->evidence), "advice",
				  text_to_json(finding->advice), "details", finding->details));
	}
	return array;
}

static json_t *of_gates(const struct gates *gates)
{
	json_t *array = json_array();

	for (size_t i = 0; i < gates->count; i++) {
		const struct gate *gate = &gates->items[i];

		json_array_append_new(array,
				      json_pack("{so ss so}", "gate", text_to_json(gate->text),
						"outcome", gate_outcome_names[gate->outcome],
						"reason", text_to_json(gate->reason)));
	}
	return array;
}

void diff_print_json(FILE *out, const struct comparison *comparison, const struct gates *gates)
{
	json_t *object = json_pack(
		"{so so so so so so so sO sf ss}", "before", of_run(comparison, BEFORE), "after",
		of_run(comparison, AFTER), "measures", of_list(&comparison->measures), "ports",
		of_list(&comparison->ports), "lines", of_lines(comparison), "findings",
		of_findings(comparison), "gates", of_gates(gates), "notes", comparison->caveats,
		"confidence", 1 - FALSE_ALARM_RATE, "method", wording_method);

	json_dumpf(object, out, JSON_INDENT(2) | JSON_REAL_PRECISION(12));
	fputc('\n', out);
	json_decref(object);
}
