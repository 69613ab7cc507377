/* Takes rows into the merged model, within its memory limit. */
#include "analysis/cluster/intake.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "model/alloc.h"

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

/* Names, processes and groups have a quarter of the limit, and steps and calls the rest. */
bool intake_has_room(const struct cluster *cluster, size_t part)
{
	return cluster->texts.bytes + cluster->recordings.bytes + cluster->processes.bytes +
		       cluster->members.bytes + 2 * cluster->shape_numbers.bytes <
	       cluster->limit / 4 / part;
}

const char *intake_keep(struct cluster *cluster, const char *text)
{
	if (!text)
		return NULL;

	size_t size = strnlen(text, LONGEST_TEXT);
	const struct interned *kept = interner_find(&cluster->texts, text, size);

	if (!kept && intake_has_room(cluster, 1))
		kept = interner_get(&cluster->texts, text, size);
	return kept ? kept->key : NULL;
}

static void keep_in(struct cluster *cluster, const char **text, const struct row *row,
		    enum column_id column)
{
	*text = intake_keep(cluster, row_text(row, column)) ?: *text;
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

	if (!item && intake_has_room(cluster, 1)) {
		item = interner_text(&cluster->recordings, name);
		*(struct recording *)item->value = (struct recording){
			.name = item->key,
			.host = intake_keep(cluster, row->host) ?: "",
			.origin_ns = MIN(MAX(parts->origin_ns, 0), LATEST_NS),
		};
	}
	cluster->is_rereading = parts->is_rereading;
	cluster->current = item ? item->value : NULL;
	if (item && parts_is_at_last(parts) && !parts->is_rereading)
		cluster->current->end_reason = NULL;
}

struct rank *intake_find_rank(const struct cluster *cluster, const struct recording *recording,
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
	*POINTER_PUSH(cluster->ranks, cluster->rank_count, cluster->rank_capacity) = rank;
	return rank;
}

struct rank *intake_get_rank(struct cluster *cluster, const struct row *row)
{
	struct rank *rank = intake_find_rank(cluster, cluster->current, row);

	if (rank || !row_has(row, COL_KEY))
		return rank;
	if (intake_has_room(cluster, 1))
		return new_rank(cluster, row);
	cluster->refused_rows++;
	return NULL;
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
	struct rank *rank = intake_find_rank(cluster, cluster->current, row);
	const char *origin = row_text(row, COL_ORIGIN) ?: "";

	if (!rank && row_has(row, COL_RANK) && row_has(row, COL_KEY) && intake_has_room(cluster, 2))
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
	struct rank *rank = recording ? intake_find_rank(cluster, recording->value, process) : NULL;

	if (rank)
		describe(cluster, rank, process);
}

struct member *intake_get_member(struct cluster *cluster, struct rank *rank, const struct row *row)
{
	struct member_key key = { rank, number_in(row, COL_GROUP) };

	if (!rank || key.number == UNKNOWN)
		return NULL;

	const struct interned *item = interner_find(&cluster->members, &key, sizeof(key));

	if (item)
		return item->value;
	if (!intake_has_room(cluster, 1)) {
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
		.device_batches.width = BATCH_WIDTH,
		.device_events.width = BATCH_WIDTH,
	};
	*POINTER_PUSH(rank->is.members, rank->is.member_count, rank->member_capacity) = &member->is;
	return member;
}

static void add_group(struct cluster *cluster, const struct row *row)
{
	struct member *member = intake_get_member(cluster, intake_get_rank(cluster, row), row);

	if (!member)
		return;
	keep_in(cluster, &member->runtime, row, COL_RUNTIME);
	keep_in(cluster, &member->identity, row, COL_IDENTITY);
	keep_in(cluster, &member->name, row, COL_NAME);
	update(&member->size, within(row, COL_SIZE, 1, CLUSTER_MOST_RANKS));
	update(&member->is.own_rank, within(row, COL_OWN_RANK, 0, CLUSTER_MOST_RANKS - 1));
	member->first_ns = MIN(member->first_ns, time_of(cluster->current, row));
}

void intake_append(struct cluster *cluster, struct rank *rank, struct series *series,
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

	struct rank *rank = intake_get_rank(cluster, row);

	if (!rank)
		return;
	for (size_t i = 0; i < counter_count; i++)
		values[STEP_AT_COUNTERS + i] = amount_in(row, counter_columns[i]);
	if (!rank->is.boundary)
		keep_in(cluster, &rank->is.boundary, row, COL_BOUNDARY);
	update(&rank->is.rank, within(row, COL_RANK, 0, CLUSTER_MOST_RANKS - 1));
	note_activity(rank, values[STEP_AT_START],
		      values[STEP_AT_START] + values[STEP_AT_DURATION]);
	intake_append(cluster, rank, &rank->steps, values);
}

static void add_state(struct cluster *cluster, const struct row *row)
{
	struct rank *rank = intake_find_rank(cluster, cluster->current, row);
	int64_t time_ns = time_of(cluster->current, row);

	if (!rank || !row_has(row, COL_STATE) || time_ns < rank->is.state_ns)
		return;
	rank->is.state = intake_keep(cluster, row_text(row, COL_STATE));
	rank->is.state_site = number_in(row, COL_SITE);
	rank->is.state_ns = time_ns;
}

static void add_caveat(struct cluster *cluster, const struct row *row)
{
	struct recording *recording = cluster->current;
	struct rank *rank = intake_find_rank(cluster, recording, row);

	if (row->kind == KIND_LOSS)
		recording->has_losses |=
			says(row, COL_SOURCE, "calls") || says(row, COL_UNIT, "rows");
	/* Code that was gone before it had a name is not that in which steps or calls are seen. */
	else if (row->kind == KIND_BLIND && rank && row_has(row, COL_NAME))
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
		if (says(row, COL_CATEGORY, "collective"))
			intake_calls(cluster, row);
		break;
	case KIND_COLLECTIVE:
		if (row_has(row, COL_DEVICE_CALLS) || row_has(row, COL_DEVICE_SHARED_CALLS))
			intake_device_calls(cluster, row);
		else
			intake_calls(cluster, row);
		break;
	case KIND_DEVICE_EVENT:
		if (row_has(row, COL_SEQUENCE))
			intake_device_calls(cluster, row);
		break;
	case KIND_SYNC:
		intake_other_wait(cluster, row);
		break;
	case KIND_SITE:
		add_state(cluster, row);
		break;
	case KIND_PENDING:
		intake_pending(cluster, row);
		break;
	case KIND_LOSS:
	case KIND_BLIND:
	case KIND_THINNED:
		add_caveat(cluster, row);
		break;
	case KIND_END:
		if (parts_is_at_last(parts))
			recording->end_reason = intake_keep(cluster, row_text(row, COL_REASON));
		break;
	default:
		break;
	}
}
