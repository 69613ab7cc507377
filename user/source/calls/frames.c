/* Pairs the entries of timed functions with their exits. */
#include "source/calls/frames.h"

#include <stdlib.h>

#include "model/alloc.h"

#define MAX_FRAMES (1 << 16)

struct place {
	uint32_t key, probe;
	uint64_t where; /* a frame's stack pointer, or a track's thread */
	uint64_t link;	/* how many calls began earlier in this frame, and jumped to the entry */
};

/* One thread's calls of one function, while any is open. */
struct track {
	struct place place;
	uint64_t covered_ns; /* by the calls that have returned */
	size_t open;
	UT_hash_handle hh;
};

struct frame {
	struct place place;
	struct hit entry;
	void *data;
	struct track *track;
	uint64_t covered_at_entry_ns;
	uint64_t links; /* in the first of a chain: the number of the last */
	bool left, reentering;
	UT_hash_handle hh;
};

/* A caller whose return site has no probe. */
struct refusal {
	struct place place;
	const struct process *process;
	UT_hash_handle hh;
};

struct frames {
	struct refusal *refusals;
	void (*ended)(void *context, const struct ended_call *call);
	void *context;
	struct frame *table;
	struct track *tracks;
	bool ending;
};

static struct frame *find(const struct frames *frames, const struct hit *hit, uint64_t link)
{
	struct place place = { hit->process->key, hit->probe, hit->stack, link };
	struct frame *frame;

	HASH_FIND(hh, frames->table, &place, sizeof(place), frame);
	return frame;
}

static void end_frame(struct frames *frames, struct frame *frame, enum call_end end,
		      const struct hit *exit)
{
	struct ended_call call = {
		.data = frame->data, .exit = exit, .end = end, .at_end = frames->ending
	};
	struct track *track = frame->track;

	if (exit) {
		uint64_t inner_ns = track->covered_ns - frame->covered_at_entry_ns;

		call.duration_ns = (uint64_t)(exit->time_ns - frame->entry.time_ns);
		call.own_ns = call.duration_ns > inner_ns ? call.duration_ns - inner_ns : 0;
		track->covered_ns += call.own_ns;
	}
	frames->ended(frames->context, &call);
	if (--track->open == 0) {
		HASH_REMOVE(frames->tracks, track);
		free(track);
	}
	HASH_REMOVE(frames->table, frame);
	free(frame);
}

/* The calls that jumped to their own entry end with the last, innermost first. */
static void end_chain(struct frames *frames, struct frame *first, enum call_end end,
		      const struct hit *exit)
{
	for (uint64_t link = first->links; link; link--) {
		struct frame *later = find(frames, &first->entry, link);

		if (later)
			end_frame(frames, later, end, exit);
	}
	end_frame(frames, first, end, exit);
}

static bool follows_gap(const struct frame *frame, const struct hit *hit)
{
	return frame->entry.tid == hit->tid && frame->entry.gaps != hit->gaps;
}

static struct track *track_of(struct frames *frames, const struct hit *hit)
{
	struct place place = { hit->process->key, hit->probe, (uint64_t)hit->tid, 0 };
	struct track *track;

	HASH_FIND(hh, frames->tracks, &place, sizeof(place), track);
	if (!track) {
		track = alloc_zeroed(1, sizeof(*track));
		track->place = place;
		HASH_ADD(hh, frames->tracks, place, sizeof(place), track);
	}
	return track;
}

void frames_enter(struct frames *frames, const struct hit *hit, void *data)
{
	if (HASH_COUNT(frames->table) >= MAX_FRAMES)
		end_chain(frames, frames->table, END_UNTIMED, NULL);

	struct frame *before = find(frames, hit, 0), *frame = alloc_zeroed(1, sizeof(*frame));

	frame->place = (struct place){ hit->process->key, hit->probe, hit->stack, 0 };
	if (before && follows_gap(before, hit)) {
		end_chain(frames, before, END_UNTIMED, NULL);
	} else if (before && before->reentering) {
		before->reentering = false;
		frame->place.link = ++before->links;
	} else if (before) {
		end_chain(frames, before, before->left ? END_UNTIMED : END_UNFINISHED, NULL);
	}
	frame->entry = *hit;
	frame->data = data;
	frame->track = track_of(frames, hit);
	frame->track->open++;
	frame->covered_at_entry_ns = frame->track->covered_ns;
	HASH_ADD(hh, frames->table, place, sizeof(frame->place), frame);
}

