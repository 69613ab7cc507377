/* The summary's section on the bandwidth. */
#include "output/sections.h"

void section_bandwidth(FILE *out, const struct totals *totals)
{
	(void)out;
	(void)totals;
}
