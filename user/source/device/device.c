/* The device source: true times of kernels, copies and collectives, from the in-process library. */
#include "source/device/device.h"

#include <inttypes.h>
#include <stdlib.h>
#include <sys/param.h>

#include "model/alloc.h"
#include "model/clock.h"
#include "source/calls/call_sums.h"
#include "source/calls/lookups.h"
#include "source/device/device_rows.h"
#include "source/device/timeline.h"
#include "source/inject/channels.h"
#include "source/ledger.h"

#define MAX_WAIT_S 10
/* A runtime says that it has begun during its first launch, not before it. */
#define FIRST_WORD_NS (100 * NS_PER_MS)

/* A process that has the library. */
struct client {
	uint32_t key;
	struct device_times *times;
	struct process *process;
	struct channel *channel; /* NULL once it has closed */
	struct device_timeline timeline;
	int64_t settled_ns[DEVICE_RUNTIMES]; /* 0 for one that is not in use */
	int64_t began_ns;		     /* when the first was; INT64_MAX before */
	int64_t covered_ns;		     /* earlier work may have gone unseen */
	uint64_t drops;
	bool has_malformed; /* since the last sweep */
	bool has_ended;
	UT_hash_handle hh;
};

struct device_times {
	struct trace *trace;
	struct device_rows rows;
	struct lookups *lookups; /* NULL until there is a name */
	struct client *clients;
	/* The window of steps, for the processes that have none of their own. */
	int64_t window_since_ns, window_until_ns;
	uint64_t malformed, belated;
	bool was_stalled, was_crowded;
};

static struct client *client_of(const struct device_times *times, const struct process *process)
{
	struct client *client = NULL;

	if (times)
		HASH_FIND(hh, times->clients, &process->key, sizeof(process->key), client);
	return client;
}

static bool is_active(const struct client *client)
{
	return client->began_ns != INT64_MAX;
}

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

	(void)context;
	if (!client)
		return;
	notice_losses(client);
	client->channel = NULL;
}

void device_times_boundary(struct device_times *times, const struct hit *hit)
{
	struct client *client = client_of(times, hit->process);

	if (!times)
		return;
	if (hit->epoch)
		times->window_since_ns = MIN(times->window_since_ns, hit->time_ns);
	times->window_until_ns = hit->epoch ? INT64_MAX : hit->time_ns;
	if (client)
		device_timeline_begin_step(&client->timeline, hit->epoch,
					   hit->epoch ? (int64_t)hit->stack : NO_STEP,
					   hit->time_ns);
}

static struct host_span *open_span(struct client *client, enum host_role role,
				   const struct span *span)
{
	return device_timeline_open(&client->timeline, role, span->tid, span->start_ns);
}

static struct host_span *open_collective(struct client *client, const struct span *span)
{
	struct host_span *call = open_span(client, HOST_COLLECTIVE, span);
	struct call_key key = call_key_of(span, KIND_COLLECTIVE);

	if (!call)
		return NULL;
	call->op = key.op;
	call->datatype = key.datatype;
	call->group = key.group;
	call->step = key.step;
	call->size_class = key.size_class;
	call->bytes = span->call.bytes;
	call->sequence = span->sequence;
	call->stream = span->call.stream;
	return call;
}

static bool ends_group(const struct span *span)
{
	return span->call.role == CALL_RANGE && span->call.phase == STEP_PHASE_COMMUNICATION &&
	       span->api && strstr(span->api, "GroupEnd");
}

void device_times_enter(struct device_times *times, struct span *span)
{
	struct client *client = client_of(times, span->process);
	enum call_role role = span->call.role;

	if (!client || client->has_ended)
		return;
	if (role == CALL_COLLECTIVE && span->call.has_stream && !span->hidden)
		span->device_call = open_collective(client, span);
	else if (ends_group(span))
		span->device_call = open_span(client, HOST_GROUP_END, span);
	else if (span->call.phase == STEP_PHASE_BACKWARD)
		span->device_call = open_span(client, HOST_BACKWARD, span);
	if (span->hidden || (role != CALL_RANGE && role != CALL_PUSH && role != CALL_START))
		return;
	span->device_range = open_span(client, HOST_RANGE, span);
	if (span->device_range) {
		span->device_range->name = span->call.name;
		span->device_range->domain = span->call.domain;
	}
}

static void close_span(struct host_span *span, int64_t duration_ns)
{
	if (!span)
		return;
	span->end_ns = span->start_ns + MAX(duration_ns, 0);
	span->is_spoilt |= duration_ns < 0;
}

void device_times_leave(struct device_times *times, struct span *span, int64_t duration_ns)
{
	if (!client_of(times, span->process))
		return;
	close_span(span->device_call, duration_ns);
	close_span(span->device_range, duration_ns);
}

bool device_times_are_due(const struct device_times *times, const struct process *process,
			  const struct step_span *step)
{
	const struct client *client = client_of(times, process);

	return client && is_active(client) && client->timeline.horizon_ns < step->end_ns;
}

void device_times_fill(const struct device_times *times, const struct process *process,
		       const struct step_span *span, struct row *row)
{
	const struct client *client = client_of(times, process);
	const struct timed_step *step =
		client && span->end_ns > client->began_ns
			? step_shares_known(&client->timeline.steps, span->start_ns, span->end_ns)
			: NULL;

	if (!step)
		return;
	row_set_figures(row, &step->figures);
	row_set_integer(row, COL_DEVICES, step->devices);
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
	device_timeline_spoil(timeline, timeline->horizon_ns, MIN(client->covered_ns, horizon_ns));
	device_timeline_advance(timeline, horizon_ns);
}

static void end_client(struct client *client)
{
	struct device_timeline *timeline = &client->timeline;
	int64_t end_ns = client->process->end_ns;

	device_timeline_spoil(timeline, timeline->horizon_ns, MIN(client->covered_ns, end_ns));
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
