/* A tree of tracks that takes slices and values in any order, and writes them properly nested. */
#include "output/perfetto/tracks.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include "analysis/interner.h"
#include "model/alloc.h"
#include "output/perfetto/sorter.h"

#define TRACK_BYTES ((size_t)128 << 20)
#define LONGEST_NAME 1024
#define MOST_LANES 256
#define DEEPEST 250 /* Perfetto has kept a slice's depth in a byte */
/* Intervals that follow each other miss by this share at most, as two clocks time them. */
#define SEAM 0.01

/* How long after its entry a call without a known end may still be under way. */
#define LONGEST_CALL_NS 100000000
#define MOST_CALL_BYTES ((size_t)1 << 20)

enum piece_role {
	PIECE_PLAIN,
	PIECE_LAUNCHING_CALL,
	PIECE_FLOW, /* its bytes are the flow's number, then a label */
};

/* A track's latest launching call. Its packet is held back for the flows that start from it. */
struct held_call {
	uint64_t lane;
	int64_t start_ns, end_ns;
	bool is_instant;
	uint8_t *label;
	size_t size, capacity;
};

struct open_slice {
	int64_t start_ns, end_ns;
};

/* A track of Perfetto's, on which slices must nest. A track's first lane is the track itself. */
struct lane {
	uint64_t uuid;
	struct open_slice *open;
	size_t depth, capacity;
};

struct tracks {
	struct track root;
	struct interner children;
	struct sorter *sorter;
	FILE *out;
	uint64_t uuids, left_out;
};

struct tracks *tracks_new(const char *scratch_folder, size_t memory_bytes)
{
	struct tracks *tracks = alloc_zeroed(1, sizeof(*tracks));

	tracks->children.value_size = sizeof(struct track);
	tracks->sorter = sorter_new(scratch_folder, memory_bytes);
	return tracks;
}

void tracks_free(struct tracks *tracks)
{
	for (const struct interned *item = tracks->children.items; item; item = item->hh.next) {
		struct track *track = item->value;

		for (size_t i = 0; i < track->lane_count; i++)
			free(track->lanes[i].open);
		free(track->lanes);
		free(track->name);
	}
	interner_clear(&tracks->children);
	sorter_free(tracks->sorter);
	free(tracks);
}

struct track *tracks_root(struct tracks *tracks)
{
	return &tracks->root;
}

struct track *tracks_child(struct tracks *tracks, struct track *parent, const char *identity,
			   enum track_type type, int32_t order, const char *name_format, ...)
{
	char name[LONGEST_NAME], key[2 * LONGEST_NAME + 64];
	va_list arguments;

	if (!parent)
		return NULL;
	va_start(arguments, name_format);
	vsnprintf(name, sizeof(name), name_format, arguments);
	va_end(arguments);
	snprintf(key, sizeof(key), "%p %d %zu %s%.*s", (void *)parent, type, strlen(name), name,
		 LONGEST_NAME, identity ? identity : "");

	const struct interned *item = tracks->children.bytes < TRACK_BYTES
					      ? interner_text(&tracks->children, key)
					      : interner_find(&tracks->children, key, strlen(key));
	struct track *track = item ? item->value : NULL;

	if (track && !track->name)
		*track = (struct track){
			.parent = parent, .name = alloc_string(name), .type = type, .order = order
		};
	return track;
}

static void *add_piece(struct tracks *tracks, struct piece piece)
{
	if (piece.track && piece.start_ns >= 0 && piece.end_ns >= piece.start_ns)
		return sorter_add(tracks->sorter, piece);
	tracks->left_out++;
	return NULL;
}

static void add_labelled(struct tracks *tracks, struct piece piece, struct label *label)
{
	piece.size = (uint32_t)perfetto__track_event__get_packed_size(&label->event);

	void *room = add_piece(tracks, piece);

	if (room)
		perfetto__track_event__pack(&label->event, room);
	label_clear(label);
}

void tracks_slice(struct tracks *tracks, struct track *track, int64_t start_ns, int64_t end_ns,
		  struct label *label)
{
	add_labelled(tracks, (struct piece){ start_ns, end_ns, .track = track }, label);
}

void tracks_instant(struct tracks *tracks, struct track *track, int64_t time_ns,
		    struct label *label)
{
	add_labelled(tracks, (struct piece){ time_ns, time_ns, .track = track, .is_instant = true },
		     label);
}

