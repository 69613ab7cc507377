/* The path that -o stands for: %h is the host's name, %t the time and %% a percent sign. */
#pragma once

#include <stdint.h>

/* What %t becomes, with 0 for each digit. It is UTC, so that names sort by time. */
#define OUTPUT_TIME_SHAPE "00000000T000000.000Z"

/* To free(). `time_ns` counts from the Unix epoch. */
char *output_name(const char *pattern, const char *host, int64_t time_ns);

/* The first %t, or NULL. */
const char *output_name_time(const char *pattern);
