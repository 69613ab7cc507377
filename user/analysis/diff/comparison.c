/* What differs between two runs: the quantities, and those of steps and counts. */
#include <math.h>
#include <stdlib.h>

#include "analysis/diff/parts.h"
#include "model/alloc.h"

/* Of the value, or for a share of the whole. */
#define NEGLIGIBLE 0.001

const char *const side_names[SIDES] = { "before", "after" };
const char *const quantity_unit_names[] = { "ns", "share", "count", "bytes", "bytes/s" };

const char *const verdict_names[] = {
	[VERDICT_NO_CHANGE] = "within_noise",
	[VERDICT_HIGHER] = "higher",
	[VERDICT_LOWER] = "lower",
	[VERDICT_TOO_FEW] = "too_few_samples",
	[VERDICT_UNTESTED] = "one_reading",
	[VERDICT_INCOMPARABLE] = "not_comparable",
	[VERDICT_ONLY_BEFORE] = "only_before",
	[VERDICT_ONLY_AFTER] = "only_after",
	[VERDICT_NEITHER] = "not_recorded",
};

/* clang-format off */
const struct quantity quantities[QUANTITIES] = {
	[QUANTITY_STEP_TIME] = { "step_time", "Step time, mean", "Mean time of a step", QUANTITY_TIME },
	[QUANTITY_STEP_MEDIAN] = { "step_median", "Step time, median", "Median time of a step", QUANTITY_TIME },
	[QUANTITY_STEP_P95] = { "step_p95", "Step time, p95", "Its 95th percentile", QUANTITY_TIME },
	[QUANTITY_DEVICE_BUSY] = { "device_busy", "Device busy/step", "Mean time of a step in which a device worked", QUANTITY_TIME },
	[QUANTITY_DEVICE_IDLE] = { "device_idle", "Device idle/step", "Mean time of a step in which none did", QUANTITY_TIME },
	[QUANTITY_FABRIC] = { "fabric_utilization", "Fabric, mean", "Mean utilisation of all links", QUANTITY_SHARE },
	[QUANTITY_HOTTEST_PORT] = { "hottest_port", "Hottest port", "The highest mean utilisation of a port", QUANTITY_SHARE },
	[QUANTITY_PEAK] = { "peak_utilization", "Peak of any port", "The highest single reading of a port", QUANTITY_SHARE },
	[QUANTITY_GPU] = { "gpu_utilization", "GPU utilisation", "Mean utilisation of all GPUs; less is worse", QUANTITY_SHARE, true },
	[QUANTITY_BANDWIDTH] = { "bandwidth", "Bus bandwidth", "Bus bandwidth by operation and size; less is worse", QUANTITY_BYTE_RATE, true },
	[QUANTITY_REMOTE_SHARE] = { "remote_share", "Remote share", "Share of first touches on another node", QUANTITY_SHARE },
	[QUANTITY_ALLOCATIONS] = { "allocations", "Allocations", "Heap blocks per step, or else per second", QUANTITY_COUNT },
	[QUANTITY_ALLOCATED_BYTES] = { "allocated_bytes", "Allocated", "Their bytes, likewise", QUANTITY_BYTES },
	[QUANTITY_FAULTS] = { "faults", "Page faults", "Page faults per step", QUANTITY_COUNT },
	[QUANTITY_FIRST_TOUCH] = { "first_touch_bytes", "First touch", "Memory first touched per step, or else per second", QUANTITY_BYTES },
	[QUANTITY_PORT] = { "port_utilization", "Port", NULL, QUANTITY_SHARE },
};
/* clang-format on */

struct compared *compared_add(struct compared_list *list, enum quantity_id id,
			      const struct estimate sides[SIDES], size_t tests)
{
	double scale = quantities[id].unit == QUANTITY_SHARE ? 1 : sides[BEFORE].value;

	if (!sides[BEFORE].known && !sides[AFTER].known)
		return NULL;

	struct compared *compared = ARRAY_PUSH(list->items, list->count, list->capacity);

	*compared = (struct compared){
		.id = id,
		.sides = { sides[BEFORE], sides[AFTER] },
		.change = change_between(&sides[BEFORE], &sides[AFTER],
					 FALSE_ALARM_RATE / (double)tests, NEGLIGIBLE * scale),
	};
	return compared;
}

static const struct run_steps *most_steps(const struct run *run)
{
	const struct run_steps *most = NULL;

	for (size_t i = 0; i < run->boundary_count; i++)
		if (!most || run->steps[i].duration.samples > most->duration.samples)
			most = &run->steps[i];
	return most;
}

