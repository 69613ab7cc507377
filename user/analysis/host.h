/* Totals of the hosts' own counters. */
#pragma once

#include "analysis/tally.h"

/* Each is also labelled by its host, as `name`. */
enum host_table {
	HOST_CPU,	 /* node: times */
	HOST_MEMORY,	 /* node: its fullest row; `interval_ns` is summed */
	HOST_PRESSURE,	 /* resource: times */
	HOST_NETWORK,	 /* device: counters */
	HOST_DISK,	 /* device: counters */
	HOST_NFS,	 /* mount: counters */
	HOST_FILESYSTEM, /* mount: its latest figures, and its state if it ever had one */
	HOST_TABLES
};

extern const enum kind_id host_table_kinds[HOST_TABLES];

struct host_totals {
	struct tally tables[HOST_TABLES];
	bool any;
};

void host_totals_init(struct host_totals *host);
void host_totals_clear(struct host_totals *host);
void host_totals_add(struct host_totals *host, const struct row *row);
bool host_totals_are_truncated(const struct host_totals *host);

/* The time for which the entry's host was recorded, idle intervals included. */
uint64_t host_recorded_ns(const struct host_totals *host, const struct entry *entry);

/* Of a memory entry. */
uint64_t host_used_bytes(const struct row *row);

/* A file system's share in use, 0 to 1, of what users may fill: as df has it. */
double host_fullness(const struct entry *entry, bool of_inodes);
