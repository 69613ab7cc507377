/* Takes rows into the merged model, within its memory limit. */
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "analysis/cluster/model.h"
#include "model/alloc.h"

#define LATEST_NS (1LL << 62)
#define LONGEST_NS (1LL << 56)
#define LARGEST_NUMBER (1LL << 48)
#define LONGEST_TEXT 256

static enum column_id counter_columns[ARRAY_SIZE(((struct cluster_step *)0)->counters)];
static size_t counter_count;
static int counter_slots[COL_COUNT]; /* from 1 */

_Static_assert(STEP_AT_COUNTERS + ARRAY_SIZE(counter_columns) <= SERIES_WIDEST, "too wide");

size_t step_counter_columns(const enum column_id **ids)
{
	const struct kind *kind = &kinds[KIND_STEP];

	*ids = counter_columns;
	if (counter_count)
		return counter_count;
	for (size_t i = 0; i < kind->field_count; i++) {
		enum column_id column = kind->fields[i].column;

		if (kind->fields[i].role != ROLE_COUNTER || columns[column].type != TYPE_INTEGER ||
		    column == COL_STEPS || column == COL_DURATION_NS ||
		    counter_count == ARRAY_SIZE(counter_columns))
			continue;
		counter_columns[counter_count++] = column;
		counter_slots[column] = (int)counter_count;
	}
	return counter_count;
}

int step_counter_slot(enum column_id column)
{
	return counter_slots[column] - 1;
}

static int64_t within(const struct row *row, enum column_id column, int64_t least, int64_t most)
{
	if (!row_has(row, column))
		return UNKNOWN;

	int64_t value = row_integer(row, column);

	return value < least || value > most ? UNKNOWN : value;
}

static int64_t number_in(const struct row *row, enum column_id column)
{
	return within(row, column, 0, LARGEST_NUMBER);
}

static int64_t amount_in(const struct row *row, enum column_id column)
{
	return within(row, column, 0, LONGEST_NS);
}

static int64_t start_in(const struct row *row)
{
	return within(row, COL_START_NS, -LONGEST_NS, LONGEST_NS);
}

static int64_t time_of(const struct recording *recording, const struct row *row)
{
	int64_t since_ns = MIN(MAX(row->timestamp_ns, 0), LATEST_NS) - recording->origin_ns;

	return MIN(MAX(since_ns, -LONGEST_NS), LONGEST_NS);
}

/* Names, processes and groups have a quarter of the limit, and steps and calls the rest. */
static bool has_room(const struct cluster *cluster, size_t part)
{
	return cluster->texts.bytes + cluster->recordings.bytes + cluster->processes.bytes +
		       cluster->members.bytes + 2 * cluster->shape_numbers.bytes <
	       cluster->limit / 4 / part;
}

static const char *keep(struct cluster *cluster, const char *text)
{
	if (!text)
		return NULL;

	size_t size = strnlen(text, LONGEST_TEXT);
	const struct interned *kept = interner_find(&cluster->texts, text, size);

	if (!kept && has_room(cluster, 1))
		kept = interner_get(&cluster->texts, text, size);
	return kept ? kept->key : NULL;
}

static void keep_in(struct cluster *cluster, const char **text, const struct row *row,
		    enum column_id column)
{
	*text = keep(cluster, row_text(row, column)) ?: *text;
}

static void update(int64_t *value, int64_t known)
{
	if (known != UNKNOWN)
		*value = known;
}

static void add_header(struct cluster *cluster, const struct parts *parts, const struct row *row)
{
	const char *name = row_text(row, COL_RECORDING) ?: "";
	const struct interned *item = interner_find(&cluster->recordings, name, strlen(name));

	if (!item && has_room(cluster, 1)) {
		item = interner_text(&cluster->recordings, name);
		*(struct recording *)item->value = (struct recording){
			.name = item->key,
			.host = keep(cluster, row->host) ?: "",
			.origin_ns = MIN(MAX(parts->origin_ns, 0), LATEST_NS),
		};
	}
	cluster->is_rereading = parts->is_rereading;
	cluster->current = item ? item->value : NULL;
	if (item && parts_is_at_last(parts) && !parts->is_rereading)
		cluster->current->end_reason = NULL;
}

static struct rank *find_rank(const struct cluster *cluster, const struct recording *recording,
			      const struct row *row)
{
	struct process_key key = { recording, row_integer(row, COL_KEY) };
	const struct interned *item = interner_find(&cluster->processes, &key, sizeof(key));

	return item && row_has(row, COL_KEY) ? item->value : NULL;
}