/* Returns whether the runs have a boundary in common; of several, it takes the most frequent. */
static bool choose_steps(struct comparison *comparison)
{
	const struct run *before = comparison->runs[BEFORE], *after = comparison->runs[AFTER];
	uint64_t most = 0;

	for (enum side side = 0; side < SIDES; side++)
		comparison->steps[side] = most_steps(comparison->runs[side]);
	for (size_t i = 0; i < before->boundary_count; i++) {
		for (size_t k = 0; k < after->boundary_count; k++) {
			const struct run_steps *a = &before->steps[i], *b = &after->steps[k];

			if (strcmp(a->boundary, b->boundary) != 0 ||
			    a->duration.samples + b->duration.samples <= most)
				continue;
			most = a->duration.samples + b->duration.samples;
			comparison->steps[BEFORE] = a;
			comparison->steps[AFTER] = b;
		}
	}
	return most;
}

static struct estimate of_steps(const struct run_steps *steps, enum quantity_id id)
{
	if (!steps)
		return (struct estimate){ 0 };
	if (id == QUANTITY_STEP_TIME)
		return ratio_series_estimate(&steps->duration);
	if (id == QUANTITY_DEVICE_BUSY)
		return ratio_series_estimate(&steps->device_busy);
	if (id == QUANTITY_DEVICE_IDLE)
		return ratio_series_estimate(&steps->device_idle);
	if (id == QUANTITY_STEP_MEDIAN || id == QUANTITY_STEP_P95)
		return step_times_quantile(&steps->times, id == QUANTITY_STEP_P95 ? 0.95 : 0.5,
					   steps->duration.samples);
	return ratio_series_estimate(&steps->counts[id - QUANTITY_ALLOCATIONS]);
}

static struct compared *compare_steps(struct comparison *comparison, enum quantity_id id,
				      bool are_alike)
{
	struct estimate sides[] = { of_steps(comparison->steps[BEFORE], id),
				    of_steps(comparison->steps[AFTER], id) };
	struct compared *compared = compared_add(&comparison->measures, id, sides, 1);

	if (!are_alike && sides[BEFORE].known && sides[AFTER].known)
		compared->change = change_unknown(VERDICT_INCOMPARABLE);
	return compared;
}

static struct compared *compare_series(struct comparison *comparison, enum quantity_id id,
				       const struct ratio_series *before,
				       const struct ratio_series *after)
{
	struct estimate sides[] = { ratio_series_estimate(before), ratio_series_estimate(after) };

	return compared_add(&comparison->measures, id, sides, 1);
}

static void compare_count(struct comparison *comparison, enum run_count count, bool are_alike)
{
	enum quantity_id id = QUANTITY_ALLOCATIONS + count;
	bool per_step = are_alike || count == RUN_FAULTS;
	struct compared *compared = NULL;

	for (enum side side = 0; are_alike && side < SIDES; side++)
		if (!comparison->steps[side]->counts[count].count &&
		    comparison->runs[side]->rates[count].count)
			per_step = false;
	if (per_step)
		compared = compare_steps(comparison, id, are_alike);
	else
		compared = compare_series(comparison, id, &comparison->runs[BEFORE]->rates[count],
					  &comparison->runs[AFTER]->rates[count]);
	if (compared)
		compared->per = per_step ? "step" : "second";
}

struct comparison *comparison_new(const struct run *before, const struct run *after, size_t top)
{
	struct comparison *comparison = alloc_zeroed(1, sizeof(*comparison));

	*comparison = (struct comparison){ .runs = { before, after }, .caveats = json_array() };

	bool are_alike = choose_steps(comparison);

	for (enum quantity_id id = QUANTITY_STEP_TIME; id <= QUANTITY_DEVICE_IDLE; id++)
		compare_steps(comparison, id, are_alike);
	compare_ports(comparison);
	compare_series(comparison, QUANTITY_GPU, &before->gpu_utilization, &after->gpu_utilization);
	compare_series(comparison, QUANTITY_REMOTE_SHARE, &before->remote_share,
		       &after->remote_share);
	for (enum run_count count = 0; count < RUN_COUNTS; count++)
		compare_count(comparison, count, are_alike);
	compare_conditions(comparison);
	compare_bandwidths(comparison);
	compare_lines(comparison, top);
	compare_findings(comparison);
	return comparison;
}

static void clear_list(struct compared_list *list)
{
	for (size_t i = 0; i < list->count; i++) {
		free(list->items[i].subject);
		free(list->items[i].where[BEFORE]);
		free(list->items[i].where[AFTER]);
	}
	free(list->items);
}

void comparison_free(struct comparison *comparison)
{
	if (!comparison)
		return;
	clear_list(&comparison->measures);
	clear_list(&comparison->ports);
	free(comparison->lines);
	findings_clear(&comparison->found[BEFORE]);
	findings_clear(&comparison->found[AFTER]);
	free(comparison->findings);
	json_decref(comparison->caveats);
	free(comparison);
}

const struct compared *comparison_find(const struct comparison *comparison, enum quantity_id id)
{
	for (size_t i = 0; i < comparison->measures.count; i++)
		if (comparison->measures.items[i].id == id)
			return &comparison->measures.items[i];
	return NULL;
}

bool compared_is_worse(const struct compared *compared)
{
	return compared->change.verdict ==
	       (quantities[compared->id].less_is_worse ? VERDICT_LOWER : VERDICT_HIGHER);
}
