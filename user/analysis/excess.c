/* Watches for numbers that are beyond what the totals can hold. */
#include "analysis/excess.h"

#include <stdlib.h>
#include <sys/param.h>

#include "analysis/cluster/cluster.h"
#include "analysis/words.h"
#include "model/alloc.h"

struct excess {
	bool has_vast_rank;
	const char *kind, *column;	     /* of the first sum that overflowed */
	int64_t sums[KIND_COUNT][COL_COUNT]; /* no total of some of the rows is greater */
};

struct excess *excess_new(void)
{
	return alloc_zeroed(1, sizeof(struct excess));
}

void excess_free(struct excess *excess)
{
	free(excess);
}

void excess_add(struct excess *excess, const struct row *row)
{
	const struct kind *kind = &kinds[row->kind];

	excess->has_vast_rank |= MAX(row_integer(row, COL_RANK), row_integer(row, COL_OWN_RANK)) >=
					 CLUSTER_MOST_RANKS ||
				 MAX(row_integer(row, COL_WORLD_SIZE), row_integer(row, COL_SIZE)) >
					 CLUSTER_MOST_RANKS;
	for (size_t i = 0; i < kind->field_count && !excess->column; i++) {
		enum column_id column = kind->fields[i].column;
		int64_t *sum = &excess->sums[row->kind][column];

		if (kind->fields[i].role == ROLE_COUNTER && columns[column].type == TYPE_INTEGER &&
		    __builtin_add_overflow(*sum, row_integer(row, column), sum)) {
			excess->kind = kind->name;
			excess->column = columns[column].name;
		}
	}
}

void excess_warn(const struct excess *excess, json_t *warnings)
{
	if (excess->has_vast_rank)
		json_array_append_new(
			warnings,
			json_sprintf("a job or group has more than %s ranks: ranks are merged "
				     "without such numbers; check the job's RANK and WORLD_SIZE",
				     words_count(CLUSTER_MOST_RANKS).text));
	if (excess->column)
		json_array_append_new(
			warnings,
			json_sprintf(
				"'%s' of the %s rows adds up to 2^63 or more, so sums and "
				"shares may be wrong; report on fewer recordings or steps at once",
				excess->column, excess->kind));
}
