/* The rule stuck_collective. */
#include "analysis/findings.h"

void rule_stuck_collective(const struct totals *totals, struct findings *findings)
{
	(void)totals;
	(void)findings;
}