void tracks_launching_call(struct tracks *tracks, struct track *track, int64_t start_ns,
			   int64_t end_ns, bool is_timed, struct label *label)
{
	add_labelled(tracks,
		     (struct piece){ start_ns, is_timed ? end_ns : start_ns, .track = track,
				     .is_instant = !is_timed, .role = PIECE_LAUNCHING_CALL },
		     label);
}

void tracks_flow(struct tracks *tracks, struct track *track, int64_t time_ns, struct label *label)
{
	size_t size = sizeof(label->flow) + perfetto__track_event__get_packed_size(&label->event);
	uint8_t *room = add_piece(tracks, (struct piece){ time_ns, time_ns, .track = track,
							  .size = (uint32_t)size,
							  .is_instant = true, .role = PIECE_FLOW });

	if (room) {
		memcpy(room, &label->flow, sizeof(label->flow));
		perfetto__track_event__pack(&label->event, room + sizeof(label->flow));
	}
	label_clear(label);
}

void tracks_value(struct tracks *tracks, struct track *track, int64_t start_ns, int64_t end_ns,
		  double value)
{
	double *room = add_piece(
		tracks, (struct piece){ start_ns, end_ns, .track = track, .size = sizeof(value) });

	if (room)
		*room = value;
}

static uint64_t describe_lane(struct tracks *tracks, const struct track *track, size_t lane)
{
	char *name =
		lane ? alloc_printf("%s, overlapping %zu", track->name, lane)
		     : alloc_printf("%s%s", track->name, track->is_estimated ? " (estimated)" : "");

	packet_track(tracks->out,
		     &(struct track_description){
			     .uuid = ++tracks->uuids,
			     .parent_uuid = track->parent->uuid,
			     .name = name,
			     .order = track->order,
			     .is_counter = track->type == TRACK_GAUGE || track->type == TRACK_RATE,
		     });
	free(name);
	return tracks->uuids;
}

/* Parents come before their children. */
static void describe(struct tracks *tracks, struct track *track)
{
	while (!track->uuid) {
		struct track *eldest = track;

		while (eldest->parent->parent && !eldest->parent->uuid)
			eldest = eldest->parent;
		eldest->uuid = describe_lane(tracks, eldest, 0);
	}
}

static void end_slices(struct tracks *tracks, struct lane *lane, int64_t now_ns)
{
	while (lane->depth && lane->open[lane->depth - 1].end_ns <= now_ns)
		packet_event(tracks->out, lane->uuid, lane->open[--lane->depth].end_ns,
			     PERFETTO__TRACK_EVENT__TYPE__SLICE_END, NULL, 0);
}

static struct lane *add_lane(struct tracks *tracks, struct track *track)
{
	size_t count = track->lane_count;

	if (count == MOST_LANES)
		return NULL;

	struct lane *lanes = alloc_zeroed(count + 1, sizeof(*lanes));

	if (count)
		memcpy(lanes, track->lanes, count * sizeof(*lanes));
	free(track->lanes);
	lanes[count].uuid = count ? describe_lane(tracks, track, count) : track->uuid;
	track->lanes = lanes;
	track->lane_count++;
	return &lanes[count];
}

/* Below the latest slice that holds all of it, or else on the first lane that is free. */
static struct lane *choose_lane(struct tracks *tracks, const struct piece *piece)
{
	struct track *track = piece->track;
	struct lane *best = NULL;
	int64_t best_start_ns = INT64_MIN;

	for (size_t i = 0; i < track->lane_count; i++) {
		struct lane *lane = &track->lanes[i];

		end_slices(tracks, lane, piece->start_ns);

		struct open_slice around = lane->depth ? lane->open[lane->depth - 1]
						       : (struct open_slice){ -1, INT64_MAX };

		if (around.end_ns >= piece->end_ns && lane->depth < DEEPEST &&
		    around.start_ns > best_start_ns) {
			best = lane;
			best_start_ns = around.start_ns;
		}
	}
	return best ? best : add_lane(tracks, track);
}

static Perfetto__TrackEvent__Type opening(bool is_instant)
{
	return is_instant ? PERFETTO__TRACK_EVENT__TYPE__INSTANT
			  : PERFETTO__TRACK_EVENT__TYPE__SLICE_BEGIN;
}

static void release_call(struct tracks *tracks, struct track *track)
{
	struct held_call *call = track->held;

	if (!call)
		return;
	packet_event(tracks->out, call->lane, call->start_ns, opening(call->is_instant),
		     call->label, call->size);
	free(call->label);
	free(call);
	track->held = NULL;
}

