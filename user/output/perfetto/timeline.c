/* Turns rows into the slices and instants of a timeline. */
#include "output/perfetto/timeline.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "analysis/words.h"
#include "model/alloc.h"
#include "output/perfetto/counters.h"

#define SORT_BYTES ((size_t)64 << 20)

struct timeline *timeline_new(const struct totals *totals, const char *scratch_folder)
{
	struct timeline *timeline = alloc_zeroed(1, sizeof(*timeline));

	timeline->replay.totals = totals;
	timeline->tracks = tracks_new(scratch_folder, SORT_BYTES);
	timeline->first_ns = INT64_MAX;
	return timeline;
}

void timeline_free(struct timeline *timeline)
{
	replay_clear(&timeline->replay);
	tracks_free(timeline->tracks);
	free(timeline);
}

static const char *text_or(const struct row *row, enum column_id column, const char *otherwise)
{
	return row_has(row, column) ? row_text(row, column) : otherwise;
}

static struct track *own_track(struct timeline *timeline, const struct row *row, int32_t order,
			       const char *name)
{
	return tracks_child(timeline->tracks, place_owner(timeline, row), NULL, TRACK_SLICES, order,
			    "%s", name);
}

static int64_t aligned_step(const struct timeline *timeline, const struct row *row)
{
	const struct cluster_rank *rank = replay_member(&timeline->replay, row);
	int64_t own = row_integer(row, COL_STEP);

	return rank && row_has(row, COL_STEP) ? cluster_aligned_step(rank, own) : CLUSTER_UNKNOWN;
}

static void label_row(struct label *label, const struct timeline *timeline, const struct row *row)
{
	int64_t aligned = aligned_step(timeline, row);

	label_fields(label, row);
	if (aligned != CLUSTER_UNKNOWN && aligned != row_integer(row, COL_STEP))
		label_integer(label, "aligned_step", aligned);
}

static void put_timed(struct timeline *timeline, struct track *track, const struct row *row,
		      enum column_id length, struct label *label)
{
	label_row(label, timeline, row);
	tracks_slice(timeline->tracks, track, place_start(timeline, row),
		     place_end(timeline, row, length), label);
}

static void put_untimed(struct timeline *timeline, struct track *track, const struct row *row,
			struct label *label)
{
	label_row(label, timeline, row);
	tracks_instant(timeline->tracks, track, place_start(timeline, row), label);
}

/* For a row that covers the time up to its timestamp. */
static void put_ended(struct timeline *timeline, struct track *track, const struct row *row,
		      enum column_id length, struct label *label)
{
	label_fields(label, row);
	tracks_slice(timeline->tracks, track, place_before(timeline, row, length),
		     place_timestamp(timeline, row), label);
}

static void add_step(struct timeline *timeline, const struct row *row)
{
	const struct cluster_rank *rank = replay_member(&timeline->replay, row);
	int64_t number = aligned_step(timeline, row), count = row_integer(row, COL_STEPS), last;
	const char *partial = row_boolean(row, COL_PARTIAL) ? " (partial)" : "";
	struct label label;

	if (number == CLUSTER_UNKNOWN)
		number = row_integer(row, COL_STEP);
	if (count > 1 && !__builtin_add_overflow(number, count - 1, &last))
		label_init(&label, "step", "steps %" PRId64 " to %" PRId64 "%s", number, last,
			   partial);
	else
		label_init(&label, "step", "step %" PRId64 "%s", number, partial);
	if (rank && rank->alignment != ALIGN_ALONE)
		label_text(&label, "alignment", cluster_alignment_name(rank->alignment));
	put_timed(timeline, own_track(timeline, row, ORDER_STEPS, "steps"), row, COL_DURATION_NS,
		  &label);
}

static bool only_enqueues(const struct timeline *timeline, const struct row *row,
			  const char *category)
{
	if (!strcmp(category, "collective")) {
		const struct entry *group = tally_find(&timeline->replay.totals->groups, row);

		return group && row_has(&group->row, COL_RUNTIME) && row_has(row, COL_OP) &&
		       !cluster_is_blocking(row_text(&group->row, COL_RUNTIME),
					    row_text(row, COL_OP));
	}
	return !strcmp(category, "launch") ||
	       (!strcmp(category, "copy") && strstr(text_or(row, COL_API, ""), "Async"));
}

static const char *enqueue_mark(const struct timeline *timeline, const struct row *row,
				const char *category)
{
	return only_enqueues(timeline, row, category) ? "enqueue " : "";
}

static const char *call_name(const struct row *row, const char *category)
{
	const char *api = text_or(row, COL_API, category);

	return text_or(row, COL_NAME,
		       !strcmp(category, "collective") ? text_or(row, COL_OP, api) : api);
}

static struct track *thread_track(struct timeline *timeline, struct track *process, int64_t tid)
{
	return tracks_child(timeline->tracks, process, NULL, TRACK_SLICES, place_order(tid),
			    "thread %" PRId64, tid);
}

