/* The values and conditions of the metrics' table that are more than a column. */
#include "output/prometheus/values.h"

#include <math.h>
#include <string.h>

#include "model/alloc.h"
#include "model/clock.h"

static bool text_is(const struct row *row, enum column_id column, const char *text)
{
	return row_has(row, column) && strcmp(row_text(row, column), text) == 0;
}

double column_value(const struct row *row, enum column_id column)
{
	if (!row_has(row, column))
		return NAN;
	return columns[column].type == TYPE_REAL ? row_real(row, column)
						 : (double)row_integer(row, column);
}

double per_second(const struct row *row, enum column_id column)
{
	double interval_ns = column_value(row, COL_INTERVAL_NS);

	return interval_ns > 0 ? column_value(row, column) * NS_PER_S / interval_ns : NAN;
}

double is_present(const struct row *row, enum column_id column)
{
	return row_has(row, column);
}

double is_absent(const struct row *row, enum column_id column)
{
	return !row_has(row, column);
}

double is_false(const struct row *row, enum column_id column)
{
	return !row_boolean(row, column);
}

double last_xid(const struct row *row, enum column_id column)
{
	if (row_has(row, column))
		return column_value(row, column);
	return row_has(row, COL_XID_ERRORS) ? 0 : NAN;
}

double port_state(const struct row *row, enum column_id column)
{
	/* In the order of the kernel's enum ib_port_state, from 1. */
	static const char *const states[] = { "down", "init", "armed", "active" };

	for (size_t i = 0; i < ARRAY_SIZE(states); i++)
		if (text_is(row, column, states[i]))
			return (double)i + 1;
	return NAN;
}

double is_active(const struct row *row, enum column_id column)
{
	return row_has(row, column) ? (double)text_is(row, column, "active") : NAN;
}

double if_remote(const struct row *row, enum column_id column)
{
	return row_integer(row, COL_CPU_NODE) == row_integer(row, COL_PAGE_NODE)
		       ? 0
		       : column_value(row, column);
}

double complete_steps(const struct row *row, enum column_id column)
{
	return column_value(row, column) - row_boolean(row, COL_PARTIAL);
}

double complete_time(const struct row *row, enum column_id column)
{
	const struct histogram *steps = row_histogram(row, COL_HISTOGRAM);
	double total_ns = 0;

	if (!row_boolean(row, COL_PARTIAL))
		return column_value(row, column);
	/* The row's duration includes the step that was cut short, and its histogram does not. */
	for (unsigned int i = 0; steps && i < BUCKET_COUNT; i++)
		total_ns +=
			(double)steps->counts[i] * (double)(bucket_low(i) + bucket_low(i + 1)) / 2;
	return total_ns;
}

double if_complete(const struct row *row, enum column_id column)
{
	return row_boolean(row, COL_PARTIAL) ? NAN : column_value(row, column);
}

bool is_throttled(const struct row *row)
{
	return row_has(row, COL_THROTTLE_REASONS) && *row_text(row, COL_THROTTLE_REASONS);
}

bool is_sampled(const struct row *row)
{
	return row_has(row, COL_SAMPLED);
}

bool has_owner(const struct row *row)
{
	return row_has(row, COL_JOB) || row_has(row, COL_CONTAINER);
}

bool is_local_port(const struct row *row)
{
	return !is_fabric_port(row);
}

bool is_fabric_port(const struct row *row)
{
	return row_has(row, COL_NODE_TYPE);
}

bool is_of_host(const struct row *row)
{
	return !row_has(row, COL_NODE);
}

bool is_of_node(const struct row *row)
{
	return row_has(row, COL_NODE);
}

bool is_for_cpu(const struct row *row)
{
	return text_is(row, COL_RESOURCE, "cpu");
}

bool is_for_memory(const struct row *row)
{
	return text_is(row, COL_RESOURCE, "memory");
}

bool is_for_io(const struct row *row)
{
	return text_is(row, COL_RESOURCE, "io");
}
