/* The columns of top's tables: their names, their text and their order. */
#include "output/top/columns.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "model/alloc.h"
#include "model/text.h"

static struct words whole(double value)
{
	return words_format("%.0f", value);
}

static struct words rate(double value)
{
	if (value >= 9999.5)
		return words_count_within((uint64_t)(value + 0.5), 5);
	if (value >= 99.95 || value == 0)
		return whole(value);
	return value < 1 ? words_format("%.2g", value)
			 : words_format("%.*f", 1 + (value < 9.995), value);
}

static struct words bytes(double value)
{
	return value > 0 ? words_bytes_short((uint64_t)ceil(value)) : whole(0);
}

static struct words duration(double value)
{
	struct words words = words_duration((uint64_t)value);
	char *space = strchr(words.text, ' ');

	/* One word, for awk. */
	memmove(space, space + 1, strlen(space));
	return words;
}

static struct words share(double value)
{
	if (value > 0 && value < 0.01)
		return words_format("<1%%");
	return value > 0.99 && value < 1 ? words_format(">99%%")
					 : words_format("%.0f%%", 100 * value);
}

static struct words watts(double value)
{
	return words_format("%.0fW", value);
}

static struct words celsius(double value)
{
	return words_format("%.0fC", value);
}

static struct words megahertz(double value)
{
	return words_format("%.0fMHz", value / 1e6);
}

static struct words gigabits(double value)
{
	return words_format("%.4gGb/s", value * 8 / 1e9);
}

/* clang-format off */
static const struct top_column process_columns[] = {
	{ "pid",         "PID",      whole,    LIVE_PID,             5, 16, true },
	{ "rank",        "RANK",     whole,    LIVE_RANK,            4, 12, true },
	{ "name",        "NAME",     NULL,     LIVE_NAME,            8, 15, true },
	{ "step",        "STEP",     whole,    LIVE_STEP,            4, 11, false },
	{ "rate",        "STEP/S",   rate,     LIVE_STEP_RATE,       6, 14, false },
	{ "time",        "TIME",     duration, LIVE_STEP_NS,         6, 13, false },
	{ "cpu",         "CPU",      share,    LIVE_CPU_SHARE,       4,  3, false },
	{ "device",      "DEVICE",   share,    LIVE_DEVICE_SHARE,    6, 11, false },
	{ "faults",      "FAULT/S",  rate,     LIVE_FAULT_RATE,      7,  4, false },
	{ "touch",       "TOUCH/S",  bytes,    LIVE_TOUCH_RATE,      7,  8, false },
	{ "remote",      "REMOTE",   share,    LIVE_REMOTE_SHARE,    6,  9, false },
	{ "launches",    "LAUNCH/S", rate,     LIVE_LAUNCH_RATE,     8, 10, false },
	{ "collectives", "COLL/S",   rate,     LIVE_COLLECTIVE_RATE, 6,  6, false },
	{ "ioctls",      "IOCTL/S",  rate,     LIVE_IOCTL_RATE,      7,  7, false },
	{ "allocations", "ALLOC/S",  rate,     LIVE_ALLOCATION_RATE, 7,  2, false },
	{ "pending",     "PENDING",  duration, LIVE_PENDING_NS,      7,  5, false },
	{ "job",         "JOB",      NULL,     LIVE_DETAIL,          3,  1, true },
};

static const struct top_column gpu_columns[] = {
	{ "name",        "GPU",       NULL,      LIVE_NAME,         8, 12, true },
	{ "utilization", "UTIL",      share,     LIVE_UTILIZATION,  4, 11, false },
	{ "memory",      "MEMORY",    bytes,     LIVE_MEMORY_USED,  6, 10, false },
	{ "total",       "TOTAL",     bytes,     LIVE_MEMORY_TOTAL, 5,  6, false },
	{ "power",       "POWER",     watts,     LIVE_POWER,        5,  8, false },
	{ "temperature", "TEMP",      celsius,   LIVE_TEMPERATURE,  4,  7, false },
	{ "clock",       "CLOCK",     megahertz, LIVE_CLOCK,        7,  4, false },
	{ "sent",        "PCIE-TX/S", bytes,     LIVE_XMIT_RATE,    9,  2, false },
	{ "received",    "PCIE-RX/S", bytes,     LIVE_RCV_RATE,     9,  2, false },
	{ "errors",      "ERRORS",    whole,     LIVE_ERRORS,       6,  5, false },
	{ "state",       "STATE",     NULL,      LIVE_STATE,        8,  9, true },
	{ "model",       "MODEL",     NULL,      LIVE_DETAIL,      16,  3, true },
};

