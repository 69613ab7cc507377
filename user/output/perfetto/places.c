/* Where a row goes on the timeline: its process's or host's tracks, and its times. */
#include "output/perfetto/places.h"

#include <inttypes.h>
#include <sys/param.h>

#define UNRANKED CLUSTER_MOST_RANKS
#define LATEST_NS (INT64_MAX / 4 * 3) /* leaves room for any clock's correction */

int32_t place_order(int64_t number)
{
	return (int32_t)MIN(MAX(number, 0), ORDER_DEVICES - 1);
}

static struct track *top_track(struct timeline *timeline, int32_t order, const char *name)
{
	return tracks_child(timeline->tracks, tracks_root(timeline->tracks), NULL, TRACK_SLICES,
			    order, "%s", name);
}

struct track *place_host(struct timeline *timeline, const struct row *row)
{
	/* Two recordings of one host must not be summed, as each has the host's counters. */
	return tracks_child(timeline->tracks, top_track(timeline, 2, "Hosts"),
			    timeline->replay.recording, TRACK_SLICES, 0, "%s (recording %.8s)",
			    row->host ? row->host : "", timeline->replay.recording);
}

struct track *place_owner(struct timeline *timeline, const struct row *row)
{
	if (!row_has(row, COL_KEY))
		return place_host(timeline, row);

	const struct row *process = replay_process(&timeline->replay, row);
	const char *comm = process ? row_text(process, COL_COMM) : NULL;
	int64_t rank = replay_rank(&timeline->replay, row), key = row_integer(row, COL_KEY);
	char title[32] = "";

	if (rank != CLUSTER_UNKNOWN)
		snprintf(title, sizeof(title), "rank %" PRId64 ": ", rank);
	return tracks_child(
		timeline->tracks, top_track(timeline, 1, "Processes"), timeline->replay.recording,
		TRACK_SLICES,
		rank == CLUSTER_UNKNOWN ? place_order(UNRANKED + (int64_t)place_order(key))
					: place_order(rank),
		"%s%s (%s, pid %" PRId64 ", key %" PRId64 ")", title, comm ? comm : "process",
		row->host ? row->host : "", row_integer(process ? process : row, COL_PID), key);
}

static int64_t common_time(const struct timeline *timeline, __int128 own_ns)
{
	if (own_ns < 0 || own_ns > LATEST_NS)
		return -1;
	return cluster_time(timeline->replay.totals->cluster, timeline->replay.recording,
			    (int64_t)own_ns);
}

static __int128 own_start(const struct timeline *timeline, const struct row *row)
{
	return (__int128)timeline->replay.parts.origin_ns + row_integer(row, COL_START_NS);
}

int64_t place_start(const struct timeline *timeline, const struct row *row)
{
	return common_time(timeline, own_start(timeline, row));
}

int64_t place_launch(const struct timeline *timeline, const struct row *row)
{
	return common_time(timeline, (__int128)timeline->replay.parts.origin_ns +
					     row_integer(row, COL_LAUNCH_NS));
}

int64_t place_end(const struct timeline *timeline, const struct row *row, enum column_id length)
{
	return common_time(timeline, own_start(timeline, row) + row_integer(row, length));
}

int64_t place_timestamp(const struct timeline *timeline, const struct row *row)
{
	return common_time(timeline, row->timestamp_ns);
}

int64_t place_before(const struct timeline *timeline, const struct row *row, enum column_id length)
{
	return common_time(timeline, (__int128)row->timestamp_ns - row_integer(row, length));
}
