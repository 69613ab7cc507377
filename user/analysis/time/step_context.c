/* step_context */
#include <stdlib.h>

#include "analysis/totals.h"
#include "model/alloc.h"

struct step_context *step_context_new(void)
{
	return alloc_zeroed(1, 1);
}

void step_context_add(struct step_context *fold, const struct totals *totals, const struct row *row)
{
	(void)fold, (void)totals, (void)row;
}

void step_context_finish(struct step_context *fold, const struct totals *totals)
{
	(void)fold, (void)totals;
}

void step_context_free(struct step_context *fold)
{
	free(fold);
}