static struct rank *new_rank(struct cluster *cluster, const struct row *row)
{
	struct process_key key = { cluster->current, row_integer(row, COL_KEY) };
	struct rank *rank = interner_get(&cluster->processes, &key, sizeof(key))->value;
	const enum column_id *ids;

	*rank = (struct rank){
		.is = { .host = cluster->current->host,
			.recording = cluster->current->name,
			.comm = "",
			.key = key.key,
			.pid = number_in(row, COL_PID),
			.rank = UNKNOWN,
			.world_size = UNKNOWN,
			.step_shift = UNKNOWN,
			.state_site = UNKNOWN,
			.state_ns = UNKNOWN,
			.is_silent = true },
		.recording = cluster->current,
		.parent_key = UNKNOWN,
		.joined_ns = time_of(cluster->current, row),
		.blind_until_ns = UNKNOWN,
		.first_ns = INT64_MAX,
		.last_ns = UNKNOWN,
		.steps = { .width = STEP_AT_COUNTERS + step_counter_columns(&ids),
			   .time_at = STEP_AT_START },
		.rows = { .width = BATCH_ROW_WIDTH, .time_at = BATCH_SEEN },
		.cluster = cluster,
	};
	*ARRAY_PUSH(cluster->ranks, cluster->rank_count, cluster->rank_capacity) = rank;
	return rank;
}

static struct rank *get_rank(struct cluster *cluster, const struct row *row)
{
	struct rank *rank = find_rank(cluster, cluster->current, row);

	if (rank || !row_has(row, COL_KEY))
		return rank;
	if (has_room(cluster, 1))
		return new_rank(cluster, row);
	cluster->refused_rows++;
	return NULL;
}

static void note_activity(struct rank *rank, int64_t from_ns, int64_t until_ns)
{
	rank->is.is_silent = false;
	rank->first_ns = MIN(rank->first_ns, from_ns);
	rank->last_ns = MAX(rank->last_ns, until_ns);
}

static void describe(struct cluster *cluster, struct rank *rank, const struct row *row)
{
	keep_in(cluster, &rank->is.comm, row, COL_COMM);
	keep_in(cluster, &rank->job_name, row, COL_JOB);
	update(&rank->is.rank, within(row, COL_RANK, 0, CLUSTER_MOST_RANKS - 1));
	update(&rank->is.world_size, within(row, COL_WORLD_SIZE, 1, CLUSTER_MOST_RANKS));
	update(&rank->parent_key, number_in(row, COL_PARENT_KEY));
	rank->joined_ns = MIN(rank->joined_ns, time_of(rank->recording, row));
}

/* A rank's helpers inherit its number, and must leave room for those that do the work. */
static void add_process(struct cluster *cluster, const struct row *row)
{
	struct rank *rank = find_rank(cluster, cluster->current, row);
	const char *origin = row_text(row, COL_ORIGIN) ?: "";

	if (!rank && row_has(row, COL_RANK) && row_has(row, COL_KEY) && has_room(cluster, 2))
		rank = new_rank(cluster, row);
	if (!rank)
		return;
	describe(cluster, rank, row);
	rank->is_new |= !row_boolean(row, COL_REPEATED) &&
			(!strcmp(origin, "fork") || !strcmp(origin, "exec"));
}

void cluster_describe(struct cluster *cluster, const struct row *process)
{
	const char *name = row_text(process, COL_RECORDING) ?: "";
	const struct interned *recording = interner_find(&cluster->recordings, name, strlen(name));
	struct rank *rank = recording ? find_rank(cluster, recording->value, process) : NULL;

	if (rank)
		describe(cluster, rank, process);
}

static struct member *get_member(struct cluster *cluster, struct rank *rank, const struct row *row)
{
	struct member_key key = { rank, number_in(row, COL_GROUP) };

	if (!rank || key.number == UNKNOWN)
		return NULL;

	const struct interned *item = interner_find(&cluster->members, &key, sizeof(key));

	if (item)
		return item->value;
	if (!has_room(cluster, 1)) {
		cluster->refused_rows++;
		return NULL;
	}

	struct member *member = interner_get(&cluster->members, &key, sizeof(key))->value;

