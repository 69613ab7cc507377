/* The totals of where memory landed and where it lies. */
#pragma once

#include "analysis/tally.h"

enum phase {
	PHASE_ATTACH,
	PHASE_END,
	PHASE_COUNT
};

extern const char *const phase_names[PHASE_COUNT];

struct region_total {
	struct entry entry; /* its latest region row, first_touch_bytes and remote_bytes */
	uint64_t resident_bytes[PHASE_COUNT];
	bool measured[PHASE_COUNT];
	bool estimated;
	uint64_t remapped; /* later regions with just these addresses, whose totals it has too */
	bool moved;	   /* all of it, and its totals with it */
	int64_t moved_to;
};

/* An entry of `processes`, `threads` or `flows` has pid, first_touch_bytes and remote_bytes. */
struct placement {
	uint64_t first_touch_bytes, remote_bytes, mapped_existing_bytes;
	bool estimated;	       /* some resident memory was sampled */
	struct tally nodes;    /* recording, node: cpus, memory_bytes */
	struct tally matrix;   /* cpu_node, page_node: bytes */
	struct tally resident; /* phase, node: bytes, estimated */
	struct tally regions;  /* recording, region: struct region_total */
	struct tally places; /* recording, key, start, end, backing, name: the first region there */
	struct tally processes; /* recording, key */
	struct tally threads;	/* recording, key, tid */
	struct tally flows;	/* recording, key, tid, cpu_node, page_node, pinned */
};

void placement_init(struct placement *placement);
void placement_clear(struct placement *placement);

/* Takes the kinds that concern it. Each row must carry its header's `recording`. */
void placement_add(struct placement *placement, const struct row *row);

/* These return NULL where nothing was recorded. */
const struct entry *placement_cell(const struct placement *placement, int64_t cpu_node,
				   int64_t page_node);
const struct entry *placement_resident(const struct placement *placement, enum phase phase,
				       int64_t node);
const struct entry *placement_node(const struct placement *placement, const char *recording,
				   int64_t node);
