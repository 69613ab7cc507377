/* Keeps the steps and calls within the memory limit: every rank keeps as many, and its latest. */
#include <stdlib.h>
#include <sys/param.h>

#include "analysis/cluster/model.h"
#include "analysis/cluster/numbers.h"
#include "model/alloc.h"

#define SMALLEST_QUOTA (4 * CHUNK_RECORDS)

static size_t records_of(const struct rank *rank)
{
	return rank->steps.count + rank->rows.count;
}

static void add_times(struct numbers *times, const struct series *series)
{
	for (size_t i = 0; i < series->count / CHUNK_RECORDS; i++)
		numbers_add(times, series->chunks[i].latest);
}

/* To an eighth below the quota, so that it is not done for each row. */
static void trim(struct cluster *cluster, struct rank *rank)
{
	size_t records = records_of(rank), bytes = rank->steps.bytes + rank->rows.bytes;
	struct numbers times = { 0 };

	if (records <= cluster->quota)
		return;
	add_times(&times, &rank->steps);
	add_times(&times, &rank->rows);
	numbers_sort(&times);

	size_t chunks = howmany(records - cluster->quota / 8 * 7, CHUNK_RECORDS);
	int64_t until_ns = times.items[MIN(chunks, times.count) - 1];

	series_drop_until(&rank->steps, until_ns);
	series_drop_until(&rank->rows, until_ns);
	numbers_clear(&times);
	rank->is.is_trimmed = true;
	cluster->trimmed_rows += records - records_of(rank);
	cluster->series_bytes -= bytes - rank->steps.bytes - rank->rows.bytes;
}

void limit_keep(struct cluster *cluster, struct rank *rank)
{
	trim(cluster, rank);
	while (cluster->series_bytes > cluster->limit / 4 * 3 && cluster->quota > SMALLEST_QUOTA) {
		cluster->quota = MAX(cluster->quota / 8 * 7, SMALLEST_QUOTA);
		for (size_t i = 0; i < cluster->rank_count; i++)
			trim(cluster, cluster->ranks[i]);
	}
}

/* A rank's records are unpacked to be sorted, so no one rank may have all of the memory. */
void cluster_set_limit(struct cluster *cluster, size_t bytes)
{
	cluster->limit = bytes;
	cluster->quota = MAX(bytes / 1024, SMALLEST_QUOTA);
}
