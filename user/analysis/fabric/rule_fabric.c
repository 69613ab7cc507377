/* The rule fabric. */
#include "analysis/findings.h"

void rule_fabric(const struct totals *totals, struct findings *findings)
{
	(void)totals;
	(void)findings;
}
