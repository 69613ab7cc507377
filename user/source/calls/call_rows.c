/* Sums calls into their rows, and writes events. */
#include "source/calls/call_rows.h"

#include <stdlib.h>

#include "model/alloc.h"
#include "source/calls/call_sums.h"
#include "source/calls/ranges.h"
#include "source/ledger.h"
#include "source/overhead/lane.h"

struct call_rows {
	struct trace *trace;
	struct sums *ranges;
	struct sums *sums[KIND_COUNT];
	int64_t groups;
};

/* KIND_HEADER, which is 0, for a role that has no row. */
static const enum kind_id kind_of_role[CALL_ROLE_COUNT] = {
	[CALL_LAUNCH] = KIND_LAUNCH,
	[CALL_COPY] = KIND_COPY,
	[CALL_ALLOCATE] = KIND_DEVICE_MEMORY,
	[CALL_FREE] = KIND_DEVICE_MEMORY,
	[CALL_SYNC] = KIND_SYNC,
	[CALL_COLLECTIVE] = KIND_COLLECTIVE,
	[CALL_MARK] = KIND_MARK,
	[CALL_RANGE] = KIND_RANGE,
	[CALL_PUSH] = KIND_RANGE,
	[CALL_START] = KIND_RANGE,
};

const char *call_rows_category(enum call_role role)
{
	return kinds[kind_of_role[role]].name;
}

static struct call_sum *sum_of(struct call_rows *rows, const struct span *span)
{
	enum kind_id kind = kind_of_role[span->call.role];
	struct call_key key = call_key_of(span, kind);

	if (!rows->sums[kind])
		rows->sums[kind] = call_sums_new(rows->trace);
	return sums_value(rows->sums[kind], &key);
}

static int64_t announce_group(struct call_rows *rows, const struct span *span, struct group *group)
{
	struct row row;

	if (group->number && group->written.identity == group->identity &&
	    group->written.name == group->name && group->written.size == group->size &&
	    group->written.rank == group->rank)
		return group->number;
	if (!group->number)
		group->number = ++rows->groups;
	group->written.identity = group->identity;
	group->written.name = group->name;
	group->written.size = group->size;
	group->written.rank = group->rank;

	row_init(&row, KIND_GROUP);
	row_set_process(&row, span->label);
	row_set_integer(&row, COL_GROUP, group->number);
	row_set_text(&row, COL_RUNTIME, group->runtime);
	row_set_text(&row, COL_IDENTITY, group->identity);
	row_set_text(&row, COL_NAME, group->name);
	row_set_known(&row, COL_SIZE, group->size);
	row_set_known(&row, COL_OWN_RANK, group->rank);
	trace_put_at(rows->trace, &row, span->start_ns);
	return group->number;
}

static void number_collective(struct call_rows *rows, struct span *span)
{
	struct group *group = span->call.group;

	span->sequence = span->call.sequence;
	span->own_sequence = span->sequence >= 0;
	if (group && !span->own_sequence && !span->call.point_to_point)
		span->sequence = group->calls++;
	ledger_count(rows->trace->ledger, span->process, span->epoch, STEP_COLLECTIVES, 1);
	if (span->call.bytes >= 0)
		ledger_count(rows->trace->ledger, span->process, span->epoch, STEP_COLLECTIVE_BYTES,
			     (uint64_t)span->call.bytes);
}

static void count_call(struct call_sum *sum, const struct span *span)
{
	enum call_role role = span->call.role;

	if (role == CALL_COLLECTIVE && !sum->calls)
		sum->start_ns = span->start_ns;
	sum->calls++;
	if (span->call.bytes >= 0 && role != CALL_LAUNCH && role != CALL_SYNC &&
	    role != CALL_MARK) {
		sum->bytes += (uint64_t)span->call.bytes;
		sum->sized_calls++;
	}
	if (span->sequence < 0)
		return;
	if (!sum->numbered_calls++)
		sum->first_sequence = span->sequence;
	sum->last_sequence = span->sequence;
	sum->own_sequence = span->own_sequence;
}

static bool is_filtered_out(const struct call_rows *rows, const struct span *span)
{
	enum kind_id kind = kind_of_role[span->call.role];
	const char *domain = span->call.domain ? span->call.domain : "default";

	return (kind == KIND_LAUNCH || kind == KIND_MARK || kind == KIND_RANGE) &&
	       !name_filter_passes(&rows->trace->settings->filter, span->call.name,
				   span->is_marker ? domain : NULL);
}

