/* The rule straggler. */
#include "analysis/findings.h"

void rule_straggler(const struct totals *totals, struct findings *findings)
{
	(void)totals;
	(void)findings;
}
