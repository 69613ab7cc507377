/* Keeps the metrics that rows add up to, and writes them in Prometheus's text format. */
#pragma once

#include <stdio.h>

#include "model/row.h"

/* For each group of metrics. Counters beyond it go to the series other="true". */
#define MAX_LABEL_SETS 256
#define MAX_FABRIC_LABEL_SETS 8192

struct metrics;

struct metrics *metrics_new(bool (*is_running)(int pid));
void metrics_free(struct metrics *metrics);

void metrics_put(struct metrics *metrics, const struct row *row);

/* After an interval's rows: drops what has gone stale by that monotonic time. */
void metrics_end_interval(struct metrics *metrics, int64_t now_ns);

/* Every metric has its HELP and TYPE, also while it has no series. */
void metrics_write(const struct metrics *metrics, FILE *out);

/* A metric with one series and no labels. */
void metrics_write_single(FILE *out, const char *name, const char *type, const char *help,
			  double value);
