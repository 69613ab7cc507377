/* Which rows count as remote, in every total. */
#pragma once

#include "model/row.h"

/* Of a row with cpu_node and page_node, after placement_judge(). */
static inline bool row_is_remote(const struct row *row)
{
	return row_integer(row, COL_CPU_NODE) != row_integer(row, COL_PAGE_NODE) &&
	       !row_has(row, COL_REMOTE_BYTES);
}
