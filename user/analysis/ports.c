/* Takes in the port rows: which port each is of, and the latest that is known of it. */
#include "analysis/ports.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "analysis/fabric/port_history.h"
#include "model/alloc.h"
#include "model/text.h"

#define MOST_PORTS 32768
#define TEXT_SIZE 256
#define LATEST_NS (INT64_MAX / 2) /* leaves room to round a time up to a bin's end */

#define PORT_SUM_COLUMN(name) COL_##name,
const enum column_id port_sum_columns[PORT_SUM_COUNT] = { PORT_SUMS(PORT_SUM_COLUMN) };

static const char *const node_type_names[] = { "adapter", "switch", "router" };

struct port_slot {
	struct port_total port;
	struct port_history history;
};

const char *network_node_type_name(enum network_node_type type)
{
	return node_type_names[type];
}

struct ports *ports_new(void)
{
	struct ports *ports = alloc_zeroed(1, sizeof(*ports));

	ports->intake = alloc_zeroed(1, sizeof(*ports->intake));
	ports->intake->nodes.value_size = sizeof(struct node_slot);
	ports->intake->ports.value_size = sizeof(struct port_slot);
	ports->mean_utilization = ports->peak_utilization = NAN;
	return ports;
}

void ports_free(struct ports *ports)
{
	if (!ports)
		return;
	for (struct interned *item = ports->intake->ports.items; item; item = item->hh.next) {
		struct port_total *port = item->value;

		free(port->name);
		free(port->observer);
		free(port->state);
		free(port->link_layer);
		free(port->saturated);
		free(port->link_speed);
		free(port->best_link_speed);
		free(port->history->views);
		free(port->history->bins);
	}
	for (struct interned *item = ports->intake->nodes.items; item; item = item->hh.next) {
		struct network_node *node = item->value;

		free(node->name);
		free(node->description);
		free(node->host);
		free(node->adapter);
		free(node->ports);
	}
	interner_clear(&ports->intake->ports);
	interner_clear(&ports->intake->nodes);
	free(ports->intake);
	free(ports->nodes);
	free(ports->items);
	free(ports->cables);
	free(ports->hot_spots);
	free(ports->configuration.rates);
	free(ports);
}

/* Older news only fills a gap. */
static void keep_text(char **kept, const char *text, bool is_newer)
{
	char cut[TEXT_SIZE];

	if (!text || (*kept && (!is_newer || !strcmp(*kept, text))))
		return;
	snprintf(cut, sizeof(cut), "%s", text);
	free(*kept);
	*kept = text_to_utf8(cut);
}

static void keep_number(int64_t *kept, int64_t number, bool is_newer)
{
	if (number > 0 && (is_newer || !*kept))
		*kept = number;
}

static void *slot_of(struct interner *table, const void *key, size_t size)
{
	const struct interned *item = table->count < MOST_PORTS ? interner_get(table, key, size)
								: interner_find(table, key, size);

	return item ? item->value : NULL;
}

/* A node is known by its GUID. Without one, an adapter is known by its host and its name there. */
static struct network_node *node_of(struct ports *ports, uint64_t guid, const char *host,
				    const char *device)
{
	char key[2 * TEXT_SIZE + 2] = "";
	size_t size = 1 + sizeof(guid);

	if (guid)
		memcpy(key + 1, &guid, sizeof(guid));
	else
		size = snprintf(key, sizeof(key), "%c%.*s%c%.*s", host ? 'h' : 'f', TEXT_SIZE - 1,
				host ? host : "", 0, TEXT_SIZE - 1, device);

	struct network_node *node = slot_of(&ports->intake->nodes, key, size);

	if (node && !node->description) {
		node->guid = guid;
		keep_text(&node->description, device, true);
		keep_text(&node->host, guid ? NULL : host, true);
		keep_text(&node->adapter, node->host ? device : NULL, true);
	}
	return node;
}

struct network_node *ports_find_node(struct ports *ports, uint64_t guid)
{
	char key[1 + sizeof(guid)] = "";

	memcpy(key + 1, &guid, sizeof(guid));

	const struct interned *item = interner_find(&ports->intake->nodes, key, sizeof(key));

	return item ? item->value : NULL;
}

struct port_total *ports_port_of(struct ports *ports, struct network_node *node, int64_t number)
{
	uint64_t key[] = { (uintptr_t)node, number };
	struct port_slot *slot = node ? slot_of(&ports->intake->ports, key, sizeof(key)) : NULL;

	if (!slot)
		return NULL;
	if (!slot->port.node) {
		slot->port = (struct port_total){ .node = node,
						  .number = number,
						  .history = &slot->history };
		node->ports = alloc_grow(node->ports, node->port_count,
					 &((struct node_slot *)node)->port_capacity,
					 sizeof(struct port_total *));
		node->ports[node->port_count++] = &slot->port;
	}
	return &slot->port;
}

