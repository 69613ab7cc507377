/* Puts the ports' hot spots into words: the worst few of each rule, then a count of the rest. */
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "analysis/fabric/port_users.h"
#include "analysis/fabric/port_words.h"
#include "model/alloc.h"
#include "model/timestamp.h"

#define TOLD_IN_FULL 4
#define NAMED_IN_REST 8
#define DATE_LENGTH 10
#define CLOCK_LENGTH 8

static const struct port_total *sender_of(const struct hot_spot *spot)
{
	return spot->direction == PORT_XMIT ? spot->port : spot->port->peer;
}

static const struct port_total *receiver_of(const struct hot_spot *spot)
{
	return spot->direction == PORT_XMIT ? spot->port->peer : spot->port;
}

static bool is_adapter(const struct port_total *port)
{
	return port && port->node->type == NETWORK_ADAPTER;
}

static char *summary_of(const struct hot_spot *spot)
{
	const struct port_total *port = spot->port;
	const char *verb = spot->direction == PORT_XMIT ? "sent" : "received";
	const char *joint = spot->direction == PORT_XMIT ? " to " : " from ";
	const char *peer = port->peer ? port->peer->name : "";
	char *figures = hot_spot_figures(spot), *text;

	joint = port->peer ? joint : "";
	if (spot->rule == HOT_SPOT_HOT)
		text = alloc_printf("%s %s%s%s at %s of the link's rate for %s.", port->name, verb,
				    joint, peer, words_utilization(spot->value).text,
				    words_duration(spot->duration_ns).text);
	else if (spot->rule == HOT_SPOT_IMBALANCE)
		text = alloc_printf("%s %s%s%s at %s while %s %s at %s, for %s.", port->name, verb,
				    joint, peer, words_utilization(spot->value).text,
				    spot->sibling->name, verb,
				    words_utilization(spot->sibling_value).text,
				    words_duration(spot->duration_ns).text);
	else if (spot->rule == HOT_SPOT_CONGESTION)
		text = alloc_printf("Traffic %s %s%s%s was held up: %s.",
				    spot->direction == PORT_XMIT ? "from" : "to", port->name, joint,
				    peer, figures);
	else
		text = alloc_printf("%s%s%s%s %s.", port->name, port->peer ? ", linked to " : "",
				    peer,
				    spot->rule == HOT_SPOT_ERRORS ? ":"
				    : port->peer		  ? ", ran at"
								  : " ran at",
				    figures);
	free(figures);
	return text;
}

static void tell_place(char **text, const struct port_total *port)
{
	words_append(text, " and ", "%s %s port %" PRId64, network_node_type_name(port->node->type),
		     port->node->name, port->number);
	if (port->lid)
		words_append(text, " ", "(LID %" PRId64 ")", port->lid);
}

static char *evidence_of(const struct hot_spot *spot)
{
	const struct port_total *port = spot->port;
	char first[TIMESTAMP_SIZE], last[TIMESTAMP_SIZE], *text = NULL;

	timestamp_format(first, spot->first_ns);
	timestamp_format(last, spot->last_ns);
	tell_place(&text, port);
	if (port->peer)
		tell_place(&text, port->peer);
	if (port->link_bytes_per_s)
		words_append(&text, ", ", "%s", words_link_rate(port->link_bytes_per_s).text);
	words_append(&text, ", ", "%.*s %.*s to", DATE_LENGTH, first, CLOCK_LENGTH,
		     first + DATE_LENGTH + 1);
	if (strncmp(first, last, DATE_LENGTH) != 0)
		words_append(&text, " ", "%.*s", DATE_LENGTH, last);
	words_append(&text, " ", "%.*s UTC.", CLOCK_LENGTH, last + DATE_LENGTH + 1);
	if (spot->rule == HOT_SPOT_CONGESTION && !isnan(port->ways[spot->direction].mean))
		words_append(&text, " ", "That direction's mean use was %s.",
			     words_utilization(port->ways[spot->direction].mean).text);
	if (spot->sibling && spot->sibling->peer)
		words_append(&text, " ", "%s leads to %s.", spot->sibling->name,
			     spot->sibling->peer->name);
	return text;
}

static char *advise_on_errors(const struct hot_spot *spot)
{
	const struct port_total *port = spot->port;
	uint64_t discards = port->sums[PORT_SUM_XMIT_DISCARDS].amount +
			    (port->peer ? port->peer->sums[PORT_SUM_XMIT_DISCARDS].amount : 0);
	char *text = NULL;

	if (spot->died || spot->flapped)
		words_append(&text, " ",
			     "Unless a host was restarted then, reseat or replace the cable, and "
			     "see the subnet manager's log and the host's dmesg.");
	else if (spot->value > (double)discards)
		words_append(&text, " ",
			     "Reseat or replace the cable and its transceivers; mlxlink shows the "
			     "link's bit error rate.");
	else if (discards)
		words_append(&text, " ",
			     "Packets were dropped before they could be sent: look for a stalled "
			     "receiver, or a link that is down, beyond this one.");
	if (spot->silent)
		words_append(&text, " ",
			     "Its counters are unknown while it is silent: check that the node is "
			     "up and routed (ibstat, ibtracert), then its firmware.");
	if (spot->stuck)
		words_append(&text, " ",
			     "A stuck counter hides new errors, and its own may be old: reset it "
			     "(perfquery -R LID PORT) and record again.");
	return text ? text : alloc_string("");
}

