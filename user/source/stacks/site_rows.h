/* Writes a named site's row. */
#pragma once

#include "source/stacks/naming.h"
#include "source/trace.h"

void site_row_put(struct trace *trace, const struct named_site *site);
