/* The totals of where memory landed and where it lies. */
#pragma once

#include "analysis/region_lines.h"
#include "analysis/tally.h"

enum phase {
	PHASE_ATTACH,
	PHASE_END,
	PHASE_LAST, /* each region at its own time, so these have no sum */
	PHASE_COUNT
};

extern const char *const phase_names[PHASE_COUNT];

struct region_node {
	int64_t node;
	uint64_t bytes[PHASE_COUNT];
};

/* Intervals with a lower share of remote accesses than this count as after the fall. */
#define REMOTE_USE_SHARE 0.2

struct access_count {
	uint64_t samples, remote;
};

/* The winner of a majority vote. It touched at least `lead` bytes, and all others that much less.
 */
struct first_toucher {
	int64_t tid, node; /* the node is that of the pages */
	uint64_t lead;
};

struct region_total {
	struct entry entry; /* its latest region row, first_touch_bytes and remote_bytes */
	uint64_t resident_bytes[PHASE_COUNT];
	bool measured[PHASE_COUNT];
	int64_t last_number; /* of the region row that PHASE_LAST is from */
	bool estimated;
	uint64_t remapped; /* later regions with just these addresses, whose totals it has too */
	bool moved;	   /* all of it, and its totals with it */
	int64_t moved_to;
	uint64_t longest; /* of the lengths that its rows gave */
	struct region_lines touches, accesses;
	struct first_toucher toucher;
	struct access_count early; /* see region_accesses() */
	int64_t accessed_ns;
	struct region_node *nodes; /* where it lies, in the nodes' order */
	size_t node_count, node_capacity;
};

/* An entry of `processes`, `threads` or `flows` has pid, first_touch_bytes and remote_bytes. */
struct placement {
	struct site_table *sites; /* borrowed */
	uint64_t first_touch_bytes, remote_bytes, mapped_existing_bytes;
	uint64_t directed_bytes; /* first touches on memory-only nodes that the job asked for */
	struct tally directed;	 /* cpu_node, page_node: those bytes */
	struct tally pinning;	 /* pinned: first_touch_bytes, remote_bytes */
	struct tally asked;    /* recording, key, node: a memory-only node that its policies name */
	bool estimated;	       /* some resident memory was sampled */
	bool by_pmu;	       /* the regions' accesses; else they are hinting faults */
	struct tally nodes;    /* recording, node: cpus, memory_bytes */
	struct tally matrix;   /* cpu_node, page_node: bytes */
	struct tally resident; /* phase, node: bytes, estimated */
	struct tally regions;  /* recording, region: struct region_total */
	struct tally places;   /* recording, key, start, end, backing, name, site: the first region
				  there */
	struct tally processes; /* recording, key */
	struct tally threads;	/* recording, key, tid */
	struct tally flows;	/* recording, key, tid, cpu_node, page_node, pinned */
};

void placement_init(struct placement *placement, struct site_table *sites);
void placement_clear(struct placement *placement);

/* Takes the kinds that concern it. Each row must carry its header's `recording`. */
void placement_add(struct placement *placement, const struct row *row);

/* The bytes that a region row adds to the earlier rows of its region. Ask before adding it. */
uint64_t placement_growth(const struct placement *placement, const struct row *row);

/* The latest of its measurements; see `measured`. */
enum phase region_phase(const struct region_total *region);

/* Gives remote_bytes of 0 to a first touch on a memory-only node that the job asked for. */
void placement_judge(const struct placement *placement, struct row *row);

bool placement_has_several_nodes(const struct placement *placement);

/* On every host that has a node of this number. */
bool placement_is_memory_only(const struct placement *placement, int64_t node);

/*
 * The accesses by which a region's placement is judged. Balancing moves the pages that it finds
 * remote, so of hinting faults these are the intervals before the share fell off for good.
 */
struct access_count region_accesses(const struct placement *placement,
				    const struct region_total *region);

/* These return NULL where nothing was recorded. */
const struct entry *placement_cell(const struct placement *placement, int64_t cpu_node,
				   int64_t page_node);
const struct entry *placement_resident(const struct placement *placement, enum phase phase,
				       int64_t node);
const struct entry *placement_node(const struct placement *placement, const char *recording,
				   int64_t node);
