/* One bundle of probes as the hits find it. */
#include "source/overhead/valve.h"

#include <stdlib.h>
#include <sys/param.h>

#include "model/alloc.h"

/* To the job, for its code to be patched twice. */
#define WINDOW_COST_NS 30000

struct valve_lane {
	uint32_t key;
	bool has_ended;
	struct lane lane;
	UT_hash_handle hh;
};

struct valve_thread {
	int tid;
	int64_t cost_ns;
	/* Within the window. */
	struct lane *lane;
	uint64_t seen_hits;
	int64_t seen_cost_ns;
	UT_hash_handle hh;
};

static struct valve_thread *thread_of(struct valve *valve, int tid)
{
	struct valve_thread *thread;

	HASH_FIND_INT(valve->threads, &tid, thread);
	if (!thread) {
		thread = alloc_zeroed(1, sizeof(*thread));
		thread->tid = tid;
		HASH_ADD_INT(valve->threads, tid, thread);
	}
	return thread;
}

static struct valve_lane *find_lane(const struct valve *valve, uint32_t key)
{
	struct valve_lane *found;

	HASH_FIND(hh, valve->lanes, &key, sizeof(key), found);
	return found;
}

static struct lane *lane_of(struct valve *valve, uint32_t key)
{
	struct valve_lane *found = find_lane(valve, key);

	if (!found) {
		found = alloc_zeroed(1, sizeof(*found));
		found->key = key;
		HASH_ADD(hh, valve->lanes, key, sizeof(key), found);
	}
	return &found->lane;
}

void valve_charge(struct valve *valve, int tid, int64_t cost_ns)
{
	thread_of(valve, tid)->cost_ns += cost_ns;
}

bool valve_hit(struct valve *valve, uint32_t key, int tid, int64_t time_ns, int64_t cost_ns,
	       struct lane **lane)
{
	struct valve_thread *thread = thread_of(valve, tid);

	*lane = NULL;
	thread->cost_ns += cost_ns;
	if (valve->state == VALVE_CLOSED || time_ns < valve->since_ns)
		return false;
	if (valve->state == VALVE_EXACT)
		return true;
	*lane = thread->lane = lane_of(valve, key);
	thread->seen_hits++;
	thread->seen_cost_ns += cost_ns;
	lane_hit(*lane);
	return true;
}

/* The busiest thread's cost; all then start anew. */
static int64_t take_cost(struct valve *valve)
{
	struct valve_thread *thread, *next;
	int64_t most_ns = 0;

	HASH_ITER(hh, valve->threads, thread, next) {
		most_ns = MAX(most_ns, thread->cost_ns);
		HASH_REMOVE(valve->threads, thread);
		free(thread);
	}
	valve->spent_ns += most_ns;
	return most_ns;
}

static void end_window(struct valve *valve, int64_t time_ns)
{
	valve->window_ns = MAX(time_ns - valve->since_ns, 1);
	for (struct valve_thread *thread = valve->threads; thread; thread = thread->hh.next) {
		if (thread->lane)
			lane_add_thread(thread->lane, thread->seen_hits, thread->seen_cost_ns,
					valve->window_ns);
		thread->lane = NULL;
	}
	for (struct valve_lane *each = valve->lanes; each; each = each->hh.next)
		if (!each->has_ended)
			lane_end_window(&each->lane, valve->gap_since_ns, valve->since_ns);
}

static void end_gap(struct valve *valve, const struct shutter_event *event)
{
	int64_t since_ns = valve->gap_since_ns, until_ns = event->time_ns;

	gaps_add(&valve->gaps,
		 (struct gap){ since_ns, until_ns, { .time_ns = (double)(until_ns - since_ns) } });
	for (struct valve_lane *each = valve->lanes; each && !event->is_window;
	     each = each->hh.next)
		if (!each->has_ended)
			lane_end_last_gap(&each->lane, since_ns, until_ns);
}

