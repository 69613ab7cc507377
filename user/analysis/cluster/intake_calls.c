/* Takes collective, event and pending rows into the merged model. */
#include "analysis/cluster/intake.h"
#include "model/alloc.h"

static int64_t shape_number(struct cluster *cluster, const struct row *row)
{
	bool is_one_call = row->kind != KIND_COLLECTIVE;
	struct shape shape = { intake_keep(cluster, row_text(row, COL_OP)),
			       intake_keep(cluster, row_text(row, COL_DATATYPE)),
			       amount_in(row, is_one_call ? COL_BYTES : COL_SIZE_CLASS_BYTES) };

	if (is_one_call && shape.size_class > 0)
		shape.size_class = 1LL << (63 - __builtin_clzll((uint64_t)shape.size_class));

	const struct interned *item = interner_find(&cluster->shape_numbers, &shape, sizeof(shape));

	if (item)
		return (int64_t)item->number;
	if (!shape.op || !intake_has_room(cluster, 1))
		return UNKNOWN;
	*ARRAY_PUSH(cluster->shapes, cluster->shape_count, cluster->shape_capacity) = shape;
	return (int64_t)interner_get(&cluster->shape_numbers, &shape, sizeof(shape))->number;
}

/* Once a runtime has given numbers of its own, those that count from the attach say nothing. */
static void note_last(struct member *member, const struct shape *shape, const int64_t *values,
		      int64_t sequence)
{
	struct cluster_call *last = &member->is.last;
	bool is_runtimes = values[BATCH_FLAGS] & BATCH_HAS_RUNTIME_SEQUENCE;

	if (sequence == UNKNOWN)
		return;
	if (is_runtimes && !member->is.has_runtime_sequence) {
		member->is.has_runtime_sequence = true;
		last->sequence = UNKNOWN;
	}
	if ((member->is.has_runtime_sequence && !is_runtimes) || sequence <= last->sequence)
		return;
	last->op = shape->op;
	last->datatype = shape->datatype;
	last->sequence = sequence;
	last->step = values[BATCH_STEP];
	last->start_ns = sequence == values[BATCH_SEQUENCE] ? values[BATCH_START] : UNKNOWN;
	last->seen_ns = values[BATCH_SEEN];
}

void intake_other_wait(const struct cluster *cluster, const struct row *row)
{
	struct rank *rank = intake_find_rank(cluster, cluster->current, row);
	int64_t wait_ns = MAX(amount_in(row, COL_HOST_TOTAL_NS), 0);

	if (rank && !cluster->is_rereading)
		rank->is.other_wait_ns = MIN(rank->is.other_wait_ns + wait_ns, LONGEST_NS);
}

void intake_calls(struct cluster *cluster, const struct row *row)
{
	bool is_event = row->kind == KIND_EVENT;
	const char *origin = row_text(row, COL_SEQUENCE_ORIGIN);
	int64_t total_ns = amount_in(row, is_event ? COL_DURATION_NS : COL_HOST_TOTAL_NS);
	int64_t longest_ns = is_event ? total_ns : amount_in(row, COL_HOST_MAX_NS);
	int64_t values[BATCH_ROW_WIDTH] = {
		[BATCH_SEQUENCE] = number_in(row, is_event ? COL_SEQUENCE : COL_FIRST_SEQUENCE),
		[BATCH_START] = start_in(row),
		[BATCH_SHAPE] = shape_number(cluster, row),
		[BATCH_STEP] = number_in(row, COL_STEP),
		[BATCH_BYTES] = amount_in(row, COL_BYTES),
		[BATCH_LONGEST] = longest_ns == UNKNOWN ? total_ns : MIN(longest_ns, total_ns),
		[BATCH_CALLS] = is_event ? 1 : MAX(number_in(row, COL_CALLS), 0),
		[BATCH_RETURNS] =
			is_event ? total_ns != UNKNOWN : MAX(number_in(row, COL_RETURNS), 0),
		[BATCH_FLAGS] = is_event			       ? BATCH_IS_EVENT
				: origin && !strcmp(origin, "runtime") ? BATCH_HAS_RUNTIME_SEQUENCE
								       : 0,
		[BATCH_GROUP] = number_in(row, COL_GROUP),
		[BATCH_SEEN] = time_of(cluster->current, row),
	};
	struct rank *rank = intake_get_rank(cluster, row);
	struct member *member = intake_get_member(cluster, rank, row);
	int64_t time_ns = values[BATCH_START] == UNKNOWN ? values[BATCH_SEEN] : values[BATCH_START];

	if (rank)
		note_activity(rank, time_ns,
			      values[BATCH_CALLS] > 1 && !rank->is.boundary ? values[BATCH_SEEN]
									    : time_ns);
	cluster->current->has_losses |= row_boolean(row, COL_OTHER);
	if (rank && !is_event && values[BATCH_CALLS] && values[BATCH_SEQUENCE] == UNKNOWN)
		intake_other_wait(cluster, row);
	/* A row of no calls has the returns of calls that began in an earlier interval. */
	if (!member || values[BATCH_SHAPE] == UNKNOWN ||
	    (values[BATCH_CALLS] && values[BATCH_SEQUENCE] == UNKNOWN))
		return;
	if (!is_event)
		note_last(member, &cluster->shapes[values[BATCH_SHAPE]], values,
			  number_in(row, COL_SEQUENCE));
	values[BATCH_REST] = total_ns == UNKNOWN ? 0 : total_ns - values[BATCH_LONGEST];
	if (!values[BATCH_CALLS] || values[BATCH_START] != UNKNOWN)
		intake_append(cluster, rank, &rank->rows, values);
}

