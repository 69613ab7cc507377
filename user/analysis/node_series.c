/* The readings of each GPU and host over time, in a fixed number of bins that widen as needed. */
#include "analysis/node_series.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "analysis/cluster/cluster.h"
#include "analysis/interner.h"
#include "model/alloc.h"

#define BINS 512
#define FINEST_SHIFT 20 /* a bin starts as about 1 ms */
#define BYTES_PER_HOST ((size_t)3 << 20)
#define MOST_BYTES ((size_t)128 << 20)
#define LONGEST_NAME 255
#define LATEST_NS (INT64_MAX / 2)
#define GREATEST 1e18 /* times any length of time, it fits a float */

struct bin {
	float weighted, time_ns;
};

/* The rows of one moment, such as those of a host's NUMA nodes, make one reading. */
struct reading {
	int64_t end_ns, interval_ns;
	double amount, whole; /* there is none while `whole` is 0 */
};

/* Bin i starts at (first_ns >> shift) + i, in units of 1 << shift on the host's own clock. */
struct node_bins {
	int64_t first_ns, last_ns;
	int shift;
	char *recording; /* one that tells its clock */
	struct bin *of[NODE_MEASURES];
	struct reading open[NODE_MEASURES];
};

struct slot {
	struct node_history history;
	struct node_bins bins;
};

struct node_series {
	struct interner slots[NODE_SUBJECTS]; /* host, a zero byte, device: struct slot */
	struct node_history **sorted[NODE_SUBJECTS];
	size_t bytes;
	uint64_t dropped;
};

struct node_series *node_series_new(void)
{
	struct node_series *series = alloc_zeroed(1, sizeof(*series));

	for (int i = 0; i < NODE_SUBJECTS; i++)
		series->slots[i].value_size = sizeof(struct slot);
	return series;
}

void node_series_free(struct node_series *series)
{
	if (!series)
		return;
	for (int i = 0; i < NODE_SUBJECTS; i++) {
		for (struct interned *item = series->slots[i].items; item; item = item->hh.next) {
			struct slot *slot = item->value;

			for (int measure = 0; measure < NODE_MEASURES; measure++)
				free(slot->bins.of[measure]);
			free(slot->bins.recording);
		}
		interner_clear(&series->slots[i]);
		free(series->sorted[i]);
	}
	free(series);
}

/* Moves and widens the bins until they also cover that time. */
static void cover(struct node_bins *bins, int64_t from_ns, int64_t to_ns)
{
	int64_t first_ns = MIN(bins->first_ns, from_ns), last_ns = MAX(bins->last_ns, to_ns);
	int64_t old_base = bins->first_ns >> bins->shift;
	int shift = bins->shift;

	while ((last_ns >> shift) - (first_ns >> shift) >= BINS)
		shift++;

	bool moves = shift != bins->shift || first_ns >> shift != old_base;

	for (int measure = 0; moves && measure < NODE_MEASURES; measure++) {
		struct bin *old = bins->of[measure], moved[BINS] = { 0 };

		if (!old)
			continue;
		for (int64_t i = 0; old_base + i <= bins->last_ns >> bins->shift; i++) {
			int64_t to =
				((old_base + i) >> (shift - bins->shift)) - (first_ns >> shift);

			moved[to].weighted += old[i].weighted;
			moved[to].time_ns += old[i].time_ns;
		}
		memcpy(old, moved, sizeof(moved));
	}
	bins->first_ns = first_ns;
	bins->last_ns = last_ns;
	bins->shift = shift;
}

static void close_reading(struct node_bins *bins, enum node_measure measure)
{
	struct reading *reading = &bins->open[measure];

	if (reading->whole <= 0)
		return;

	double value = fmin(reading->amount / reading->whole, GREATEST);

	if (!bins->of[measure])
		bins->of[measure] = alloc_zeroed(BINS, sizeof(struct bin));
	for (int64_t at = reading->end_ns - reading->interval_ns, next; at < reading->end_ns;
	     at = next) {
		struct bin *bin =
			&bins->of[measure][(at >> bins->shift) - (bins->first_ns >> bins->shift)];

		next = MIN(((at >> bins->shift) + 1) << bins->shift, reading->end_ns);
		bin->weighted += (float)(value * (double)(next - at));
		bin->time_ns += (float)(next - at);
	}
	reading->whole = 0;
}

static struct reading *reading_of(struct node_bins *bins, enum node_measure measure,
				  const struct row *row)
{
	struct reading *reading = &bins->open[measure];
	int64_t interval_ns = row_integer(row, COL_INTERVAL_NS);

	if (llabs(row->timestamp_ns - reading->end_ns) > MIN(interval_ns, reading->interval_ns) / 2)
		close_reading(bins, measure);
	if (reading->whole <= 0)
		*reading = (struct reading){ row->timestamp_ns, interval_ns, 0, 0 };
	return reading;
}

/* Of the rows of one moment, the greatest counts. */
static void offer(struct node_bins *bins, enum node_measure measure, const struct row *row,
		  double value)
{
	if (!(value >= 0))
		return;

	struct reading *reading = reading_of(bins, measure, row);

	reading->amount = fmax(reading->amount, value);
	reading->whole = 1;
}

