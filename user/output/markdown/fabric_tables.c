/* The Markdown report's tables of the fabric: its mean utilisation, and its hot spots. */
#include <math.h>
#include <stdlib.h>
#include <sys/param.h>

#include "analysis/fabric/port_words.h"
#include "analysis/ports.h"
#include "analysis/words.h"
#include "output/chart/scale.h"
#include "output/csv.h"
#include "output/markdown/markup.h"
#include "output/markdown/parts.h"

#define PORTS_SHOWN 10
#define SPOTS_SHOWN 12 /* of each rule */

static void write_value(FILE *page, enum chart_unit unit, double value)
{
	if (unit == CHART_SHARE && isfinite(value))
		markdown_cell(page, "%.1f%%", value * 100);
	else
		markdown_cell(page, "%s", scale_value_words(unit, value).text);
}

static void write_tier(FILE *page, const struct ports *ports, int tier)
{
	double sum = 0, busiest = NAN, peak = NAN;
	size_t count = 0;

	for (const struct cable *cable = ports->cables; cable < ports->cables + ports->cable_count;
	     cable++) {
		if (cable->ends[0]->node->tier != tier || isnan(cable->load.mean))
			continue;
		count++;
		sum += cable->load.mean;
		busiest = fmax(busiest, cable->load.mean);
		peak = fmax(peak, cable->load.peak);
	}
	if (!count)
		return;
	if (tier)
		markdown_cell(page, "From switches of tier %d", tier);
	else
		markdown_cell(page, "From hosts");
	markdown_cell(page, "%s", words_count(count).text);
	write_value(page, CHART_SHARE, sum / (double)count);
	write_value(page, CHART_SHARE, busiest);
	write_value(page, CHART_SHARE, peak);
	markdown_end_row(page);
}

static void write_port(FILE *page, const struct port_total *port)
{
	bool knows_errors = false;

	for (enum port_sum_id id = PORT_FIRST_ERROR; id <= PORT_LAST_ERROR; id++)
		knows_errors |= port->sums[id].known;
	markdown_cell(page, "%s", port->name);
	markdown_cell(page, "%s", port->peer ? port->peer->name : "unknown");
	write_value(page, CHART_SHARE, port->load.mean);
	write_value(page, CHART_SHARE, port->load.peak);
	write_value(page, CHART_BYTE_RATE, port_per_second(port, PORT_SUM_XMIT_BYTES));
	write_value(page, CHART_BYTE_RATE, port_per_second(port, PORT_SUM_RCV_BYTES));
	write_value(page, CHART_RATE, port_per_second(port, PORT_SUM_XMIT_WAIT));
	markdown_cell(page, "%s", knows_errors ? words_count(port->errors).text : "unknown");
	markdown_end_row(page);
}

void markdown_utilization(FILE *page, const struct totals *totals)
{
	const struct ports *ports = totals->ports;
	size_t shown = MIN(ports->count, totals_top(totals, PORTS_SHOWN));

	if (!ports->count)
		return;
	markdown_heading(page, 2, "Utilisation");
	if (isnan(ports->mean_utilization)) {
		markdown_paragraph(page, "Unknown: no reading has both bytes and a link rate.");
	} else {
		fprintf(page, "Mean utilisation of the links: **%.1f%%**. ",
			ports->mean_utilization * 100);
		markdown_paragraph(page, "The peak in one reading was %.1f%%.",
				   ports->peak_utilization * 100);
	}
	if (ports->cable_count && !isnan(ports->mean_utilization)) {
		markdown_table(page, "Links|>Measured|>Mean|>Busiest link's mean|>Peak");
		for (int tier = 0; tier <= ports->configuration.tiers; tier++)
			write_tier(page, ports, tier);
		markdown_end(page);
	}

	const struct port_total **busiest = ports_by_load(ports);

	if (shown < ports->count)
		markdown_paragraph(page, "The busiest %zu of %s ports:", shown,
				   words_count(ports->count).text);
	markdown_table(page, "Port|Other end|>Mean|>Peak|>Sent|>Received|>Wait ticks|>Errors");
	for (size_t i = 0; i < shown; i++)
		write_port(page, busiest[i]);
	markdown_end(page);
	free(busiest);
}