static struct port_total *port_of_row(struct ports *ports, const struct row *row, int64_t time_ns)
{
	const char *device = row_text(row, COL_DEVICE), *type = row_text(row, COL_NODE_TYPE);
	const char *host = row->host ? row->host : "";
	uint64_t guid = row_hex(row, COL_GUID);
	/* Virtual and software adapters of different hosts may share a GUID. */
	struct node_slot *slot = (struct node_slot *)node_of(
		ports, type ? guid : 0, type ? NULL : host, device ? device : "?");

	if (!slot)
		return NULL;
	if (time_ns >= slot->described_ns) {
		slot->described_ns = time_ns;
		if (!type && guid)
			slot->local_guid = guid;
		keep_text(&slot->node.description, device, true);
		for (size_t i = 0; type && i < ARRAY_SIZE(node_type_names); i++)
			if (!strcmp(type, node_type_names[i]))
				slot->node.type = i;
	}
	return ports_port_of(ports, &slot->node, row_integer(row, COL_PORT));
}

static void note_peer(struct ports *ports, struct port_history *history, const struct row *row,
		      int64_t time_ns)
{
	const char *device = row_text(row, COL_PEER_DEVICE);
	uint64_t guid = row_hex(row, COL_PEER_GUID);

	if (time_ns < history->peer_ns || !row_has(row, COL_PEER_PORT) || !(guid || device))
		return;
	history->peer_ns = time_ns;
	history->named_peer =
		ports_port_of(ports, node_of(ports, guid, NULL, device ? device : "?"),
			      row_integer(row, COL_PEER_PORT));
}

static int64_t earlier(int64_t a_ns, int64_t b_ns)
{
	return a_ns && b_ns ? MIN(a_ns, b_ns) : MAX(a_ns, b_ns);
}

static void note_state(struct port_total *port, const char *state, int64_t time_ns)
{
	struct port_history *history = port->history;

	if (!state)
		return;
	keep_text(&port->state, state, time_ns >= history->state_ns);
	history->state_ns = MAX(history->state_ns, time_ns);
	if (!strcmp(state, "active")) {
		port->was_active = true;
		history->first_active_ns = earlier(history->first_active_ns, time_ns);
		history->last_active_ns = MAX(history->last_active_ns, time_ns);
		return;
	}
	port->was_inactive = true;
	if (strcmp(state, "hung") != 0)
		history->last_down_ns = MAX(history->last_down_ns, time_ns);
}

static void note_row(struct port_total *port, const struct row *row,
		     const struct port_reading_figures *figures)
{
	struct port_history *history = port->history;
	bool is_newer = figures->end_ns >= history->last_ns;

	port->observed = true;
	history->first_ns = earlier(history->first_ns, figures->start_ns);
	history->last_ns = MAX(history->last_ns, figures->end_ns);
	note_state(port, row_text(row, COL_STATE), figures->end_ns);
	keep_text(&port->observer, row->host ? row->host : "", is_newer);
	keep_text(&port->link_layer, row_text(row, COL_LINK_LAYER), is_newer);
	keep_text(&port->link_speed, row_text(row, COL_LINK_SPEED), is_newer);
	keep_text(&port->best_link_speed, row_text(row, COL_BEST_LINK_SPEED), is_newer);
	keep_number(&port->lid, row_integer(row, COL_LID), is_newer);
	keep_number(&port->link_width, row_integer(row, COL_LINK_WIDTH), is_newer);
	keep_number(&port->best_link_width, row_integer(row, COL_BEST_LINK_WIDTH), is_newer);
	keep_number(&port->link_bytes_per_s, row_integer(row, COL_LINK_BYTES_PER_S), is_newer);
	if (row_has(row, COL_SATURATED) && figures->end_ns >= history->saturated_ns) {
		history->saturated_ns = figures->end_ns;
		keep_text(&port->saturated, row_text(row, COL_SATURATED), true);
	}
}

static void keep_worst_link(struct port_link_state *worst, const struct port_link_state *link)
{
	if (link->width && link->share < 1 && (!worst->width || link->share < worst->share))
		*worst = *link;
}

void ports_absorb(struct port_total *into, struct port_total *from)
{
	struct port_history *history = into->history, *other = from->history;

	keep_text(&into->observer, from->observer, true);
	keep_text(&into->state, from->state, other->state_ns > history->state_ns);
	keep_text(&into->saturated, from->saturated, other->saturated_ns > history->saturated_ns);
	keep_text(&into->link_layer, from->link_layer, false);
	keep_number(&into->link_bytes_per_s, from->link_bytes_per_s, false);
	into->observed = true;
	into->was_active |= from->was_active;
	into->was_inactive |= from->was_inactive;
	history->first_ns = earlier(history->first_ns, other->first_ns);
	history->last_ns = MAX(history->last_ns, other->last_ns);
	history->first_active_ns = earlier(history->first_active_ns, other->first_active_ns);
	history->last_active_ns = MAX(history->last_active_ns, other->last_active_ns);
	history->last_down_ns = MAX(history->last_down_ns, other->last_down_ns);
	keep_worst_link(&history->worst_link, &other->worst_link);
	port_views_move(history, other);
	port_series_move(history, other);
}