	*member = (struct member){
		.is = { .rank = &rank->is,
			.number = key.number,
			.own_rank = UNKNOWN,
			.sequence_shift = UNKNOWN,
			.last = { .member = &member->is,
				  .sequence = UNKNOWN,
				  .step = UNKNOWN,
				  .tid = UNKNOWN,
				  .peer = UNKNOWN,
				  .bytes = UNKNOWN,
				  .start_ns = UNKNOWN,
				  .duration_ns = UNKNOWN } },
		.rank = rank,
		.runtime = "",
		.size = UNKNOWN,
		.first_ns = time_of(rank->recording, row),
		.batches.width = BATCH_WIDTH,
		.events.width = BATCH_WIDTH,
	};
	*ARRAY_PUSH(rank->is.members, rank->is.member_count, rank->member_capacity) = &member->is;
	return member;
}

static void add_group(struct cluster *cluster, const struct row *row)
{
	struct member *member = get_member(cluster, get_rank(cluster, row), row);

	if (!member)
		return;
	keep_in(cluster, &member->runtime, row, COL_RUNTIME);
	keep_in(cluster, &member->identity, row, COL_IDENTITY);
	keep_in(cluster, &member->name, row, COL_NAME);
	update(&member->size, within(row, COL_SIZE, 1, CLUSTER_MOST_RANKS));
	update(&member->is.own_rank, within(row, COL_OWN_RANK, 0, CLUSTER_MOST_RANKS - 1));
	member->first_ns = MIN(member->first_ns, time_of(cluster->current, row));
}

static void append(struct cluster *cluster, struct rank *rank, struct series *series,
		   const int64_t *values)
{
	size_t before = series->bytes;

	series_append(series, values);
	cluster->series_bytes += series->bytes - before;
	limit_keep(cluster, rank);
}

static void add_step(struct cluster *cluster, const struct row *row)
{
	int64_t values[SERIES_WIDEST] = {
		[STEP_AT_NUMBER] = number_in(row, COL_STEP),
		[STEP_AT_START] = start_in(row),
		[STEP_AT_DURATION] = amount_in(row, COL_DURATION_NS),
		[STEP_AT_STEPS] = within(row, COL_STEPS, 1, LARGEST_NUMBER),
		[STEP_AT_FLAGS] = (row_boolean(row, COL_PARTIAL) ? STEP_IS_PARTIAL : 0) |
				  (row_boolean(row, COL_ESTIMATED) ? STEP_IS_ESTIMATED : 0),
	};

	for (size_t i = 0; i < STEP_AT_COUNTERS; i++)
		if (values[i] == UNKNOWN)
			return;

	struct rank *rank = get_rank(cluster, row);

	if (!rank)
		return;
	for (size_t i = 0; i < counter_count; i++)
		values[STEP_AT_COUNTERS + i] = amount_in(row, counter_columns[i]);
	if (!rank->is.boundary)
		keep_in(cluster, &rank->is.boundary, row, COL_BOUNDARY);
	update(&rank->is.rank, within(row, COL_RANK, 0, CLUSTER_MOST_RANKS - 1));
	note_activity(rank, values[STEP_AT_START],
		      values[STEP_AT_START] + values[STEP_AT_DURATION]);
	append(cluster, rank, &rank->steps, values);
}