static double seconds_in(const struct ports *ports, int64_t time_ns)
{
	return ((double)time_ns - (double)ports->start_ns) / 1e9;
}

static bool has_direction(const struct hot_spot *spot)
{
	return spot->rule != HOT_SPOT_ERRORS && spot->rule != HOT_SPOT_DEGRADED;
}

static void write_spot(FILE *page, const struct ports *ports, const struct hot_spot *spot,
		       const char *figures)
{
	const struct port_total *port = spot->port;
	const char *arrow = !has_direction(spot) ? "↔" : spot->direction == PORT_XMIT ? "→" : "←";

	markdown_cell(page, "%s", hot_spot_rule_names[spot->rule]);
	markdown_cell(page, "%s", port->name);
	markdown_cell(page, "%s %s", arrow, port->peer ? port->peer->name : "unknown");
	markdown_cell(page, "%s", figures);
	markdown_cell(page, "%.1f to %.1f s", seconds_in(ports, spot->first_ns),
		      seconds_in(ports, spot->last_ns));
	write_value(page, CHART_SHARE, port->load.mean);
	write_value(page, CHART_SHARE, port->load.peak);
	markdown_end_row(page);
}

static void write_spot_data(struct csv *csv, const struct ports *ports, const struct hot_spot *spot,
			    const char *figures)
{
	csv_text(csv, hot_spot_rule_names[spot->rule]);
	csv_text(csv, spot->port->name);
	csv_text(csv, spot->port->peer ? spot->port->peer->name : NULL);
	csv_text(csv, !has_direction(spot) ? NULL : spot->direction == PORT_XMIT ? "xmit" : "rcv");
	csv_real(csv, seconds_in(ports, spot->first_ns));
	csv_real(csv, seconds_in(ports, spot->last_ns));
	csv_real(csv, spot->value);
	csv_text(csv, spot->sibling ? spot->sibling->name : NULL);
	csv_real(csv, spot->sibling ? spot->sibling_value : NAN);
	csv_text(csv, figures);
	csv_end_line(csv);
}

/* Such a port may be hot or congested without passing a threshold. */
static void write_stuck_counters(FILE *page, const struct totals *totals)
{
	const struct ports *ports = totals->ports;
	size_t count = 0, most = totals_top(totals, PORTS_SHOWN);
	char *list = NULL;

	for (size_t i = 0; i < ports->count; i++)
		if (ports->items[i]->saturated && count++ < most)
			words_append(&list, ", ", "%s (%s)", ports->items[i]->name,
				     ports->items[i]->saturated);
	if (list)
		markdown_paragraph(page,
				   "Counters that are stuck at their maximum show nothing until "
				   "they are reset (perfquery -R LID PORT): %s%s.",
				   list, count > most ? ", and more in ports.csv" : "");
	free(list);
}

void markdown_hot_spots(FILE *page, struct bundle *bundle, const struct totals *totals)
{
	const struct ports *ports = totals->ports;
	size_t of_rule[HOT_SPOT_RULES] = { 0 }, left_out = 0;

	if (!ports->count)
		return;
	markdown_heading(page, 2, "Hot spots");
	write_stuck_counters(page, totals);
	if (!ports->hot_spot_count) {
		markdown_paragraph(page, "No port passed a threshold.");
		return;
	}

	struct csv csv = { .out = bundle_add(bundle, "hot-spots.csv") };

	csv_heading(&csv, "rule,port,peer,direction,first_s,last_s,value,sibling,"
			  "sibling_utilization,figures");
	markdown_table(page, "Rule|Port|Other end|Measured|When|>Mean|>Peak");
	for (size_t i = 0; i < ports->hot_spot_count; i++) {
		const struct hot_spot *spot = &ports->hot_spots[i];
		char *figures = hot_spot_figures(spot);

		if (of_rule[spot->rule]++ < totals_top(totals, SPOTS_SHOWN))
			write_spot(page, ports, spot, figures);
		else
			left_out++;
		write_spot_data(&csv, ports, spot, figures);
		free(figures);
	}
	markdown_end(page);
	if (left_out)
		markdown_paragraph(page, "And %s more, in hot-spots.csv.",
				   words_count(left_out).text);
	markdown_paragraph(page, "An arrow follows the traffic. Times are those of the figures. "
				 "Mean and peak are the port's utilisation over the whole window.");
}
