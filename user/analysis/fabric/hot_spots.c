/* Finds the cases of the five port rules, one for each cable and rule. */
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "analysis/fabric/port_history.h"
#include "model/alloc.h"

/* An episode is told as its longest stretch where the rest is less than this. */
#define STRAY_SHARE 0.2
#define CONTRAST_READINGS 2.5

const char *const hot_spot_rule_names[HOT_SPOT_RULES] = {
	"port_errors", "degraded_link", "port_imbalance", "hot_port", "port_congestion",
};

struct search {
	const struct ports *ports;
	const double *limits;
};

static const struct port_episode *episode_of(const struct port_total *port, int condition)
{
	return &port->history->episodes[condition];
}

static struct hot_spot spot_of(const struct port_total *port, int condition, int direction)
{
	const struct port_episode *episode = episode_of(port, condition + direction);
	const struct port_stretch *stretch = &episode->all;

	if (!episode->is_sustained)
		return (struct hot_spot){ 0 };
	if (episode->longest.time_ns > stretch->time_ns * (1 - STRAY_SHARE))
		stretch = &episode->longest;
	return (struct hot_spot){ .port = port,
				  .direction = direction,
				  .first_ns = stretch->first_ns,
				  .last_ns = stretch->last_ns,
				  .duration_ns = (uint64_t)fmin(stretch->time_ns, 9e18),
				  .value = port_stretch_mean(stretch) };
}

static double severity(const struct hot_spot *spot)
{
	if (!spot->port)
		return -1;
	if (spot->rule == HOT_SPOT_ERRORS)
		return (spot->died * 4 + spot->silent * 2 + spot->flapped) * 1e9 +
		       fmin(spot->value + spot->stuck, 1e9 - 1);
	if (spot->rule == HOT_SPOT_DEGRADED)
		return 1 - spot->value;
	return spot->value * (double)spot->duration_ns;
}

static struct hot_spot worse(enum hot_spot_rule rule, struct hot_spot a, struct hot_spot b)
{
	a.rule = b.rule = rule;
	return severity(&b) > severity(&a) ? b : a;
}

/* Traffic is told by its sender, unless the receiver saw much more of it. */
static struct hot_spot find_hot(const struct search *search, const struct port_total *port)
{
	struct hot_spot received = spot_of(port, PORT_IS_HOT, PORT_RCV);

	(void)search;
	if (port->peer &&
	    spot_of(port->peer, PORT_IS_HOT, PORT_XMIT).duration_ns > received.duration_ns / 2)
		received.port = NULL;
	return worse(HOT_SPOT_HOT, spot_of(port, PORT_IS_HOT, PORT_XMIT), received);
}

static struct hot_spot find_congestion(const struct search *search, const struct port_total *port)
{
	struct hot_spot spot = spot_of(port, PORT_IS_WAITING, 0);

	(void)search;
	if (spot.port)
		return spot;
	spot = spot_of(port, PORT_IS_MARKED, 0);
	spot.is_roce = true;
	if (MAX(port->sums[PORT_SUM_ECN_MARKED_PACKETS].amount,
		port->sums[PORT_SUM_CNP_SENT].amount) >
	    port->sums[PORT_SUM_CNP_HANDLED].amount + port->sums[PORT_SUM_CNP_IGNORED].amount)
		spot.direction = PORT_RCV;
	return spot;
}

static struct hot_spot find_degraded(const struct search *search, const struct port_total *port)
{
	struct hot_spot spot = spot_of(port, PORT_IS_DEGRADED, 0);

	(void)search;
	spot.value = port->history->worst_link.share;
	return spot;
}

/* Whether traffic that took one could as well have taken the other. */
static bool are_siblings(const struct port_total *a, const struct port_total *b)
{
	if (a == b || a->link_bytes_per_s != b->link_bytes_per_s)
		return false;
	if (a->node->type == NETWORK_ADAPTER)
		return (a->node == b->node || topology_share_host(a->node, b->node)) &&
		       (!a->link_layer || !b->link_layer || !strcmp(a->link_layer, b->link_layer));
	if (a->node != b->node || !a->peer || !b->peer || a->peer->node->type != NETWORK_SWITCH)
		return false;
	return a->peer->node == b->peer->node ||
	       (b->peer->node->type == NETWORK_SWITCH && a->peer->node->tier > a->node->tier &&
		b->peer->node->tier == a->peer->node->tier);
}