static bool is_refused(const struct frames *frames, const struct hit *hit)
{
	struct place place = { hit->process->key, hit->probe, hit->caller, 0 };
	struct refusal *refusal;

	HASH_FIND(hh, frames->refusals, &place, sizeof(place), refusal);
	return refusal;
}

static void forget_refusals(struct frames *frames, bool all)
{
	struct refusal *refusal, *next;

	HASH_ITER(hh, frames->refusals, refusal, next) {
		if (all || refusal->process->ticks_since_end) {
			HASH_REMOVE(frames->refusals, refusal);
			free(refusal);
		}
	}
}

void frames_exit(struct frames *frames, const struct hit *hit)
{
	struct frame *frame = find(frames, hit, 0);

	/* It began before the attach, or is a direct call of a function that is also tail-called.
	 */
	if (!frame || frame->entry.caller != hit->caller || hit->time_ns < frame->entry.time_ns)
		return;
	if (follows_gap(frame, hit) || (hit->action == ACTION_LEAVE && is_refused(frames, hit)))
		end_chain(frames, frame, END_UNTIMED, NULL);
	else if (hit->action == ACTION_LEAVE)
		frame->left = true;
	else if (hit->action == ACTION_REENTER)
		frame->reentering = true;
	else
		end_chain(frames, frame, END_RETURNED, hit);
}

static struct frame *left_for_caller(const struct frames *frames, const struct hit *hit)
{
	struct frame *frame = frames->table;

	while (frame && !(frame->left && frame->entry.process == hit->process &&
			  frame->entry.probe == hit->probe && frame->entry.caller == hit->caller))
		frame = frame->hh.next;
	return frame;
}

void frames_site_learnt(struct frames *frames, const struct hit *hit)
{
	if (hit->action == ACTION_SITE_REFUSED && !is_refused(frames, hit)) {
		struct refusal *refusal = alloc_zeroed(1, sizeof(*refusal));

		refusal->place = (struct place){ hit->process->key, hit->probe, hit->caller, 0 };
		refusal->process = hit->process;
		HASH_ADD(hh, frames->refusals, place, sizeof(refusal->place), refusal);
	}
	for (struct frame *frame; (frame = left_for_caller(frames, hit));)
		end_chain(frames, frame, END_UNTIMED, NULL);
}

void frames_cut(struct frames *frames, uint32_t key, uint32_t bundle)
{
	struct frame *frame, *next;

	HASH_ITER(hh, frames->table, frame, next)
		if (frame->entry.bundle == bundle && (!key || frame->place.key == key))
			end_frame(frames, frame, END_UNTIMED, NULL);
}

void frames_end_processes(struct frames *frames, int64_t until_ns)
{
	struct frame *frame, *next;

	frames->ending = true;
	HASH_ITER(hh, frames->table, frame, next)
		if (frame->entry.process->ended && frame->entry.process->end_ns < until_ns)
			end_frame(frames, frame, frame->left ? END_UNTIMED : END_UNFINISHED, NULL);
	frames->ending = false;
	forget_refusals(frames, false);
}

struct frames *frames_new(void (*ended)(void *context, const struct ended_call *call),
			  void *context)
{
	struct frames *frames = alloc_zeroed(1, sizeof(*frames));

	frames->ended = ended;
	frames->context = context;
	return frames;
}

void frames_free(struct frames *frames)
{
	if (!frames)
		return;
	while (frames->table)
		end_frame(frames, frames->table, END_UNFINISHED, NULL);
	forget_refusals(frames, true);
	free(frames);
}