/* Such a row comes long after its calls, so it is no sign of the host's activity. */
void intake_device_calls(struct cluster *cluster, const struct row *row)
{
	bool is_event = row->kind == KIND_DEVICE_EVENT;
	int64_t total_ns = amount_in(row, is_event ? COL_DURATION_NS : COL_DEVICE_TOTAL_NS);
	int64_t calls = is_event ? 1 : number_in(row, COL_DEVICE_CALLS);
	int64_t seen_ns = time_of(cluster->current, row);
	int64_t values[BATCH_ROW_WIDTH] = {
		[BATCH_SEQUENCE] =
			number_in(row, is_event ? COL_SEQUENCE : COL_DEVICE_FIRST_SEQUENCE),
		[BATCH_START] = start_in(row) == UNKNOWN ? seen_ns : start_in(row),
		[BATCH_SHAPE] = shape_number(cluster, row),
		[BATCH_STEP] = number_in(row, COL_STEP),
		[BATCH_BYTES] = amount_in(row, is_event ? COL_BYTES : COL_DEVICE_BYTES),
		[BATCH_LONGEST] = total_ns,
		[BATCH_CALLS] = calls,
		[BATCH_RETURNS] = calls,
		[BATCH_FLAGS] = is_event ? BATCH_IS_EVENT : 0,
		[BATCH_GROUP] = number_in(row, COL_GROUP),
		[BATCH_SEEN] = seen_ns,
		[BATCH_IS_ON_DEVICE] = true,
	};
	struct rank *rank = intake_find_rank(cluster, cluster->current, row);

	if (calls > 0 && total_ns > 0 && values[BATCH_SEQUENCE] != UNKNOWN &&
	    values[BATCH_SHAPE] != UNKNOWN && intake_get_member(cluster, rank, row))
		intake_append(cluster, rank, &rank->rows, values);
}

/* The place of that thread's last call, or of the oldest. */
static struct cluster_call *pending_place(struct rank *rank, int64_t tid)
{
	struct cluster_call *oldest = rank->pending;

	for (size_t i = 0; i < rank->pending_count; i++) {
		if (rank->pending[i].tid == tid)
			return &rank->pending[i];
		if (rank->pending[i].seen_ns < oldest->seen_ns)
			oldest = &rank->pending[i];
	}
	if (rank->pending_count == MOST_PENDING)
		return oldest;
	if (!rank->pending)
		rank->pending = alloc_zeroed(MOST_PENDING, sizeof(*rank->pending));
	rank->pending[rank->pending_count].seen_ns = UNKNOWN;
	return &rank->pending[rank->pending_count++];
}

void intake_pending(struct cluster *cluster, const struct row *row)
{
	struct rank *rank = intake_get_rank(cluster, row);
	struct cluster_call call = {
		.op = intake_keep(cluster, row_text(row, COL_OP)),
		.datatype = intake_keep(cluster, row_text(row, COL_DATATYPE)),
		.category = intake_keep(cluster, row_text(row, COL_CATEGORY)) ?: "",
		.api = intake_keep(cluster, row_text(row, COL_API)),
		.member = (struct cluster_member *)intake_get_member(cluster, rank, row),
		.sequence = number_in(row, COL_SEQUENCE),
		.step = number_in(row, COL_STEP),
		.tid = number_in(row, COL_TID),
		.peer = number_in(row, COL_PEER),
		.bytes = amount_in(row, COL_BYTES),
		.start_ns = start_in(row),
		.seen_ns = time_of(cluster->current, row),
		.duration_ns = amount_in(row, COL_DURATION_NS),
		.is_before_attach = row_boolean(row, COL_BEFORE_ATTACH),
	};

	if (!rank)
		return;

	struct cluster_call *place = pending_place(rank, call.tid);

	if (call.seen_ns >= place->seen_ns)
		*place = call;
	note_activity(rank, call.start_ns == UNKNOWN ? call.seen_ns : call.start_ns, call.seen_ns);
}
