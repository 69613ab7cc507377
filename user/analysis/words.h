/* Amounts, processes and regions as people read them. */
#pragma once

#include "analysis/totals.h"

/* Returned by value, so that `words_bytes(n).text` lasts as long as the call that it is passed to.
 */
struct words {
	char text[32];
};

struct words words_format(const char *format, ...) __attribute__((format(printf, 1, 2)));

struct words words_bytes(uint64_t bytes);		 /* 1.50 MiB */
struct words words_bytes_short(uint64_t bytes);		 /* 1.5M */
struct words words_duration(uint64_t duration_ns);	 /* 12.3 ms */
struct words words_byte_rate(double bytes_per_s);	 /* 12.5 GB/s */
struct words words_count(uint64_t count);		 /* 12,345 */
struct words words_mean(double mean);			 /* 0.25 or 12,345 */
struct words words_share(uint64_t part, uint64_t whole); /* 0% and 100% only where exact */

/* 12,345 where that fits in `width` columns, at least 5; else 12.3k. */
struct words words_count_within(uint64_t count, size_t width);

/* Puts ~ before an estimate. */
struct words words_about(bool estimated, struct words words);

/* The same, but > where the estimate is only a lower bound; and so for a sum of thinned calls. */
struct words words_at_least(bool estimated, bool at_least, struct words words);
struct words words_scaled(const struct entry *entry, struct words words);

struct words words_measure(enum measure_id id, uint64_t amount); /* in its unit */
struct words words_steps(const struct step_window *steps);	 /* steps 3 to 5 */

/* These return text to free(), not yet safe for a terminal. */
char *words_process(const struct totals *totals, const struct entry *entry); /* with key and pid */
char *words_region(const struct entry *region);
char *words_coverage(struct coverage coverage, uint64_t total); /* NULL where all is exact */
