/* Totals of GPUs, and of the processes on them. */
#include "analysis/gpus.h"

#include <sys/param.h>

#define MAX_DEVICES 8192
#define MAX_PROCESSES 512

static const enum column_id means[GPU_MEANS] = {
	COL_UTILIZATION, COL_MEMORY_UTILIZATION, COL_POWER_W,	  COL_TENSOR_ACTIVE,
	COL_FP64_ACTIVE, COL_FP32_ACTIVE,	 COL_FP16_ACTIVE, COL_SM_CLOCK_HZ,
};

void gpu_totals_init(struct gpu_totals *totals)
{
	totals->devices =
		(struct tally){ TALLY_LABELS(COL_TARGET, COL_DEVICE), .limit = MAX_DEVICES,
				.entry_size = sizeof(struct gpu_total) };
	totals->processes =
		(struct tally){ TALLY_LABELS(COL_TARGET, COL_DEVICE, COL_PID),
				.limit = MAX_PROCESSES, .entry_size = sizeof(struct gpu_total) };
}

void gpu_totals_clear(struct gpu_totals *totals)
{
	tally_clear(&totals->devices);
	tally_clear(&totals->processes);
}

static double number_of(const struct row *row, enum column_id column)
{
	return columns[column].type == TYPE_REAL ? row_real(row, column)
						 : (double)row_integer(row, column);
}

static void add_means(struct gpu_total *total, const struct row *row, double weight)
{
	struct row *sum = &total->entry.row;

	for (size_t i = 0; i < GPU_MEANS && weight > 0; i++) {
		if (!row_has(row, means[i]))
			continue;
		total->weights[i] += weight;

		double mean = number_of(sum, means[i]);

		mean += (number_of(row, means[i]) - mean) * (weight / total->weights[i]);
		if (columns[means[i]].type == TYPE_REAL)
			row_set_real(sum, means[i], mean);
		else if (mean >= 0 && mean < 0x1p62)
			row_set_integer(sum, means[i], (int64_t)(mean + 0.5));
	}
}

static void add(struct tally *tally, const struct row *row)
{
	static const enum column_id peaks[] = { COL_TEMPERATURE_C, COL_MEMORY_USED_BYTES,
						COL_MEMORY_TOTAL_BYTES, COL_MEMORY_USED_RATIO };
	static const enum column_id latest[] = { COL_VENDOR, COL_NAME,		COL_UUID,
						 COL_COMM,   COL_JOB,		COL_STATE,
						 COL_XID,    COL_MIG_INSTANCES, COL_SAMPLED };
	struct entry *entry = tally_fold(tally, row, COL_INTERVAL_NS);
	struct gpu_total *total = (struct gpu_total *)entry;
	uint64_t interval_ns = MAX(row_integer(row, COL_INTERVAL_NS), 0);
	const char *reasons = row_text(row, COL_THROTTLE_REASONS);

	for (size_t i = 0; i < sizeof(latest) / sizeof(*latest); i++)
		entry_copy(entry, row, latest[i]);
	for (size_t i = 0; i < sizeof(peaks) / sizeof(*peaks); i++)
		if (number_of(row, peaks[i]) >= number_of(&entry->row, peaks[i]))
			entry_copy(entry, row, peaks[i]);
	add_means(total, row, (double)interval_ns);
	if (row_has(row, COL_STATE))
		total->silent_ns += interval_ns;
	else
		entry_add(entry, COL_INTERVAL_NS, interval_ns);
	if (reasons && *reasons) {
		total->throttled_ns += interval_ns;
		entry_copy(entry, row, COL_THROTTLE_REASONS);
	}
	entry->weight = entry_amount(entry, COL_MEMORY_USED_BYTES);
}

void gpu_totals_add(struct gpu_totals *totals, const struct row *row)
{
	if (row->kind != KIND_GPU && row->kind != KIND_GPU_PROCESS)
		return;

	struct row hosted = *row;

	row_set_text(&hosted, COL_TARGET, row->host);
	add(row->kind == KIND_GPU ? &totals->devices : &totals->processes, &hosted);
}
