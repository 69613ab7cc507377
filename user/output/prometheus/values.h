/* The values and conditions of the metrics' table that are more than a column. */
#pragma once

#include "model/row.h"

/* Each returns NAN where the value is unknown. */
double column_value(const struct row *row, enum column_id column);
double per_second(const struct row *row, enum column_id column);
double is_present(const struct row *row, enum column_id column);
double is_absent(const struct row *row, enum column_id column);
double is_false(const struct row *row, enum column_id column);
double last_xid(const struct row *row, enum column_id column);
double port_state(const struct row *row, enum column_id column);
double is_active(const struct row *row, enum column_id column);
double if_remote(const struct row *row, enum column_id column);

/* These leave out a step that was cut short. */
double complete_steps(const struct row *row, enum column_id column);
double complete_time(const struct row *row, enum column_id column);
double if_complete(const struct row *row, enum column_id column);

bool is_throttled(const struct row *row);
bool is_sampled(const struct row *row);
bool has_owner(const struct row *row);
bool is_local_port(const struct row *row);
bool is_fabric_port(const struct row *row);
bool is_of_host(const struct row *row);
bool is_of_node(const struct row *row);
bool is_for_cpu(const struct row *row);
bool is_for_memory(const struct row *row);
bool is_for_io(const struct row *row);