static bool may_launch(const char *category)
{
	return !strcmp(category, "launch") || !strcmp(category, "copy") ||
	       !strcmp(category, "collective");
}

static void add_event(struct timeline *timeline, const struct row *row)
{
	const char *category = text_or(row, COL_CATEGORY, "call");
	struct track *process = place_owner(timeline, row);
	struct track *thread = thread_track(timeline, process, row_integer(row, COL_TID));
	bool is_timed = row_has(row, COL_DURATION_NS);
	struct label label;

	timeline->has_events = true;
	if (process && !strcmp(category, "collective"))
		process->hides_summaries = true;
	label_init(&label, category, "%s%s", is_timed ? enqueue_mark(timeline, row, category) : "",
		   call_name(row, category));
	if (may_launch(category)) {
		label_row(&label, timeline, row);
		tracks_launching_call(timeline->tracks, thread, place_start(timeline, row),
				      place_end(timeline, row, COL_DURATION_NS), is_timed, &label);
	} else if (is_timed) {
		put_timed(timeline, thread, row, COL_DURATION_NS, &label);
	} else {
		put_untimed(timeline, thread, row, &label);
	}
}

static struct track *stream_track(struct timeline *timeline, struct track *process,
				  const struct row *row)
{
	struct words number = row_has(row, COL_GPU)
				      ? words_format(" %" PRId64, row_integer(row, COL_GPU))
				      : (struct words){ "" };
	struct track *device = tracks_child(timeline->tracks, process, NULL, TRACK_SLICES,
					    ORDER_DEVICES, "device%s (%s)", number.text,
					    text_or(row, COL_RUNTIME, "unknown runtime"));
	uint64_t stream = row_hex(row, COL_STREAM);

	if (!row_has(row, COL_STREAM))
		return device;
	return tracks_child(timeline->tracks, device, NULL, TRACK_SLICES,
			    place_order((int64_t)stream), "stream 0x%" PRIx64, stream);
}

static void add_device_event(struct timeline *timeline, const struct row *row)
{
	const char *category = text_or(row, COL_CATEGORY, "work");
	const char *name = text_or(row, COL_NAME, text_or(row, COL_DIRECTION, category));
	struct track *process = place_owner(timeline, row);
	bool has_launch = row_has(row, COL_TID) && row_has(row, COL_LAUNCH_NS);
	struct label label;

	timeline->has_events = true;
	if (has_launch) {
		label_init(&label, "launch", "launch of %s", name);
		label_start_flow(&label, ++timeline->flows);
		tracks_flow(timeline->tracks,
			    thread_track(timeline, process, row_integer(row, COL_TID)),
			    place_launch(timeline, row), &label);
	}
	label_init(&label, words_format("device_%.16s", category).text, "%s", name);
	if (has_launch)
		label_end_flow(&label, timeline->flows);
	put_timed(timeline, stream_track(timeline, process, row), row, COL_DURATION_NS, &label);
}

/* A row's time may be that of a call which began in an earlier interval of the same step. */
static bool times_its_only_call(struct track *track, const struct row *row)
{
	int64_t calls = row_integer(row, COL_CALLS), returns = row_integer(row, COL_RETURNS);
	int64_t step = row_has(row, COL_STEP) ? row_integer(row, COL_STEP) : -1;

	if (calls > returns)
		track->open_step = step;
	track->open_calls = (int64_t)((uint64_t)track->open_calls + (uint64_t)(calls - returns));
	return calls == 1 && returns == 1 && row_has(row, COL_HOST_TOTAL_NS) &&
	       (!track->open_calls || track->open_step != step);
}

static void add_collective(struct timeline *timeline, const struct row *row)
{
	const char *op = text_or(row, COL_OP, "other");
	int64_t calls = row_integer(row, COL_CALLS);
	struct track *track = tracks_child(timeline->tracks, place_owner(timeline, row), NULL,
					   TRACK_SLICES, ORDER_COLLECTIVES, "collectives: %s", op);
	bool is_timed = track && times_its_only_call(track, row);
	struct label label;

	if (track)
		track->is_summary = true;
	if (!calls || !row_has(row, COL_START_NS))
		return;
	if (calls > 1)
		label_init(&label, "collective", "%s, first of %" PRId64, op, calls);
	else
		label_init(&label, "collective", "%s%s",
			   is_timed ? enqueue_mark(timeline, row, "collective") : "", op);
	if (is_timed)
		put_timed(timeline, track, row, COL_HOST_TOTAL_NS, &label);
	else
		put_untimed(timeline, track, row, &label);
}

static void add_pending(struct timeline *timeline, const struct row *row)
{
	const char *category = text_or(row, COL_CATEGORY, "call");
	struct track *track = tracks_child(timeline->tracks, place_owner(timeline, row), NULL,
					   TRACK_LONGEST, ORDER_PENDING,
					   "pending in thread %" PRId64, row_integer(row, COL_TID));
	struct label label;

	label_init(&label, "pending", "%s, not yet returned", call_name(row, category));
	put_timed(timeline, track, row, COL_DURATION_NS, &label);
}

