/* Chooses the instruction on which a function's calls are counted. */
#pragma once

#include "probe/flow.h"
#include "probe/incoming.h"

/* Whether the function's stack can be moved or exchanged while it runs. */
bool site_entry_moves_stack(const struct flow *flow);
/* Sets the entry's fields. If the exits are listed already, the entry keeps off them. */
void site_entry_choose(const struct flow *flow, struct incoming *incoming,
		       struct function_sites *sites);
