/* The data behind the fabric's figures: CSV, and the topology in DOT. */
#include "output/markdown/fabric_data.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "model/alloc.h"
#include "model/text.h"
#include "model/timestamp.h"
#include "output/chart/fabric.h"
#include "output/csv.h"

#define DOT_NAME_COLUMNS 200

static void write_if_known(struct csv *csv, bool known, int64_t value)
{
	if (known)
		csv_integer(csv, value);
	else
		csv_text(csv, NULL);
}

void fabric_ports_csv(FILE *out, const struct ports *ports)
{
	struct csv csv = { .out = out, .in_line = true };

	fputs("name,device,port,node_type,tier,host,peer,state,link_bytes_per_s,mean_utilization,"
	      "peak_utilization,mean_xmit_utilization,mean_rcv_utilization",
	      out);
	for (enum port_sum_id id = 0; id < PORT_SUM_COUNT; id++)
		csv_text(&csv, columns[port_sum_columns[id]].name);
	csv_text(&csv, "saturated");
	csv_end_line(&csv);
	for (size_t i = 0; i < ports->count; i++) {
		const struct port_total *port = ports->items[i];

		csv_text(&csv, port->name);
		csv_text(&csv, port->node->description);
		csv_integer(&csv, port->number);
		csv_text(&csv, network_node_type_name(port->node->type));
		csv_integer(&csv, port->node->tier);
		csv_text(&csv, port->node->host);
		csv_text(&csv, port->peer ? port->peer->name : NULL);
		csv_text(&csv, port->state);
		write_if_known(&csv, port->link_bytes_per_s > 0, port->link_bytes_per_s);
		csv_real(&csv, port->load.mean);
		csv_real(&csv, port->load.peak);
		csv_real(&csv, port->ways[PORT_XMIT].mean);
		csv_real(&csv, port->ways[PORT_RCV].mean);
		for (const struct port_sum *sum = port->sums; sum < port->sums + PORT_SUM_COUNT;
		     sum++)
			write_if_known(&csv, sum->known,
				       sum->amount > INT64_MAX ? INT64_MAX : (int64_t)sum->amount);
		csv_text(&csv, port->saturated);
		csv_end_line(&csv);
	}
}

/* The bins are floats, whose further digits would be noise. */
static double rounded(double value)
{
	return round(value * 1e5) / 1e5;
}

void fabric_series_csv(FILE *out, const struct ports *ports)
{
	struct csv csv = { .out = out };

	csv_heading(&csv, "timestamp,start_s,duration_s,name,xmit_utilization,rcv_utilization,"
			  "xmit_wait_per_s,errors_per_s");
	for (size_t bin = 0; bin < ports->bin_count; bin++) {
		char timestamp[TIMESTAMP_SIZE];
		int64_t time_ns;

		if (__builtin_mul_overflow(bin, ports->bin_ns, &time_ns) ||
		    __builtin_add_overflow(time_ns, ports->start_ns, &time_ns))
			return;
		timestamp_format(timestamp, time_ns);
		for (size_t i = 0; i < ports->count; i++) {
			struct port_sample sample = ports_sample(ports, ports->items[i], bin);
			const double values[] = { sample.utilization[PORT_XMIT],
						  sample.utilization[PORT_RCV], sample.wait_per_s,
						  sample.errors_per_s };

			if (isnan(fmax(fmax(values[0], values[1]), fmax(values[2], values[3]))))
				continue;
			csv_text(&csv, timestamp);
			csv_real(&csv, (double)bin * (double)ports->bin_ns / 1e9);
			csv_real(&csv, (double)ports->bin_ns / 1e9);
			csv_text(&csv, ports->items[i]->name);
			for (size_t value = 0; value < ARRAY_SIZE(values); value++)
				csv_real(&csv, rounded(values[value]));
			csv_end_line(&csv);
		}
	}
}

/* Graphviz reads escapes and entities in a label. */
static void write_dot_text(FILE *out, const char *text)
{
	char *safe = text_for_terminal(text);

	safe[text_fit(safe, DOT_NAME_COLUMNS)] = '\0';
	for (const char *c = safe; *c; c++) {
		if (*c == '"' || *c == '\\')
			fputc('\\', out);
		fputc(*c, out);
		if (*c == '&')
			fputs("amp;", out);
	}
	free(safe);
}

static void write_dot_link(FILE *out, const struct cable *cable, bool faulty, double hot)
{
	const struct port_total *low = cable->ends[0], *high = cable->ends[1];
	double load = fmin(fmax(cable->load.mean, 0), 1);

	fprintf(out, "\tn%zu -- n%zu [tail_port=\"%" PRId64 "\", head_port=\"%" PRId64 "\"",
		high->node->index, low->node->index, high->number, low->number);
	if (isnan(cable->load.mean))
		fputs(", color=gray", out);
	else
		fprintf(out, ", utilization=\"%.4f\", color=\"/ylorrd9/%d\", penwidth=%.1f",
			cable->load.mean, 3 + (int)(load * 6.999), 1 + 3 * load);
	if (cable->load.peak > hot)
		fprintf(out, ", label=\"mean %.0f%%\\npeak %.0f%%\"", cable->load.mean * 100,
			cable->load.peak * 100);
	fprintf(out, "%s];\n", faulty ? ", style=dashed" : "");
}

void fabric_dot(FILE *out, const struct ports *ports, double hot)
{
	bool *faulty = chart_faulty_cables(ports);

	fputs("graph fabric {\n\trankdir=LR;\n\tranksep=2.5;\n\tnodesep=0.08;\n\tsplines=line;\n"
	      "\tnode [shape=box, height=0.3, fontname=Helvetica, fontsize=11];\n"
	      "\tedge [fontname=Helvetica, fontsize=10];\n",
	      out);
	for (size_t i = 0; i < ports->node_count; i++) {
		const struct network_node *node = ports->nodes[i];

		fprintf(out, "\tn%zu [label=\"", node->index);
		write_dot_text(out, node->name);
		fprintf(out, "\", tier=%d%s];\n", node->tier,
			node->type == NETWORK_ADAPTER ? ", style=rounded" : "");
	}
	for (size_t i = 0; i < ports->cable_count; i++)
		write_dot_link(out, &ports->cables[i], faulty[i], hot);
	fputs("}\n", out);
	free(faulty);
}
