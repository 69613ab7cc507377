/* The ports that the child knows of, kept up to date by one discovery after another. */
#pragma once

#include "model/table.h"
#include "source/fabric/queries.h"

struct known_port {
	struct fabric_reading facts; /* without counters */
	struct board_slot *slot;
	struct link_end end;
	ib_dr_path_t path;
	unsigned int seen_in; /* the discovery that last found it */
	struct counter_support support;

	unsigned int served;	/* the last order */
	unsigned int failed_in; /* the discovery after which it fell silent; 0 while it answers */
	int64_t retry_ns, pause_ns;
	UT_hash_handle hh;
};

struct topology {
	struct queries *queries;
	struct known_port *ports; /* in the order of their slots */
	unsigned int discoveries;
};

/* Takes over the ports that an earlier child left on the board. */
void topology_open(struct topology *topology, struct queries *queries);

/* Returns its cost, as queries_discover() has it. */
int64_t topology_discover(struct topology *topology);

/* Takes the state and the rate from `port->end`. Returns whether they have changed. */
bool known_port_update(struct known_port *port, const struct ib_library *ib);

/* Puts it on the board without counters. */
void known_port_post(const struct known_port *port, enum fabric_state state);
