/* Finds where in a page's flags the running kernel keeps the page's node. */
#pragma once

#include <bpf/btf.h>

#include "target/nodes.h"

/* Returns the shift that yields the node, 0 where there is only node 0, or a negative errno. */
int node_bits_find(const struct nodes *nodes, const struct btf *kernel);
