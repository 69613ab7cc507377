/* Turns the rows of a running trace into a picture of its latest interval. */
#pragma once

#include "model/row.h"

#define LIVE_TEXT_BYTES 96

enum live_table_id {
	LIVE_PROCESSES,
	LIVE_GPUS,
	LIVE_PORTS,
	LIVE_TABLES
};

/* Rates are per second, shares from 0 to 1. */
enum live_value {
	LIVE_PID,
	LIVE_RANK,
	LIVE_STEP, /* the latest that is complete */
	LIVE_STEP_RATE,
	LIVE_STEP_NS,
	LIVE_CPU_SHARE,
	LIVE_DEVICE_SHARE, /* of its steps */
	LIVE_FAULT_RATE,
	LIVE_TOUCH_RATE,
	LIVE_REMOTE_SHARE, /* of all first touch since the attach */
	LIVE_LAUNCH_RATE,
	LIVE_COLLECTIVE_RATE,
	LIVE_IOCTL_RATE,
	LIVE_ALLOCATION_RATE,
	LIVE_PENDING_NS,
	LIVE_UTILIZATION,
	LIVE_MEMORY_USED,
	LIVE_MEMORY_TOTAL,
	LIVE_POWER,
	LIVE_TEMPERATURE,
	LIVE_CLOCK,
	LIVE_LINK_RATE,
	LIVE_XMIT_RATE,
	LIVE_RCV_RATE,
	LIVE_WAIT_RATE,
	LIVE_ERRORS, /* since the attach */
	LIVE_VALUES
};

enum live_text {
	LIVE_NAME,
	LIVE_DETAIL, /* a process's job, a GPU's model, a port's peer */
	LIVE_STATE,  /* a process's pending call, or what a device says of itself */
	LIVE_TEXTS
};

/* A process, GPU or port. */
struct live_item {
	double values[LIVE_VALUES];		 /* NAN where unknown */
	char marks[LIVE_VALUES];		 /* ~ for an estimate, < or > for a bound, or 0 */
	char texts[LIVE_TEXTS][LIVE_TEXT_BYTES]; /* not yet safe for a terminal */
	bool is_troubled;
};

struct live_table {
	struct live_item *items;
	size_t count, capacity;
};

/* It shares nothing with what made it, so another thread may have it. */
struct live_picture {
	char host[LIVE_TEXT_BYTES], target[LIVE_TEXT_BYTES];
	char latest_loss[LIVE_TEXT_BYTES];
	int64_t time_ns; /* since the Unix epoch */
	int64_t elapsed_ns, interval_ns;
	double cpu_share, memory_total, memory_available, overhead_share; /* or NAN */
	uint64_t lossy_intervals;					  /* since the attach */
	bool has_lost, is_thinned, is_folded;				  /* in this interval */
	struct live_table tables[LIVE_TABLES];
};

/* Rows do not say that an idle process exists, or that one has ended. */
struct live_process {
	uint32_t key;
	int pid, rank; /* the rank is negative where there is none */
	const char *name, *job;
};

struct live;

struct live *live_new(void);
void live_free(struct live *live);

void live_add(struct live *live, const struct row *row);

/* After an interval's rows, for each process that is to stay. */
void live_keep(struct live *live, const struct live_process *process);

/* Ends the interval. `end_ns` counts from the header's timestamp. */
struct live_picture *live_turn(struct live *live, int64_t end_ns, int64_t interval_ns);
void live_picture_free(struct live_picture *picture);

/* Makes every value unknown and every text empty. */
void live_item_clear(struct live_item *item);
/* NULL empties it; what does not fit is cut off. */
void live_item_set_text(struct live_item *item, enum live_text which, const char *text);
