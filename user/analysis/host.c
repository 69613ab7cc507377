/* Totals of the hosts' own counters. */
#include "analysis/host.h"

#include <sys/param.h>

#define LIMIT 2048

const enum kind_id host_table_kinds[HOST_TABLES] = {
	KIND_CPU, KIND_MEMORY, KIND_PRESSURE, KIND_NETWORK, KIND_DISK, KIND_NFS, KIND_FILESYSTEM,
};

static const enum column_id labels[HOST_TABLES] = {
	COL_NODE, COL_NODE, COL_RESOURCE, COL_DEVICE, COL_DEVICE, COL_MOUNT, COL_MOUNT,
};

void host_totals_init(struct host_totals *host)
{
	for (int i = 0; i < HOST_TABLES; i++)
		host->tables[i] =
			(struct tally){ TALLY_LABELS(COL_NAME, labels[i]), .limit = LIMIT };
}

void host_totals_clear(struct host_totals *host)
{
	for (int i = 0; i < HOST_TABLES; i++)
		tally_clear(&host->tables[i]);
}

uint64_t host_used_bytes(const struct row *row)
{
	int64_t total = row_integer(row, COL_MEMORY_TOTAL_BYTES);
	int64_t unused =
		row_integer(row, row_has(row, COL_AVAILABLE_BYTES) ? COL_AVAILABLE_BYTES
								   : COL_MEMORY_FREE_BYTES);

	return total > unused ? (uint64_t)total - (uint64_t)unused : 0;
}

static void copy_gauges(struct entry *entry, const struct row *row)
{
	const struct kind *kind = &kinds[row->kind];

	for (size_t i = 0; i < kind->field_count; i++)
		if (kind->fields[i].role == ROLE_GAUGE && kind->fields[i].column != COL_INTERVAL_NS)
			entry_copy(entry, row, kind->fields[i].column);
}

static void add(struct tally *table, const struct row *row)
{
	struct entry *entry = tally_fold(table, row, COL_INTERVAL_NS);

	entry_add(entry, COL_INTERVAL_NS, (uint64_t)MAX(row_integer(row, COL_INTERVAL_NS), 0));
	entry_copy(entry, row, COL_DEVICE);
	entry_copy(entry, row, COL_FS_TYPE);
	entry_copy(entry, row, COL_STATE);
	entry_copy(entry, row, COL_LINK_BYTES_PER_S);
	if (row->kind == KIND_FILESYSTEM ||
	    (row->kind == KIND_MEMORY && host_used_bytes(row) >= host_used_bytes(&entry->row)))
		copy_gauges(entry, row);

	static const enum column_id amounts[] = {
		COL_USER_NS,   COL_SOME_NS,    COL_XMIT_BYTES,
		COL_RCV_BYTES, COL_READ_BYTES, COL_WRITTEN_BYTES,
	};

	entry->weight = host_used_bytes(&entry->row);
	for (size_t i = 0; i < sizeof(amounts) / sizeof(*amounts); i++)
		entry->weight += entry_amount(entry, amounts[i]);
	if (row->kind == KIND_FILESYSTEM)
		entry->weight = row_has(&entry->row, COL_STATE)
					? UINT64_MAX
					: (uint64_t)(1e6 * MAX(host_fullness(entry, false),
							       host_fullness(entry, true)));
}

void host_totals_add(struct host_totals *host, const struct row *row)
{
	for (int i = 0; i < HOST_TABLES; i++) {
		if (row->kind != host_table_kinds[i])
			continue;

		struct row named = *row;

		row_set_text(&named, COL_NAME, row->host);
		add(&host->tables[i], &named);
		host->any = true;
	}
}

bool host_totals_are_truncated(const struct host_totals *host)
{
	for (int i = 0; i < HOST_TABLES; i++)
		if (host->tables[i].dropped)
			return true;
	return false;
}

/* The memory of the whole host has a row in every interval. */
uint64_t host_recorded_ns(const struct host_totals *host, const struct entry *entry)
{
	struct row whole;

	row_init(&whole, KIND_MEMORY);
	row_set_text(&whole, COL_NAME, row_text(&entry->row, COL_NAME));

	const struct entry *memory = tally_find(&host->tables[HOST_MEMORY], &whole);

	return entry_amount(memory ? memory : entry, COL_INTERVAL_NS);
}

double host_fullness(const struct entry *entry, bool of_inodes)
{
	double all = (double)entry_amount(entry, of_inodes ? COL_INODES : COL_SIZE_BYTES);
	double used =
		all - (double)entry_amount(entry, of_inodes ? COL_FREE_INODES : COL_FREE_BYTES);
	double left =
		(double)entry_amount(entry, of_inodes ? COL_FREE_INODES : COL_AVAILABLE_BYTES);

	return used > 0 ? used / (used + left) : 0;
}