/* The longest stretches are exact, however coarse the bins are. */
static struct port_stretch contrast_of(const struct ports *ports, const struct port_total *port,
				       const struct port_total *sibling, int way)
{
	const struct port_stretch *high = &episode_of(port, PORT_IS_HIGH + way)->longest;
	const struct port_stretch *low = &episode_of(sibling, PORT_IS_LOW + way)->longest;
	struct port_stretch binned = port_series_contrast(ports, port, sibling, way);
	struct port_stretch both = { MAX(high->first_ns, low->first_ns),
				     MIN(high->last_ns, low->last_ns), .readings = 1 };

	both.time_ns = (double)(both.last_ns - both.first_ns);
	if (both.time_ns <= 0 || both.time_ns < binned.time_ns * (1 - STRAY_SHARE))
		return binned;
	both.weighted = both.time_ns * port_stretch_mean(binned.readings ? &binned : low);
	return both;
}

static struct hot_spot find_imbalance_in(const struct ports *ports, const struct port_total *port,
					 int way)
{
	struct hot_spot high = spot_of(port, PORT_IS_HIGH, way), best = { 0 };
	const struct port_stretch *all = &episode_of(port, PORT_IS_HIGH + way)->all;
	const struct network_node *node = port->node;
	bool at_host = node->type == NETWORK_ADAPTER;

	for (size_t i = 0; high.port && i < (at_host ? ports->count : node->port_count); i++) {
		const struct port_total *sibling = at_host ? ports->items[i] : node->ports[i];

		if (!are_siblings(port, sibling))
			continue;

		struct port_stretch both = contrast_of(ports, port, sibling, way);
		double share = port_stretch_mean(&both), gain = both.time_ns * (1 - share);

		if (both.time_ns <=
			    all->time_ns * fmin(0.5, CONTRAST_READINGS / (double)all->readings) ||
		    gain <= (double)best.duration_ns * (1 - best.sibling_value) * 1.01)
			continue;
		best = high;
		best.sibling = sibling;
		best.sibling_value = share;
		best.first_ns = MAX(both.first_ns, all->first_ns);
		best.last_ns = MIN(both.last_ns, all->last_ns);
		best.duration_ns = (uint64_t)fmin(both.time_ns, all->time_ns);
	}
	return best;
}

static struct hot_spot find_imbalance(const struct search *search, const struct port_total *port)
{
	struct hot_spot sent = find_imbalance_in(search->ports, port, PORT_XMIT);
	struct hot_spot received = find_imbalance_in(search->ports, port, PORT_RCV);

	/* It is the sender that chooses among its ports. */
	if (received.port && port->peer &&
	    find_imbalance_in(search->ports, port->peer, PORT_XMIT).port)
		received.port = NULL;
	return worse(HOT_SPOT_IMBALANCE, sent, received);
}

bool port_is_stuck(const struct port_total *port, enum port_sum_id id)
{
	const char *name = columns[port_sum_columns[id]].name;

	for (const char *rest = port->saturated; rest && *rest;) {
		size_t length = strcspn(rest, ", ");

		if (length == strlen(name) && !strncmp(rest, name, length))
			return true;
		rest += length + (rest[length] != '\0');
	}
	return false;
}

static void widen(struct hot_spot *spot, int64_t first_ns, int64_t last_ns)
{
	spot->first_ns = spot->last_ns ? MIN(spot->first_ns, first_ns) : first_ns;
	spot->last_ns = MAX(spot->last_ns, last_ns);
}

