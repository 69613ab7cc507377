/* node_series */
#include <stdlib.h>

#include "analysis/totals.h"
#include "model/alloc.h"

struct node_series *node_series_new(void)
{
	return alloc_zeroed(1, 1);
}

void node_series_add(struct node_series *fold, const struct totals *totals, const struct row *row)
{
	(void)fold, (void)totals, (void)row;
}

void node_series_finish(struct node_series *fold, const struct totals *totals)
{
	(void)fold, (void)totals;
}

void node_series_free(struct node_series *fold)
{
	free(fold);
}
