/* The charts of a fabric: which ports each shows, and what it says about them. */
#include "output/chart/fabric.h"

#include <math.h>
#include <stdlib.h>

#include "analysis/words.h"
#include "model/alloc.h"
#include "output/chart/scale.h"

#define NAMED_ROWS 80 /* a heat map has room for this many names */
#define BUSIEST_ROWS 32
#define LINES 6
#define ROUND_BINS 2 /* that one reading of every port may span */
#define ENOUGH_LINKS 0.9

static double port_utilization(const struct ports *ports, const struct port_total *port, size_t bin)
{
	if (!port || !port->observed)
		return NAN;

	struct port_sample sample = ports_sample(ports, port, bin);

	return fmax(sample.utilization[PORT_XMIT], sample.utilization[PORT_RCV]);
}

/* Of the port's link: either end may be the only one that was read. */
static double utilization_at(const struct ports *ports, const struct port_total *port, size_t bin)
{
	return fmax(port_utilization(ports, port, bin), port_utilization(ports, port->peer, bin));
}

static struct chart_span span_of(const struct ports *ports)
{
	return (struct chart_span){ "Time", CHART_TIME, 0, (double)ports->bin_ns,
				    ports->bin_count };
}

static struct chart_mark hot_mark(const struct totals *totals)
{
	return (struct chart_mark){ "hot", totals->thresholds.values[THRESHOLD_HOT_PORT] };
}

/* The ends of a cable mirror each other, so one stands for it: the lower, if that was read. */
static bool stands_for_link(const struct port_total *port)
{
	if (!port->cable)
		return port->was_active || port->load.peak > 0;
	return port == port->cable->ends[0] || !port->cable->ends[0]->observed;
}

static char *link_name(const struct port_total *port)
{
	if (!port->peer)
		return alloc_string(port->name);
	return alloc_printf("%s – %s", port->name, port->peer->name);
}

struct choice {
	const struct port_total **ports;
	size_t count;
};

static struct choice all_links(const struct ports *ports)
{
	struct choice choice = { alloc_zeroed(ports->count + 1, sizeof(struct port_total *)), 0 };

	for (size_t i = 0; i < ports->count; i++)
		if (stands_for_link(ports->items[i]))
			choice.ports[choice.count++] = ports->items[i];
	return choice;
}

static void choose(struct choice *choice, const struct port_total *port, size_t most)
{
	for (size_t i = 0; i < choice->count; i++)
		if (choice->ports[i] == port || choice->ports[i] == port->peer)
			return;
	if (choice->count < most && !isnan(port->load.mean))
		choice->ports[choice->count++] = port;
}

/* A link that was hot for a moment comes before those with a higher mean. */
static struct choice busiest_links(const struct ports *ports, size_t most)
{
	struct choice choice = { alloc_zeroed(most, sizeof(struct port_total *)), 0 };
	const struct port_total **sorted = ports_by_load(ports);

	for (const struct hot_spot *spot = ports->hot_spots;
	     spot < ports->hot_spots + ports->hot_spot_count; spot++)
		if (spot->rule == HOT_SPOT_HOT || spot->rule == HOT_SPOT_IMBALANCE)
			choose(&choice, spot->port, most);
	for (size_t i = 0; sorted[i] && choice.count < most; i++)
		choose(&choice, sorted[i], most);
	free(sorted);
	return choice;
}

/* The names and utilisation of chosen ports. */
struct table {
	char **names;
	double *values;
	size_t count;
};

/* Takes over `choice`. */
static struct table table_of(const struct ports *ports, struct choice choice)
{
	struct table table = { alloc_zeroed(choice.count + 1, sizeof(*table.names)),
			       alloc_zeroed(choice.count * ports->bin_count + 1, sizeof(double)),
			       choice.count };

	for (size_t i = 0; i < choice.count; i++) {
		table.names[i] = link_name(choice.ports[i]);
		for (size_t bin = 0; bin < ports->bin_count; bin++)
			table.values[i * ports->bin_count + bin] =
				utilization_at(ports, choice.ports[i], bin);
	}
	free(choice.ports);
	return table;
}

