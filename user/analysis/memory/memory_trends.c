/* memory_trends */
#include <stdlib.h>

#include "analysis/totals.h"
#include "model/alloc.h"

struct memory_trends *memory_trends_new(void)
{
	return alloc_zeroed(1, 1);
}

void memory_trends_add(struct memory_trends *fold, const struct totals *totals,
		       const struct row *row)
{
	(void)fold, (void)totals, (void)row;
}

void memory_trends_finish(struct memory_trends *fold, const struct totals *totals)
{
	(void)fold, (void)totals;
}

void memory_trends_free(struct memory_trends *fold)
{
	free(fold);
}
