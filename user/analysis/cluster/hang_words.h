/* A hang in words. Each returns text to free(), not yet safe for a terminal. */
#pragma once

#include "analysis/cluster/hang.h"

char *hang_summary(const struct hang *hang);
char *hang_evidence(const struct hang *hang);
char *hang_advice(const struct hang *hang);

/* The last collective that the rank issued, or NULL. */
const struct cluster_call *hang_last_call(const struct cluster_rank *rank);
