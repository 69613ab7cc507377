/* The ports' figures as people read them, and as JSON. */
#include "analysis/fabric/port_words.h"

#include <inttypes.h>
#include <math.h>
#include <stdarg.h>
#include <stdlib.h>

#include "analysis/fabric/port_history.h"
#include "model/alloc.h"
#include "model/timestamp.h"

struct words words_utilization(double share)
{
	if (isnan(share))
		return (struct words){ "-" };
	return words_share((uint64_t)ceil(fmin(share, 1) * 1e6), 1000000);
}

struct words words_link_rate(int64_t bytes_per_s)
{
	struct words words = { "-" };

	if (bytes_per_s > 0)
		snprintf(words.text, sizeof(words.text), "%.4g Gb/s",
			 (double)bytes_per_s * 8 / 1e9);
	return words;
}

void words_append(char **text, const char *separator, const char *format, ...)
{
	va_list arguments;
	char *item;

	va_start(arguments, format);
	if (vasprintf(&item, format, arguments) < 0)
		item = NULL;
	va_end(arguments);

	char *longer = alloc_printf("%s%s%s", *text ? *text : "", *text ? separator : "",
				    item ? item : "");

	free(item);
	free(*text);
	*text = longer;
}

char *words_port_errors(const struct port_total *port)
{
	char *text = NULL;

	for (enum port_sum_id id = PORT_FIRST_ERROR; id <= PORT_LAST_ERROR; id++) {
		const char *name = columns[port_sum_columns[id]].name;

		if (port->sums[id].amount)
			words_append(&text, ", ", "%s %s", name,
				     words_count(port->sums[id].amount).text);
		if (port_is_stuck(port, id))
			words_append(&text, ", ", "%s stuck at its maximum", name);
	}
	return text;
}

static char *error_figures(const struct hot_spot *spot)
{
	char *here = words_port_errors(spot->port), *text = NULL;
	char *there = spot->port->peer ? words_port_errors(spot->port->peer) : NULL;

	if (spot->died)
		words_append(&text, "; ", "link lost");
	if (spot->flapped)
		words_append(&text, "; ", "link down for a time");
	if (spot->silent)
		words_append(&text, "; ", "no answer to queries");
	if (here)
		words_append(&text, "; ", "%s", here);
	if (there)
		words_append(&text, "; ", "at the other end %s", there);
	free(here);
	free(there);
	return text ? text : alloc_string("");
}

char *hot_spot_figures(const struct hot_spot *spot)
{
	const struct port_link_state *link = &spot->port->history->worst_link;
	const char *way = spot->direction == PORT_XMIT ? "sending" : "receiving";
	struct words time = words_duration(spot->duration_ns);

	switch (spot->rule) {
	case HOT_SPOT_HOT:
		return alloc_printf("%s %s for %s", words_utilization(spot->value).text, way,
				    time.text);
	case HOT_SPOT_IMBALANCE:
		return alloc_printf("%s %s beside %s on %s for %s",
				    words_utilization(spot->value).text, way,
				    words_utilization(spot->sibling_value).text,
				    spot->sibling->name, time.text);
	case HOT_SPOT_CONGESTION:
		return alloc_printf("%s %s a second for %s",
				    words_count((uint64_t)fmin(round(spot->value), 9e18)).text,
				    spot->is_roce ? "congestion signals" : "ticks of transmit wait",
				    time.text);
	case HOT_SPOT_DEGRADED:
		return alloc_printf("%" PRId64 "x%s, not %" PRId64 "x%s: %s of its rate",
				    link->width, link->speed, link->best_width, link->best_speed,
				    words_utilization(spot->value).text);
	default:
		return error_figures(spot);
	}
}

json_t *port_identity(const struct port_total *port)
{
	const struct network_node *node = port->node;
	json_t *object = json_pack("{ss ss sI ss ss*}", "name", port->name, "device",
				   node->description, "port", (json_int_t)port->number, "node_type",
				   network_node_type_name(node->type), "host", node->host);

	if (node->guid)
		json_object_set_new(object, "guid", json_sprintf("0x%" PRIx64, node->guid));
	if (port->lid)
		json_object_set_new(object, "lid", json_integer(port->lid));
	return object;
}

static void set_time(json_t *object, const char *name, int64_t time_ns)
{
	char text[TIMESTAMP_SIZE];

	timestamp_format(text, time_ns);
	json_object_set_new(object, name, json_string(text));
}

static json_t *error_counters(const struct port_total *port)
{
	json_t *object = json_pack("{ss*}", "saturated", port->saturated);

	for (enum port_sum_id id = PORT_FIRST_ERROR; id <= PORT_LAST_ERROR; id++)
		if (port->sums[id].amount)
			json_object_set_new(object, columns[port_sum_columns[id]].name,
					    json_integer((json_int_t)port->sums[id].amount));
	return object;
}

static json_t *figures_of(const struct hot_spot *spot)
{
	const struct port_link_state *link = &spot->port->history->worst_link;
	const char *direction = spot->direction == PORT_XMIT ? "xmit" : "rcv";
	const struct port_total *peer = spot->port->peer;

	switch (spot->rule) {
	case HOT_SPOT_HOT:
		return json_pack("{ss sf sf}", "direction", direction, "utilization", spot->value,
				 "peak_utilization", spot->port->ways[spot->direction].peak);
	case HOT_SPOT_IMBALANCE:
		return json_pack("{ss sf so sf}", "direction", direction, "utilization",
				 spot->value, "sibling", port_identity(spot->sibling),
				 "sibling_utilization", spot->sibling_value);
	case HOT_SPOT_CONGESTION:
		return json_pack("{ss sf}", "direction", direction,
				 spot->is_roce ? "congestion_signals_per_s" : "xmit_wait_per_s",
				 spot->value);
	case HOT_SPOT_DEGRADED:
		return json_pack("{sI ss* sI ss* sf}", "link_width", (json_int_t)link->width,
				 "link_speed", *link->speed ? link->speed : NULL, "best_link_width",
				 (json_int_t)link->best_width, "best_link_speed",
				 *link->speed ? link->best_speed : NULL, "rate_ratio", spot->value);
	default:
		return json_pack("{sI sb sb sb sb so so*}", "errors",
				 (json_int_t)fmin(spot->value, 9e18), "died", spot->died, "flapped",
				 spot->flapped, "silent", spot->silent, "stuck", spot->stuck,
				 "counters", error_counters(spot->port), "peer_counters",
				 peer && peer->observed ? error_counters(peer) : NULL);
	}
}

json_t *hot_spot_details(const struct hot_spot *spot)
{
	json_t *object = port_identity(spot->port);

	if (spot->port->peer)
		json_object_set_new(object, "peer", port_identity(spot->port->peer));
	set_time(object, "from", spot->first_ns);
	set_time(object, "until", spot->last_ns);
	if (spot->duration_ns)
		json_object_set_new(object, "duration_ns",
				    json_integer((json_int_t)spot->duration_ns));
	json_object_update_new(object, figures_of(spot));
	return object;
}
