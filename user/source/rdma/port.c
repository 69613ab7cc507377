/* The arithmetic of a port, wherever its counters were read: two readings make a row. */
#include "source/rdma/port.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "model/clock.h"

#define BYTES_PER_GIGABIT 125e6
#define MOST_GIGABITS 1e5

/*
 * An adapter also counts traffic that it loops back, and that of a bonded port, so its link's rate
 * is no bound. A rise beyond these is a false reading.
 */
#define MOST_LINKS 4
#define FASTEST_LOOPBACK_BYTES_PER_S 64e9

/* Drivers cache counters for 10 ms, and the reads take time. */
#define SHORTEST_RATE_NS (50 * NS_PER_MS)
#define MOST_UTILIZATION 1.25

#define PORT_COLUMN(name) COL_##name,
static const enum column_id column_of[] = { PORT_COUNTERS(PORT_COLUMN) };

/* Up to FDR, InfiniBand advertises its signalling rate. Ethernet only borrows these names. */
static double efficiency_of(const char *speed)
{
	if (strstr(speed, "X)") || strstr(speed, "SDR)") || strstr(speed, "DDR)") ||
	    strstr(speed, "QDR)"))
		return 8.0 / 10;
	if (strstr(speed, "FDR)"))
		return 14.0625 / 14 * 64 / 66;
	return 1;
}

struct port_link port_link_parse(const char *rate, bool infiniband)
{
	char *unit;
	double gigabits = strtod(rate, &unit);

	if (!(gigabits > 0 && gigabits < MOST_GIGABITS) ||
	    strncmp(unit, " Gb/sec", strlen(" Gb/sec")) != 0)
		return (struct port_link){ 0 };
	return (struct port_link){ llround(gigabits * BYTES_PER_GIGABIT),
				   infiniband ? efficiency_of(unit) : 1 };
}

static void add_saturated(struct port *port, enum column_id column)
{
	size_t used = strlen(port->saturated);

	snprintf(port->saturated + used, sizeof(port->saturated) - used, "%s%s", used ? "," : "",
		 columns[column].name);
}

static void advance_counter(struct port *port, const struct port_reading *reading,
			    enum port_counter id, struct row *row)
{
	const struct port_value *value = &reading->values[id];

	if (!value->bits) {
		counter_lose(&port->counters[id]);
		return;
	}

	/* Nothing is counted faster than bytes. A fall may be a reset, so it is never a wrap. */
	double most =
		MOST_LINKS * fmax((double)reading->link.bytes_per_s, FASTEST_LOOPBACK_BYTES_PER_S);
	struct counter_shape shape = { value->bits, true, most / value->scale };

	if (counter_to_row(&port->counters[id], shape, value->value, reading->time_ns, row,
			   column_of[id], value->scale) == COUNTER_SATURATED)
		add_saturated(port, column_of[id]);
}

static void set_utilization(struct row *row, struct port_link link, int64_t elapsed_ns)
{
	if (!link.bytes_per_s || elapsed_ns < SHORTEST_RATE_NS || !row_has(row, COL_XMIT_BYTES) ||
	    !row_has(row, COL_RCV_BYTES))
		return;

	double bytes = fmax((double)row_integer(row, COL_XMIT_BYTES),
			    (double)row_integer(row, COL_RCV_BYTES));
	double share = bytes /
		       ((double)link.bytes_per_s * link.efficiency * (double)elapsed_ns / NS_PER_S);

	/* Far more than the link carries did not all cross it. */
	if (share <= MOST_UTILIZATION)
		row_set_real(row, COL_UTILIZATION, fmin(share, 1));
}

int64_t port_advance(struct port *port, const struct port_reading *reading, struct row *row)
{
	int64_t since_ns = port->time_ns;

	row_init(row, KIND_PORT);
	row_set_text(row, COL_LINK_LAYER, reading->link_layer);
	row_set_text(row, COL_STATE, reading->state);
	if (reading->link.bytes_per_s)
		row_set_integer(row, COL_LINK_BYTES_PER_S, reading->link.bytes_per_s);
	port->saturated[0] = '\0';
	for (enum port_counter id = 0; id < PORT_COUNTER_COUNT; id++)
		advance_counter(port, reading, id, row);
	if (port->saturated[0])
		row_set_text(row, COL_SATURATED, port->saturated);
	if (port->link.bytes_per_s == reading->link.bytes_per_s)
		set_utilization(row, reading->link, reading->time_ns - since_ns);
	port->link = reading->link;
	port->time_ns = reading->time_ns;
	return since_ns;
}
