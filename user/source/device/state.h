/* What the device source keeps, for the trace and for each process. */
#pragma once

#include "source/device/device_rows.h"
#include "source/device/timeline.h"

/* A process that has the library. */
struct client {
	uint32_t key;
	struct device_times *times;
	struct process *process;
	struct channel *channel; /* NULL once it has closed */
	struct device_timeline timeline;
	int64_t settled_ns[DEVICE_RUNTIMES]; /* 0 for one that is not in use */
	int64_t began_ns;		     /* when the first was; INT64_MAX before */
	int64_t opened_ns;
	int64_t covered_ns; /* earlier work may have gone unseen */
	uint64_t drops;
	bool has_malformed; /* since the last sweep */
	bool has_ended;
	UT_hash_handle hh;
};

struct device_times {
	struct trace *trace;
	struct device_rows rows;
	struct lookups *lookups; /* NULL until there is a name */
	struct client *clients;
	/* The window of steps, for the processes that have none of their own. */
	int64_t window_since_ns, window_until_ns;
	uint64_t malformed, belated;
	bool was_stalled, was_crowded, was_cut_off;
};

static inline struct client *client_of(const struct device_times *times,
				       const struct process *process)
{
	struct client *client = NULL;

	if (times)
		HASH_FIND(hh, times->clients, &process->key, sizeof(process->key), client);
	return client;
}

static inline bool is_active(const struct client *client)
{
	return client->began_ns != INT64_MAX;
}