static const struct top_column port_columns[] = {
	{ "name",        "PORT",   NULL,     LIVE_NAME,       16, 9, true },
	{ "utilization", "UTIL",   share,    LIVE_UTILIZATION, 4, 8, false },
	{ "sent",        "TX/S",   bytes,    LIVE_XMIT_RATE,   6, 7, false },
	{ "received",    "RX/S",   bytes,    LIVE_RCV_RATE,    6, 7, false },
	{ "link",        "LINK",   gigabits, LIVE_LINK_RATE,   7, 3, false },
	{ "wait",        "WAIT/S", rate,     LIVE_WAIT_RATE,   6, 2, false },
	{ "errors",      "ERRORS", whole,    LIVE_ERRORS,      6, 5, false },
	{ "state",       "STATE",  NULL,     LIVE_STATE,       6, 4, true },
	{ "peer",        "PEER",   NULL,     LIVE_DETAIL,     10, 1, true },
};
/* clang-format on */

_Static_assert(ARRAY_SIZE(process_columns) <= TOP_MAX_COLUMNS, "the longest table");

const struct top_table top_tables[LIVE_TABLES] = {
	[LIVE_PROCESSES] = { "processes", process_columns, ARRAY_SIZE(process_columns) },
	[LIVE_GPUS] = { "GPUs", gpu_columns, ARRAY_SIZE(gpu_columns) },
	[LIVE_PORTS] = { "ports", port_columns, ARRAY_SIZE(port_columns) },
};

bool top_column_is_known(const struct top_column *column, const struct live_item *item)
{
	return column->format ? item->values[column->index] >= 0 : *item->texts[column->index];
}

char *top_column_text(const struct top_column *column, const struct live_item *item)
{
	if (!top_column_is_known(column, item))
		return alloc_string("-");
	if (!column->format)
		return text_for_terminal(item->texts[column->index]);

	char *call =
		text_for_terminal(column->index == LIVE_PENDING_NS ? item->texts[LIVE_STATE] : "");
	char *text =
		alloc_printf("%.24s%s%.1s%s", call, *call ? ":" : "", &item->marks[column->index],
			     column->format(item->values[column->index]).text);

	free(call);
	return text;
}

struct sorting {
	const struct live_item *items;
	const struct top_column *column, *first;
	bool is_reversed;
};

static int compare_by(const struct top_column *column, const struct live_item *a,
		      const struct live_item *b)
{
	int at = column->index;

	if (!column->format)
		return strverscmp(a->texts[at], b->texts[at]);
	return (a->values[at] > b->values[at]) - (a->values[at] < b->values[at]);
}

static int compare(const void *left, const void *right, void *context)
{
	const struct sorting *sorting = context;
	const struct top_column *column = sorting->column;
	const struct live_item *a = &sorting->items[*(const size_t *)left];
	const struct live_item *b = &sorting->items[*(const size_t *)right];
	int order = top_column_is_known(column, b) - top_column_is_known(column, a);

	if (!order)
		order = column->ascends != sorting->is_reversed ? compare_by(column, a, b)
								: compare_by(column, b, a);
	if (!order)
		order = compare_by(sorting->first, a, b);
	return order ? order : (a > b) - (a < b);
}

size_t *top_sort(const struct live_table *table, enum live_table_id id, struct top_order order)
{
	const struct top_column *all = top_tables[id].columns;
	struct sorting sorting = { table->items, &all[order.column], all, order.is_reversed };
	size_t *indices = alloc_zeroed(table->count + 1, sizeof(*indices));

	for (size_t i = 0; i < table->count; i++)
		indices[i] = i;
	qsort_r(indices, table->count, sizeof(*indices), compare, &sorting);
	return indices;
}
