/* The ports that the child knows of, kept up to date by one discovery after another. */
#include "source/fabric/topology.h"

#include <string.h>
#include <sys/param.h>

#include "model/alloc.h"
#include "model/clock.h"

static struct known_port *find(struct topology *topology, struct fabric_address address)
{
	struct known_port *port;

	HASH_FIND(hh, topology->ports, &address, sizeof(address), port);
	return port;
}

static struct known_port *add(struct topology *topology, const struct fabric_end *own)
{
	struct known_port *port = alloc_zeroed(1, sizeof(*port));

	port->facts.own = *own;
	port->slot = &topology->queries->board->slots[HASH_COUNT(topology->ports)];
	HASH_ADD(hh, topology->ports, facts.own.address, sizeof(own->address), port);
	return port;
}

void topology_open(struct topology *topology, struct queries *queries)
{
	*topology = (struct topology){ .queries = queries };
	for (unsigned int i = 0; i < queries->board->count; i++) {
		const struct fabric_reading *left = &queries->board->slots[i].reading;
		struct fabric_reading *facts = &add(topology, &left->own)->facts;

		facts->peer = left->peer;
		facts->node_type = left->node_type;
		facts->state = left->state;
		facts->best = left->best;
	}
}

void known_port_post(const struct known_port *port, enum fabric_state state)
{
	struct fabric_reading reading = port->facts;

	reading.state = state;
	reading.time_ns = monotonic_ns();
	board_write(port->slot, &reading);
}

bool known_port_update(struct known_port *port, const struct ib_library *ib)
{
	struct fabric_reading *facts = &port->facts;
	uint8_t state = MIN(ib_field(ib, port->end.info, IB_PORT_STATE_F), FABRIC_ACTIVE);
	/* A port that is down shows a default rate. */
	struct link_rate rate =
		state > FABRIC_DOWN ? link_active(ib, &port->end) : (struct link_rate){ 0 };
	bool changed = state != facts->state || rate.width != facts->rate.width ||
		       rate.speed != facts->rate.speed;

	facts->state = state;
	facts->rate = rate;
	return changed;
}

static struct fabric_end name_of(const ibnd_port_t *found)
{
	struct fabric_end end = { .address = { found->node->guid, (uint64_t)found->portnum } };

	memcpy(end.description, found->node->nodedesc, DESCRIPTION_SIZE - 1);
	return end;
}

static struct link_end end_of(const struct ib_library *ib, const ibnd_port_t *found)
{
	const ibnd_port_t *first =
		found->node->type == IB_NODE_SWITCH ? found->node->ports[0] : found;
	struct link_end end = { 0 };

	memcpy(end.info, found->info, sizeof(end.info));
	memcpy(end.vendor_info, found->ext_info, sizeof(end.vendor_info));
	if (first) {
		end.capabilities = ib_field(ib, first->info, IB_PORT_CAPMASK_F);
		end.capabilities2 = ib_field(ib, first->info, IB_PORT_CAPMASK2_F);
	}
	return end;
}

static void take_port(struct topology *topology, const ibnd_port_t *found)
{
	const struct ib_library *ib = &topology->queries->ib;
	struct board *board = topology->queries->board;
	struct fabric_end own = name_of(found);
	struct known_port *port = find(topology, own.address);

	if (!port && ib_field(ib, found->info, IB_PORT_STATE_F) <= FABRIC_DOWN)
		return;
	if (!port && board->count == MOST_FABRIC_PORTS) {
		board->crowded = true;
		return;
	}
	if (!port) {
		port = add(topology, &own);
		/* Its place is taken before its first reading, for the sake of a later child. */
		port->slot->reading.own = own;
		board->count++;
	}
	port->end = end_of(ib, found);
	if (known_port_update(port, ib) || port->facts.lid != found->base_lid) {
		port->retry_ns = port->pause_ns = 0;
		port->support.known = false;
	}
	/* Empty if that one query was lost. */
	if (own.description[0])
		port->facts.own = own;
	port->facts.node_type = (uint8_t)found->node->type;
	port->facts.lid = found->base_lid;
	port->path = found->node->path_portid.drpath;
	port->seen_in = topology->discoveries;
	if (found->remoteport) {
		struct link_end remote = end_of(ib, found->remoteport);

		port->facts.peer = name_of(found->remoteport);
		port->facts.best = link_best(ib, &port->end, &remote);
	}
}

/* Discovery also misses a node that does not answer; but then its link is still up. */
static bool is_still_linked(struct topology *topology, const struct known_port *port)
{
	const struct known_port *peer = find(topology, port->facts.peer.address);

	return peer && peer->seen_in == topology->discoveries && peer->facts.state > FABRIC_DOWN &&
	       !memcmp(&peer->facts.peer.address, &port->facts.own.address,
		       sizeof(struct fabric_address));
}

int64_t topology_discover(struct topology *topology)
{
	int64_t cost_ns;
	ibnd_fabric_t *fabric = queries_discover(topology->queries, &cost_ns);

	topology->discoveries++;
	for (const ibnd_node_t *node = fabric->nodes; node; node = node->next)
		for (int number = 1; number <= node->numports; number++)
			if (node->ports[number] && node->ports[number]->node)
				take_port(topology, node->ports[number]);
	topology->queries->ib.ibnd_destroy_fabric(fabric);
	for (struct known_port *port = topology->ports; port; port = port->hh.next) {
		if (port->seen_in == topology->discoveries || port->facts.state == FABRIC_GONE)
			continue;
		if (is_still_linked(topology, port)) {
			port->facts.state = FABRIC_HUNG;
			continue;
		}
		port->facts.state = FABRIC_GONE;
		port->facts.rate = (struct link_rate){ 0 };
		port->failed_in = 0;
		if (port->slot->version)
			known_port_post(port, FABRIC_GONE);
	}
	return cost_ns;
}
