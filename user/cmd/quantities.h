/* Numbers as people write them on a command line. Each parser returns false for anything else. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Decimal digits. */
bool parse_count(const char *text, uint64_t *count);

/* 4096, 64K, 8M, 1GiB: powers of 1024. */
bool parse_size(const char *text, uint64_t *bytes);

/* 10s, 1.5m, 250ms, 1h30m; a bare number is seconds. */
bool parse_duration(const char *text, int64_t *nanoseconds);
