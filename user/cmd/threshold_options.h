/* The option --threshold, for each verb that prints findings. */
#pragma once

#include <argp.h>

#include "analysis/thresholds.h"

#define THRESHOLD_OPTION(key)                                                                     \
	{                                                                                         \
		"threshold", key, "NAME=VALUE", 0,                                                \
			"When a finding fires, such as hot_port=70%; 'list' names them all. May " \
			"be repeated",                                                            \
			0                                                                         \
	}

/* Takes NAME=VALUE[,NAME=VALUE], or ends the program: after 'list', and on wrong usage. */
void threshold_options_set(struct thresholds *thresholds, const struct argp_state *state,
			   const char *text);
