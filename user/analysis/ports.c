/* Totals of the InfiniBand and RoCE ports, per host and port. */
#include "analysis/ports.h"

#include <math.h>
#include <string.h>

#define MOST_PORTS 4096

void ports_init(struct tally *ports)
{
	*ports = (struct tally){ TALLY_LABELS(COL_NAME, COL_DEVICE, COL_PORT), .limit = MOST_PORTS,
				 .entry_size = sizeof(struct port_total) };
}

void ports_add(struct tally *ports, const struct row *row)
{
	struct row labelled = *row;
	const char *state = row_text(row, COL_STATE);
	int64_t interval_ns = row_integer(row, COL_INTERVAL_NS);

	row_set_text(&labelled, COL_NAME, row->host);

	struct entry *entry = tally_fold(ports, &labelled, COL_XMIT_BYTES);
	struct port_total *total = (struct port_total *)entry;

	entry->weight += entry_amount(entry, COL_RCV_BYTES);
	if (!entry->weight)
		entry->weight = entry_amount(entry, COL_XMIT_PACKETS) +
				entry_amount(entry, COL_RCV_PACKETS);
	entry_copy(entry, row, COL_STATE);
	entry_copy(entry, row, COL_LINK_LAYER);
	entry_copy(entry, row, COL_LINK_BYTES_PER_S);
	entry_copy(entry, row, COL_SATURATED);
	if (state && !strcmp(state, "active"))
		total->was_active = true;
	else if (state)
		total->was_inactive = true;
	if (interval_ns <= 0)
		return;
	if (row_has(row, COL_XMIT_BYTES))
		total->xmit_ns += interval_ns;
	if (row_has(row, COL_RCV_BYTES))
		total->rcv_ns += interval_ns;
	if (row_has(row, COL_UTILIZATION)) {
		double share = fmin(fmax(row_real(row, COL_UTILIZATION), 0), 1);

		total->rated_ns += (double)interval_ns;
		total->busy_ns += share * (double)interval_ns;
		total->peak_utilization = fmax(total->peak_utilization, share);
	}
}
