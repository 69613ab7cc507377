/* The readings of each GPU and host over time, in a fixed number of bins that widen as needed. */
#pragma once

#include "analysis/totals.h"

enum node_subject {
	NODE_GPU,
	NODE_HOST,
	NODE_SUBJECTS,
};

/* Shares are 0 to 1, rates are bytes a second, and the others have their columns' units. */
enum node_measure {
	NODE_GPU_BUSY,
	NODE_GPU_TENSOR,
	NODE_GPU_MEMORY,
	NODE_GPU_POWER,
	NODE_GPU_TEMPERATURE,
	NODE_GPU_CLOCK,
	NODE_GPU_THROTTLED, /* the share of its readings that name a reason */
	NODE_CPU_BUSY,
	NODE_MEMORY,
	/* From here on, what is idle has no row. */
	NODE_CPU_PRESSURE,
	NODE_MEMORY_PRESSURE,
	NODE_IO_PRESSURE,
	/* Each reading's busiest device: a sum would count a bond or a RAID with its members. */
	NODE_RECEIVED,
	NODE_SENT,
	NODE_DISK_READ,
	NODE_DISK_WRITTEN,
	NODE_NFS_READ,
	NODE_NFS_WRITTEN,
	NODE_MEASURES,
};

/* Equal parts of the common clock. */
struct node_span {
	int64_t start_ns;
	double part_ns;
	size_t count;
};

/* A GPU or a host, however many recordings watched it. */
struct node_history {
	const char *host, *device; /* `device` is empty for a host */
	int64_t first_ns, last_ns; /* on the common clock */
	struct node_bins *bins;	   /* private */
};

/* All of these are for after totals_finish(). Histories go by name, numbers in numeric order. */
size_t node_series_list(const struct node_series *series, enum node_subject subject,
			struct node_history *const **histories);

/* Rows that found no room. */
uint64_t node_series_dropped(const struct node_series *series);

/* The mean over time in each part, or NAN. Returns whether any is known. */
bool node_history_sample(const struct node_history *history, enum node_measure measure,
			 const struct node_span *span, double *values);