static struct hot_spot errors_at(const struct port_total *port)
{
	const struct port_history *history = port->history;
	const struct port_episode *erring = episode_of(port, PORT_IS_ERRING);
	const struct port_episode *silence = episode_of(port, PORT_IS_SILENT);
	bool went_down = port->was_active && history->last_down_ns > history->first_active_ns;
	struct hot_spot spot = {
		.rule = HOT_SPOT_ERRORS,
		.port = port,
		.value = (double)port->errors,
		.died = went_down && history->last_down_ns > history->last_active_ns,
		.silent = silence->is_sustained || (port->state && !strcmp(port->state, "hung")),
	};

	/* It may have been lost before its first row, which then names the peer that it had. */
	spot.died |= !port->was_active && port->state && history->named_peer &&
		     (!strcmp(port->state, "down") || !strcmp(port->state, "gone"));
	spot.flapped = went_down && !spot.died;
	for (enum port_sum_id id = PORT_FIRST_ERROR; id <= PORT_LAST_ERROR; id++)
		spot.stuck |= port_is_stuck(port, id) && (port->was_active || !port->was_inactive);
	if (erring->all.readings)
		widen(&spot, erring->all.first_ns, erring->all.last_ns);
	if (spot.silent && silence->all.readings)
		widen(&spot, silence->all.first_ns, silence->all.last_ns);
	if (spot.died)
		widen(&spot, MAX(history->last_active_ns, history->first_ns),
		      history->last_down_ns);
	if (spot.flapped)
		widen(&spot, history->last_down_ns, history->last_down_ns);
	return spot;
}

static struct hot_spot find_errors(const struct search *search, const struct port_total *port)
{
	struct hot_spot spot = errors_at(port);

	if (port->peer) {
		struct hot_spot other = errors_at(port->peer);

		if (severity(&other) > severity(&spot))
			return (struct hot_spot){ 0 };

		/* Both ends count each time that the link goes down. */
		spot.value +=
			other.value - (double)MIN(port->sums[PORT_SUM_LINK_DOWNED].amount,
						  port->peer->sums[PORT_SUM_LINK_DOWNED].amount);
		spot.died |= other.died;
		spot.flapped = (spot.flapped || other.flapped) && !spot.died;
		spot.silent |= other.silent;
		spot.stuck |= other.stuck;
		if (other.last_ns)
			widen(&spot, other.first_ns, other.last_ns);
	}
	if (!spot.last_ns)
		widen(&spot, port->history->first_ns, port->history->last_ns);
	if (!spot.died && !spot.flapped && !spot.silent && !spot.stuck &&
	    spot.value < fmax(search->limits[THRESHOLD_PORT_ERRORS], 1))
		spot.port = NULL;
	return spot;
}

static struct hot_spot (*const finders[HOT_SPOT_RULES])(const struct search *search,
							const struct port_total *port) = {
	find_errors, find_degraded, find_imbalance, find_hot, find_congestion,
};

static int compare_spots(const void *left, const void *right)
{
	const struct hot_spot *a = left, *b = right;

	if (a->rule != b->rule)
		return a->rule < b->rule ? -1 : 1;
	if (severity(a) != severity(b))
		return severity(a) > severity(b) ? -1 : 1;
	return strverscmp(a->port->name, b->port->name);
}

void hot_spots_find(struct ports *ports, const struct thresholds *thresholds)
{
	struct search search = { ports, thresholds->values };
	size_t capacity = 0;

	for (size_t i = 0; i < ports->count; i++) {
		const struct port_total *port = ports->items[i];
		bool has_both = port->peer && port->peer->observed;

		if (has_both && port != port->cable->ends[0])
			continue;
		for (enum hot_spot_rule rule = 0; rule < HOT_SPOT_RULES; rule++) {
			struct hot_spot spot = worse(rule, finders[rule](&search, port),
						     has_both ? finders[rule](&search, port->peer)
							      : (struct hot_spot){ 0 });

			if (spot.port)
				*ARRAY_PUSH(ports->hot_spots, ports->hot_spot_count, capacity) =
					spot;
		}
	}
	if (ports->hot_spots)
		qsort(ports->hot_spots, ports->hot_spot_count, sizeof(*ports->hot_spots),
		      compare_spots);
}
