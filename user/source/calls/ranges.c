/* Sums timed calls into `range` rows. */
#include "source/calls/ranges.h"

#include "source/overhead/lane.h"
#include "source/timing.h"

struct sum {
	uint64_t calls, returns, unfinished, untimed, busy_ns;
	struct timing timing;
};

static void fold(void *key, int times)
{
	struct range_key *folded = key;

	folded->name = folded->domain = NULL;
	if (times > 1)
		folded->process = (struct process_label){ 0 };
}

static void merge(void *into, const void *from)
{
	struct sum *sum = into;
	const struct sum *part = from;

	sum->calls += part->calls;
	sum->returns += part->returns;
	sum->unfinished += part->unfinished;
	sum->untimed += part->untimed;
	sum->busy_ns += part->busy_ns;
	timing_merge(&sum->timing, &part->timing);
}

static void put(void *trace, const void *key_bytes, const void *value, bool folded)
{
	const struct range_key *key = key_bytes;
	const struct sum *sum = value;
	struct row row;

	row_init(&row, KIND_RANGE);
	row_set_process(&row, key->process);
	if (folded)
		row_set_boolean(&row, COL_OTHER, true);
	row_set_text(&row, COL_NAME, key->name);
	row_set_text(&row, COL_DOMAIN, key->domain);
	row_set_integer(&row, COL_CALLS, (int64_t)sum->calls);
	row_set_integer(&row, COL_RETURNS, (int64_t)sum->returns);
	row_set_integer(&row, COL_UNFINISHED, (int64_t)sum->unfinished);
	row_set_integer(&row, COL_UNTIMED, (int64_t)sum->untimed);
	if (sum->returns) {
		row_set_integer(&row, COL_BUSY_NS, (int64_t)sum->busy_ns);
		row_set_timing(&row, &sum->timing);
	}
	lane_put_interval(key->lane, trace, &row);
}

static const struct sums_type per_name = {
	.key_size = sizeof(struct range_key),
	.value_size = sizeof(struct sum),
	.folds = 2,
	.fold = fold,
	.merge = merge,
	.put = put,
};

struct sums *ranges_new(const struct trace *trace)
{
	return sums_new(&per_name, trace->settings->max_keys);
}

void ranges_begin(struct sums *ranges, const struct range_key *key)
{
	((struct sum *)sums_value(ranges, key))->calls++;
}

void ranges_end(struct sums *ranges, const struct range_key *key, const struct ended_call *call)
{
	struct sum *sum = sums_value(ranges, key);

	sum->unfinished += call->end == END_UNFINISHED;
	sum->untimed += call->end == END_UNTIMED;
	if (call->end != END_RETURNED)
		return;
	sum->returns++;
	sum->busy_ns += call->own_ns;
	timing_add(&sum->timing, call->duration_ns);
}
