/* How busy each GPU was, when it was throttled, and which process used it. */
#include "analysis/time/gpu_history.h"

#include <math.h>
#include <stdlib.h>
#include <sys/param.h>

#include "model/alloc.h"

#define BYTES_A_HOST (256 << 10) /* for each of the three tables */
#define SPANS_A_HOST 16384
/* A busy GPU is at its power cap most of the time, and its clock wavers. */
#define THROTTLED_BELOW 0.9
#define SAME_CLOCK 0.03
#define ANY_PID (-1)

struct key {
	const char *recording, *device;
	int64_t pid;
};

struct user {
	const struct gpu_history *gpu;
	int64_t bytes;
	bool has_several; /* for ANY_PID */
};

void gpu_histories_clear(struct gpu_histories *histories)
{
	for (struct interned *item = histories->devices.items; item; item = item->hh.next)
		free(((struct gpu_history *)item->value)->spans);
	interner_clear(&histories->texts);
	interner_clear(&histories->devices);
	interner_clear(&histories->users);
}

static const struct interned *get(struct interner *table, const void *key, size_t size,
				  size_t hosts)
{
	return table->bytes < hosts * BYTES_A_HOST ? interner_get(table, key, size)
						   : interner_find(table, key, size);
}

static const char *keep(struct gpu_histories *histories, const char *text, size_t hosts)
{
	const struct interned *item =
		text ? get(&histories->texts, text, strlen(text), hosts) : NULL;

	return item ? item->key : NULL;
}

static void add_span(struct gpu_histories *histories, struct gpu_history *gpu,
		     struct throttling span, size_t hosts)
{
	struct throttling *last = gpu->span_count ? &gpu->spans[gpu->span_count - 1] : NULL;

	if (last && span.to_ns <= last->to_ns)
		return;
	if (last && span.from_ns - (span.to_ns - span.from_ns) / 8 <= last->to_ns) {
		if (last->reasons == span.reasons &&
		    fabs(span.clock_hz / last->clock_hz - 1) < SAME_CLOCK) {
			last->to_ns = span.to_ns;
			return;
		}
		span.from_ns = last->to_ns;
	}
	if (histories->span_count >= hosts * SPANS_A_HOST)
		return;
	histories->span_count++;
	*ARRAY_PUSH(gpu->spans, gpu->span_count, gpu->span_capacity) = span;
}

static void add_reading(struct gpu_histories *histories, struct gpu_history *gpu,
			const struct row *row, size_t hosts)
{
	const char *reasons = keep(histories, row_text(row, COL_THROTTLE_REASONS), hosts);
	double clock_hz = (double)row_integer(row, COL_SM_CLOCK_HZ);
	int64_t interval_ns = row_integer(row, COL_INTERVAL_NS);

	if (row_has(row, COL_UTILIZATION)) {
		if (row_real(row, COL_UTILIZATION) <= 0)
			return;
		gpu->utilization += fmin(row_real(row, COL_UTILIZATION), 1);
		gpu->utilization_readings++;
	}
	if (clock_hz <= 0)
		return;
	gpu->clock_hz += clock_hz;
	gpu->clock_readings++;
	if (reasons && *reasons && interval_ns > 0 && interval_ns <= row->timestamp_ns)
		add_span(histories, gpu,
			 (struct throttling){ row->timestamp_ns - interval_ns, row->timestamp_ns,
					      clock_hz, reasons },
			 hosts);
}

void gpu_histories_add(struct gpu_histories *histories, const struct row *row, size_t hosts)
{
	struct key key = { .recording = keep(histories, row_text(row, COL_RECORDING), hosts),
			   .device = keep(histories, row_text(row, COL_DEVICE), hosts) };

	histories->devices.value_size = sizeof(struct gpu_history);
	histories->users.value_size = sizeof(struct user);

	const struct interned *item = get(&histories->devices, &key, sizeof(key), hosts);

	if (!item || !key.recording || !key.device)
		return;

	struct gpu_history *gpu = item->value;

	gpu->device = key.device;
	if (row->kind == KIND_GPU)
		add_reading(histories, gpu, row, hosts);
	key.device = NULL;
	key.pid = row->kind == KIND_GPU ? ANY_PID : row_integer(row, COL_PID);
	item = get(&histories->users, &key, sizeof(key), hosts);
	if (!item)
		return;

	struct user *user = item->value;

	user->has_several |= user->gpu && user->gpu != gpu;
	if (!user->gpu || row_integer(row, COL_MEMORY_USED_BYTES) > user->bytes) {
		user->gpu = gpu;
		user->bytes = row_integer(row, COL_MEMORY_USED_BYTES);
	}
}

const struct gpu_history *gpu_histories_find(const struct gpu_histories *histories,
					     const char *recording, int64_t pid)
{
	const struct interned *item =
		interner_find(&histories->texts, recording, strlen(recording));
	struct key key = { .recording = item ? item->key : NULL, .pid = pid };

	item = interner_find(&histories->users, &key, sizeof(key));
	if (item)
		return ((const struct user *)item->value)->gpu;
	key.pid = ANY_PID;
	item = interner_find(&histories->users, &key, sizeof(key));

	const struct user *any = item ? item->value : NULL;

	return any && !any->has_several ? any->gpu : NULL;
}

double gpu_history_utilization(const struct gpu_history *gpu)
{
	return gpu && gpu->utilization_readings > 0 ? gpu->utilization / gpu->utilization_readings
						    : NAN;
}

double gpu_history_clock_hz(const struct gpu_history *gpu)
{
	return gpu && gpu->clock_readings > 0 ? gpu->clock_hz / gpu->clock_readings : NAN;
}

double gpu_history_lost_ns(const struct gpu_history *gpu, int64_t from_ns, int64_t to_ns,
			   const struct throttling **worst)
{
	size_t count = gpu ? gpu->span_count : 0, low = 0, high = count;
	double lost_ns = 0;

	*worst = NULL;
	while (low < high) {
		size_t middle = (low + high) / 2;

		if (gpu->spans[middle].to_ns <= from_ns)
			low = middle + 1;
		else
			high = middle;
	}
	for (; low < count && gpu->spans[low].from_ns < to_ns; low++) {
		const struct throttling *span = &gpu->spans[low];
		double speed = span->clock_hz / gpu_history_clock_hz(gpu);

		if (speed >= THROTTLED_BELOW)
			continue;
		lost_ns += (double)(MIN(span->to_ns, to_ns) - MAX(span->from_ns, from_ns)) *
			   (1 - speed);
		if (!*worst || span->clock_hz < (*worst)->clock_hz)
			*worst = span;
	}
	return lost_ns;
}