static void end_job(struct valve *valve, const struct shutter_event *event)
{
	int64_t cost_ns = take_cost(valve), unseen_ns = 0;

	if (valve->window_ns)
		unseen_ns = WINDOW_COST_NS +
			    (int64_t)((double)MIN(cost_ns, valve->window_ns) /
				      (double)valve->window_ns * (double)event->lingered_ns);
	valve->spent_ns += unseen_ns;
	pace_done(&valve->pace, valve->state == VALVE_EXACT, valve->since_ns, valve->window_ns,
		  cost_ns + unseen_ns);
	valve->window_ns = 0;
}

void valve_take_event(struct valve *valve, const struct shutter_event *event)
{
	if (event->type == SHUTTER_DONE) {
		end_job(valve, event);
		return;
	}
	if (event->type == SHUTTER_OPENED) {
		end_gap(valve, event);
		valve->state = event->is_window ? VALVE_WINDOW : VALVE_EXACT;
	} else {
		if (valve->state == VALVE_WINDOW)
			end_window(valve, event->time_ns);
		valve->state = VALVE_CLOSED;
		valve->gap_since_ns = event->time_ns;
	}
	valve->since_ns = event->time_ns;
}

void valve_settle(struct valve *valve, int64_t elapsed_ns)
{
	if (!valve->pace.is_thinned)
		pace_spend(&valve->pace, take_cost(valve), elapsed_ns);
}

void valve_carry_out_order(struct valve *valve)
{
	if (valve->pace.order == ORDER_CLOSE)
		shutter_close(valve->shutter);
	else if (valve->pace.order == ORDER_EXPOSE)
		shutter_expose(valve->shutter, valve->pace.start_ns, valve->pace.length_ns);
	else if (valve->pace.order == ORDER_OPEN)
		shutter_open(valve->shutter);
}

struct missed valve_missed(const struct valve *valve, uint32_t key, int64_t since_ns,
			   int64_t until_ns)
{
	const struct valve_lane *found = find_lane(valve, key);
	struct missed time = { 0 }, missed = { 0 };
	int64_t gap_until_ns = valve->state == VALVE_WINDOW ? valve->since_ns : until_ns;

	gaps_count(&valve->gaps, since_ns, until_ns, &time);
	if (valve->state == VALVE_CLOSED)
		time.time_ns += (double)MAX(until_ns - MAX(since_ns, valve->since_ns), 0);
	if (found)
		gaps_count(&found->lane.gaps, since_ns, until_ns, &missed);
	if (found && !found->has_ended && valve->state != VALVE_EXACT) {
		struct gap open = lane_guess(&found->lane, valve->gap_since_ns, gap_until_ns);

		gap_count(&open, since_ns, until_ns, &missed);
	}
	missed.time_ns = time.time_ns;
	return missed;
}

void valve_end_process(struct valve *valve, const struct process *process)
{
	struct valve_lane *found = find_lane(valve, process->key);

	if (!found || found->has_ended)
		return;
	found->has_ended = true;
	if (valve->state != VALVE_EXACT)
		lane_end_last_gap(&found->lane, valve->gap_since_ns,
				  valve->state == VALVE_WINDOW ? valve->since_ns : process->end_ns);
}

void valve_end_interval(struct valve *valve)
{
	for (struct valve_lane *each = valve->lanes; each; each = each->hh.next)
		lane_end_interval(&each->lane);
}

void valve_forget_lanes(struct valve *valve, const struct tracker *tracker)
{
	struct valve_lane *each, *next;

	HASH_ITER(hh, valve->lanes, each, next) {
		if (tracker && tracker_find(tracker, each->key))
			continue;
		for (struct valve_thread *thread = valve->threads; thread; thread = thread->hh.next)
			if (thread->lane == &each->lane)
				thread->lane = NULL;
		HASH_REMOVE(valve->lanes, each);
		gaps_clear(&each->lane.gaps);
		free(each);
	}
}

void valve_clear(struct valve *valve)
{
	take_cost(valve);
	valve_forget_lanes(valve, NULL);
	gaps_clear(&valve->gaps);
	shutter_release(valve->shutter);
}
