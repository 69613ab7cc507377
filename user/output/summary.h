/* The one-screen summary that `record` and `report` print. */
#pragma once

#include <stdio.h>

#include "analysis/totals.h"

void summary_print(FILE *out, const struct totals *totals);
