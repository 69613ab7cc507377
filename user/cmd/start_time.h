/* The time that --start-at names, in nanoseconds since the Unix epoch. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/*
 * RFC 3339, @SECONDS, +DURATION from `now_ns`, or HH:MM[:SS][Z]. A time of day is the nearest one,
 * before or after `now_ns`, so that a host that comes a second late does not wait for a day.
 */
bool start_time_parse(const char *text, int64_t now_ns, int64_t *start_ns);

/* Whether a part of the window is still to come; prints why not. A duration of 0 has no end. */
bool start_time_is_in_reach(int64_t start_ns, int64_t duration_ns);

/* As "2026-03-12T09:15:00.000Z, in 12.5 s" or "..., 3 min ago". To free(). */
char *start_time_describe(int64_t start_ns, int64_t now_ns);
