/* Lists the instructions at which a call of a function ends. */
#pragma once

#include "probe/flow.h"
#include "probe/incoming.h"

/* Adds the exits only if it returns SITES_PROVED. */
enum sites_refusal site_exits_list(const struct flow *flow, struct incoming *incoming,
				   struct function_sites *sites);

/* Whether the instruction at `address` is reached only by the return of a call, and can be probed.
 */
bool site_follows_call(const struct flow *caller, uint64_t address);
