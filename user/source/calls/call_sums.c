/* The interval's sums of the calls whose rows have counts, bytes and host times. */
#include "source/calls/call_sums.h"

#include "source/overhead/lane.h"

static const struct call_key no_labels = { .group = -1, .step = -1, .size_class = -1 };

struct call_key call_key_of(const struct span *span, enum kind_id kind)
{
	const struct call *call = &span->call;
	bool is_one = kind == KIND_EVENT || kind == KIND_PENDING;
	struct call_key key = no_labels;

	key.process = span->label;
	key.lane = span->lane;
	key.kind = kind;
	key.api = kind == KIND_COLLECTIVE ? NULL : span->api;
	if (is_one || kind == KIND_LAUNCH || kind == KIND_MARK) {
		key.name = call->name;
		key.domain = kind == KIND_LAUNCH ? NULL : call->domain;
	}
	if (call->role == CALL_LAUNCH) {
		key.graph = call->graph && !is_one;
		key.has_grid = call->has_grid;
		key.has_block = call->has_block;
		memcpy(key.grid, call->grid, call->has_grid * sizeof(key.grid));
		memcpy(key.block, call->block, call->has_block * sizeof(key.block));
	}
	if (call->has_stream &&
	    (is_one || kind == KIND_LAUNCH || kind == KIND_COPY || kind == KIND_SYNC)) {
		key.has_stream = true;
		key.stream = call->stream;
	}
	if (call->role == CALL_ALLOCATE || call->role == CALL_FREE)
		key.op = call->role == CALL_FREE ? "free" : "allocate";
	if (call->role == CALL_COPY) {
		key.is_copy = true;
		key.op = call->op;
	}
	if (call->role == CALL_COLLECTIVE) {
		key.op = call->op;
		key.datatype = call->datatype;
		key.group = span->group;
	}
	if (is_one || kind == KIND_COLLECTIVE)
		key.step = span->step;
	if (kind == KIND_COLLECTIVE && call->bytes >= 0)
		key.size_class =
			call->bytes ? 1LL << (63 - __builtin_clzll((uint64_t)call->bytes)) : 0;
	return key;
}

static json_t *dimensions(json_t *owner, const uint32_t sizes[3])
{
	json_t *array = json_pack("[III]", (json_int_t)sizes[0], (json_int_t)sizes[1],
				  (json_int_t)sizes[2]);

	json_array_append_new(owner, array);
	return array;
}

static void set_text(struct row *row, enum column_id column, const char *text)
{
	if (text)
		row_set_text(row, column, text);
}

json_t *row_set_call(struct row *row, const struct call_key *key)
{
	json_t *owner = json_array();

	row_set_process(row, key->process);
	set_text(row, COL_NAME, key->name);
	set_text(row, COL_API, key->api);
	set_text(row, key->is_copy ? COL_DIRECTION : COL_OP, key->op);
	set_text(row, COL_DOMAIN, key->domain);
	set_text(row, COL_DATATYPE, key->datatype);
	row_set_known(row, COL_GROUP, key->group);
	row_set_known(row, COL_STEP, key->step);
	row_set_known(row, COL_SIZE_CLASS_BYTES, key->size_class);
	if (key->graph)
		row_set_boolean(row, COL_GRAPH, true);
	if (key->has_grid)
		row_set_array(row, COL_GRID, dimensions(owner, key->grid));
	if (key->has_block)
		row_set_array(row, COL_BLOCK, dimensions(owner, key->block));
	if (key->has_stream)
		row_set_hex(row, COL_STREAM, key->stream);
	return owner;
}

/* First go the shape, the stream and the step; then the name and the group; then the process. */
static void fold(void *key_bytes, int times)
{
	struct call_key *key = key_bytes, folded = no_labels;

	folded.lane = key->lane;
	folded.kind = key->kind;
	folded.api = key->api;
	folded.op = key->op;
	folded.is_copy = key->is_copy;
	if (times < 3)
		folded.process = key->process;
	if (times < 2) {
		folded.name = key->name;
		folded.domain = key->domain;
		folded.group = key->group;
	}
	*key = folded;
}

static void merge(void *into, const void *from)
{
	struct call_sum *sum = into;
	const struct call_sum *part = from;

	sum->calls += part->calls;
	sum->bytes += part->bytes;
	sum->sized_calls += part->sized_calls;
	sum->returns += part->returns;
	sum->total_ns += part->total_ns;
	if (part->max_ns > sum->max_ns)
		sum->max_ns = part->max_ns;
}

static void put(void *context, const void *key_bytes, const void *value, bool folded)
{
	const struct call_key *key = key_bytes;
	const struct call_sum *sum = value;
	struct trace *trace = context;
	struct row row;

	row_init(&row, key->kind);

	json_t *borrowed = row_set_call(&row, key);

	if (folded)
		row_set_boolean(&row, COL_OTHER, true);
	row_set_integer(&row, COL_CALLS, (int64_t)sum->calls);
	if (sum->sized_calls)
		row_set_integer(&row, COL_BYTES,
				sum->bytes > INT64_MAX ? INT64_MAX : (int64_t)sum->bytes);
	if (sum->returns) {
		row_set_integer(&row, COL_RETURNS, (int64_t)sum->returns);
		row_set_integer(&row, COL_HOST_TOTAL_NS, (int64_t)sum->total_ns);
		row_set_integer(&row, COL_HOST_MAX_NS, (int64_t)sum->max_ns);
	}
	if (sum->start_ns)
		row_set_integer(&row, COL_START_NS, trace_offset_ns(trace, sum->start_ns));
	if (sum->numbered_calls) {
		row_set_integer(&row, COL_FIRST_SEQUENCE, sum->first_sequence);
		row_set_integer(&row, COL_SEQUENCE, sum->last_sequence);
		row_set_text(&row, COL_SEQUENCE_ORIGIN, sum->own_sequence ? "runtime" : "attach");
	}
	lane_put_interval(key->lane, trace, &row);
	json_decref(borrowed);
}

static const struct sums_type per_call = {
	.key_size = sizeof(struct call_key),
	.value_size = sizeof(struct call_sum),
	.folds = 3,
	.fold = fold,
	.merge = merge,
	.put = put,
};

struct sums *call_sums_new(const struct trace *trace)
{
	return sums_new(&per_call, trace->settings->max_keys);
}
