/* The list of rules. */
#include "analysis/findings.h"

#include <stdlib.h>

#include "model/alloc.h"

struct finding *findings_add(struct findings *findings, const char *rule)
{
	struct finding *finding = ARRAY_PUSH(findings->items, findings->count, findings->capacity);

	*finding = (struct finding){ .rule = rule };
	return finding;
}

/* qsort() need not keep the order of equals. */
static void sort_by_cost(struct findings *findings)
{
	for (size_t i = 1; i < findings->count; i++) {
		struct finding moved = findings->items[i];
		size_t place = i;

		for (; place && findings->items[place - 1].cost_ns < moved.cost_ns; place--)
			findings->items[place] = findings->items[place - 1];
		findings->items[place] = moved;
	}
}

struct findings findings_of(const struct totals *totals)
{
	struct findings findings = { 0 };

#define RULE_CALL(name) rule_##name(totals, &findings);
	RULES(RULE_CALL)
	sort_by_cost(&findings);
	return findings;
}

void findings_clear(struct findings *findings)
{
	for (size_t i = 0; i < findings->count; i++) {
		free(findings->items[i].summary);
		free(findings->items[i].evidence);
		free(findings->items[i].advice);
		json_decref(findings->items[i].details);
	}
	free(findings->items);
	*findings = (struct findings){ 0 };
}
