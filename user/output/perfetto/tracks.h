/* A tree of tracks that takes slices and values in any order, and writes them properly nested. */
#pragma once

#include "output/perfetto/packets.h"

enum track_type {
	TRACK_SLICES,  /* or only other tracks */
	TRACK_LONGEST, /* of its slices that start together, only the longest shows */
	TRACK_GAUGE,   /* a value holds until the next */
	TRACK_RATE,    /* values of one interval are summed, and it is 0 between intervals */
};

struct track {
	/* The caller's, until tracks_write(). */
	bool hides_summaries; /* its children that are `is_summary` are left out */
	bool is_summary, is_estimated;
	int64_t open_calls, open_step;

	struct track *parent;
	char *name;
	enum track_type type;
	int32_t order;
	uint64_t uuid; /* 0 until it is described */
	struct lane *lanes;
	size_t lane_count;
	bool has_last;
	int64_t last_start_ns, last_end_ns;
	double sum;
	struct held_call *held;
};

struct tracks *tracks_new(const char *scratch_folder, size_t memory_bytes);
void tracks_free(struct tracks *tracks);

struct track *tracks_root(struct tracks *tracks);

/*
 * The child of that name and `identity` (which may be NULL), made if need be. NULL where `parent`
 * is, or there are too many. A track that gets nothing is not written.
 */
struct track *tracks_child(struct tracks *tracks, struct track *parent, const char *identity,
			   enum track_type type, int32_t order, const char *name_format, ...)
	__attribute__((format(printf, 6, 7)));

/* The first two clear `label`. What has no track, or an impossible time, is counted as left out. */
void tracks_slice(struct tracks *tracks, struct track *track, int64_t start_ns, int64_t end_ns,
		  struct label *label);
void tracks_instant(struct tracks *tracks, struct track *track, int64_t time_ns,
		    struct label *label);
void tracks_value(struct tracks *tracks, struct track *track, int64_t start_ns, int64_t end_ns,
		  double value);

/* A call that may launch work on a device: an instant, unless it `is_timed`. */
void tracks_launching_call(struct tracks *tracks, struct track *track, int64_t start_ns,
			   int64_t end_ns, bool is_timed, struct label *label);

/*
 * Starts the flow of `label` at the launching call that was under way on the track at that time.
 * Where there is none, the label becomes an instant of its own.
 */
void tracks_flow(struct tracks *tracks, struct track *track, int64_t time_ns, struct label *label);

/* Once. Returns 0, or the -errno of the scratch file. */
int tracks_write(struct tracks *tracks, FILE *out);
uint64_t tracks_left_out(const struct tracks *tracks);
