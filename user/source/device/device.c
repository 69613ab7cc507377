/* The device source: true times of kernels, copies and collectives, from the in-process library. */
#include <inttypes.h>
#include <stdlib.h>
#include <sys/param.h>

#include "model/alloc.h"
#include "model/clock.h"
#include "source/calls/lookups.h"
#include "source/calls/span.h"
#include "source/device/state.h"
#include "source/inject/channels.h"

#define MAX_WAIT_S 10
/* A runtime says that it has begun during its first launch, not before it. */
#define FIRST_WORD_NS (100 * NS_PER_MS)

static int64_t settled_ns(const struct client *client)
{
	int64_t least_ns = INT64_MAX;

	for (size_t i = 0; i < DEVICE_RUNTIMES; i++)
		if (client->settled_ns[i])
			least_ns = MIN(least_ns, client->settled_ns[i]);
	return least_ns;
}

static struct process_label label_of(const struct client *client)
{
	return trace_label(client->times->trace, client->process);
}

static bool is_recorded(const struct client *client, const struct work *work,
			const struct timed_step *step)
{
	const struct device_times *times = client->times;
	const struct process *process = client->process;
	int64_t origin_ns = work_origin_ns(work);

	if (work->start_ns < times->trace->origin_ns ||
	    origin_ns >= tracker_stopped_ns(times->trace->tracker))
		return false;
	if (!times->trace->settings->windowed)
		return true;
	if (process->shared ? process->shared->window : process->window)
		return step && step->epoch;
	return times->window_since_ns <= origin_ns && origin_ns < times->window_until_ns;
}

static void put_work(void *context, const struct work *work, const struct host_span *call)
{
	struct client *client = context;
	const struct timed_step *step =
		step_shares_at(&client->timeline.steps, work_origin_ns(work));

	if (is_recorded(client, work, step))
		device_rows_add_work(&client->times->rows, label_of(client), work,
				     step && work->launch_ns ? step->number : NO_STEP, call);
}

static void put_range(void *context, const struct host_span *range,
		      const struct device_figures *figures)
{
	struct client *client = context;

	if (range->end_ns >= client->began_ns)
		device_rows_add_range(&client->times->rows, label_of(client), range, figures);
}

static void put_collective(void *context, const struct host_span *call, int64_t duration_ns)
{
	struct client *client = context;

	device_rows_add_collective(&client->times->rows, label_of(client), call, duration_ns);
}

static void on_opened(void *context, struct channel *channel)
{
	struct client *client = client_of(context, channel_process(channel));
	struct device_times *times = context;

	if (client)
		return;
	client = alloc_zeroed(1, sizeof(*client));
	client->process = channel_process(channel);
	client->key = client->process->key;
	client->times = times;
	client->channel = channel;
	client->timeline.output =
		(struct device_output){ client, put_work, put_range, put_collective };
	client->opened_ns = monotonic_ns();
	client->began_ns = INT64_MAX;
	client->covered_ns = channel_is_whole(channel) ? 0 : INT64_MAX;
	HASH_ADD(hh, times->clients, key, sizeof(client->key), client);
	*channel_slot(channel, TOPIC_DEVICE) = client;
}

static void settle(struct client *client, uint64_t runtime, int64_t until_ns)
{
	client->began_ns = MIN(client->began_ns, until_ns);
	client->settled_ns[runtime] = MAX(client->settled_ns[runtime], until_ns);
}

static const char *readable_name(struct device_times *times, const char *symbol)
{
	if (!*symbol)
		return NULL;
	if (!times->lookups)
		times->lookups = lookups_new(times->trace);

	const struct subject_services *services = lookups_services(times->lookups);
	const char *name = services->demangle(services->context, symbol);

	return name ? name : services->keep(services->context, symbol);
}

