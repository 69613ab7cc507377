/* The summary as one JSON object, with exact figures and longer lists. */
#pragma once

#include <stdio.h>

#include "analysis/totals.h"

void summary_print_json(FILE *out, const struct totals *totals);
