/* The summary's section on the cluster. */
#include "output/sections.h"

void section_cluster(FILE *out, const struct totals *totals)
{
	(void)out;
	(void)totals;
}