static double number_of(const struct row *row, enum column_id column)
{
	if (!row_has(row, column))
		return NAN;
	return columns[column].type == TYPE_REAL ? row_real(row, column)
						 : (double)row_integer(row, column);
}

static double per_ns(const struct row *row, enum column_id column)
{
	return number_of(row, column) / number_of(row, COL_INTERVAL_NS);
}

static void add_gpu(struct node_bins *bins, const struct row *row)
{
	static const enum column_id gauges[] = {
		[NODE_GPU_BUSY] = COL_UTILIZATION,	    [NODE_GPU_TENSOR] = COL_TENSOR_ACTIVE,
		[NODE_GPU_MEMORY] = COL_MEMORY_USED_BYTES,  [NODE_GPU_POWER] = COL_POWER_W,
		[NODE_GPU_TEMPERATURE] = COL_TEMPERATURE_C, [NODE_GPU_CLOCK] = COL_SM_CLOCK_HZ,
	};
	const char *reasons = row_text(row, COL_THROTTLE_REASONS);

	for (enum node_measure measure = 0; measure < ARRAY_SIZE(gauges); measure++)
		offer(bins, measure, row, number_of(row, gauges[measure]));
	if (reasons)
		offer(bins, NODE_GPU_THROTTLED, row, *reasons != 0);
}

/* A row has no `utilization` where its interval is too short for the kernel's ticks. */
static void add_cpus(struct node_bins *bins, const struct row *row)
{
	static const enum column_id modes[] = { COL_USER_NS,	COL_NICE_NS,   COL_SYSTEM_NS,
						COL_IDLE_NS,	COL_IOWAIT_NS, COL_IRQ_NS,
						COL_SOFTIRQ_NS, COL_STEAL_NS };
	double share = number_of(row, COL_UTILIZATION), time_ns = 0;

	if (!(share >= 0 && share <= 1))
		return;
	for (size_t i = 0; i < ARRAY_SIZE(modes); i++)
		time_ns += fmax(number_of(row, modes[i]), 0);

	struct reading *reading = reading_of(bins, NODE_CPU_BUSY, row);

	reading->amount += share * time_ns;
	reading->whole += time_ns;
}

static bool has_text(const struct row *row, enum column_id column, const char *text)
{
	return row_has(row, column) && !strcmp(row_text(row, column), text);
}

static void add_pressure(struct node_bins *bins, const struct row *row)
{
	static const char *const resources[] = { "cpu", "memory", "io" };

	for (size_t i = 0; i < ARRAY_SIZE(resources); i++)
		if (has_text(row, COL_RESOURCE, resources[i]) && row_has(row, COL_SOME_NS))
			offer(bins, NODE_CPU_PRESSURE + i, row, fmin(per_ns(row, COL_SOME_NS), 1));
}

static void add_host(struct node_bins *bins, const struct row *row)
{
	if (row->kind == KIND_CPU) {
		add_cpus(bins, row);
	} else if (row->kind == KIND_PRESSURE) {
		add_pressure(bins, row);
	} else if (row->kind == KIND_MEMORY) {
		if (!row_has(row, COL_NODE) && row_integer(row, COL_MEMORY_TOTAL_BYTES) > 0 &&
		    (row_has(row, COL_AVAILABLE_BYTES) || row_has(row, COL_MEMORY_FREE_BYTES)))
			offer(bins, NODE_MEMORY, row, (double)host_used_bytes(row));
	} else if (row->kind != KIND_NETWORK) {
		enum node_measure read = row->kind == KIND_NFS ? NODE_NFS_READ : NODE_DISK_READ;

		offer(bins, read, row, 1e9 * per_ns(row, COL_READ_BYTES));
		offer(bins, read + 1, row, 1e9 * per_ns(row, COL_WRITTEN_BYTES));
	} else if (!has_text(row, COL_DEVICE, "lo")) {
		offer(bins, NODE_RECEIVED, row, 1e9 * per_ns(row, COL_RCV_BYTES));
		offer(bins, NODE_SENT, row, 1e9 * per_ns(row, COL_XMIT_BYTES));
	}
}

/* NULL where there is no room. */
static struct node_bins *bins_of(struct node_series *series, const struct totals *totals,
				 const struct row *row)
{
	bool is_gpu = row->kind == KIND_GPU;
	struct interner *slots = &series->slots[is_gpu ? NODE_GPU : NODE_HOST];
	const char *device = is_gpu ? row_text(row, COL_DEVICE) : NULL;
	char key[2 * LONGEST_NAME + 2];
	size_t size = (size_t)snprintf(key, sizeof(key), "%.*s%c%.*s", LONGEST_NAME,
				       row->host ?: "", 0, LONGEST_NAME, device ?: "");
	const struct interned *item = interner_find(slots, key, size);

	if (item)
		return &((struct slot *)item->value)->bins;
	if (series->bytes >= MIN(MAX(tally_count(&totals->hosts), 1) * BYTES_PER_HOST, MOST_BYTES))
		return NULL;
	series->bytes += sizeof(struct slot) +
			 (size_t)(is_gpu ? NODE_CPU_BUSY : NODE_MEASURES - NODE_CPU_BUSY) * BINS *
				 sizeof(struct bin);
	item = interner_get(slots, key, size);

	struct slot *slot = item->value;
	const char *host = item->key;

	slot->history = (struct node_history){ .host = host,
					       .device = host + strlen(host) + 1,
					       .bins = &slot->bins };
	slot->bins.first_ns = slot->bins.last_ns = row->timestamp_ns;
	slot->bins.shift = FINEST_SHIFT;
	slot->bins.recording = alloc_string(row_text(row, COL_RECORDING) ?: "");
	return &slot->bins;
}

