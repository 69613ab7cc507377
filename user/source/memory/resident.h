/* Writes the `resident` rows of all regions, at the attach and at the end. */
#pragma once

#include "source/memory/spaces.h"

/* `phase` is "attach" or "end". */
void resident_scan(struct trace *trace, struct spaces *spaces, const char *phase);