static int64_t shape_number(struct cluster *cluster, const struct row *row)
{
	struct shape shape = {
		keep(cluster, row_text(row, COL_OP)), keep(cluster, row_text(row, COL_DATATYPE)),
		amount_in(row, row->kind == KIND_EVENT ? COL_BYTES : COL_SIZE_CLASS_BYTES)
	};

	if (row->kind == KIND_EVENT && shape.size_class > 0)
		shape.size_class = 1LL << (63 - __builtin_clzll((uint64_t)shape.size_class));

	const struct interned *item = interner_find(&cluster->shape_numbers, &shape, sizeof(shape));

	if (item)
		return (int64_t)item->number;
	if (!shape.op || !has_room(cluster, 1))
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

static void add_other_wait(const struct cluster *cluster, const struct row *row)
{
	struct rank *rank = find_rank(cluster, cluster->current, row);
	int64_t wait_ns = MAX(amount_in(row, COL_HOST_TOTAL_NS), 0);

	if (rank && !cluster->is_rereading)
		rank->is.other_wait_ns = MIN(rank->is.other_wait_ns + wait_ns, LONGEST_NS);
}

static void add_state(struct cluster *cluster, const struct row *row)
{
	struct rank *rank = find_rank(cluster, cluster->current, row);
	int64_t time_ns = time_of(cluster->current, row);

	if (!rank || !row_has(row, COL_STATE) || time_ns < rank->is.state_ns)
		return;
	rank->is.state = keep(cluster, row_text(row, COL_STATE));
	rank->is.state_site = number_in(row, COL_SITE);
	rank->is.state_ns = time_ns;
}

static void add_calls(struct cluster *cluster, const struct row *row)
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
	struct rank *rank = get_rank(cluster, row);
	struct member *member = get_member(cluster, rank, row);
	int64_t time_ns = values[BATCH_START] == UNKNOWN ? values[BATCH_SEEN] : values[BATCH_START];

	if (rank)
		note_activity(rank, time_ns,
			      values[BATCH_CALLS] > 1 && !rank->is.boundary ? values[BATCH_SEEN]
									    : time_ns);
	cluster->current->has_losses |= row_boolean(row, COL_OTHER);
	if (rank && !is_event && values[BATCH_CALLS] && values[BATCH_SEQUENCE] == UNKNOWN)
		add_other_wait(cluster, row);
	/* A row of no calls has the returns of calls that began in an earlier interval. */
	if (!member || values[BATCH_SHAPE] == UNKNOWN ||
	    (values[BATCH_CALLS] && values[BATCH_SEQUENCE] == UNKNOWN))
		return;
	if (!is_event)
		note_last(member, &cluster->shapes[values[BATCH_SHAPE]], values,
			  number_in(row, COL_SEQUENCE));
	values[BATCH_REST] = total_ns == UNKNOWN ? 0 : total_ns - values[BATCH_LONGEST];
	if (!values[BATCH_CALLS] || values[BATCH_START] != UNKNOWN)
		append(cluster, rank, &rank->rows, values);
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

static void add_pending(struct cluster *cluster, const struct row *row)
{
	struct rank *rank = get_rank(cluster, row);
	struct cluster_call call = {
		.op = keep(cluster, row_text(row, COL_OP)),
		.datatype = keep(cluster, row_text(row, COL_DATATYPE)),
		.category = keep(cluster, row_text(row, COL_CATEGORY)) ?: "",
		.api = keep(cluster, row_text(row, COL_API)),
		.member = (struct cluster_member *)get_member(cluster, rank, row),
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

static bool says(const struct row *row, enum column_id column, const char *text)
{
	return !strcmp(row_text(row, column) ?: "", text);
}

static void add_caveat(struct cluster *cluster, const struct row *row)
{
	struct recording *recording = cluster->current;
	struct rank *rank = find_rank(cluster, recording, row);

	if (row->kind == KIND_LOSS)
		recording->has_losses |=
			says(row, COL_SOURCE, "calls") || says(row, COL_UNIT, "rows");
	else if (row->kind == KIND_BLIND && rank)
		rank->blind_until_ns = MAX(rank->blind_until_ns,
					   shifted(start_in(row), amount_in(row, COL_DURATION_NS)));
	else if (row->kind != KIND_THINNED || !says(row, COL_SOURCE, "calls"))
		return;
	else if (rank)
		rank->is.is_thinned = true;
	else
		recording->is_thinned |= !row_has(row, COL_KEY);
}

void cluster_add(struct cluster *cluster, const struct parts *parts, const struct row *row)
{
	if (row->kind == KIND_HEADER)
		add_header(cluster, parts, row);

	struct recording *recording = cluster->current;

	if (!recording) {
		cluster->refused_rows += row->kind == KIND_STEP || row->kind == KIND_COLLECTIVE;
		return;
	}
	recording->end_ns = MAX(recording->end_ns, time_of(recording, row));
	switch (row->kind) {
	case KIND_PROCESS:
		add_process(cluster, row);
		break;
	case KIND_GROUP:
		add_group(cluster, row);
		break;
	case KIND_STEP:
		add_step(cluster, row);
		break;
	case KIND_EVENT:
	case KIND_COLLECTIVE:
		if (row->kind == KIND_COLLECTIVE || says(row, COL_CATEGORY, "collective"))
			add_calls(cluster, row);
		break;
	case KIND_SYNC:
		add_other_wait(cluster, row);
		break;
	case KIND_SITE:
		add_state(cluster, row);
		break;
	case KIND_PENDING:
		add_pending(cluster, row);
		break;
	case KIND_LOSS:
	case KIND_BLIND:
	case KIND_THINNED:
		add_caveat(cluster, row);
		break;
	case KIND_END:
		if (parts_is_at_last(parts))
			recording->end_reason = keep(cluster, row_text(row, COL_REASON));
		break;
	default:
		break;
	}
}
