/* Says which metrics come from which rows. */
#pragma once

#include "model/row.h"

enum metric_type {
	METRIC_COUNTER,	  /* the sum over all rows */
	METRIC_GAUGE,	  /* the latest row's; the largest where an interval has several */
	METRIC_LATCH,	  /* a gauge that keeps the last value above 0 */
	METRIC_HISTOGRAM, /* of steps' durations; at most one in a group */
};

struct metric {
	const char *name;
	enum metric_type type;
	enum column_id column;
	double unit; /* of the metric, in the column's units */
	const char *help;
	/* Tells apart neighbours that share a name; only the first of them has help. */
	const char *label;
	/* In place of the column's own value. Returns NAN where it is unknown. */
	double (*value)(const struct row *row, enum column_id column);
	bool outlasts_hang; /* it stays where a device's row lacks it */
};

enum label_form {
	LABEL_COLUMN,
	LABEL_HOST,
	LABEL_PCI_BUS_ID, /* the column's address as NVML spells it */
	LABEL_PROCESS,	  /* the labels of the row's process */
};

struct label {
	const char *name;
	enum column_id column;
	enum label_form form;
};

/* When a group's rows come, which decides what their absence means. */
enum cadence {
	CADENCE_ACTIVITY, /* when something happens; a counter that a row lacks did not rise */
	CADENCE_STEPS,	  /* likewise, and silence matters for as long as the process lives */
	CADENCE_RARE,	  /* likewise, with few label sets, which stay */
	CADENCE_MOMENT,	  /* in each interval in which it is true */
	CADENCE_DEVICE,	  /* in each interval; what a row lacks is unknown */
	CADENCE_SPARSE,	  /* likewise, but while idle only about once a minute */
};

/* Metrics that share their labels. A name belongs to one group. */
struct metric_group {
	enum kind_id kind;
	enum cadence cadence;
	const struct label *labels;		/* up to one without a name */
	const struct metric *metrics;		/* likewise */
	bool (*applies)(const struct row *row); /* or NULL, for all of the kind */
};

extern const struct metric_group metric_groups[];
extern const size_t metric_group_count;
