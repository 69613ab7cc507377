/* Whether a run recorded enough to have shown another run's finding. */
#pragma once

#include <string.h>

#include "analysis/findings.h"

static inline bool finding_is(const struct finding *finding, const char *rule)
{
	return !strcmp(finding->rule, rule);
}

/* For all rules but those about ports. False for a rule that it does not know. */
bool could_show(const struct totals *totals, const struct finding *finding);

/* Whether the source ran that tells the cause of a slow_step finding from the others. */
bool sees_cause(const struct totals *totals, const struct finding *finding);
