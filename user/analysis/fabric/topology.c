/* Makes one network of the ports: their nodes and hosts, the cables between them, and the tiers. */
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "analysis/fabric/port_history.h"
#include "model/alloc.h"

#define MOST_ADAPTER_PORTS 2
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

static struct node_slot *slot_of(const struct network_node *node)
{
	return (struct node_slot *)node;
}

/* An address has no short form. */
static size_t short_length(const char *host)
{
	return host[strspn(host, "0123456789.")] ? strcspn(host, ".") : strlen(host);
}

bool topology_same_host_name(const char *a, const char *b)
{
	size_t length = short_length(a);

	if (length != short_length(b) || strncmp(a, b, length) != 0)
		return false;
	return !a[length] || !b[length] || !strcmp(a, b);
}

bool topology_share_host(const struct network_node *a, const struct network_node *b)
{
	return a->host && b->host && slot_of(a)->host_hash == slot_of(b)->host_hash &&
	       topology_same_host_name(a->host, b->host);
}

/* No row tells the type of a node that is only a peer. */
static void guess_types(struct ports *ports)
{
	for (struct interned *item = ports->intake->ports.items; item; item = item->hh.next) {
		const struct port_total *port = item->value, *peer = port->history->named_peer;

		if (peer && !slot_of(peer->node)->described_ns &&
		    (peer->number > MOST_ADAPTER_PORTS ||
		     peer->node->port_count > MOST_ADAPTER_PORTS ||
		     port->node->type == NETWORK_ADAPTER))
			peer->node->type = NETWORK_SWITCH;
	}
}

/* rdma-ndd describes an adapter as "HOST DEVICE". One that others share names no host. */
static void name_node(struct network_node *node, size_t namesakes)
{
	const char *text = node->description, *space = strchr(text, ' ');

	if (node->host) {
		node->name = alloc_printf("%s%s%s", node->host, *node->host ? " " : "", text);
	} else if (namesakes > 1 || !*text) {
		node->name = alloc_printf("%s%s0x%016" PRIx64, text, *text ? " " : "", node->guid);
	} else {
		node->name = alloc_string(text);
		if (node->type == NETWORK_ADAPTER && space && space > text && space[1] &&
		    !strchr(space + 1, ' ')) {
			node->host = alloc_printf("%.*s", (int)(space - text), text);
			node->adapter = alloc_string(space + 1);
		}
	}
	if (node->host)
		slot_of(node)->host_hash = table_hash(node->host, short_length(node->host));
}

static void name_nodes(struct ports *ports)
{
	struct interner counts = { .value_size = sizeof(size_t) };
	struct interned *item;

	for (item = ports->intake->nodes.items; item; item = item->hh.next) {
		const struct network_node *node = item->value;

		*(size_t *)interner_text(&counts, node->description)->value += !node->host;
	}
	for (item = ports->intake->nodes.items; item; item = item->hh.next) {
		struct network_node *node = item->value;

		name_node(node, *(size_t *)interner_text(&counts, node->description)->value);
	}
	interner_clear(&counts);
}

static bool is_same_adapter(const struct network_node *a, const struct network_node *b)
{
	return a != b && topology_share_host(a, b) && !strcmp(a->adapter, b->adapter);
}

/* One that only the rdma source saw keeps its bare name as its description. */
static bool is_local(const struct network_node *node)
{
	return !node->guid && node->host && !strcmp(node->adapter, node->description);
}

/* The only other node of that origin which is the same adapter, or NULL. */
static struct network_node *twin_of(const struct ports *ports, const struct network_node *node)
{
	struct network_node *twin = NULL;

	for (size_t i = 0; i < ports->node_count; i++) {
		struct network_node *other = ports->nodes[i];

		if (!is_same_adapter(node, other) || is_local(other) == is_local(node))
			continue;
		if (twin && !topology_share_host(twin, other))
			return NULL;
		twin = other;
	}
	return twin;
}

static void list_nodes(struct ports *ports)
{
	ports->node_count = 0;
	for (struct interned *item = ports->intake->nodes.items; item; item = item->hh.next) {
		struct node_slot *slot = item->value;

		if (!slot->is_merged && slot->node.port_count)
			ports->nodes[ports->node_count++] = &slot->node;
	}
}

/* The fabric's node for a local adapter, or NULL. A description may be stale, or say HCA-1. */
static struct network_node *identify(struct ports *ports, const struct network_node *node)
{
	uint64_t guid = slot_of(node)->local_guid;
	struct network_node *twin = guid ? ports_find_node(ports, guid) : twin_of(ports, node);

	if (!twin || !guid)
		return twin && twin_of(ports, twin) ? twin : NULL;
	if (!twin->port_count)
		return NULL;
	if (!topology_share_host(twin, node)) {
		free(twin->host);
		twin->host = alloc_string(node->host);
		slot_of(twin)->host_hash = slot_of(node)->host_hash;
	}
	free(twin->adapter);
	twin->adapter = alloc_string(node->adapter);
	if (!slot_of(twin)->described_ns)
		twin->type = NETWORK_ADAPTER;
	return twin;
}

