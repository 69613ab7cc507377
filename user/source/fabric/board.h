/*
 * The memory that the fabric source shares with its child: each port's latest reading. Counters are
 * cumulative, so neither side ever waits for the other, and a new child finds what the last knew.
 */
#pragma once

#include <stdatomic.h>

#include "source/fabric/link.h"

#define MOST_FABRIC_PORTS 65536
#define DESCRIPTION_SIZE 65
#define FABRIC_WHY_SIZE 256

/* The first are PortInfo's own. */
enum fabric_state {
	FABRIC_UNKNOWN,
	FABRIC_DOWN,
	FABRIC_INIT,
	FABRIC_ARMED,
	FABRIC_ACTIVE,
	FABRIC_HUNG,
	FABRIC_GONE,
};

struct fabric_address {
	uint64_t guid, number;
};

struct fabric_end {
	struct fabric_address address; /* all 0 for a peer that is unknown */
	char description[DESCRIPTION_SIZE];
};

struct fabric_reading {
	int64_t time_ns;
	struct fabric_end own, peer;
	uint8_t node_type, state;
	uint8_t counter_bits; /* 0 where no counter was read */
	uint16_t lid;
	struct link_rate rate, best;
	struct port_value values[PORT_COUNTER_COUNT];
};

struct board_slot {
	atomic_uint version; /* odd while it is written */
	struct fabric_reading reading;
};

enum poller_phase {
	POLLER_STARTING,
	POLLER_DISCOVERING,
	POLLER_POLLING,
	POLLER_TOO_EARLY, /* it has ended for a reason that may pass; see `why` */
	POLLER_FAILED,	  /* likewise, for one that will not */
};

struct board {
	/* The source's: each rise asks for one more reading of every port. */
	atomic_uint ordered;
	atomic_bool is_last_order;

	/* The child's. */
	atomic_uint served;
	atomic_int phase;
	atomic_llong alive_ns;
	atomic_bool crowded;
	char why[FABRIC_WHY_SIZE];
	atomic_uint count;
	struct board_slot slots[MOST_FABRIC_PORTS]; /* a port keeps its place */
};

static inline void board_write(struct board_slot *slot, const struct fabric_reading *reading)
{
	unsigned int version = slot->version | 1;

	slot->version = version;
	atomic_thread_fence(memory_order_release);
	slot->reading = *reading;
	slot->version = version + 1;
}

/* Whether it has a whole reading of another version than `*seen`, which is then updated. */
static inline bool board_read(struct board_slot *slot, unsigned int *seen,
			      struct fabric_reading *reading)
{
	unsigned int version = slot->version;

	if (version == *seen || version & 1)
		return false;
	*reading = slot->reading;
	atomic_thread_fence(memory_order_acquire);
	if (slot->version != version)
		return false;
	*seen = version;
	return true;
}
