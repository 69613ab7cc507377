/* Folds a stream of rows into the totals that a summary shows, in bounded memory. */
#pragma once

#include "analysis/accesses.h"
#include "analysis/device_work.h"
#include "analysis/gpus.h"
#include "analysis/host.h"
#include "analysis/locality.h"
#include "analysis/parts.h"
#include "analysis/placement.h"
#include "analysis/profile.h"
#include "analysis/tally.h"
#include "analysis/thresholds.h"
#include "model/row.h"

/* Totals that keep their storage to themselves. Each sees every row, after all the others have. */
#define FOLDS(X) X(step_context) X(memory_trends) X(node_series) X(heap_shapes)

struct totals;

#define FOLD_DECLARATION(name)                                                                  \
	struct name *name##_new(void);                                                          \
	void name##_add(struct name *fold, const struct totals *totals, const struct row *row); \
	void name##_finish(struct name *fold, const struct totals *totals);                     \
	void name##_free(struct name *fold);
FOLDS(FOLD_DECLARATION)

#define FOLD_MEMBER(name) struct name *name; /* NOLINT(bugprone-macro-parentheses) */

struct recording_total {
	struct entry entry; /* its header row and its end row */
	struct parts parts;
};

/* Rules and outputs read this; only totals_add() changes it. The comments give labels: sums. */
struct totals {
	struct recording_total *current;
	struct tally recordings; /* recording: struct recording_total */
	struct tally hosts;	 /* name */
	struct tally processes;	 /* recording, key: its process row */
	struct site_table *sites;
	struct profile profile;
	size_t top; /* a setting: the length of each list of sites or regions; 0 for the usual one
		     */
	struct thresholds thresholds; /* a setting */
	struct tally heap_sizes;      /* size_class_bytes: allocations, bytes */
	struct tally footprints;      /* recording, key: struct footprint_total */
	struct placement placement;
	struct accesses_total accesses[ACCESS_METHODS];
	struct locality locality;
	struct gpu_totals gpus;
	struct host_totals host;
	struct tally hang_signs;    /* recording, key: struct hang_signs */
	struct cluster *cluster;    /* see analysis/cluster/cluster.h */
	struct tally steps;	    /* boundary: struct step_total */
	struct tally mappings;	    /* op: calls, errors, bytes */
	struct tally launches;	    /* name, api: calls, host times */
	struct tally copies;	    /* direction: calls, bytes, host times */
	struct tally device_memory; /* op: calls, bytes */
	struct tally syncs;	    /* api: calls, host times */
	struct tally marks;	    /* name, domain: calls */
	struct tally collectives;   /* op, datatype: calls, bytes, host times */
	struct device_totals device;
	struct tally groups;   /* recording, group: its latest group row */
	struct tally pending;  /* recording, key, tid, start_ns: its latest pending row */
	struct tally ranges;   /* name: calls, times */
	struct tally thinned;  /* source, name: interval_ns, unobserved_ns */
	struct tally overhead; /* source: interval_ns, overhead_ns, budget_ratio */
	struct excess *excess;
	bool has_lower_bounds; /* among the counts of thinned probes */
	bool heap_is_lower_bound;
	struct tally unprobed; /* name (of the file): calls (the times), duration_ns */
	struct tally ioctls;   /* device, driver, cmd, name: calls, errors, times */
	struct ports *ports;   /* see ports.h */
	struct tally methods;  /* source, name (of the method) */
	struct tally blind;    /* source, message (what its method cannot see) */
	struct tally off;      /* source, message (why) */
	struct tally notes;    /* source, message */
	struct tally losses;   /* source, cause, unit: count */
	FOLDS(FOLD_MEMBER)
	const char *selection; /* a setting: the filters that rows passed, in words; or NULL */
	const struct cluster *whole; /* with it: that of all rows, whose step numbers are kept */
	bool omits_end;		     /* with it: the job went on after the last row that passed */
	uint64_t launch_calls, ioctl_calls, lost;
};

/* All recordings taken together. */
struct overview {
	uint64_t duration_ns; /* of the longest */
	uint64_t processes;
	uint64_t lost; /* by the loss rows or the end rows, whichever say more */
	uint64_t cpu_ns, peak_memory_bytes;
	size_t unfinished, repeated, failed; /* recordings */
	bool truncated;			     /* some table dropped its lightest entries */
};

struct totals *totals_new(void);
void totals_free(struct totals *totals);

/* A row belongs to the recording of the last header before it. */
void totals_add(struct totals *totals, const struct row *row);

/* After the last row, before any rule or output. */
void totals_finish(struct totals *totals);

static inline size_t totals_top(const struct totals *totals, size_t usual)
{
	return totals->top ? totals->top : usual;
}

/* NULL unless work was launched that the in-process library can time, and none has a time. */
const char *totals_why_no_device_times(const struct totals *totals);

struct overview totals_overview(const struct totals *totals);
uint64_t recording_duration_ns(const struct recording_total *recording);