void call_rows_begin(struct call_rows *rows, struct span *span)
{
	const struct call *call = &span->call;

	span->group = call->group ? announce_group(rows, span, call->group) : -1;
	span->sequence = -1;
	if (span->hidden)
		return;
	if (call->role == CALL_LAUNCH) {
		ledger_count(rows->trace->ledger, span->process, span->epoch, STEP_LAUNCHES, 1);
		lane_count(span->lane, AMOUNT_CALLS, 1);
	}
	if (call->role == CALL_COLLECTIVE)
		number_collective(rows, span);
	if (call->tokens >= 0)
		ledger_count(rows->trace->ledger, span->process, span->epoch, STEP_TOKENS,
			     (uint64_t)call->tokens);
	span->hidden = !kind_of_role[call->role] || is_filtered_out(rows, span);
	if (span->hidden)
		return;
	if (kind_of_role[call->role] == KIND_RANGE)
		ranges_begin(rows->ranges, &(struct range_key){ span->label, call->name,
								call->domain, span->lane });
	else
		count_call(sum_of(rows, span), span);
}

void call_rows_count_launches(struct call_rows *rows, struct process *process, uint32_t epoch,
			      const char *name, uint64_t calls)
{
	struct span span = { .label = trace_label(rows->trace, process),
			     .call = { .role = CALL_LAUNCH, .name = name } };

	ledger_count(rows->trace->ledger, process, epoch, STEP_LAUNCHES, calls);
	if (!is_filtered_out(rows, &span))
		sum_of(rows, &span)->calls += calls;
}

static void put_one(struct call_rows *rows, enum kind_id kind, const struct span *span,
		    int64_t duration_ns)
{
	struct call_key key = call_key_of(span, kind);
	struct row row;

	row_init(&row, kind);

	json_t *borrowed = row_set_call(&row, &key);

	row_set_integer(&row, COL_TID, span->tid);
	row_set_text(&row, COL_CATEGORY, call_rows_category(span->call.role));
	row_set_known(&row, COL_SEQUENCE, span->sequence);
	row_set_known(&row, COL_PEER, span->call.peer);
	row_set_known(&row, COL_BYTES, span->call.bytes);
	row_set_integer(&row, COL_START_NS, trace_offset_ns(rows->trace, span->start_ns));
	row_set_known(&row, COL_DURATION_NS, duration_ns);
	trace_put_at(rows->trace, &row, span->start_ns + (duration_ns > 0 ? duration_ns : 0));
	json_decref(borrowed);
}

void call_rows_end(struct call_rows *rows, const struct span *span, const struct ended_call *end)
{
	static const struct ended_call untimed = { .end = END_UNTIMED };
	const struct call *call = &span->call;
	bool timed = end && end->end == END_RETURNED;

	if (span->hidden)
		return;
	if (kind_of_role[call->role] == KIND_RANGE) {
		ranges_end(rows->ranges,
			   &(struct range_key){ span->label, call->name, call->domain, span->lane },
			   end ? end : &untimed);
	} else if (timed && call->role != CALL_MARK) {
		struct call_sum *sum = sum_of(rows, span);

		sum->returns++;
		sum->total_ns += end->duration_ns;
		if (end->duration_ns > sum->max_ns)
			sum->max_ns = end->duration_ns;
	}
	if (rows->trace->settings->events)
		put_one(rows, KIND_EVENT, span, timed ? (int64_t)end->duration_ns : -1);
}

void call_rows_put_pending(struct call_rows *rows, const struct span *span)
{
	int64_t waited_ns = rows->trace->interval_end_ns - span->start_ns;

	if (call_can_hang(span->call.role) && !span->hidden &&
	    waited_ns >= rows->trace->settings->interval_ns)
		put_one(rows, KIND_PENDING, span, waited_ns);
}

void call_rows_collect(struct call_rows *rows)
{
	for (size_t kind = 0; kind < KIND_COUNT; kind++)
		if (rows->sums[kind])
			sums_flush(rows->sums[kind], rows->trace);
	sums_flush(rows->ranges, rows->trace);
}

struct call_rows *call_rows_new(struct trace *trace)
{
	struct call_rows *rows = alloc_zeroed(1, sizeof(*rows));

	rows->trace = trace;
	rows->ranges = ranges_new(trace);
	return rows;
}

void call_rows_free(struct call_rows *rows)
{
	if (!rows)
		return;
	for (size_t kind = 0; kind < KIND_COUNT; kind++)
		sums_free(rows->sums[kind]);
	sums_free(rows->ranges);
	free(rows);
}
