/* heap_shapes */
#include <stdlib.h>

#include "analysis/totals.h"
#include "model/alloc.h"

struct heap_shapes *heap_shapes_new(void)
{
	return alloc_zeroed(1, 1);
}

void heap_shapes_add(struct heap_shapes *fold, const struct totals *totals, const struct row *row)
{
	(void)fold, (void)totals, (void)row;
}

void heap_shapes_finish(struct heap_shapes *fold, const struct totals *totals)
{
	(void)fold, (void)totals;
}

void heap_shapes_free(struct heap_shapes *fold)
{
	free(fold);
}