/* Gb/s of data in one lane; 0 for a speed that is not known. */
static double lane_rate(const char *speed)
{
	static const struct {
		const char *name;
		double rate;
	} lanes[] = {
		{ "SDR", 2 },  { "DDR", 4 },  { "QDR", 8 },   { "FDR10", 10 }, { "FDR", 13.64 },
		{ "EDR", 25 }, { "HDR", 50 }, { "NDR", 100 }, { "XDR", 200 },
	};

	for (size_t i = 0; speed && i < ARRAY_SIZE(lanes); i++)
		if (!strcmp(speed, lanes[i].name))
			return lanes[i].rate;
	return 0;
}

static struct port_link_state link_of(const struct row *row)
{
	const char *speed = row_text(row, COL_LINK_SPEED), *state = row_text(row, COL_STATE);
	const char *best_speed = row_text(row, COL_BEST_LINK_SPEED);
	struct port_link_state link = { .width = row_integer(row, COL_LINK_WIDTH), .share = NAN };

	if (link.width <= 0 || (state && strcmp(state, "active") != 0))
		return link;
	link.best_width = MAX(row_integer(row, COL_BEST_LINK_WIDTH), link.width);
	link.share = (double)link.width / (double)link.best_width;
	if (lane_rate(speed) > 0) {
		best_speed = lane_rate(best_speed) > lane_rate(speed) ? best_speed : speed;
		link.share *= lane_rate(speed) / lane_rate(best_speed);
		snprintf(link.speed, sizeof(link.speed), "%s", speed);
		snprintf(link.best_speed, sizeof(link.best_speed), "%s", best_speed);
	}
	return link;
}

/* The sum of those that the row has, or NAN. */
static double amount_of(const struct row *row, enum port_sum_id first, enum port_sum_id last)
{
	double sum = NAN;

	for (enum port_sum_id id = first; id <= last; id++) {
		int64_t amount = row_integer(row, port_sum_columns[id]);

		if (row_has(row, port_sum_columns[id]) && amount >= 0)
			sum = (isnan(sum) ? 0 : sum) + (double)amount;
	}
	return sum;
}

static struct port_reading_figures figures_of(const struct row *row)
{
	int64_t end_ns = MIN(MAX(row->timestamp_ns, 1), LATEST_NS);
	int64_t length_ns = MIN(MAX(row_integer(row, COL_INTERVAL_NS), 0), end_ns - 1);
	const char *state = row_text(row, COL_STATE);
	double sent = amount_of(row, PORT_SUM_XMIT_BYTES, PORT_SUM_XMIT_BYTES);
	double received = amount_of(row, PORT_SUM_RCV_BYTES, PORT_SUM_RCV_BYTES);
	double busier = fmax(fmax(sent, received), 1);
	double share = row_has(row, COL_UTILIZATION)
			       ? fmin(fmax(row_real(row, COL_UTILIZATION), 0), 1)
			       : NAN;

	/* The row's utilization allows for the line code, so the directions are scaled from it. */
	return (struct port_reading_figures){
		.start_ns = end_ns - length_ns,
		.end_ns = end_ns,
		.utilization = share,
		.ways = { share * (sent / busier), share * (received / busier) },
		.wait = amount_of(row, PORT_SUM_XMIT_WAIT, PORT_SUM_XMIT_WAIT),
		/* A port that gets marked packets answers each with a notification. */
		.marks = fmax(fmax(amount_of(row, PORT_SUM_ECN_MARKED_PACKETS,
					     PORT_SUM_ECN_MARKED_PACKETS),
				   amount_of(row, PORT_SUM_CNP_SENT, PORT_SUM_CNP_SENT)),
			      amount_of(row, PORT_SUM_CNP_HANDLED, PORT_SUM_CNP_IGNORED)),
		.errors = amount_of(row, PORT_FIRST_ERROR, PORT_LAST_ERROR),
		.is_silent = state && !strcmp(state, "hung"),
	};
}

void ports_add(struct ports *ports, const struct row *row, const struct thresholds *thresholds)
{
	if (ports->intake->is_finished)
		return;

	struct port_reading_figures figures = figures_of(row);
	struct port_link_state link = link_of(row);
	struct port_total *port = port_of_row(ports, row, figures.end_ns);

	figures.link_share = link.share;
	if (!port || !port_views_add(ports, port->history, row, &figures, thresholds)) {
		ports->dropped++;
		return;
	}
	note_row(port, row, &figures);
	note_peer(ports, port->history, row, figures.end_ns);
	keep_worst_link(&port->history->worst_link, &link);
	port_series_add(ports, port->history, &figures, thresholds);
}

void ports_finish(struct ports *ports, const struct thresholds *thresholds)
{
	if (ports->intake->is_finished)
		return;
	ports->intake->is_finished = true;
	port_series_finish(ports);
	topology_build(ports);
	hot_spots_find(ports, thresholds);
}
