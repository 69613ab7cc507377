/* The page's fabric: its hot spots, its charts and its ports. */
#include "output/chart/fabric.h"

#include <math.h>
#include <stdlib.h>
#include <sys/param.h>

#include "analysis/fabric/port_words.h"
#include "output/html/calls_sections.h"
#include "output/html/calls_table.h"

#define MOST_ROWS 512
#define SPOTS_OF_A_RULE 100

static void write_key_figures(struct html_page *page, const struct ports *ports)
{
	const struct network_configuration *network = &ports->configuration;

	html_key_figures(page);
	html_key_figure_as(page, "Links", CELL_COUNT, (double)network->links,
			   network->rate_count == 1 && network->rates[0].bytes_per_s
				   ? words_link_rate(network->rates[0].bytes_per_s).text
				   : NULL);
	if (network->switches)
		html_key_figure_as(page, "Switches", CELL_COUNT, (double)network->switches, NULL);
	html_key_figure_as(page, "Utilisation", CELL_SHARE, ports->mean_utilization,
			   "mean of the links");
	html_key_figure_as(page, "Peak", CELL_SHARE, ports->peak_utilization, "in one reading");
	html_key_figure_as(page, "Hot spots", CELL_COUNT, (double)ports->hot_spot_count, NULL);
	html_key_figures_end(page);
}

static void write_load(struct html_page *page, const struct port_load *load)
{
	if (isfinite(load->mean))
		html_cell_bar(page, load->mean, words_utilization(load->mean).text, load->mean);
	else
		html_cell_as(page, CELL_SHARE, NAN);
	html_cell_number(page, load->peak, words_utilization(load->peak).text);
}

static void write_spot(struct html_page *page, const struct ports *ports,
		       const struct hot_spot *spot)
{
	bool has_direction = spot->rule != HOT_SPOT_ERRORS && spot->rule != HOT_SPOT_DEGRADED;
	const char *arrow = !has_direction ? "↔" : spot->direction == PORT_XMIT ? "→" : "←";
	double from = ((double)spot->first_ns - (double)ports->start_ns) / 1e9;
	double to = ((double)spot->last_ns - (double)ports->start_ns) / 1e9;
	char *figures = hot_spot_figures(spot);

	html_row(page);
	html_cell_code(page, hot_spot_rule_names[spot->rule]);
	html_cell(page, "%s", spot->port->name);
	html_cell(page, "%s %s", arrow, spot->port->peer ? spot->port->peer->name : "unknown");
	html_cell(page, "%s", figures);
	html_cell_number(page, from, words_format("%.1f to %.1f s", from, to).text);
	write_load(page, &spot->port->load);
	free(figures);
}

static void write_spots(struct html_page *page, const struct ports *ports)
{
	size_t of_rule[HOT_SPOT_RULES] = { 0 }, left_out = 0;

	if (!ports->hot_spot_count)
		return;
	html_heading(page, "Hot spots");
	html_table(page, "hot-spot-table", "Rule|Port|Other end|Measured|>When|>Mean|>Peak");
	for (size_t i = 0; i < ports->hot_spot_count; i++)
		if (of_rule[ports->hot_spots[i].rule]++ < SPOTS_OF_A_RULE)
			write_spot(page, ports, &ports->hot_spots[i]);
		else
			left_out++;
	html_table_end(page);
	html_note(
		page,
		"An arrow follows the traffic. Times are those of the charts below. Mean and peak "
		"are the port's utilisation over the whole window.%s",
		left_out ? " Only each rule's worst are listed; report -f json has them all." : "");
}

static void write_port(struct html_page *page, const struct port_total *port)
{
	bool knows_errors = false;

	for (enum port_sum_id id = PORT_FIRST_ERROR; id <= PORT_LAST_ERROR; id++)
		knows_errors |= port->sums[id].known;
	html_row(page);
	html_cell(page, "%s", port->name);
	html_cell(page, "%s", port->peer ? port->peer->name : "–");
	write_load(page, &port->load);
	html_cell_value(page, CHART_BYTE_RATE, port_per_second(port, PORT_SUM_XMIT_BYTES));
	html_cell_value(page, CHART_BYTE_RATE, port_per_second(port, PORT_SUM_RCV_BYTES));
	html_cell_value(page, CHART_RATE, port_per_second(port, PORT_SUM_XMIT_WAIT));
	html_cell_as(page, CELL_COUNT, knows_errors ? (double)port->errors : NAN);
	html_cell(page, "%s%s%s", port->state ?: "–",
		  port->saturated ? "; counters stuck at their maximum: " : "",
		  port->saturated ?: "");
}

void html_fabric(struct html_page *page)
{
	const struct ports *ports = page->totals->ports;

	if (!ports->count)
		return;

	const struct port_total **busiest = ports_by_load(ports);

	html_section(page, "fabric", "Fabric");
	write_key_figures(page, ports);
	write_spots(page, ports);
	for (size_t i = 0; i < fabric_chart_count; i++) {
		if (!fabric_charts[i].has_data(page->totals))
			continue;
		html_figure(page);
		fabric_charts[i].draw(
			page->out, page->totals,
			(struct chart_frame){ .title = fabric_charts[i].title, .inlined = true });
		html_figure_end(page);
	}
	html_heading(page, "Ports");
	html_table(page, "port-table",
		   "Port|Other end|>Mean|>Peak|>Sent|>Received|>Wait ticks|>Errors|State");
	for (size_t i = 0; i < MIN(ports->count, MOST_ROWS); i++)
		write_port(page, busiest[i]);
	html_table_end(page);
	if (ports->count > MOST_ROWS)
		html_note(page, "The busiest %d of %s ports; report -f json has them all.",
			  MOST_ROWS, words_count(ports->count).text);
	free(busiest);
}
