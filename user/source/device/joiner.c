/*
 * Finds the host's call to which each collective on a device belongs: the one within which its
 * thread launched it. Between ncclGroupStart and ncclGroupEnd a call launches nothing, and the end
 * launches for all of them.
 */
#include "source/device/joiner.h"

#include <stdlib.h>
#include <sys/param.h>
#include <utlist.h>

#define MAX_NOTED 4096
#define CLAIMED 0 /* as a category */

static void drop_noted(struct joiner *joiner, struct host_span *call)
{
	host_spans_remove(&joiner->noted, call);
	joiner->noted_count--;
	free(call);
}

static void forget_thread(struct joiner *joiner, int tid)
{
	struct host_span *call, *next;

	DL_FOREACH_SAFE(joiner->noted, call, next)
		if (call->tid == tid)
			drop_noted(joiner, call);
}

void joiner_clear(struct joiner *joiner)
{
	while (joiner->noted)
		drop_noted(joiner, joiner->noted);
	works_clear(&joiner->works);
	works_clear(&joiner->launched);
}

/* Moves the call's work to `launched`, in order of start. */
static void claim(struct joiner *joiner, const struct host_span *call)
{
	struct works *works = &joiner->works;

	joiner->launched.count = 0;
	for (size_t i = works_launched_from(works, call->start_ns);
	     i < works->count && works->items[i].launch_ns <= call->end_ns; i++) {
		struct work *work = &works->items[i];

		if (work->tid != call->tid || work->category == CLAIMED || work->is_from_graph)
			continue;
		works_add(&joiner->launched, work);
		work->category = CLAIMED;
	}
	works_sort_by_start(&joiner->launched);
}

/* A communicator is on one device, so that it tells apart the devices' default streams. */
static struct stream_pair *pair_of(struct joiner *joiner, const struct host_span *call)
{
	for (size_t i = 0; i < MIN(joiner->streams_learnt, MAX_STREAMS); i++)
		if (joiner->streams[i].host == call->stream &&
		    joiner->streams[i].group == call->group)
			return &joiner->streams[i];
	return NULL;
}

static void learn_stream(struct joiner *joiner, const struct host_span *call,
			 const struct work *work)
{
	struct stream_pair *pair = pair_of(joiner, call);

	if (!pair)
		pair = &joiner->streams[joiner->streams_learnt++ % MAX_STREAMS];
	*pair = (struct stream_pair){ call->stream, work->stream, call->group, work->device };
}

static void put_unjoined(const struct joiner *joiner, const struct device_output *output)
{
	for (size_t i = 0; i < joiner->launched.count; i++)
		output->work(output->context, &joiner->launched.items[i], NULL);
}

/* All that was launched is this call's. */
static void join(struct joiner *joiner, const struct host_span *call,
		 const struct device_output *output)
{
	const struct works *launched = &joiner->launched;
	struct occupancy occupancy = { 0 };

	for (size_t i = 0; i < launched->count; i++)
		occupancy_add(&occupancy, &launched->items[i], launched->items[i].start_ns);
	output->collective(output->context, call, occupancy.busy.total_ns);
	if (launched->count > 1) {
		put_unjoined(joiner, output);
		return;
	}
	learn_stream(joiner, call, launched->items);
	output->work(output->context, launched->items, call);
}

/* Where there is a kernel for each call, and each is on its call's stream, none is shared. */
static bool join_by_stream(struct joiner *joiner, const struct host_span *const *calls,
			   size_t count, const struct device_output *output)
{
	const struct host_span *owners[MAX_STREAMS] = { 0 };
	const struct work *works = joiner->launched.items;

	if (count != joiner->launched.count || count > MAX_STREAMS)
		return false;
	for (size_t i = 0; i < count; i++) {
		const struct stream_pair *pair = pair_of(joiner, calls[i]);
		size_t at = 0;

		/* A communicator's calls are fused, whatever their streams. */
		for (size_t other = 0; other < i; other++)
			if (calls[other]->group == calls[i]->group)
				return false;
		while (pair && at < count &&
		       (works[at].stream != pair->stream || works[at].device != pair->device))
			at++;
		if (!pair || at == count || owners[at])
			return false;
		owners[at] = calls[i];
	}
	for (size_t i = 0; i < count; i++) {
		output->collective(output->context, owners[i], works[i].end_ns - works[i].start_ns);
		output->work(output->context, &works[i], owners[i]);
	}
	return true;
}

static void end_group(struct joiner *joiner, int tid, const struct device_output *output)
{
	const struct host_span *calls[MAX_STREAMS], *call;
	bool is_spoilt = false;
	size_t count = 0;

	DL_FOREACH(joiner->noted, call) {
		if (call->tid != tid)
			continue;
		is_spoilt |= call->is_spoilt;
		calls[count++ % MAX_STREAMS] = call;
	}
	if (is_spoilt || !count) {
		put_unjoined(joiner, output);
	} else if (count == 1) {
		join(joiner, calls[0], output);
	} else if (!join_by_stream(joiner, calls, count, output)) {
		put_unjoined(joiner, output);
		DL_FOREACH(joiner->noted, call)
			if (call->tid == tid)
				output->collective(output->context, call, -1);
	}
}

static void note(struct joiner *joiner, struct host_span *call)
{
	if (joiner->noted_count == MAX_NOTED) {
		struct host_span *oldest = joiner->noted, *heir = oldest->next;

		while (heir && heir->tid != oldest->tid)
			heir = heir->next;
		if (heir)
			heir->is_spoilt = true;
		drop_noted(joiner, oldest);
	}
	DL_APPEND(joiner->noted, call);
	joiner->noted_count++;
}

void joiner_take(struct joiner *joiner, struct host_span *call, const struct device_output *output)
{
	claim(joiner, call);

	bool has_launched = joiner->launched.count;

	if (call->role == HOST_COLLECTIVE && !has_launched) {
		note(joiner, call);
		return;
	}
	if (call->is_spoilt)
		put_unjoined(joiner, output);
	else if (call->role == HOST_COLLECTIVE)
		join(joiner, call, output);
	else if (has_launched)
		end_group(joiner, call->tid, output);
	/* The end of an inner group launches nothing, and leaves the calls to the outer one. */
	if (has_launched || call->is_spoilt)
		forget_thread(joiner, call->tid);
	free(call);
}

static bool may_be_claimed(const struct work *work, int64_t until_ns, const struct host_span *open)
{
	for (; open && open->start_ns <= work->launch_ns; open = open->next)
		if (open->tid == work->tid && host_span_holds(open, work->launch_ns))
			return true;
	return work_origin_ns(work) >= until_ns;
}

void joiner_release(struct joiner *joiner, int64_t until_ns, const struct host_span *open,
		    const struct device_output *output)
{
	struct works *works = &joiner->works;
	size_t kept = 0;

	for (size_t i = 0; i < works->count; i++) {
		if (works->items[i].category == CLAIMED)
			continue;
		if (may_be_claimed(&works->items[i], until_ns, open))
			works->items[kept++] = works->items[i];
		else
			output->work(output->context, &works->items[i], NULL);
	}
	works->count = kept;
}
