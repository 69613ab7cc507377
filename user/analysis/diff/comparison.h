/* What differs between two runs. No text in it is yet safe for a terminal. */
#pragma once

#include "analysis/diff/run.h"
#include "analysis/findings.h"

enum side {
	BEFORE,
	AFTER,
	SIDES
};

enum quantity_unit {
	QUANTITY_TIME, /* in ns */
	QUANTITY_SHARE,
	QUANTITY_COUNT,
	QUANTITY_BYTES,
	QUANTITY_BYTE_RATE,
};

/* The counts are in the order of enum run_count. */
enum quantity_id {
	QUANTITY_STEP_TIME,
	QUANTITY_STEP_MEDIAN,
	QUANTITY_STEP_P95,
	QUANTITY_DEVICE_BUSY,
	QUANTITY_DEVICE_IDLE,
	QUANTITY_FABRIC,
	QUANTITY_HOTTEST_PORT,
	QUANTITY_PEAK,
	QUANTITY_GPU,
	QUANTITY_BANDWIDTH,
	QUANTITY_REMOTE_SHARE,
	QUANTITY_ALLOCATIONS,
	QUANTITY_ALLOCATED_BYTES,
	QUANTITY_FAULTS,
	QUANTITY_FIRST_TOUCH,
	QUANTITY_PORT, /* of the list of ports; it has no gate */
	QUANTITIES
};

struct quantity {
	const char *name, *label, *help;
	enum quantity_unit unit;
	bool less_is_worse;
};

extern const struct quantity quantities[QUANTITIES];
extern const char *const side_names[SIDES];
extern const char *const quantity_unit_names[];
extern const char *const verdict_names[]; /* for scripts */

/* One quantity in both runs. */
struct compared {
	enum quantity_id id;
	char *subject;	    /* the port, or the operation and size; else NULL */
	char *where[SIDES]; /* the port that has the highest value */
	const char *per;    /* "step" or "second", for counts */
	struct estimate sides[SIDES];
	struct change change;
};

struct compared_list {
	struct compared *items;
	size_t count, capacity;
};

/* A source line's part of a count. It is not tested against noise. */
struct changed_line {
	enum quantity_id id;
	const char *per;
	const struct site_frame *frames[SIDES]; /* NULL where that run has none of it */
	double values[SIDES];
	bool estimated[SIDES];
};

enum finding_fate {
	FINDING_APPEARED,
	FINDING_WENT_AWAY,
	FINDING_STAYED,
	FINDING_UNKNOWN, /* the other run did not record what the rule needs */
};

struct changed_finding {
	const struct finding *finding;
	enum side side;
	enum finding_fate fate;
};

struct comparison {
	const struct run *runs[SIDES];
	const struct run_steps *steps[SIDES]; /* NULL without complete steps */
	struct compared_list measures;	      /* all that either run recorded */
	struct compared_list ports;	      /* those that changed, the most first */
	size_t common_ports, lone_ports[SIDES];
	struct changed_line *lines;
	size_t line_count, line_capacity;
	struct findings found[SIDES];
	struct changed_finding *findings; /* in the order of their fates */
	size_t finding_count, finding_capacity;
	json_t *caveats; /* strings */
};

/* It borrows the runs. `top` is the number of lines for each count. */
struct comparison *comparison_new(const struct run *before, const struct run *after, size_t top);
void comparison_free(struct comparison *comparison);

/* The first of that quantity, or NULL. */
const struct compared *comparison_find(const struct comparison *comparison, enum quantity_id id);

/* Whether it changed beyond noise, in the direction that is worse. */
bool compared_is_worse(const struct compared *compared);
