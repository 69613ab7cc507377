/* The options that choose a part of a report's rows. */
#pragma once

#include <argp.h>

#include "analysis/filters.h"

/* Its input is a struct filters. */
extern const struct argp filter_options_argp;

void filter_options_clear(struct filters *filters);
