/* One process's device work against its steps, ranges and collectives. */
#include "source/device/timeline.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <utlist.h>

#include "model/alloc.h"
#include "model/clock.h"

#define MAX_WAITING (1 << 19)
#define MAX_SPANS (1 << 18)
#define MAX_DOUBTFUL_NS NS_PER_S

static void free_spans(struct host_span *span)
{
	for (struct host_span *next; span; span = next) {
		next = span->next;
		free(span);
	}
}

void device_timeline_clear(struct device_timeline *timeline)
{
	step_shares_clear(&timeline->steps);
	joiner_clear(&timeline->joiner);
	works_clear(&timeline->waiting);
	works_clear(&timeline->gathered);
	free_spans(timeline->ranges);
	free_spans(timeline->backwards);
	free_spans(timeline->calls);
}

static void add_gap(struct device_timeline *timeline, struct device_gap gap)
{
	struct device_gap *last =
		timeline->gap_count ? &timeline->gaps[timeline->gap_count - 1] : NULL;

	if (last && (timeline->gap_count == MAX_GAPS ||
		     (last->spoils_steps == gap.spoils_steps && gap.since_ns <= last->until_ns &&
		      last->since_ns <= gap.until_ns)))
		*last = (struct device_gap){ MIN(last->since_ns, gap.since_ns),
					     MAX(last->until_ns, gap.until_ns),
					     last->spoils_steps || gap.spoils_steps };
	else
		timeline->gaps[timeline->gap_count++] = gap;
}

void device_timeline_spoil(struct device_timeline *timeline, int64_t since_ns, int64_t until_ns)
{
	if (since_ns >= until_ns)
		return;
	add_gap(timeline, (struct device_gap){ since_ns, until_ns, true });
	step_shares_spoil(&timeline->steps, since_ns, until_ns);
}

void device_timeline_add(struct device_timeline *timeline, const struct work *work)
{
	int64_t origin_ns = work_origin_ns(work), horizon_ns = timeline->horizon_ns;

	if (timeline->waiting.count >= MAX_WAITING || timeline->joiner.works.count >= MAX_WAITING) {
		timeline->unheld++;
		device_timeline_spoil(timeline, MIN(origin_ns, work->start_ns), work->end_ns + 1);
		timeline->output.work(timeline->output.context, work, NULL);
		return;
	}
	if (origin_ns < horizon_ns || work->start_ns < horizon_ns - CLOCK_SLACK_NS) {
		timeline->late++;
		add_gap(timeline, (struct device_gap){ origin_ns, origin_ns + 1, false });
		device_timeline_spoil(timeline, work->start_ns, MIN(work->end_ns, horizon_ns));
	}
	if (!work->launch_ns)
		add_gap(timeline, (struct device_gap){ horizon_ns, work->start_ns + 1, false });
	else if (!work->tid)
		add_gap(timeline, (struct device_gap){ origin_ns, origin_ns + 1, false });
	works_add(&timeline->waiting, work);
	if (work->category == DEVICE_COLLECTIVE)
		works_add(&timeline->joiner.works, work);
}

void device_timeline_begin_step(struct device_timeline *timeline, uint32_t epoch, int64_t number,
				int64_t time_ns)
{
	step_shares_begin(&timeline->steps, epoch, number, time_ns);
	if (time_ns < timeline->horizon_ns)
		step_shares_spoil(&timeline->steps, time_ns - 1, timeline->horizon_ns);
}

struct host_span *device_timeline_open(struct device_timeline *timeline, enum host_role role,
				       int tid, int64_t start_ns)
{
	struct host_span **list = role == HOST_RANGE	  ? &timeline->ranges
				  : role == HOST_BACKWARD ? &timeline->backwards
							  : &timeline->calls;

	if (timeline->span_count >= MAX_SPANS) {
		add_gap(timeline, (struct device_gap){ timeline->horizon_ns, start_ns + 1, false });
		return NULL;
	}

	struct host_span *span = alloc_zeroed(1, sizeof(*span));

	*span = (struct host_span){ .role = role,
				    .tid = tid,
				    .start_ns = start_ns,
				    .end_ns = STILL_OPEN,
				    .is_spoilt = start_ns < timeline->horizon_ns };
	DL_APPEND(*list, span);
	timeline->span_count++;
	return span;
}

static void check_gaps(const struct device_timeline *timeline, struct host_span *span,
		       int64_t horizon_ns)
{
	for (const struct device_gap *gap = timeline->gaps;
	     gap < timeline->gaps + timeline->gap_count; gap++)
		span->is_spoilt |= gap->since_ns <= MIN(span->end_ns, horizon_ns) &&
				   span->start_ns < gap->until_ns;
}

/* Adds to `gathered` what was launched within the span: by its thread, or else by the others. */
static void gather(struct device_timeline *timeline, const struct host_span *span, bool is_own,
		   int64_t started_before_ns)
{
	const struct works *works = &timeline->waiting;

	for (size_t i = works_launched_from(works, span->start_ns);
	     i < works->count && works->items[i].launch_ns <= span->end_ns; i++)
		if ((works->items[i].tid == span->tid) == is_own &&
		    works->items[i].start_ns < started_before_ns)
			works_add(&timeline->gathered, &works->items[i]);
}