void node_series_add(struct node_series *series, const struct totals *totals, const struct row *row)
{
	if (row->kind != KIND_GPU && row->kind != KIND_CPU && row->kind != KIND_MEMORY &&
	    row->kind != KIND_PRESSURE && row->kind != KIND_NETWORK && row->kind != KIND_DISK &&
	    row->kind != KIND_NFS)
		return;

	int64_t interval_ns = row_integer(row, COL_INTERVAL_NS);

	if (interval_ns <= 0 || row->timestamp_ns < interval_ns || row->timestamp_ns > LATEST_NS)
		return;

	struct node_bins *bins = bins_of(series, totals, row);

	if (!bins) {
		series->dropped++;
		return;
	}
	cover(bins, row->timestamp_ns - interval_ns, row->timestamp_ns);
	if (row->kind == KIND_GPU)
		add_gpu(bins, row);
	else
		add_host(bins, row);
}

static int by_name(const void *left, const void *right)
{
	const struct node_history *a = *(struct node_history *const *)left;
	const struct node_history *b = *(struct node_history *const *)right;

	return strverscmp(a->host, b->host) ?: strverscmp(a->device, b->device);
}

void node_series_finish(struct node_series *series, const struct totals *totals)
{
	for (int i = 0; i < NODE_SUBJECTS; i++) {
		free(series->sorted[i]);
		series->sorted[i] = alloc_zeroed(series->slots[i].count + 1, sizeof(void *));
		for (struct interned *item = series->slots[i].items; item; item = item->hh.next) {
			struct slot *slot = item->value;
			struct node_bins *bins = &slot->bins;

			for (enum node_measure measure = 0; measure < NODE_MEASURES; measure++)
				close_reading(bins, measure);
			slot->history.first_ns =
				cluster_time(totals->cluster, bins->recording, bins->first_ns);
			slot->history.last_ns =
				cluster_time(totals->cluster, bins->recording, bins->last_ns);
			series->sorted[i][item->number] = &slot->history;
		}
		qsort(series->sorted[i], series->slots[i].count, sizeof(void *), by_name);
	}
}

size_t node_series_list(const struct node_series *series, enum node_subject subject,
			struct node_history *const **histories)
{
	*histories = series->sorted[subject];
	return series->slots[subject].count;
}

uint64_t node_series_dropped(const struct node_series *series)
{
	return series->dropped;
}

/* Where a time on the host's own clock lies, in parts of the span. */
static double place_of(const struct node_history *history, const struct node_span *span,
		       int64_t own_ns)
{
	const struct node_bins *bins = history->bins;
	double first = (double)((long double)history->first_ns - (long double)span->start_ns);
	double length = (double)((long double)history->last_ns - (long double)history->first_ns);
	double share = (double)(own_ns - bins->first_ns) / (double)(bins->last_ns - bins->first_ns);

	return (first + length * fmin(fmax(share, 0), 1)) / span->part_ns;
}

bool node_history_sample(const struct node_history *history, enum node_measure measure,
			 const struct node_span *span, double *values)
{
	const struct node_bins *bins = history->bins;
	/* The host's memory has a row in every interval, so it tells idle from not read. */
	const struct bin *read = measure > NODE_MEMORY ? bins->of[NODE_MEMORY] : NULL;
	double *times = alloc_zeroed(span->count + 1, sizeof(*times));
	int64_t base = bins->first_ns >> bins->shift;
	bool is_known = false;

	memset(values, 0, span->count * sizeof(*values));
	for (int64_t i = 0; bins->of[measure] && base + i <= bins->last_ns >> bins->shift; i++) {
		struct bin bin = bins->of[measure][i];
		double from = place_of(history, span, (base + i) << bins->shift);
		double to = place_of(history, span, (base + i + 1) << bins->shift);

		for (size_t part = (size_t)fmin(fmax(from, 0), (double)span->count);
		     part < span->count && (double)part < to && from < to; part++) {
			double share = (fmin(to, (double)part + 1) - fmax(from, (double)part)) /
				       (to - from);

			values[part] += share * bin.weighted;
			times[part] += share * fmaxf(bin.time_ns, read ? read[i].time_ns : 0);
		}
	}
	for (size_t part = 0; part < span->count; part++) {
		values[part] = times[part] > 0 ? values[part] / times[part] : NAN;
		is_known |= times[part] > 0;
	}
	free(times);
	return is_known;
}
