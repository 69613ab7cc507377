/* The steps that the page keeps in full, as steps.js reads them. */
#include <math.h>
#include <stdlib.h>
#include <sys/param.h>

#include "analysis/heap_totals.h"
#include "analysis/time/step_blame.h"
#include "model/alloc.h"
#include "model/text.h"
#include "output/html/job.h"

/* clang-format off */
const struct step_split step_splits[STEP_SPLITS] = {
	{ "Phases", 7, { { COL_FORWARD_NS, "forward" },
			 { COL_COMMUNICATION_NS, "communication" },
			 { COL_BACKWARD_NS, "backward" },
			 { COL_OPTIMIZER_NS, "optimizer" },
			 { COL_DATA_LOADING_NS, "data loading" },
			 { COL_DEVICE_WAIT_NS, "waiting for the device" },
			 { COL_OTHER_NS, "other" } } },
	{ "Thread", 3, { { COL_ON_CPU_NS, "on a CPU" },
			 { COL_WAITING_FOR_CPU_NS, "waiting for a CPU" },
			 { COL_BLOCKED_NS, "blocked" } } },
	{ "Device", 5, { { COL_DEVICE_COMPUTE_NS, "compute alone" },
			 { COL_DEVICE_COMMUNICATION_NS, "communication alone" },
			 { COL_DEVICE_OVERLAP_NS, "both at once" },
			 { COL_DEVICE_BUSY_NS, "copies and fills alone" },
			 { COL_DEVICE_IDLE_NS, "idle" } } },
};
/* clang-format on */

/* The unit is the name of the script's function that words it. */
static const struct counter {
	const char *name, *unit;
	enum column_id column;
	bool can_be_estimate;
} counters[] = {
	{ "Page faults", "count", COL_FAULTS, false },
	{ "First touched", "bytes", COL_FIRST_TOUCH_BYTES, false },
	{ "Touched on another node", "bytes", COL_REMOTE_BYTES, false },
	{ "Mapping calls", "count", COL_MAPPINGS, false },
	{ "Allocations", "count", COL_ALLOCATIONS, true },
	{ "Allocated", "bytes", COL_ALLOCATED_BYTES, true },
	{ "Launches", "count", COL_LAUNCHES, true },
	{ "ioctls", "count", COL_IOCTLS, false },
	{ "Collectives", "count", COL_COLLECTIVES, false },
	{ "Data in collectives", "bytes", COL_COLLECTIVE_BYTES, false },
	{ "Tokens", "count", COL_TOKENS, false },
	{ "CPU time, all threads", "duration", COL_TASK_CLOCK_NS, false },
	{ "Context switches", "count", COL_CONTEXT_SWITCHES, false },
	{ "CPU migrations", "count", COL_CPU_MIGRATIONS, false },
	{ "Cycles", "count", COL_CYCLES, false },
	{ "Instructions", "count", COL_INSTRUCTIONS, false },
	{ "Loads from another node", "count", COL_NODE_MISSES, false },
};

#define MOST_VALUES (ARRAY_SIZE(counters) + (size_t)STEP_SPLITS * CHART_COLORS)

struct writer {
	const struct totals *totals;
	const struct cluster_job *job;
	enum column_id columns[MOST_VALUES];
	size_t column_count;
	struct step_baseline **baselines; /* by place; made with the rank's entry in `ranks` */
	json_t *ranks;
};

struct candidate {
	size_t place;
	double duration_ns, own_ns;
};

typedef int64_t (*counter_reader)(const void *subject, enum column_id column);

static int64_t part_of(counter_reader read, const void *subject, enum column_id column)
{
	int64_t amount = read(subject, column);

	if (amount < 0 || (column != COL_DEVICE_COMPUTE_NS &&
			   column != COL_DEVICE_COMMUNICATION_NS && column != COL_DEVICE_BUSY_NS))
		return amount;

	int64_t overlap = MAX(read(subject, COL_DEVICE_OVERLAP_NS), 0);

	if (column != COL_DEVICE_BUSY_NS)
		return MAX(amount - overlap, 0);
	return MAX(amount + overlap - MAX(read(subject, COL_DEVICE_COMPUTE_NS), 0) -
			   MAX(read(subject, COL_DEVICE_COMMUNICATION_NS), 0),
		   0);
}

