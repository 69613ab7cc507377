/* Lists the instructions at which a call of a function ends. */
#pragma once

#include "probe/flow.h"
#include "probe/incoming.h"

/* Adds the exits only if it returns SITES_PROVED. */
enum sites_refusal site_exits_list(const struct flow *flow, struct incoming *incoming,
				   struct function_sites *sites);