static void merge_local_nodes(struct ports *ports)
{
	for (size_t i = 0; i < ports->node_count; i++) {
		struct network_node *node = ports->nodes[i];
		struct network_node *twin = is_local(node) ? identify(ports, node) : NULL;

		if (!twin)
			continue;
		slot_of(node)->is_merged = true;
		for (size_t j = 0; j < node->port_count; j++) {
			struct port_total *port =
				ports_port_of(ports, twin, node->ports[j]->number);

			if (port)
				ports_absorb(port, node->ports[j]);
			else
				ports->dropped++;
		}
	}
}

/* After a cable was moved, the port that it left still names its old peer. */
static void pair_ports(struct ports *ports)
{
	for (struct interned *item = ports->intake->ports.items; item; item = item->hh.next) {
		struct port_total *port = item->value, *peer = port->history->named_peer;

		if (!peer || peer == port || port->peer || peer->peer ||
		    slot_of(port->node)->is_merged)
			continue;
		if (!peer->history->named_peer || peer->history->named_peer == port) {
			port->peer = peer;
			peer->peer = port;
			ports->cable_count++;
		}
	}
}

/* A switch that can do reductions (SHARP) has an adapter inside it, also where it is a spine. */
static bool is_host_adapter(const struct network_node *node)
{
	return node->type == NETWORK_ADAPTER && !strstr(node->description, "Aggregation Node");
}

/* Breadth first from the hosts. */
static void find_tiers(struct ports *ports)
{
	struct network_node **queue =
		alloc_zeroed(ports->node_count + 1, sizeof(struct network_node *));
	size_t count = 0;

	for (size_t i = 0; i < ports->node_count; i++)
		if (is_host_adapter(ports->nodes[i]))
			queue[count++] = ports->nodes[i];
	for (size_t i = 0; i < count; i++) {
		for (size_t j = 0; j < queue[i]->port_count; j++) {
			const struct port_total *peer = queue[i]->ports[j]->peer;

			if (peer && peer->node->type != NETWORK_ADAPTER && !peer->node->tier) {
				peer->node->tier = queue[i]->tier + 1;
				queue[count++] = peer->node;
			}
		}
	}
	for (size_t i = 0; i < ports->node_count; i++)
		if (ports->nodes[i]->type != NETWORK_ADAPTER && !ports->nodes[i]->tier)
			ports->nodes[i]->tier = 1;
	free(queue);
}

static int compare_nodes(const void *left, const void *right)
{
	const struct network_node *a = *(struct network_node *const *)left;
	const struct network_node *b = *(struct network_node *const *)right;
	int order = a->tier != b->tier ? COMPARE(a->tier, b->tier) : strverscmp(a->name, b->name);

	return order ? order : COMPARE(a->guid, b->guid);
}

static int compare_numbers(const void *left, const void *right)
{
	return COMPARE((*(struct port_total *const *)left)->number,
		       (*(struct port_total *const *)right)->number);
}

static void list_ports(struct ports *ports)
{
	ports->items = alloc_zeroed(ports->intake->ports.count + 1, sizeof(struct port_total *));
	qsort(ports->nodes, ports->node_count, sizeof(struct network_node *), compare_nodes);
	for (size_t i = 0; i < ports->node_count; i++) {
		struct network_node *node = ports->nodes[i];

		node->index = i;
		qsort(node->ports, node->port_count, sizeof(struct port_total *), compare_numbers);
		for (size_t j = 0; j < node->port_count; j++) {
			struct port_total *port = node->ports[j];

			port->name = alloc_printf("%s/%" PRId64, node->name, port->number);
			port_views_finish(port);
			if (port->observed)
				ports->items[ports->count++] = port;
		}
	}
}

static bool is_down(const struct port_total *port)
{
	return port->state && strcmp(port->state, "active") != 0 &&
	       strcmp(port->state, "hung") != 0;
}

static void lay_cable(struct cable *cable, struct port_total *port)
{
	*cable = (struct cable){
		.ends = { port, port->peer },
		.bytes_per_s = MAX(port->link_bytes_per_s, port->peer->link_bytes_per_s),
		.is_down = is_down(port) || is_down(port->peer),
	};
	for (int end = 0; end < 2; end++) {
		struct port_load sent = cable->ends[end]->ways[PORT_XMIT];
		struct port_load received = cable->ends[!end]->ways[PORT_RCV];

		/* Both ends count the same traffic, unless one missed some of it. */
		cable->ways[end] = isnan(sent.mean) || received.mean > sent.mean ? received : sent;
		cable->ends[end]->cable = cable;
	}
	cable->load = (struct port_load){ fmax(cable->ways[0].mean, cable->ways[1].mean),
					  fmax(cable->ways[0].peak, cable->ways[1].peak) };
}