/* Work that has yet to start waits, unless the range has ended and so all of it is here. */
static void fill_range(struct device_timeline *timeline, struct host_span *range,
		       int64_t horizon_ns)
{
	int64_t before_ns = range->end_ns < horizon_ns ? INT64_MAX : horizon_ns;
	struct works *gathered = &timeline->gathered;

	gathered->count = 0;
	gather(timeline, range, true, before_ns);
	for (const struct host_span *pass = timeline->backwards;
	     pass && pass->start_ns <= range->end_ns; pass = pass->next) {
		if (pass->tid != range->tid || pass->start_ns < range->start_ns)
			continue;
		range->is_spoilt |= pass->is_spoilt;
		gather(timeline, pass, false, before_ns);
	}
	works_sort_by_start(gathered);
	for (size_t i = 0; i < gathered->count; i++)
		occupancy_add(&range->occupancy, &gathered->items[i], gathered->items[i].start_ns);
}

static void advance_ranges(struct device_timeline *timeline, int64_t horizon_ns)
{
	struct host_span *range, *next;

	DL_FOREACH_SAFE(timeline->ranges, range, next) {
		if (range->start_ns >= horizon_ns + CLOCK_SLACK_NS)
			break;
		check_gaps(timeline, range, horizon_ns);
		if (!range->is_spoilt)
			fill_range(timeline, range, horizon_ns);
		if (range->end_ns >= horizon_ns)
			continue;

		struct device_figures figures = occupancy_whole(&range->occupancy);

		if (!range->is_spoilt)
			timeline->output.range(timeline->output.context, range, &figures);
		host_spans_remove(&timeline->ranges, range);
		timeline->span_count--;
		free(range);
	}
}

/* A pass is needed for as long as work that was launched within it waits. */
static void drop_backwards(struct device_timeline *timeline, int64_t horizon_ns)
{
	int64_t needed_ns = horizon_ns;
	struct host_span *pass, *next;

	for (size_t i = 0; i < timeline->waiting.count; i++)
		needed_ns = MIN(needed_ns, work_origin_ns(&timeline->waiting.items[i]));
	DL_FOREACH_SAFE(timeline->backwards, pass, next) {
		if (pass->end_ns >= needed_ns)
			continue;
		host_spans_remove(&timeline->backwards, pass);
		timeline->span_count--;
		free(pass);
	}
}

static void advance_calls(struct device_timeline *timeline, int64_t horizon_ns)
{
	struct host_span *call, *next;

	works_sort_by_launch(&timeline->joiner.works);
	DL_FOREACH_SAFE(timeline->calls, call, next) {
		check_gaps(timeline, call, horizon_ns);
		if (call->end_ns >= horizon_ns)
			continue;
		host_spans_remove(&timeline->calls, call);
		timeline->span_count--;
		joiner_take(&timeline->joiner, call, &timeline->output);
	}
	joiner_release(&timeline->joiner, horizon_ns, timeline->calls, &timeline->output);
}

static void advance_steps(struct device_timeline *timeline, int64_t horizon_ns)
{
	struct works *works = &timeline->waiting;
	size_t done = 0;

	works_sort_by_start(works);
	for (; done < works->count && works->items[done].start_ns < horizon_ns; done++) {
		const struct work *work = &works->items[done];

		step_shares_add(&timeline->steps, work, MAX(work->start_ns, timeline->horizon_ns));
		if (work->category != DEVICE_COLLECTIVE)
			timeline->output.work(timeline->output.context, work, NULL);
	}
	step_shares_reach(&timeline->steps, horizon_ns);
	works->count -= done;
	if (done)
		memmove(works->items, works->items + done, works->count * sizeof(*works->items));
}

/* A gap stays while it reaches past the horizon, since more may begin within it. */
static void pass_gaps(struct device_timeline *timeline, int64_t horizon_ns)
{
	size_t kept = 0;

	for (size_t i = 0; i < timeline->gap_count; i++) {
		struct device_gap gap = timeline->gaps[i];

		if (gap.spoils_steps)
			step_shares_spoil(&timeline->steps, gap.since_ns, gap.until_ns);
		if (gap.until_ns > horizon_ns)
			timeline->gaps[kept++] = gap;
	}
	timeline->gap_count = kept;
}

void device_timeline_advance(struct device_timeline *timeline, int64_t horizon_ns)
{
	horizon_ns = MAX(horizon_ns, timeline->horizon_ns);
	works_sort_by_launch(&timeline->waiting);
	advance_ranges(timeline, horizon_ns);
	advance_calls(timeline, horizon_ns);
	advance_steps(timeline, horizon_ns);
	drop_backwards(timeline, horizon_ns);
	pass_gaps(timeline, horizon_ns);
	timeline->horizon_ns = horizon_ns;
}

void device_timeline_end(struct device_timeline *timeline, int64_t settled_ns, int64_t end_ns)
{
	const struct timed_step *last = step_shares_at(&timeline->steps, end_ns);

	if (!last || settled_ns < last->start_ns || settled_ns < end_ns - MAX_DOUBTFUL_NS)
		device_timeline_spoil(timeline, settled_ns, end_ns);
	else if (settled_ns < end_ns)
		add_gap(timeline, (struct device_gap){ settled_ns, end_ns, false });
	device_timeline_begin_step(timeline, last ? last->epoch : 0, -1, end_ns);
	device_timeline_advance(timeline, INT64_MAX - CLOCK_SLACK_NS);
}
