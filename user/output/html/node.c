/* The page's hosts: CPUs, memory, stalls, network and storage, over time and by device. */
#include <math.h>

#include "model/alloc.h"
#include "output/html/calls_sections.h"
#include "output/html/calls_table.h"
#include "output/html/node_timeline.h"

/* clang-format off */
#define STALLS { NULL, CHART_SHARE, 0.1 }, .hides_zeros = true
#define TRAFFIC { NULL, CHART_BYTE_RATE, 1e6 }, .hides_zeros = true
/* clang-format on */

static const struct timeline_track tracks[] = {
	{ "CPUs busy", NODE_CPU_BUSY, { NULL, CHART_SHARE, 1 }, .has_heat = true },
	{ "Memory in use", NODE_MEMORY, .value = { NULL, CHART_BYTES, 0 } },
	{ "Some task waits for a CPU", NODE_CPU_PRESSURE, STALLS },
	{ "Some task waits for memory", NODE_MEMORY_PRESSURE, STALLS },
	{ "Some task waits for I/O", NODE_IO_PRESSURE, STALLS },
	{ "Received, busiest interface", NODE_RECEIVED, TRAFFIC },
	{ "Sent, busiest interface", NODE_SENT, TRAFFIC },
	{ "Read, busiest disk", NODE_DISK_READ, TRAFFIC },
	{ "Written, busiest disk", NODE_DISK_WRITTEN, TRAFFIC },
	{ "Read, busiest NFS mount", NODE_NFS_READ, TRAFFIC },
	{ "Written, busiest NFS mount", NODE_NFS_WRITTEN, TRAFFIC },
};

/* Eight ticks, as in the rows. */
#define SHORTEST_SHARE_NS 80000000

static double per_second(const struct totals *totals, const struct entry *entry,
			 enum column_id column)
{
	double recorded_ns = (double)host_recorded_ns(&totals->host, entry);

	return recorded_ns > 0 ? entry_number(entry, column) * 1e9 / recorded_ns : NAN;
}

static double time_share(const struct totals *totals, const struct entry *entry,
			 enum column_id column)
{
	return host_recorded_ns(&totals->host, entry) >= SHORTEST_SHARE_NS
		       ? per_second(totals, entry, column) / 1e9
		       : NAN;
}

static double cpu_share(const struct totals *totals, const struct entry *entry,
			enum column_id column)
{
	static const enum column_id modes[][2] = {
		{ COL_USER_NS, COL_USER_NS },	   { COL_NICE_NS, COL_USER_NS },
		{ COL_SYSTEM_NS, COL_SYSTEM_NS },  { COL_IRQ_NS, COL_SYSTEM_NS },
		{ COL_SOFTIRQ_NS, COL_SYSTEM_NS }, { COL_IOWAIT_NS, COL_IOWAIT_NS },
		{ COL_STEAL_NS, COL_STEAL_NS },	   { COL_IDLE_NS, COL_IDLE_NS },
	};
	double part = 0, all = 0;

	(void)totals;
	for (size_t i = 0; i < ARRAY_SIZE(modes); i++) {
		all += (double)entry_amount(entry, modes[i][0]);
		part += modes[i][1] == column ? (double)entry_amount(entry, modes[i][0]) : 0;
	}
	if (all <= 0 || !row_has(&entry->row, column) ||
	    entry_amount(entry, COL_INTERVAL_NS) < SHORTEST_SHARE_NS)
		return NAN;
	return part / all;
}

/* Of the entry's NUMA node. */
static double node_memory(const struct totals *totals, const struct entry *entry,
			  enum column_id column)
{
	const struct entry *memory = tally_find(&totals->host.tables[HOST_MEMORY], &entry->row);

	return memory ? entry_number(memory, column) : NAN;
}

static double both_ways(const struct totals *totals, const struct entry *entry,
			enum column_id column)
{
	(void)totals;
	return entry_number(entry, column) +
	       entry_number(entry, column == COL_RCV_ERRORS ? COL_XMIT_ERRORS : COL_XMIT_DISCARDS);
}

static double per_call(const struct totals *totals, const struct entry *entry,
		       enum column_id column)
{
	(void)totals;
	return entry_amount(entry, COL_CALLS)
		       ? entry_number(entry, column) / entry_number(entry, COL_CALLS)
		       : NAN;
}

static double fullness(const struct totals *totals, const struct entry *entry,
		       enum column_id column)
{
	(void)totals;
	return entry_amount(entry, column) ? host_fullness(entry, column == COL_INODES) : NAN;
}

