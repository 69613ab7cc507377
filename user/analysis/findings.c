/* The list of rules. */
#include "analysis/findings.h"

#include <stdlib.h>

#include "model/alloc.h"

static const struct rule {
	const char *name;
	bool (*check)(const struct totals *totals, struct finding *finding);
} rules[] = {
	{ "remote_memory", rule_remote_memory },
};

struct findings findings_of(const struct totals *totals)
{
	struct findings findings = { 0 };

	for (size_t i = 0; i < ARRAY_SIZE(rules); i++) {
		struct finding finding = { .rule = rules[i].name };

		if (rules[i].check(totals, &finding))
			*ARRAY_PUSH(findings.items, findings.count, findings.capacity) = finding;
	}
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
