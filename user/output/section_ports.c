/* The summary's InfiniBand and RoCE ports: their traffic, then whatever went wrong on them. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "analysis/fabric/port_words.h"
#include "model/alloc.h"
#include "output/screen.h"
#include "output/sections.h"

#define SHOWN_WITH_JOB 4
#define SHOWN_ALONE 16
#define LINKS_SHOWN_ALONE 10
#define NAME_WIDTH 25
#define FIGURES " %8s %10s %10s %9s %6s %6s\n"
#define END_WIDTH 21
#define LINK_FIGURES " %8s %4s %4s %4s %6s %6s\n"

static const struct words unknown = { "-" };

static const char *name_of(const struct totals *totals, const struct port_total *port)
{
	const struct network_node *node = port->node;

	if (tally_count(&totals->hosts) <= 1 && !totals->ports->cable_count && node->host &&
	    *node->host && !node->guid)
		return port->name + strlen(node->host) + 1;
	return port->name;
}

static struct words link_of(const struct port_total *port)
{
	if (port->state && strcmp(port->state, "active") != 0)
		return (struct words){ "inactive" };
	return words_link_rate(port->link_bytes_per_s);
}

static struct words rate_of(const struct port_total *port, enum port_sum_id id)
{
	double rate = port_per_second(port, id);

	return isnan(rate) ? unknown : words_bytes((uint64_t)fmin(rate, 1e18));
}

static struct words packets_of(const struct port_total *port)
{
	const struct port_sum *sent = &port->sums[PORT_SUM_XMIT_PACKETS];
	const struct port_sum *received = &port->sums[PORT_SUM_RCV_PACKETS];

	if (!sent->known || !received->known)
		return unknown;
	return words_count_within(sent->amount + received->amount, 9);
}

/* Those that are on no known cable. In a fabric, an unplugged one is of no interest. */
static bool is_listed(const struct ports *ports, const struct port_total *port)
{
	return !port->cable && (port->was_active || !port->was_inactive || !ports->cable_count);
}

static void print_ports(FILE *out, const struct totals *totals, const struct port_total **list,
			size_t shown)
{
	size_t count = 0;

	for (size_t i = 0; list[i]; i++)
		count += is_listed(totals->ports, list[i]);
	if (!count)
		return;
	screen_heading(out, NAME_WIDTH, "Ports", shown, count);
	fprintf(out, FIGURES, "link", "sent/s", "received/s", "packets", "use", "peak");
	for (size_t i = 0; list[i] && shown; i++) {
		const struct port_total *port = list[i];

		if (!is_listed(totals->ports, port))
			continue;
		shown--;
		screen_cell(out, NAME_WIDTH, "  %s", name_of(totals, port));
		fprintf(out, FIGURES, link_of(port).text, rate_of(port, PORT_SUM_XMIT_BYTES).text,
			rate_of(port, PORT_SUM_RCV_BYTES).text, packets_of(port).text,
			words_utilization(port->load.mean).text,
			words_utilization(port->load.peak).text);
	}
}

static void list_count(char **text, size_t count, const char *one, const char *many)
{
	if (count)
		screen_list(text, ", ", "%s %s", words_count(count).text, count == 1 ? one : many);
}

static void print_fabric(FILE *out, const struct ports *ports)
{
	const struct network_configuration *counts = &ports->configuration;
	size_t spots[HOT_SPOT_RULES] = { 0 };
	char *text = NULL, *found = NULL;

	list_count(&text, counts->hosts, "host", "hosts");
	list_count(&text, counts->adapters, "adapter", "adapters");
	list_count(&text, counts->switches, "switch", "switches");
	list_count(&text, counts->routers, "router", "routers");
	list_count(&text, counts->links, "link", "links");
	for (size_t i = 0; i < counts->rate_count && i < SHOWN_WITH_JOB; i++)
		if (counts->rates[i].bytes_per_s)
			screen_list(&text, i ? ", " : ": ", "%s at %s",
				    words_count(counts->rates[i].links).text,
				    words_link_rate(counts->rates[i].bytes_per_s).text);
	if (!isnan(ports->mean_utilization))
		screen_list(&text, ". ", "Mean use %s",
			    words_utilization(ports->mean_utilization).text);
	fputc('\n', out);
	screen_paragraph(out, "Fabric", SECTION_INDENT, "%s", text);
	for (size_t i = 0; i < ports->hot_spot_count; i++)
		spots[ports->hot_spots[i].rule]++;
	for (enum hot_spot_rule rule = 0; rule < HOT_SPOT_RULES; rule++)
		list_count(&found, spots[rule], hot_spot_rule_names[rule],
			   hot_spot_rule_names[rule]);
	if (found)
		screen_paragraph(out, "", SECTION_INDENT, "Hot spots: %s", found);
	free(text);
	free(found);
}