static int64_t read_step(const void *step, enum column_id column)
{
	return cluster_step_counter(step, column);
}

static int64_t read_baseline(const void *baseline, enum column_id column)
{
	return step_baseline_counter(baseline, column);
}

int64_t html_step_part(const struct cluster_step *step, enum column_id column)
{
	return part_of(read_step, step, column);
}

static json_t *amount_json(int64_t amount)
{
	return amount < 0 ? json_null() : json_integer(amount);
}

static json_t *describe_splits(struct writer *writer)
{
	json_t *splits = json_array();

	for (const struct step_split *split = step_splits; split < step_splits + STEP_SPLITS;
	     split++) {
		json_t *parts = json_array();

		for (size_t i = 0; i < split->count; i++) {
			bool is_inferred = split->parts[i].column == COL_FORWARD_NS &&
					   html_is_forward_inferred(writer->totals);
			const char *name =
				is_inferred ? "forward (inferred)" : split->parts[i].name;

			json_array_append_new(parts, json_pack("{ss sI}", "name", name, "at",
							       (json_int_t)writer->column_count));
			writer->columns[writer->column_count++] = split->parts[i].column;
		}
		json_array_append_new(splits,
				      json_pack("{ss so}", "name", split->name, "parts", parts));
	}
	return splits;
}

static json_t *describe_counters(struct writer *writer)
{
	bool heap_is_sampled = heap_totals_of(writer->totals).sites_are_sampled;
	json_t *list = json_array();

	for (size_t i = 0; i < ARRAY_SIZE(counters); i++) {
		bool is_sampled = heap_is_sampled && (counters[i].column == COL_ALLOCATIONS ||
						      counters[i].column == COL_ALLOCATED_BYTES);

		json_array_append_new(list, json_pack("{ss+ ss sb sI}", "name", counters[i].name,
						      is_sampled ? " (estimate)" : "", "unit",
						      counters[i].unit, "canBeEstimate",
						      counters[i].can_be_estimate, "at",
						      (json_int_t)writer->column_count));
		writer->columns[writer->column_count++] = counters[i].column;
	}
	return list;
}

static void drop_last_nulls(json_t *values)
{
	while (json_is_null(json_array_get(values, json_array_size(values) - 1)))
		json_array_remove(values, json_array_size(values) - 1);
}

static const struct step_baseline *baseline_of(struct writer *writer, size_t place)
{
	const struct cluster_rank *rank = writer->job->ranks[place];

	if (!json_is_null(json_array_get(writer->ranks, place)))
		return writer->baselines[place];

	struct step_baseline *baseline = step_baseline_new(writer->totals, rank);
	char *name = html_rank_name(rank), *safe = text_for_terminal(name);
	json_t *values = json_array();

	for (size_t i = 0; baseline && i < writer->column_count; i++)
		json_array_append_new(
			values, amount_json(part_of(read_baseline, baseline, writer->columns[i])));
	json_array_set_new(
		writer->ranks, place,
		json_pack("{so so so so}", "name", text_to_json(safe), "number",
			  amount_json(rank->rank), "median",
			  amount_json(baseline ? step_baseline_duration_ns(baseline) : -1),
			  "values", values));
	free(safe);
	free(name);
	writer->baselines[place] = baseline;
	return baseline;
}

static json_t *blame_json(const struct step_baseline *baseline, const struct cluster_step *step)
{
	struct step_blame blame;

	if (!step_blame(baseline, step, &blame) || blame.excess_ns <= 0)
		return json_null();

	json_t *shares = json_array();

	for (size_t i = 0; i < blame.share_count; i++)
		json_array_append_new(shares, json_pack("[iIi]", blame.shares[i].cause,
							(json_int_t)blame.shares[i].ns,
							blame.shares[i].is_estimate));
	return json_pack("[Io]", (json_int_t)blame.unexplained_ns, shares);
}

