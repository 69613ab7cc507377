/* Tells a process's timeline of its steps, ranges and collectives, and gives steps their figures.
 */
#include "source/device/host_side.h"

#include <sys/param.h>

#include "source/calls/call_sums.h"
#include "source/device/state.h"
#include "source/ledger.h"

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
