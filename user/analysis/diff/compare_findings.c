/* Says which findings appeared, went away or stayed. */
#include <math.h>

#include "analysis/diff/could_show.h"
#include "analysis/diff/parts.h"
#include "analysis/ports.h"
#include "model/alloc.h"

static const char *name_in(const json_t *details)
{
	const char *name = json_string_value(json_object_get(details, "name"));

	return name ? name : "";
}

/* Whether it is about that port, or for "" about none. Either end may speak for a cable. */
static bool is_about(const struct finding *finding, const char *port)
{
	return !strcmp(name_in(finding->details), port) ||
	       (*port && !strcmp(name_in(json_object_get(finding->details, "peer")), port));
}

static bool agree_on(const json_t *a, const json_t *b, const char *member)
{
	const json_t *first = json_object_get(a, member), *second = json_object_get(b, member);

	return first == second || json_equal(first, second);
}

/* An edit moves a line, so its function stands for it. A run may know no line. */
static bool have_one_allocator(const struct finding *a, const struct finding *b)
{
	const json_t *first = json_object_get(a->details, "allocated_at");
	const json_t *second = json_object_get(b->details, "allocated_at");

	return !first || !second || agree_on(first, second, "function");
}

/* Most rules name only the worst of many processes, and which one that is may be chance. */
static bool are_the_same(const struct finding *a, const struct finding *b)
{
	if (strcmp(a->rule, b->rule) != 0 || !is_about(a, name_in(b->details)))
		return false;
	if (finding_is(a, "straggler") || finding_is(a, "stuck_collective"))
		return agree_on(a->details, b->details, "rank");
	if (finding_is(a, "slow_step"))
		return agree_on(a->details, b->details, "cause");
	if (finding_is(a, "growth") || finding_is(a, "tiny_allocations"))
		return have_one_allocator(a, b);
	return true;
}

/* A port may be silent, have a counter that is stuck, or be read by a source that knows less. */
static bool can_show(const struct port_total *port, enum hot_spot_rule rule)
{
	switch (rule) {
	case HOT_SPOT_DEGRADED:
		return port->link_width > 0;
	case HOT_SPOT_HOT:
	case HOT_SPOT_IMBALANCE:
		return !isnan(port->load.mean);
	case HOT_SPOT_CONGESTION:
		for (enum port_sum_id id = PORT_SUM_XMIT_WAIT; id <= PORT_SUM_CNP_IGNORED; id++)
			if (port->sums[id].known &&
			    (id == PORT_SUM_XMIT_WAIT || !port->link_layer ||
			     strcmp(port->link_layer, "InfiniBand") != 0))
				return true;
		return false;
	default:
		return true;
	}
}

/* Both ends of a cable see its traffic and its rate, but each has its own waits and errors. */
static bool watched_port(const struct ports *ports, const struct finding *finding,
			 enum hot_spot_rule rule)
{
	bool is_of_one_end = rule == HOT_SPOT_CONGESTION || rule == HOT_SPOT_ERRORS;
	const char *name = name_in(finding->details);

	for (size_t i = 0; i < ports->count; i++) {
		const struct port_total *port = ports->items[i];

		if ((!*name || !strcmp(name, port->name) ||
		     (!is_of_one_end && is_about(finding, port->name))) &&
		    can_show(port, rule))
			return true;
	}
	return false;
}

static bool could_find(const struct run *run, const struct finding *finding)
{
	const struct totals *totals = run->totals;
	const char *rule = finding->rule;

	for (enum hot_spot_rule id = 0; id < HOT_SPOT_RULES; id++)
		if (!strcmp(rule, hot_spot_rule_names[id]))
			return watched_port(totals->ports, finding, id);
	return could_show(totals, finding);
}

static enum finding_fate fate_of(const struct comparison *comparison, const struct finding *finding,
				 enum side side)
{
	const struct findings *others = &comparison->found[!side];

	for (size_t i = 0; i < others->count; i++)
		if (are_the_same(finding, &others->items[i]))
			return FINDING_STAYED;
	if (!could_find(comparison->runs[!side], finding))
		return FINDING_UNKNOWN;
	/* A run that cannot see a slow step's cause puts the same step down to another. */
	for (size_t i = 0; finding_is(finding, "slow_step") && i < others->count; i++)
		if (finding_is(&others->items[i], "slow_step") &&
		    !sees_cause(comparison->runs[side]->totals, &others->items[i]))
			return FINDING_UNKNOWN;
	return side == AFTER ? FINDING_APPEARED : FINDING_WENT_AWAY;
}

static void keep(struct comparison *comparison, enum side side, enum finding_fate fate)
{
	const struct findings *found = &comparison->found[side];

	for (size_t i = 0; i < found->count; i++)
		if (fate_of(comparison, &found->items[i], side) == fate)
			*ARRAY_PUSH(comparison->findings, comparison->finding_count,
				    comparison->finding_capacity) =
				(struct changed_finding){ &found->items[i], side, fate };
}

void compare_findings(struct comparison *comparison)
{
	for (enum side side = 0; side < SIDES; side++)
		comparison->found[side] = findings_of(comparison->runs[side]->totals);
	keep(comparison, AFTER, FINDING_APPEARED);
	keep(comparison, BEFORE, FINDING_WENT_AWAY);
	keep(comparison, AFTER, FINDING_STAYED);
	keep(comparison, BEFORE, FINDING_UNKNOWN);
	keep(comparison, AFTER, FINDING_UNKNOWN);
}