static bool take_work(struct client *client, const struct device_work *record)
{
	struct work work = {
		.start_ns = channel_time_ns(client->channel, record->start_ns),
		.end_ns = channel_time_ns(client->channel, record->end_ns),
		.launch_ns = channel_time_ns(client->channel, record->launch_ns),
		.tid = record->tid > 0 ? channel_tid(client->channel, record->tid) : 0,
		.device = record->device,
		.clock_error_ns = record->clock_error_ns,
		.runtime = record->runtime,
		.category = record->category,
		.direction = record->direction,
		.is_from_graph = record->is_from_graph,
		.stream = record->stream,
		.correlation = record->correlation,
		.bytes = record->bytes,
	};

	if (!work_check(&work, monotonic_ns()))
		return false;
	work.name = readable_name(client->times, record->name);

	int64_t origin_ns = work_origin_ns(&work);

	if (!client->settled_ns[work.runtime])
		settle(client, work.runtime, origin_ns);
	client->times->belated += origin_ns >= client->covered_ns &&
				  origin_ns < client->settled_ns[work.runtime] &&
				  origin_ns < client->timeline.horizon_ns;
	/* What was queued before the attach runs unseen, up to the first work that is seen. */
	client->covered_ns = MIN(client->covered_ns, work.start_ns);
	device_timeline_add(&client->timeline, &work);
	return true;
}

static bool take_settled(struct client *client, const struct device_settled *record)
{
	int64_t until_ns = channel_time_ns(client->channel, record->until_ns);

	if (!work_is_of_known_runtime(record->runtime) || until_ns <= 0)
		return false;
	settle(client, record->runtime, MIN(until_ns, monotonic_ns()));
	return true;
}

static void on_record(void *context, struct channel *channel, unsigned int type, const void *record,
		      size_t size)
{
	struct client *client = *channel_slot(channel, TOPIC_DEVICE);
	struct device_times *times = context;
	bool is_valid = true; /* a newer library may know more types */

	if (!client)
		return;
	if (type == RECORD_DEVICE_WORK)
		is_valid = size >= sizeof(struct device_work) && take_work(client, record);
	else if (type == RECORD_DEVICE_SETTLED)
		is_valid = size >= sizeof(struct device_settled) && take_settled(client, record);
	times->malformed += !is_valid;
	client->has_malformed |= !is_valid;
}

/* What was lost since the last sweep had not been settled then, and has ended by now. */
static void notice_losses(struct client *client)
{
	uint64_t drops =
		client->channel ? channel_drops(client->channel, TOPIC_DEVICE) : client->drops;

	if (drops != client->drops || client->has_malformed)
		device_timeline_spoil(&client->timeline, client->timeline.horizon_ns,
				      monotonic_ns());
	client->drops = drops;
	client->has_malformed = false;
}

static bool is_owed(void *context, struct channel *channel)
{
	const struct client *client = *channel_slot(channel, TOPIC_DEVICE);
	const struct device_times *times = context;

	return client && settled_ns(client) < tracker_stopped_ns(times->trace->tracker);
}

static void on_closed(void *context, struct channel *channel)
{
	struct client *client = *channel_slot(channel, TOPIC_DEVICE);

	if (!client)
		return;
	notice_losses(client);
	client->channel = NULL;
	client->times->was_cut_off |= !client->process->ended && is_owed(context, channel);
}

/*
 * After a late attach, earlier work may run unseen until the first that is seen, and steps would
 * lack it. A range or a call has only what it launches, which is seen once the runtime has begun.
 */
static void spoil_uncovered(struct client *client, int64_t until_ns)
{
	struct device_timeline *timeline = &client->timeline;
	/* The runtime may have begun for a tracer that has just died. */
	int64_t reported_ns = MAX(client->began_ns, client->opened_ns);

	until_ns = MIN(until_ns, client->covered_ns);
	device_timeline_spoil(timeline, timeline->horizon_ns, MIN(until_ns, reported_ns));
	if (timeline->horizon_ns < until_ns)
		step_shares_spoil(&timeline->steps, timeline->horizon_ns, until_ns);
}

static void advance(struct client *client, int64_t until_ns)
{
	struct device_timeline *timeline = &client->timeline;
	int64_t horizon_ns = is_active(client) ? MIN(settled_ns(client), until_ns - CLOCK_SLACK_NS)
					       : until_ns - FIRST_WORD_NS;
	int64_t overdue_ns = until_ns - MAX_WAIT_S * NS_PER_S;

	if (horizon_ns < overdue_ns) {
		device_timeline_spoil(timeline, MAX(horizon_ns, timeline->horizon_ns), overdue_ns);
		horizon_ns = overdue_ns;
		client->times->was_stalled = true;
	}
	spoil_uncovered(client, horizon_ns);
	device_timeline_advance(timeline, horizon_ns);
}

