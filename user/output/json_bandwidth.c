/* The JSON summary's member on the bandwidth. */
#include "output/json_parts.h"

json_t *json_bandwidth(const struct totals *totals)
{
	(void)totals;
	return NULL;
}