static void extend_label(struct held_call *call, const uint8_t *bytes, size_t size)
{
	for (size_t i = 0; i < size; i++)
		*ARRAY_PUSH(call->label, call->size, call->capacity) = bytes[i];
}

static void hold_call(const struct piece *piece, uint64_t lane, const uint8_t *label, size_t size)
{
	struct held_call *call = alloc_zeroed(1, sizeof(*call));

	*call = (struct held_call){ .lane = lane,
				    .start_ns = piece->start_ns,
				    .end_ns = piece->end_ns,
				    .is_instant = piece->is_instant };
	if (piece->role == PIECE_LAUNCHING_CALL && piece->is_instant)
		call->end_ns += LONGEST_CALL_NS;
	extend_label(call, label, size);
	piece->track->held = call;
}

/* The work of one launch, as of a graph, has one time. Any later flow is another call's. */
static bool join_call(const struct piece *flow)
{
	struct held_call *call = flow->track->held;
	uint8_t bytes[FLOW_BYTES];

	if (!call || flow->start_ns > call->end_ns || call->size > MOST_CALL_BYTES)
		return false;
	if (call->is_instant)
		call->end_ns = flow->start_ns;
	extend_label(call, bytes, packet_flow(bytes, *(const uint64_t *)(flow + 1)));
	return true;
}

/* Perfetto sorts packets by time, so their order matters only among those of the same time. */
static void write_slice(struct tracks *tracks, const struct piece *piece)
{
	struct track *track = piece->track;
	size_t skipped = piece->role == PIECE_FLOW ? sizeof(uint64_t) : 0;
	const uint8_t *label = (const uint8_t *)(piece + 1) + skipped;

	if (piece->role == PIECE_FLOW && join_call(piece))
		return;
	if (piece->role != PIECE_PLAIN || (track->held && track->held->start_ns == piece->start_ns))
		release_call(tracks, track);

	struct lane *lane = choose_lane(tracks, piece);

	if (!lane) {
		tracks->left_out++;
		return;
	}
	if (piece->role != PIECE_PLAIN && (piece->is_instant || piece->end_ns > piece->start_ns))
		hold_call(piece, lane->uuid, label, piece->size - skipped);
	else
		packet_event(tracks->out, lane->uuid, piece->start_ns, opening(piece->is_instant),
			     label, piece->size);
	if (!piece->is_instant)
		*ARRAY_PUSH(lane->open, lane->depth, lane->capacity) =
			(struct open_slice){ piece->start_ns, piece->end_ns };
}

static void end_interval(struct tracks *tracks, const struct track *track, int64_t next_ns)
{
	if (track->type != TRACK_RATE || !track->has_last)
		return;
	packet_counter(tracks->out, track->uuid, track->last_start_ns, track->sum);
	if ((double)(next_ns - track->last_end_ns) >
	    SEAM * (double)(track->last_end_ns - track->last_start_ns))
		packet_counter(tracks->out, track->uuid, track->last_end_ns, 0);
}

static void write_piece(void *context, const struct piece *piece)
{
	struct tracks *tracks = context;
	struct track *track = piece->track;
	bool starts_with_last = track->has_last && track->last_start_ns == piece->start_ns;
	const double *value = (const double *)(piece + 1);

	if ((track->is_summary && track->parent->hides_summaries) ||
	    (track->type == TRACK_LONGEST && starts_with_last))
		return;
	describe(tracks, track);
	if (track->type == TRACK_GAUGE) {
		packet_counter(tracks->out, track->uuid, piece->start_ns, *value);
	} else if (track->type != TRACK_RATE) {
		write_slice(tracks, piece);
	} else if (starts_with_last) {
		track->sum += *value;
	} else {
		end_interval(tracks, track, piece->start_ns);
		track->sum = *value;
	}
	track->has_last = true;
	track->last_start_ns = piece->start_ns;
	track->last_end_ns = piece->end_ns;
}

int tracks_write(struct tracks *tracks, FILE *out)
{
	tracks->out = out;
	packet_begin_trace(out);

	int error = sorter_drain(tracks->sorter, write_piece, tracks);

	for (const struct interned *item = tracks->children.items; item; item = item->hh.next) {
		struct track *track = item->value;

		release_call(tracks, track);
		end_interval(tracks, track, INT64_MAX);
		for (size_t i = 0; i < track->lane_count; i++)
			end_slices(tracks, &track->lanes[i], INT64_MAX);
	}
	return error;
}

uint64_t tracks_left_out(const struct tracks *tracks)
{
	return tracks->left_out;
}