static void table_clear(struct table *table)
{
	for (size_t i = 0; i < table->count; i++)
		free(table->names[i]);
	free(table->names);
	free(table->values);
}

static size_t count_links(const struct ports *ports)
{
	size_t count = 0;

	for (size_t i = 0; i < ports->count; i++)
		count += stands_for_link(ports->items[i]);
	return ports->bin_count ? count : 0;
}

static bool has_links(const struct totals *totals)
{
	return !isnan(totals->ports->peak_utilization) && count_links(totals->ports) > 0;
}

static bool has_many_links(const struct totals *totals)
{
	return has_links(totals) && count_links(totals->ports) > NAMED_ROWS;
}

static void draw_heat(FILE *out, const struct totals *totals, struct chart_frame frame,
		      struct choice choice, const char *which)
{
	struct table table = table_of(totals->ports, choice);
	char *description = alloc_printf(
		"%s Each cell is the busier direction's share of the link rate, averaged over %s.",
		which, scale_value_words(CHART_TIME, (double)totals->ports->bin_ns).text);

	frame.description = description;
	chart_heat(out, &(struct chart_heat){ .frame = frame,
					      .x = span_of(totals->ports),
					      .rows = (const char *const *)table.names,
					      .row_count = table.count,
					      .values = table.values,
					      .value = { "Utilisation", CHART_SHARE, 1 },
					      .mark = hot_mark(totals) });
	free(description);
	table_clear(&table);
}

static void draw_all(FILE *out, const struct totals *totals, struct chart_frame frame)
{
	struct choice choice = all_links(totals->ports);
	char *which = alloc_printf(
		"A row for each link (%s), named by its ports%s.", words_count(choice.count).text,
		choice.count > CHART_HEAT_ROWS ? "; neighbours share one, which shows the busiest"
					       : "");

	draw_heat(out, totals, frame, choice, which);
	free(which);
}

static void draw_busiest(FILE *out, const struct totals *totals, struct chart_frame frame)
{
	draw_heat(out, totals, frame, busiest_links(totals->ports, BUSIEST_ROWS),
		  "The hot links, then those with the highest mean.");
}

/* Ports are read in turn, so at the edges a bin holds only some, whose mean is not that of all. */
static void find_means(double means[PORT_BINS], const struct ports *ports, struct choice links)
{
	double known[PORT_BINS] = { 0 };

	for (size_t bin = 0; bin < ports->bin_count; bin++) {
		double sum = 0;

		for (size_t i = 0; i < links.count; i++) {
			double value = utilization_at(ports, links.ports[i], bin);

			sum += isnan(value) ? 0 : value;
			known[bin] += !isnan(value);
		}
		means[bin] = known[bin] > 0 ? sum / known[bin] : NAN;
	}
	for (size_t bin = 0; bin < ports->bin_count; bin++)
		for (size_t other = bin > ROUND_BINS ? bin - ROUND_BINS : 0;
		     other <= bin + ROUND_BINS && other < ports->bin_count; other++)
			if (known[bin] < ENOUGH_LINKS * known[other])
				means[bin] = NAN;
}

static void draw_series(FILE *out, const struct totals *totals, struct chart_frame frame)
{
	const struct ports *ports = totals->ports;
	struct table table = table_of(ports, busiest_links(ports, LINES));
	struct choice all = all_links(ports);
	struct chart_series series[LINES + 1];
	double mean[PORT_BINS];
	size_t count = 0;

	for (; count < table.count; count++)
		series[count] =
			(struct chart_series){ .name = table.names[count],
					       .values = &table.values[count * ports->bin_count] };
	find_means(mean, ports, all);
	if (all.count > 1)
		series[count++] = (struct chart_series){ .name = "mean of all links",
							 .values = mean,
							 .muted = true };
	frame.description = "The busiest links, each in its busier direction. A gap is a time "
			    "without a reading.";
	chart_lines(out, &(struct chart_lines){ frame,
						span_of(ports),
						{ "Share of the link rate", CHART_SHARE, 1 },
						series,
						count,
						hot_mark(totals) });
	free(all.ports);
	table_clear(&table);
}

static bool is_wait(const struct hot_spot *spot)
{
	return spot->rule == HOT_SPOT_CONGESTION && !spot->is_roce;
}