static void lay_cables(struct ports *ports)
{
	size_t count = 0;

	ports->cables = alloc_zeroed(ports->cable_count + 1, sizeof(*ports->cables));
	for (size_t i = 0; i < ports->node_count; i++) {
		for (size_t j = 0; j < ports->nodes[i]->port_count; j++) {
			struct port_total *port = ports->nodes[i]->ports[j];

			if (port->peer && !port->cable)
				lay_cable(&ports->cables[count++], port);
		}
	}
}

static int compare_rates(const void *left, const void *right)
{
	return COMPARE(((const struct link_rate *)right)->bytes_per_s,
		       ((const struct link_rate *)left)->bytes_per_s);
}

static void count_links(struct ports *ports)
{
	struct network_configuration *counts = &ports->configuration;
	struct link_rate *rates =
		alloc_zeroed(ports->cable_count + ports->count + 1, sizeof(*rates));
	double sum = 0, known = 0;

	for (size_t i = 0; i < ports->cable_count + ports->count; i++) {
		const struct port_total *port = i < ports->count ? ports->items[i] : NULL;
		const struct cable *cable = port ? NULL : &ports->cables[i - ports->count];

		if (port && (port->peer || (port->was_inactive && !port->was_active)))
			continue;

		struct port_load load =
			port ? (struct port_load){ fmax(port->ways[0].mean, port->ways[1].mean),
						   port->load.peak }
			     : cable->load;

		rates[counts->links++].bytes_per_s =
			port ? port->link_bytes_per_s : cable->bytes_per_s;
		ports->peak_utilization = fmax(ports->peak_utilization, load.peak);
		if (!isnan(load.mean)) {
			sum += load.mean;
			known++;
		}
	}
	ports->mean_utilization = known > 0 ? sum / known : NAN;
	qsort(rates, counts->links, sizeof(*rates), compare_rates);
	for (size_t i = 0; i < counts->links; i++) {
		if (!i || rates[i].bytes_per_s != rates[counts->rate_count - 1].bytes_per_s)
			rates[counts->rate_count++].bytes_per_s = rates[i].bytes_per_s;
		rates[counts->rate_count - 1].links++;
	}
	counts->rates = rates;
}

static void count_nodes(struct ports *ports)
{
	struct network_configuration *counts = &ports->configuration;

	for (size_t i = 0; i < ports->node_count; i++) {
		const struct network_node *node = ports->nodes[i];
		size_t earlier = i;

		counts->adapters += is_host_adapter(node);
		counts->switches += node->type == NETWORK_SWITCH;
		counts->routers += node->type == NETWORK_ROUTER;
		counts->tiers = MAX(counts->tiers, node->tier);
		while (node->host && earlier &&
		       !topology_share_host(node, ports->nodes[earlier - 1]))
			earlier--;
		counts->hosts += node->host && !earlier;
	}
	counts->ports = ports->count;
	for (size_t i = 0; i < ports->count; i++)
		counts->active_ports += ports->items[i]->was_active;
}

void topology_build(struct ports *ports)
{
	ports->nodes = alloc_zeroed(ports->intake->nodes.count + 1, sizeof(struct network_node *));
	guess_types(ports);
	name_nodes(ports);
	list_nodes(ports);
	merge_local_nodes(ports);
	list_nodes(ports);
	pair_ports(ports);
	find_tiers(ports);
	list_ports(ports);
	lay_cables(ports);
	count_nodes(ports);
	count_links(ports);
}

static double amount_of(const struct port_total *port, enum port_sum_id sent)
{
	return (double)port->sums[sent].amount + (double)port->sums[sent + 1].amount;
}

static int compare_loads(const void *left, const void *right)
{
	const struct port_total *a = *(struct port_total *const *)left;
	const struct port_total *b = *(struct port_total *const *)right;
	int order = COMPARE(fmax(b->load.mean, 0), fmax(a->load.mean, 0));

	if (!order)
		order = COMPARE(amount_of(b, PORT_SUM_XMIT_BYTES),
				amount_of(a, PORT_SUM_XMIT_BYTES));
	if (!order)
		order = COMPARE(amount_of(b, PORT_SUM_XMIT_PACKETS),
				amount_of(a, PORT_SUM_XMIT_PACKETS));
	if (!order)
		order = COMPARE(a->node->index, b->node->index);
	return order ? order : COMPARE(a->number, b->number);
}

const struct port_total **ports_by_load(const struct ports *ports)
{
	const struct port_total **list =
		alloc_zeroed(ports->count + 1, sizeof(struct port_total *));

	for (size_t i = 0; i < ports->count; i++)
		list[i] = ports->items[i];
	qsort(list, ports->count, sizeof(struct port_total *), compare_loads);
	return list;
}