static const char *advise_on_congestion(const struct hot_spot *spot)
{
	if (spot->is_roce)
		return "Switches on the path marked packets, which slows their senders. Look for "
		       "many senders to one receiver, spread the flows "
		       "(NCCL_IB_QPS_PER_CONNECTION), and check the ECN and PFC settings.";
	if (is_adapter(receiver_of(spot)))
		return "The host takes data more slowly than it arrives. Check the adapter's PCIe "
		       "width and speed (lspci -vv), that its buffers are on its NUMA node, and "
		       "whether many ranks send to it at once.";
	return "The next switch gave no credits, so the cause usually lies further on: follow the "
	       "waiting ports to a hot, degraded or slow one. Adaptive routing or congestion "
	       "control keeps it from spreading.";
}

static char *advice_of(const struct hot_spot *spot)
{
	bool at_host = is_adapter(sender_of(spot)) || is_adapter(receiver_of(spot));

	switch (spot->rule) {
	case HOT_SPOT_ERRORS:
		return advise_on_errors(spot);
	case HOT_SPOT_DEGRADED:
		return alloc_string(
			"Reseat or replace the cable, then retrain the link (ibportstate "
			"LID PORT reset). If it stays so, check the cable's rating and "
			"the widths and speeds that both ends have enabled.");
	case HOT_SPOT_IMBALANCE:
		return alloc_string(
			is_adapter(spot->port)
				? "Unless the idle adapter is kept for other work, give each rank "
				  "the one nearest to its GPU, or all of them (NCCL_IB_HCA, "
				  "UCX_NET_DEVICES, UCX_MAX_RNDV_RAILS)."
				: "The routes put heavy flows on one of several equal links. Turn "
				  "on "
				  "adaptive routing, or use a routing engine that fits the "
				  "topology "
				  "(opensm -R ftree), or place the job under fewer switches.");
	case HOT_SPOT_HOT:
		return alloc_string(
			at_host ? "The host's link is the limit. Use more of its adapters "
				  "(NCCL_IB_HCA, UCX_NET_DEVICES), send less (lower precision, "
				  "gradient accumulation), or overlap the transfers with computing."
				: "Too many flows share this link. Place ranks that talk most "
				  "under "
				  "one switch (Slurm's --switches), turn on adaptive routing, or "
				  "add a link beside it.");
	default:
		return alloc_string(advise_on_congestion(spot));
	}
}

static void add_spot(struct findings *findings, const struct hot_spot *spot)
{
	struct finding *finding = findings_add(findings, hot_spot_rule_names[spot->rule]);

	finding->summary = summary_of(spot);
	finding->evidence = evidence_of(spot);
	finding->advice = advice_of(spot);
	finding->details = hot_spot_details(spot);
}

static void add_rest(struct findings *findings, const struct hot_spot *spots, size_t count)
{
	struct finding *finding = findings_add(findings, hot_spot_rule_names[spots->rule]);

	finding->summary =
		alloc_printf("%s more links have the same finding.", words_count(count).text);
	for (size_t i = 0; i < count && i < NAMED_IN_REST; i++)
		words_append(&finding->evidence, ", ", "%s", spots[i].port->name);
	words_append(&finding->evidence, "", "%s.", count > NAMED_IN_REST ? " and others" : "");
	finding->advice = alloc_string("report --top N describes N of them, and -f json lists all "
				       "in fabric.hot_spots.");
	finding->details = json_pack("{sI}", "more", (json_int_t)count);
}

void rule_fabric(const struct totals *totals, struct findings *findings)
{
	const struct hot_spot *spots = totals->ports->hot_spots;
	size_t count = totals->ports->hot_spot_count, limit = totals_top(totals, TOLD_IN_FULL);
	size_t told_count = 0;

	if (!count)
		return;

	const struct hot_spot **told = alloc_zeroed(count, sizeof(struct hot_spot *));
	struct finding **told_as = alloc_zeroed(count, sizeof(struct finding *));
	size_t *places = alloc_zeroed(count, sizeof(*places));

	for (size_t first = 0, end = 0; first < count; first = end) {
		while (end < count && spots[end].rule == spots[first].rule)
			end++;

		/* A single further case takes no more room than its count would. */
		size_t rest = end - first - 1 > limit ? first + limit : end;

		for (size_t i = first; i < rest; i++) {
			places[told_count] = findings->count;
			told[told_count++] = &spots[i];
			add_spot(findings, &spots[i]);
		}
		if (rest < end)
			add_rest(findings, &spots[rest], end - rest);
	}
	for (size_t i = 0; i < told_count; i++)
		told_as[i] = &findings->items[places[i]];
	port_users_describe(totals, told, told_as, told_count);
	free(told);
	free(told_as);
	free(places);
}
