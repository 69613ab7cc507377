/* The JSON summary's ports, and the network that they make. */
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "analysis/fabric/port_words.h"
#include "output/json_parts.h"

/* These leave out what is not known. */
static void set_real(json_t *object, const char *name, double value)
{
	if (!isnan(value))
		json_object_set_new(object, name, json_real(value));
}

static void set_positive(json_t *object, const char *name, int64_t value)
{
	if (value > 0)
		json_object_set_new(object, name, json_integer(value));
}

static json_t *convert_port(const struct port_total *port)
{
	json_t *object = port_identity(port);

	json_object_update_new(object,
			       json_pack("{ss ss* ss* ss* ss* ss* ss*}", "host", port->observer,
					 "state", port->state, "link_layer", port->link_layer,
					 "saturated", port->saturated, "link_speed",
					 port->link_speed, "best_link_speed", port->best_link_speed,
					 "peer", port->peer ? port->peer->name : NULL));
	set_positive(object, "link_bytes_per_s", port->link_bytes_per_s);
	set_positive(object, "link_width", port->link_width);
	set_positive(object, "best_link_width", port->best_link_width);
	for (enum port_sum_id id = 0; id < PORT_SUM_COUNT; id++)
		if (port->sums[id].known)
			json_object_set_new(object, columns[port_sum_columns[id]].name,
					    json_integer((json_int_t)port->sums[id].amount));
	set_real(object, "utilization", port->load.mean);
	set_real(object, "peak_utilization", port->load.peak);
	set_real(object, "xmit_utilization", port->ways[PORT_XMIT].mean);
	set_real(object, "peak_xmit_utilization", port->ways[PORT_XMIT].peak);
	set_real(object, "rcv_utilization", port->ways[PORT_RCV].mean);
	set_real(object, "peak_rcv_utilization", port->ways[PORT_RCV].peak);
	return object;
}

static uint64_t traffic_of(const struct port_total *port)
{
	uint64_t bytes =
		port->sums[PORT_SUM_XMIT_BYTES].amount + port->sums[PORT_SUM_RCV_BYTES].amount;

	return bytes ? bytes
		     : port->sums[PORT_SUM_XMIT_PACKETS].amount +
			       port->sums[PORT_SUM_RCV_PACKETS].amount;
}

static int by_traffic(const void *left, const void *right)
{
	const struct port_total *a = *(const struct port_total *const *)left,
				*b = *(const struct port_total *const *)right;

	if (traffic_of(a) == traffic_of(b))
		return strverscmp(a->name, b->name);
	return traffic_of(a) > traffic_of(b) ? -1 : 1;
}

json_t *json_ports(const struct totals *totals)
{
	const struct port_total **list = ports_by_load(totals->ports);
	json_t *array = json_array();

	qsort(list, totals->ports->count, sizeof(struct port_total *), by_traffic);
	for (size_t i = 0; list[i]; i++)
		json_array_append_new(array, convert_port(list[i]));
	free(list);
	return array;
}

static json_t *convert_configuration(const struct network_configuration *counts)
{
	json_t *rates = json_array();

	for (size_t i = 0; i < counts->rate_count; i++) {
		json_t *rate = json_pack("{sI}", "links", (json_int_t)counts->rates[i].links);

		set_positive(rate, "link_bytes_per_s", counts->rates[i].bytes_per_s);
		json_array_append_new(rates, rate);
	}
	return json_pack("{sI sI sI sI si sI sI sI so}", "hosts", (json_int_t)counts->hosts,
			 "adapters", (json_int_t)counts->adapters, "switches",
			 (json_int_t)counts->switches, "routers", (json_int_t)counts->routers,
			 "tiers", counts->tiers, "ports", (json_int_t)counts->ports, "active_ports",
			 (json_int_t)counts->active_ports, "links", (json_int_t)counts->links,
			 "rates", rates);
}

static json_t *convert_node(const struct network_node *node)
{
	json_t *object = json_pack("{ss ss si ss*}", "name", node->name, "node_type",
				   network_node_type_name(node->type), "tier", node->tier, "host",
				   node->host);

	if (node->guid)
		json_object_set_new(object, "guid", json_sprintf("0x%" PRIx64, node->guid));
	return object;
}

static json_t *convert_cable(const struct cable *cable)
{
	json_t *object = json_pack("{s[ss] sb}", "ends", cable->ends[0]->name, cable->ends[1]->name,
				   "down", cable->is_down);

	set_positive(object, "link_bytes_per_s", cable->bytes_per_s);
	set_real(object, "utilization", cable->load.mean);
	set_real(object, "peak_utilization", cable->load.peak);
	return object;
}

json_t *json_fabric(const struct totals *totals)
{
	const struct ports *ports = totals->ports;

	if (!ports->count)
		return NULL;

	json_t *spots = json_array(), *nodes = json_array(), *cables = json_array();
	json_t *object =
		json_pack("{so}", "configuration", convert_configuration(&ports->configuration));

	for (size_t i = 0; i < ports->hot_spot_count; i++) {
		const struct hot_spot *spot = &ports->hot_spots[i];
		json_t *item = json_pack("{ss}", "rule", hot_spot_rule_names[spot->rule]);

		json_object_update_new(item, hot_spot_details(spot));
		json_array_append_new(spots, item);
	}
	for (size_t i = 0; i < ports->node_count; i++)
		json_array_append_new(nodes, convert_node(ports->nodes[i]));
	for (size_t i = 0; i < ports->cable_count; i++)
		json_array_append_new(cables, convert_cable(&ports->cables[i]));
	set_real(object, "utilization", ports->mean_utilization);
	set_real(object, "peak_utilization", ports->peak_utilization);
	json_object_set_new(object, "hot_spots", spots);
	json_object_set_new(object, "nodes", nodes);
	json_object_set_new(object, "cables", cables);
	return object;
}