static bool has_waits(const struct totals *totals)
{
	for (size_t i = 0; i < totals->ports->hot_spot_count; i++)
		if (is_wait(&totals->ports->hot_spots[i]))
			return totals->ports->bin_count > 0;
	return false;
}

static void draw_waits(FILE *out, const struct totals *totals, struct chart_frame frame)
{
	const struct ports *ports = totals->ports;
	struct chart_series series[LINES];
	double values[LINES][PORT_BINS];
	size_t count = 0;

	for (size_t i = 0; i < ports->hot_spot_count && count < LINES; i++) {
		const struct hot_spot *spot = &ports->hot_spots[i];

		if (!is_wait(spot))
			continue;
		for (size_t bin = 0; bin < ports->bin_count; bin++)
			values[count][bin] = ports_sample(ports, spot->port, bin).wait_per_s;
		series[count] =
			(struct chart_series){ .name = spot->port->name, .values = values[count] };
		count++;
	}
	frame.description = "The most congested ports: ticks in which they had data to send and "
			    "could not. A tick's length depends on the device.";
	chart_lines(out,
		    &(struct chart_lines){
			    frame,
			    span_of(ports),
			    { "Ticks of transmit wait", CHART_RATE, 0 },
			    series,
			    count,
			    { "congested", totals->thresholds.values[THRESHOLD_PORT_CONGESTION] },
		    });
}

bool *chart_faulty_cables(const struct ports *ports)
{
	bool *faulty = alloc_zeroed(ports->cable_count + 1, sizeof(*faulty));

	for (size_t i = 0; i < ports->cable_count; i++)
		faulty[i] = ports->cables[i].is_down;
	for (const struct hot_spot *spot = ports->hot_spots;
	     spot < ports->hot_spots + ports->hot_spot_count; spot++)
		if (spot->port->cable &&
		    (spot->rule == HOT_SPOT_ERRORS || spot->rule == HOT_SPOT_DEGRADED))
			faulty[spot->port->cable - ports->cables] = true;
	return faulty;
}

static bool has_cables(const struct totals *totals)
{
	return totals->ports->cable_count > 0;
}

static void draw_topology(FILE *out, const struct totals *totals, struct chart_frame frame)
{
	const struct ports *ports = totals->ports;
	struct chart_node *nodes = alloc_zeroed(ports->node_count, sizeof(*nodes));
	struct chart_link *links = alloc_zeroed(ports->cable_count, sizeof(*links));
	bool *faulty = chart_faulty_cables(ports);
	char *description = alloc_printf(
		"Adapters (%s) below their switches (%s). A link has the mean utilisation of its "
		"busier direction over the whole window.",
		words_count(ports->configuration.adapters).text,
		words_count(ports->configuration.switches).text);

	for (size_t i = 0; i < ports->node_count; i++)
		nodes[i] = (struct chart_node){ ports->nodes[i]->name,
						(unsigned)ports->nodes[i]->tier };
	for (size_t i = 0; i < ports->cable_count; i++) {
		const struct cable *cable = &ports->cables[i];

		links[i] =
			(struct chart_link){ cable->ends[0]->node->index,
					     cable->ends[1]->node->index, link_name(cable->ends[0]),
					     cable->load.mean, faulty[i] };
	}
	frame.description = description;
	chart_topology(out,
		       &(struct chart_topology){ frame, nodes, ports->node_count, links,
						 ports->cable_count, "Mean utilisation",
						 "errors, down or degraded", hot_mark(totals) });
	for (size_t i = 0; i < ports->cable_count; i++)
		free((char *)links[i].name);
	free(description);
	free(faulty);
	free(links);
	free(nodes);
}

const struct fabric_chart fabric_charts[] = {
	{ "heat-map", "Utilisation by port and time", has_links, draw_all },
	{ "heat-map-busiest", "The busiest ports by time", has_many_links, draw_busiest },
	{ "time-series", "Utilisation over time", has_links, draw_series },
	{ "transmit-wait", "Transmit wait over time", has_waits, draw_waits },
	{ "topology", "Topology by load", has_cables, draw_topology },
};

const size_t fabric_chart_count = ARRAY_SIZE(fabric_charts);