static json_t *rank_step_json(struct writer *writer, size_t place, const struct cluster_step *step)
{
	double waiting_ns = step_waiting_ns(step);
	json_t *values = json_array();

	for (size_t i = 0; i < writer->column_count; i++)
		json_array_append_new(values,
				      amount_json(html_step_part(step, writer->columns[i])));
	drop_last_nulls(values);
	return json_pack("[IIIIoioo]", (json_int_t)place, (json_int_t)step->number,
			 (json_int_t)step->steps, (json_int_t)step->duration_ns,
			 amount_json(waiting_ns < 0x1p62 ? (int64_t)waiting_ns : -1),
			 step->is_estimated, values, blame_json(baseline_of(writer, place), step));
}

static int by_duration(const void *left, const void *right)
{
	const struct candidate *a = left, *b = right;

	if (a->duration_ns != b->duration_ns)
		return a->duration_ns > b->duration_ns ? -1 : 1;
	return a->place < b->place ? -1 : 1;
}

static int by_own_time(const void *left, const void *right)
{
	const struct candidate *a = left, *b = right;

	if (a->own_ns != b->own_ns)
		return a->own_ns > b->own_ns ? -1 : 1;
	return by_duration(left, right);
}

/* Of too many ranks, half are those that took longest, and half those that others waited for. */
static json_t *step_json(struct writer *writer, int64_t number, struct candidate *candidates)
{
	struct cluster_step step;
	size_t count = 0, half = STEP_RANKS_KEPT / 2;

	for (size_t place = 0; place < writer->job->rank_count; place++) {
		if (!cluster_step_find(writer->job->ranks[place], number, &step) ||
		    !step_is_complete(&step))
			continue;

		double duration_ns = step_amount(&step, COL_DURATION_NS);

		candidates[count++] =
			(struct candidate){ place, duration_ns,
					    duration_ns - fmax(step_waiting_ns(&step), 0) };
	}
	if (!count)
		return NULL;
	qsort(candidates, count, sizeof(*candidates), by_duration);
	if (count > STEP_RANKS_KEPT)
		qsort(candidates + half, count - half, sizeof(*candidates), by_own_time);

	json_t *ranks = json_array();

	for (size_t i = 0; i < MIN(count, STEP_RANKS_KEPT); i++)
		if (cluster_step_find(writer->job->ranks[candidates[i].place], number, &step))
			json_array_append_new(ranks,
					      rank_step_json(writer, candidates[i].place, &step));
	return json_pack("{sI sI so}", "number", (json_int_t)number, "rankCount", (json_int_t)count,
			 "ranks", ranks);
}

json_t *html_step_data(const struct totals *totals, const struct step_grid *grid)
{
	size_t rank_count = grid->job->rank_count;
	struct writer writer = { .totals = totals,
				 .job = grid->job,
				 .baselines = alloc_zeroed(rank_count, sizeof(void *)),
				 .ranks = json_array() };
	struct candidate *candidates = alloc_zeroed(rank_count, sizeof(*candidates));
	json_t *splits = describe_splits(&writer), *counter_list = describe_counters(&writer);
	json_t *steps = json_array(), *causes = json_array();

	for (enum step_cause cause = 0; cause < STEP_CAUSE_COUNT; cause++)
		json_array_append_new(causes, json_string(step_cause_words(cause)));
	for (size_t i = 0; i < rank_count; i++)
		json_array_append_new(writer.ranks, json_null());
	for (size_t i = 0; i < grid->kept_count; i++)
		json_array_append_new(steps, step_json(&writer, grid->kept[i], candidates));
	for (size_t i = 0; i < rank_count; i++)
		step_baseline_free(writer.baselines[i]);
	free(writer.baselines);
	free(candidates);
	return json_pack("{sb so so so so so}", "isFirstJob", !grid->job->index, "splits", splits,
			 "counters", counter_list, "causes", causes, "ranks", writer.ranks, "steps",
			 steps);
}
