/* Tells the user about a Python function that was asked for and gives no steps. */
#pragma once

#include "source/python/search.h"

/* Both speak through `common->tell`. The first is for the attach, the second for the end. */
void outcome_announce(struct search_common *common, struct wanted *wanted);
void outcome_report(struct search_common *common, struct wanted *wanted);
