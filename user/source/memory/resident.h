/* Asks the kernel where the target's pages lie now, and writes `resident` rows. */
#pragma once

#include "source/memory/spaces.h"

/* `phase` is "attach" or "end". */
void resident_scan(struct trace *trace, struct spaces *spaces, const char *phase);
