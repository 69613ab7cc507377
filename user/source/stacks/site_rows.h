/* Writes a named site's row. */
#pragma once

#include "source/stacks/naming.h"
#include "source/trace.h"

void site_row_put(struct trace *trace, const struct named_site *site);

/* The same, with the fields that `begun`, a site row, has already. */
void site_row_put_with(struct trace *trace, const struct named_site *site, const struct row *begun);
