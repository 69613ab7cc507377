/* RFC 3339 timestamps, as nanoseconds since the Unix epoch. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define TIMESTAMP_SIZE sizeof("2026-01-02T03:04:05.123456789Z")

void timestamp_format(char text[TIMESTAMP_SIZE], int64_t timestamp_ns);

/* Takes any number of decimals and any offset from UTC. */
bool timestamp_parse(const char *text, int64_t *timestamp_ns);
