/* The JSON summary's member on the cluster. */
#include "output/json_parts.h"

json_t *json_cluster(const struct totals *totals)
{
	(void)totals;
	return NULL;
}
