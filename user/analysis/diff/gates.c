/* The conditions on which a comparison fails a script. */
#include "analysis/diff/gates.h"

#include <math.h>
#include <stdlib.h>
#include <sys/param.h>

#include "analysis/diff/wording.h"
#include "model/alloc.h"

const char *const gate_outcome_names[] = { "passed", "undecided", "failed" };

struct ruling {
	enum gate_outcome outcome;
	const char *why;
};

void gates_clear(struct gates *gates)
{
	for (size_t i = 0; i < gates->count; i++) {
		free(gates->items[i].text);
		free(gates->items[i].reason);
	}
	free(gates->items);
	*gates = (struct gates){ 0 };
}

/* How much worse it is, in the terms of a gate's limit. */
static double worsening(const struct compared *compared)
{
	const struct quantity *quantity = &quantities[compared->id];
	double move = compared->change.difference.value;

	if (quantity->unit != QUANTITY_SHARE && move)
		move = isnan(compared->change.relative.value) ? INFINITY
							      : compared->change.relative.value;
	return quantity->less_is_worse ? -move : move;
}

static struct ruling rule_on_change(const struct gate *gate, const struct compared *compared)
{
	switch (compared->change.verdict) {
	case VERDICT_NO_CHANGE:
		return (struct ruling){
			GATE_PASSED, worsening(compared) > gate->limit
					     ? "over the limit but within noise; record for longer"
					     : "within noise"
		};
	case VERDICT_HIGHER:
	case VERDICT_LOWER:
		if (!compared_is_worse(compared))
			return (struct ruling){ GATE_PASSED, "not worse" };
		if (worsening(compared) > gate->limit)
			return (struct ruling){ GATE_FAILED, "over the limit and beyond noise" };
		return (struct ruling){ GATE_PASSED, "within the limit" };
	case VERDICT_TOO_FEW:
		return (struct ruling){
			GATE_UNDECIDED, "too few samples; record for longer, or with a shorter -i"
		};
	case VERDICT_INCOMPARABLE:
		return (struct ruling){ GATE_UNDECIDED, "not comparable; record both runs alike" };
	default:
		return (struct ruling){ GATE_UNDECIDED, "only one run has it; record both alike" };
	}
}

static struct ruling rule_on_value(const struct gate *gate, const struct estimate *after)
{
	bool is_above = after->value > gate->limit;

	if (!after->known)
		return (struct ruling){ GATE_UNDECIDED, "the run after did not record it" };
	if (after->at_least && !is_above)
		return (struct ruling){ GATE_UNDECIDED, "only a lower bound is known" };
	if (gate->test == GATE_ABOVE ? is_above : after->value < gate->limit)
		return (struct ruling){ GATE_FAILED, "beyond the limit" };
	return (struct ruling){ GATE_PASSED, "within the limit" };
}

static void decide(struct gate *gate, enum gate_outcome outcome, char *reason)
{
	free(gate->reason);
	gate->outcome = outcome;
	gate->reason = reason;
}

static void judge_one(struct gate *gate, const struct compared *compared)
{
	struct ruling ruling = gate->test == GATE_WORSE
				       ? rule_on_change(gate, compared)
				       : rule_on_value(gate, &compared->sides[AFTER]);

	if (gate->reason && ruling.outcome <= gate->outcome)
		return;

	char *label = wording_label(compared->id, compared->subject, compared->per);
	struct words change = wording_change(compared);

	if (gate->test == GATE_WORSE && *change.text)
		decide(gate, ruling.outcome,
		       alloc_printf("%s: %s to %s (%s), %s", label,
				    wording_side(compared, BEFORE).text,
				    wording_side(compared, AFTER).text, change.text, ruling.why));
	else if (gate->test != GATE_WORSE && compared->sides[AFTER].known)
		decide(gate, ruling.outcome,
		       alloc_printf("%s: %s after, %s", label, wording_side(compared, AFTER).text,
				    ruling.why));
	else
		decide(gate, ruling.outcome, alloc_printf("%s: %s", label, ruling.why));
	free(label);
}

static void judge_findings(struct gate *gate, const struct comparison *comparison)
{
	decide(gate, GATE_PASSED, alloc_string("no finding appeared"));
	for (size_t i = 0; i < comparison->finding_count && gate->outcome == GATE_PASSED; i++) {
		const struct changed_finding *changed = &comparison->findings[i];

		if (changed->fate == FINDING_APPEARED || changed->fate == FINDING_UNKNOWN)
			decide(gate,
			       changed->fate == FINDING_APPEARED ? GATE_FAILED : GATE_UNDECIDED,
			       alloc_printf("%s: %s", changed->finding->rule,
					    wording_fate(changed)));
	}
}

enum gate_outcome gates_judge(struct gates *gates, const struct comparison *comparison)
{
	enum gate_outcome gravest = GATE_PASSED;

	for (struct gate *gate = gates->items; gate < gates->items + gates->count; gate++) {
		if (gate->test == GATE_FINDINGS)
			judge_findings(gate, comparison);
		else
			for (size_t i = 0; i < comparison->measures.count; i++)
				if (comparison->measures.items[i].id == gate->id)
					judge_one(gate, &comparison->measures.items[i]);
		if (!gate->reason)
			decide(gate, GATE_UNDECIDED,
			       alloc_string("neither run recorded it; add its source to both"));
		gravest = MAX(gravest, gate->outcome);
	}
	return gravest;
}