/* A name that is too long keeps its end, which has the number of the port. */
static void print_end(FILE *out, size_t width, const char *margin, const struct port_total *port)
{
	size_t length = strlen(port->name), room = width - strlen(margin);
	const char *rest = port->name + (length > room ? length - room + strlen("...") : 0);

	while ((*rest & 0xc0) == 0x80)
		rest++;
	screen_cell(out, width, "%s%s%s", margin, length > room ? "..." : "", rest);
}

static struct words count_of(double count)
{
	return isnan(count) ? unknown : words_count_within((uint64_t)fmin(round(count), 9e18), 6);
}

static double errors_of(const struct port_total *port)
{
	for (enum port_sum_id id = PORT_FIRST_ERROR; id <= PORT_LAST_ERROR; id++)
		if (port->sums[id].known)
			return (double)port->errors;
	return NAN;
}

static void print_cable(FILE *out, const struct cable *cable)
{
	int from = cable->ways[1].mean > fmax(cable->ways[0].mean, 0);
	const struct port_total *sender = cable->ends[from], *receiver = cable->ends[!from];
	double here = errors_of(sender), there = errors_of(receiver);

	print_end(out, END_WIDTH, "  ", sender);
	print_end(out, END_WIDTH, " ", receiver);
	fprintf(out, LINK_FIGURES,
		cable->is_down ? "down" : words_link_rate(cable->bytes_per_s).text,
		words_utilization(cable->ways[from].mean).text,
		words_utilization(cable->ways[from].peak).text,
		words_utilization(cable->ways[!from].mean).text,
		count_of(fmax(port_per_second(sender, PORT_SUM_XMIT_WAIT),
			      port_per_second(receiver, PORT_SUM_XMIT_WAIT)))
			.text,
		count_of(isnan(here + there) ? fmax(here, there) : here + there).text);
}

static void print_cables(FILE *out, const struct ports *ports, const struct port_total **list,
			 size_t shown)
{
	bool *is_shown = alloc_zeroed(ports->cable_count, sizeof(*is_shown));

	screen_heading(out, 2 * END_WIDTH, "Links, from and to", shown, ports->cable_count);
	fprintf(out, LINK_FIGURES, "rate", "use", "peak", "back", "wait/s", "errors");
	for (size_t i = 0; list[i] && shown; i++) {
		const struct cable *cable = list[i]->cable;

		if (!cable || is_shown[cable - ports->cables])
			continue;
		is_shown[cable - ports->cables] = true;
		shown--;
		print_cable(out, cable);
	}
	free(is_shown);
}

/* Text to free(), or NULL. A port that was down throughout is only unplugged. */
static char *troubles_of(const struct port_total *port)
{
	char *list = NULL;

	if (port->state && !strcmp(port->state, "active")) {
		if (port->was_inactive)
			screen_list(&list, ", ", "not active for a time");
	} else if (port->state && (port->was_active || strcmp(port->state, "down") != 0)) {
		screen_list(&list, ", ", "%s at the end", port->state);
	}
	for (enum port_sum_id id = PORT_FIRST_ERROR; id < PORT_SUM_COUNT; id++)
		/* Every busy port of a fabric waits a little, and the table of links has that. */
		if (port->sums[id].amount && !(id == PORT_SUM_XMIT_WAIT && port->cable))
			screen_list(&list, ", ", "%s %s", columns[port_sum_columns[id]].name,
				    words_count(port->sums[id].amount).text);
	if (port->saturated)
		screen_list(&list, "; ",
			    "stuck at the largest value until reset (perfquery -R): %s",
			    port->saturated);
	return list;
}

void section_ports(FILE *out, const struct totals *totals)
{
	const struct ports *ports = totals->ports;
	const struct port_total **list = ports_by_load(ports);
	size_t alone = ports->cable_count ? LINKS_SHOWN_ALONE : SHOWN_ALONE, troubled = 0;
	size_t shown = totals_top(totals, totals->processes.entries ? SHOWN_WITH_JOB : alone);

	if (ports->cable_count) {
		print_fabric(out, ports);
		print_cables(out, ports, list, shown);
	}
	print_ports(out, totals, list, shown);
	for (size_t i = 0; list[i]; i++) {
		char *troubles = troubles_of(list[i]);

		if (troubles && troubled++ < shown)
			screen_paragraph(out, "", 2, "%s: %s", name_of(totals, list[i]), troubles);
		free(troubles);
	}
	if (troubled > shown)
		screen_paragraph(out, "", 2, "and %zu more with errors or waits", troubled - shown);
	free(list);
}