static void add_gap(struct timeline *timeline, const struct row *row)
{
	const char *category = kinds[row->kind].name, *name = text_or(row, COL_NAME, "its code");
	struct track *track = own_track(timeline, row, ORDER_GAPS, "not seen");
	struct label label;

	if (row->kind == KIND_BLIND) {
		label_init(&label, category, "not probed yet: %s", name);
		put_timed(timeline, track, row, COL_DURATION_NS, &label);
		return;
	}
	if (row->kind == KIND_THINNED)
		label_init(&label, category, "probes off for a part of this time: %s", name);
	else
		label_init(&label, category, "lost %" PRId64 " %s",
			   row_integer(row, COL_COUNT_LOST), text_or(row, COL_UNIT, ""));
	put_ended(timeline, track, row, COL_INTERVAL_NS, &label);
}

static void label_clock(struct label *label, const struct timeline *timeline)
{
	const struct cluster *cluster = timeline->replay.totals->cluster;

	for (size_t i = 0; i < cluster_rank_count(cluster); i++) {
		const struct cluster_rank *rank = cluster_rank(cluster, i);

		if (!rank->clock || strcmp(rank->recording, timeline->replay.recording) != 0)
			continue;
		label_text(label, "clock", cluster_clock_method_name(rank->clock->method));
		label_integer(label, "clock_offset_ns", rank->clock->offset_ns);
		if (rank->clock->error_ns != CLUSTER_UNKNOWN)
			label_integer(label, "clock_error_ns", rank->clock->error_ns);
		return;
	}
}

static void add_remark(struct timeline *timeline, const struct row *row)
{
	int64_t time_ns = place_timestamp(timeline, row);
	struct label label;

	if (row_boolean(row, COL_REPEATED))
		return;
	label_init(&label, kinds[row->kind].name, "%s", text_or(row, COL_MESSAGE, "file begins"));
	label_fields(&label, row);
	if (row->kind == KIND_HEADER && time_ns >= 0) {
		label_clock(&label, timeline);
		timeline->first_ns = MIN(timeline->first_ns, time_ns);
	}
	tracks_instant(timeline->tracks, own_track(timeline, row, ORDER_RECORDED, "notes"), time_ns,
		       &label);
}

static void add_end(struct timeline *timeline, const struct row *row)
{
	struct label label;

	label_init(&label, "end", "recorded");
	put_ended(timeline, own_track(timeline, row, ORDER_RECORDED, "recorded"), row,
		  COL_DURATION_NS, &label);
}

void timeline_add(struct timeline *timeline, const struct row *row)
{
	static void (*const adders[KIND_COUNT])(struct timeline *, const struct row *) = {
		[KIND_HEADER] = add_remark,
		[KIND_NOTE] = add_remark,
		[KIND_END] = add_end,
		[KIND_STEP] = add_step,
		[KIND_EVENT] = add_event,
		[KIND_COLLECTIVE] = add_collective,
		[KIND_PENDING] = add_pending,
		[KIND_BLIND] = add_gap,
		[KIND_THINNED] = add_gap,
		[KIND_LOSS] = add_gap,
		[KIND_DEVICE_EVENT] = add_device_event,
	};
	struct row scoped;

	replay_scope(&timeline->replay, row, &scoped);
	if (!timeline->replay.recording)
		return;
	if (adders[row->kind])
		adders[row->kind](timeline, &scoped);
	timeline_add_counters(timeline, &scoped);
}

/* On a track of its own name, so that it is read without a click. */
static void add_notice(struct timeline *timeline, const char *prefix, const char *text)
{
	struct tracks *tracks = timeline->tracks;
	struct label label;

	if (timeline->first_ns == INT64_MAX)
		return;
	label_init(&label, "note", "%s%s", prefix, text);
	tracks_instant(tracks,
		       tracks_child(tracks, tracks_root(tracks), NULL, TRACK_SLICES, 0, "%s%s",
				    prefix, text),
		       timeline->first_ns, &label);
}

int timeline_write(struct timeline *timeline, FILE *out, struct timeline_outcome *outcome)
{
	const struct totals *totals = timeline->replay.totals;

	if (!timeline->has_events)
		add_notice(timeline, "Note: ", TIMELINE_WITHOUT_EVENTS);
	if (totals->selection)
		add_notice(timeline, "Only: ", totals->selection);
	if (totals_overview(totals).lost)
		add_notice(timeline, "Note: ", "some events were lost; see \"not seen\" in Hosts");
	if (tracks_left_out(timeline->tracks))
		add_notice(timeline, "Note: some ", TIMELINE_LEFT_OUT);

	int error = tracks_write(timeline->tracks, out);

	*outcome = (struct timeline_outcome){ timeline->has_events,
					      tracks_left_out(timeline->tracks) };
	return error;
}