static void end_client(struct client *client)
{
	struct device_timeline *timeline = &client->timeline;
	int64_t end_ns = client->process->end_ns;

	spoil_uncovered(client, end_ns);
	device_timeline_end(timeline, settled_ns(client), end_ns);
	client->has_ended = true;
}

static void swept(void *state, int64_t until_ns)
{
	struct device_times *times = state;

	for (struct client *client = times->clients; client; client = client->hh.next) {
		const struct process *process = client->process;

		if (client->has_ended)
			continue;
		notice_losses(client);
		if (process->ended && process->end_ns < until_ns)
			end_client(client);
		else
			advance(client, MIN(until_ns, tracker_stopped_ns(times->trace->tracker)));
		times->was_crowded |= client->timeline.unheld > 0;
	}
}

static void drop_client(struct device_times *times, struct client *client)
{
	if (client->channel)
		*channel_slot(client->channel, TOPIC_DEVICE) = NULL;
	HASH_REMOVE(times->clients, client);
	device_timeline_clear(&client->timeline);
	free(client);
}

static void process_forgotten(void *state, struct process *process)
{
	struct client *client = client_of(state, process);

	if (client && !client->has_ended)
		end_client(client);
	if (client)
		drop_client(state, client);
}

static void remark(struct device_times *times)
{
	struct trace *trace = times->trace;

	if (times->malformed)
		trace_remark(trace, "device",
			     "%" PRIu64 " records of device work were impossible and are left out, "
			     "as are the device times of the steps around them; use the "
			     "libstepscope.so of this stepscope",
			     times->malformed);
	if (times->belated)
		trace_remark(trace, "device",
			     "%" PRIu64 " pieces of device work came after the runtime had called "
			     "their time complete; device_work rows have them, but earlier steps "
			     "and ranges may lack them",
			     times->belated);
	if (times->was_stalled)
		trace_remark(trace, "device",
			     "device work stayed unreported for over %d s, so the steps and ranges "
			     "of that time have no device times",
			     MAX_WAIT_S);
	if (times->was_cut_off)
		trace_remark(
			trace, "device",
			"the runtime had not reported all device work when the trace ended, so "
			"the last of it is missing, and the last steps have no device times");
	if (times->was_crowded)
		trace_remark(trace, "device",
			     "more device work was waiting than can be kept, so some steps and "
			     "ranges have no device times; a shorter -i helps");
	if (times->lookups && texts_overflowed(lookups_texts(times->lookups)))
		trace_remark(trace, "device",
			     "the job ran too many different kernels, so later names are absent "
			     "from the rows");
}

static void collect(void *state)
{
	device_rows_collect(&((struct device_times *)state)->rows);
}

static void conclude(void *state)
{
	remark(state);
}

static void stop(void *state)
{
	struct device_times *times = state;

	while (times->clients) {
		times->clients->channel = NULL;
		drop_client(times, times->clients);
	}
	device_rows_clear(&times->rows);
	lookups_free(times->lookups);
	times->trace->device_times = NULL;
	free(times);
}

static void *start(struct trace *trace, enum method method, struct source_status *status)
{
	struct device_times *times = alloc_zeroed(1, sizeof(*times));

	(void)method;
	times->trace = trace;
	times->window_since_ns = INT64_MAX;
	device_rows_init(&times->rows, trace);
	trace->device_times = times;
	channels_listen(trace->channels, TOPIC_DEVICE,
			(struct channel_listener){ .context = times,
						   .source = "device",
						   .unit = "device_work",
						   .opened = on_opened,
						   .record = on_record,
						   .is_owed = is_owed,
						   .closed = on_closed });
	*status = (struct source_status){ .method = "library" };
	return times;
}

const struct source device_source = {
	.name = "device",
	.start = start,
	.process_forgotten = process_forgotten,
	.swept = swept,
	.collect = collect,
	.conclude = conclude,
	.stop = stop,
};
