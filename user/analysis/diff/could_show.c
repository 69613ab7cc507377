/* Whether a run recorded enough to have shown another run's finding. */
#include "analysis/diff/could_show.h"

#include <math.h>

#include "analysis/diff/parts.h"
#include "analysis/memory/course.h"
#include "analysis/time/habits.h"
#include "analysis/time/slow_steps.h"

/* 0 where it is absent. */
static double detail(const struct finding *finding, const char *name)
{
	return json_number_value(json_object_get(finding->details, name));
}

static bool has_cause(const struct finding *finding, enum step_cause cause)
{
	const char *name = json_string_value(json_object_get(finding->details, "cause"));

	return name && !strcmp(name, step_cause_name(cause));
}

bool sees_cause(const struct totals *totals, const struct finding *finding)
{
	if (has_cause(finding, CAUSE_THROTTLING))
		return method_of(totals, "gpu");
	if (has_cause(finding, CAUSE_IOCTL))
		return method_of(totals, "ioctl");
	return !has_cause(finding, CAUSE_FAULTS) || method_of(totals, "memory");
}

/* Whether some process has that many steps, and they have the counter. */
static bool has_steps(const struct totals *totals, enum usual_rows rows, double least,
		      enum column_id counter)
{
	struct usual_step usual;

	for (size_t i = 0; i < cluster_rank_count(totals->cluster); i++) {
		usual_step_of(&usual, cluster_rank(totals->cluster, i), rows);
		if (usual.steps >= least && !isnan(usual.values[counter]))
			return true;
	}
	return false;
}

/* What the finding's pace comes to in that many steps, or else in that time. */
static double bytes_in(const struct finding *finding, double steps, double time_ns)
{
	double per_step = detail(finding, "bytes_per_step"), per_s = detail(finding, "bytes_per_s");

	if (steps && per_step)
		return steps * per_step;
	return per_s * time_ns / 1e9;
}

static bool lasts_for(const struct totals *totals, const struct course *course,
		      const struct finding *finding)
{
	const double *limits = totals->thresholds.values;
	double time_ns = course->end_ns - course->begin_ns;

	if (finding_is(finding, "refault"))
		return (course->has_steps || course->shows_trends) &&
		       bytes_in(finding, course->has_steps ? course->process->step_count : 0,
				time_ns) >= limits[THRESHOLD_REFAULT_BYTES];
	return course->shows_trends &&
	       (course->has_steps || time_ns >= limits[THRESHOLD_GROWTH_TIME]) &&
	       bytes_in(finding, course->has_steps ? course_steps(course) : 0,
			course->to_ns - course->from_ns) >= limits[THRESHOLD_GROWTH];
}

/* Whether some process was seen for so long that the same pace would have passed the threshold. */
static bool lasts(const struct totals *totals, const struct finding *finding)
{
	for (const struct entry *entry = totals->memory_trends->processes.entries; entry;
	     entry = entry->hh.next) {
		struct course course = course_of((const struct process_trend *)entry);

		if (lasts_for(totals, &course, finding))
			return true;
	}
	return false;
}

bool could_show(const struct totals *totals, const struct finding *finding)
{
	if (finding_is(finding, "straggler") || finding_is(finding, "stuck_collective"))
		return totals->collectives.entries || totals->pending.entries;
	if (finding_is(finding, "wrong_device_node"))
		return totals->locality.devices.entries;
	if (finding_is(finding, "serial_first_touch"))
		return totals->placement.first_touch_bytes;
	if (finding_is(finding, "remote_memory") || finding_is(finding, "unpinned_threads"))
		return totals->placement.first_touch_bytes ||
		       totals->profile.total.values[MEASURE_ACCESSES];
	if (finding_is(finding, "slow_step"))
		return sees_cause(totals, finding) &&
		       has_steps(totals, USUAL_OF_SINGLE_STEPS,
				 fmax(SLOW_FEWEST_STEPS, detail(finding, "period") + 1),
				 COL_DURATION_NS);
	if (finding_is(finding, "data_starved"))
		return has_steps(totals, USUAL_OF_ALL_ROWS, HABIT_FEWEST_STEPS,
				 COL_DATA_LOADING_NS);
	if (finding_is(finding, "launch_bound"))
		return has_steps(totals, USUAL_OF_ALL_ROWS, HABIT_FEWEST_STEPS, COL_LAUNCHES);
	if (finding_is(finding, "sync_stall"))
		return has_steps(totals, USUAL_OF_ALL_ROWS, HABIT_FEWEST_STEPS, COL_ROUND_TRIPS);
	if (finding_is(finding, "tiny_allocations"))
		return method_of(totals, "heap");
	if (finding_is(finding, "growth") && json_object_get(finding->details, "allocated_at"))
		return method_of(totals, "heap") && lasts(totals, finding);
	if (finding_is(finding, "growth") || finding_is(finding, "refault"))
		return method_of(totals, "memory") && lasts(totals, finding);
	return false;
}