static const struct entry_column cpu_columns[] = {
	{ "Host", CELL_TEXT, .text = entry_host },
	{ "NUMA node", CELL_ID, .column = COL_NODE },
	{ "User", CELL_SHARE, COL_USER_NS, .has_bar = true, .number = cpu_share },
	{ "System", CELL_SHARE, COL_SYSTEM_NS, .has_bar = true, .number = cpu_share },
	{ "I/O wait", CELL_SHARE, COL_IOWAIT_NS, .number = cpu_share },
	{ "Stolen", CELL_SHARE, COL_STEAL_NS, .number = cpu_share },
	{ "Least free memory", CELL_BYTES, COL_MEMORY_FREE_BYTES, .number = node_memory },
	{ "Of", CELL_BYTES, COL_MEMORY_TOTAL_BYTES, .number = node_memory },
	{ 0 },
};

static const struct entry_column pressure_columns[] = {
	{ "Host", CELL_TEXT, .text = entry_host },
	{ "Resource", CELL_TEXT, .column = COL_RESOURCE },
	{ "Some task waited", CELL_SHARE, COL_SOME_NS, .has_bar = true, .number = time_share },
	{ "All waited", CELL_SHARE, COL_FULL_NS, .number = time_share },
	{ 0 },
};

static const struct entry_column network_columns[] = {
	{ "Host", CELL_TEXT, .text = entry_host },
	{ "Interface", CELL_TEXT, .column = COL_DEVICE },
	{ "Received", CELL_BYTE_RATE, COL_RCV_BYTES, .has_bar = true, .number = per_second },
	{ "Sent", CELL_BYTE_RATE, COL_XMIT_BYTES, .has_bar = true, .number = per_second },
	{ "Link", CELL_BYTE_RATE, .column = COL_LINK_BYTES_PER_S },
	{ "Errors", CELL_COUNT, COL_RCV_ERRORS, .number = both_ways },
	{ "Dropped", CELL_COUNT, COL_RCV_DISCARDS, .number = both_ways },
	{ 0 },
};

static const struct entry_column storage_columns[] = {
	{ "Host", CELL_TEXT, .text = entry_host },
	{ "Mount", CELL_CODE, .column = COL_MOUNT },
	{ "Device", CELL_TEXT, .column = COL_DEVICE },
	{ "Read", CELL_BYTE_RATE, COL_READ_BYTES, .has_bar = true, .number = per_second },
	{ "Written", CELL_BYTE_RATE, COL_WRITTEN_BYTES, .has_bar = true, .number = per_second },
	{ "Busy", CELL_SHARE, COL_BUSY_NS, .number = time_share },
	{ "Requests", CELL_COUNT, .column = COL_CALLS },
	{ "Mean round trip", CELL_TIME, COL_TOTAL_NS, .number = per_call },
	{ "Sent again", CELL_COUNT, .column = COL_RETRANSMISSIONS },
	{ 0 },
};

static const struct entry_column space_columns[] = {
	{ "Host", CELL_TEXT, .text = entry_host },
	{ "Mount", CELL_CODE, .column = COL_MOUNT },
	{ "Type", CELL_TEXT, .column = COL_FS_TYPE },
	{ "State", CELL_TEXT, .column = COL_STATE },
	{ "Full", CELL_SHARE, COL_SIZE_BYTES, .has_bar = true, .number = fullness },
	{ "Left", CELL_BYTES, .column = COL_AVAILABLE_BYTES },
	{ "Inodes used", CELL_SHARE, COL_INODES, .number = fullness },
	{ 0 },
};

void html_node(struct html_page *page)
{
	static const struct {
		const char *id, *heading;
		enum host_table table;
		const struct entry_column *columns;
	} tables[] = {
		{ "cpu-table", "CPUs and memory", HOST_CPU, cpu_columns },
		{ "stall-table", "Stalls", HOST_PRESSURE, pressure_columns },
		{ "network-table", "Network", HOST_NETWORK, network_columns },
		{ "disk-table", "Disks", HOST_DISK, storage_columns },
		{ "nfs-table", "NFS", HOST_NFS, storage_columns },
		{ "space-table", "File systems", HOST_FILESYSTEM, space_columns },
	};
	const struct host_totals *host = &page->totals->host;

	if (!host->any)
		return;
	html_section(page, "node", "Hosts");
	html_timeline(page, NODE_HOST, "Hosts over time", tracks, ARRAY_SIZE(tracks));
	html_note(page,
		  "These figures are the whole host's, not the job's. Stalls and traffic that "
		  "were 0 throughout have no chart, nor has the loopback interface.");
	html_fold(page, "Means by NUMA node, interface, disk and file system");
	for (size_t i = 0; i < ARRAY_SIZE(tables); i++)
		html_entries(page, tables[i].id, tables[i].heading,
			     tally_by_weight(&host->tables[tables[i].table]), tables[i].columns);
	html_fold_end(page);
}
