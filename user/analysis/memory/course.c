/* A process's trends as the rules read them: over a window of time, and by source line. */
#include "analysis/memory/course.h"

#include <math.h>
#include <stdlib.h>

#include "model/alloc.h"
#include "model/text.h"

/* docs/memory-findings.md explains these. */
#define WARM_UP_SHARE 0.2
#define TEAR_DOWN_SHARE 0.1
#define FAULT_NS 500
#define BYTE_NS 0.1

/* Points on the curve of the steps that are done at each time. */
static void mark_steps(struct course *course)
{
	const struct process_trend *process = course->process;
	double steps[SPAN_COUNT] = { 0 }, ends[SPAN_COUNT], done = 0;

	spans_sum_into(&process->steps, &process->steps, steps);
	spans_levels(&process->step_ends, &process->steps, ends);
	course->mark_ns[course->mark_count++] = process->first_step_ns;
	for (size_t i = 0; i < SPAN_COUNT; i++) {
		done += steps[i];
		if (steps[i] && ends[i] > course->mark_ns[course->mark_count - 1]) {
			course->mark_steps[course->mark_count] = done;
			course->mark_ns[course->mark_count++] = ends[i];
		}
	}
}

static double interpolate(const double *xs, const double *ys, size_t count, double x)
{
	size_t i = 1;

	if (count < 2)
		return x;
	while (i < count - 1 && xs[i] < x)
		i++;
	return ys[i - 1] +
	       (ys[i] - ys[i - 1]) * fmin(fmax((x - xs[i - 1]) / (xs[i] - xs[i - 1]), 0), 1);
}

/* Progress is in steps, so that a pause between them bends no trend; without steps it is time. */
static double progress_at(const struct course *course, double time_ns)
{
	return interpolate(course->mark_ns, course->mark_steps, course->mark_count, time_ns);
}

static double time_along(const struct course *course, double from_ns, double to_ns, double share)
{
	double from = progress_at(course, from_ns), to = progress_at(course, to_ns);

	return interpolate(course->mark_steps, course->mark_ns, course->mark_count,
			   from + share * (to - from));
}

struct course course_of(const struct process_trend *process)
{
	struct course course = { .process = process,
				 .begin_ns = NAN,
				 .end_ns = NAN,
				 .has_steps = process->step_count >= LEAST_STEPS &&
					      process->step_ns > 0 };
	double limit_ns, longest = 0;

	spans_levels(&process->starts, &process->ends, course.starts);
	spans_levels(&process->ends, &process->ends, course.ends);
	for (size_t i = 0; i < SPAN_COUNT; i++) {
		course.starts[i] = -course.starts[i];
		if (!(course.starts[i] < course.ends[i]))
			course.starts[i] = course.ends[i] = NAN;
		course.begin_ns = fmin(course.begin_ns, course.starts[i]);
		course.end_ns = fmax(course.end_ns, course.ends[i]);
	}
	limit_ns = course.end_ns - TEAR_DOWN_SHARE * (course.end_ns - course.begin_ns);
	if (process->step_count) {
		course.begin_ns = process->first_step_ns;
		course.end_ns = limit_ns = process->last_step_ns;
	}
	if (course.has_steps)
		mark_steps(&course);
	course.from_ns = time_along(&course, course.begin_ns, course.end_ns, WARM_UP_SHARE);
	course.to_ns = limit_ns;
	/* What a job frees as it ends must not leak into the window. */
	for (size_t i = 0; i < SPAN_COUNT; i++)
		if (course.ends[i] > limit_ns)
			course.to_ns = fmin(course.to_ns, course.starts[i]);
	for (size_t i = 0; i < SPAN_COUNT; i++)
		if (course.ends[i] > course.from_ns && course.starts[i] < course.to_ns)
			longest = fmax(longest, progress_at(&course, course.ends[i]) -
							progress_at(&course, course.starts[i]));
	course.shows_trends = longest > 0 && longest * QUARTERS <= course_steps(&course);
	return course;
}

struct curve course_curve(const struct course *course, const struct spans *sums)
{
	struct curve curve = { 0 };

	spans_sum_into(sums, &course->process->ends, curve.amounts);
	return curve;
}

struct curve course_changes(const struct course *course, const struct spans *levels)
{
	double values[SPAN_COUNT], before = NAN;
	struct curve curve = { 0 };

	spans_levels(levels, &course->process->ends, values);
	for (size_t i = 0; i < SPAN_COUNT; i++) {
		if (isnan(values[i]))
			continue;
		if (!isnan(before))
			curve.amounts[i] = values[i] - before;
		before = values[i];
	}
	return curve;
}

double course_between(const struct course *course, const struct curve *curve, double from_ns,
		      double to_ns)
{
	double sum = 0, amount = 0;

	for (size_t i = 0; i < SPAN_COUNT; i++) {
		double start = course->starts[i], end = course->ends[i];

		/* A region's row has no interval, and belongs to the next. */
		amount += curve->amounts[i];
		if (isnan(start))
			continue;
		sum += amount * fmax(fmin(end, to_ns) - fmax(start, from_ns), 0) / (end - start);
		amount = 0;
	}
	return sum;
}

struct quarters course_quarters(const struct course *course, const struct curve *curve)
{
	double from_ns = course->from_ns;
	struct quarters quarters = { .least = INFINITY };

	for (int i = 0; i < QUARTERS; i++) {
		double to_ns =
			time_along(course, course->from_ns, course->to_ns, (i + 1.0) / QUARTERS);

		quarters.parts[i] = course_between(course, curve, from_ns, to_ns);
		from_ns = to_ns;
		quarters.sum += quarters.parts[i];
		quarters.least = fmin(quarters.least, quarters.parts[i]);
	}
	return quarters;
}

double course_steps(const struct course *course)
{
	return progress_at(course, course->to_ns) - progress_at(course, course->from_ns);
}

bool is_of_process(const struct entry *entry, const struct process_trend *process)
{
	const char *recording = row_text(&entry->row, COL_RECORDING);
	const char *own = row_text(&process->entry.row, COL_RECORDING);

	return row_has(&entry->row, COL_KEY) &&
	       row_integer(&entry->row, COL_KEY) == row_integer(&process->entry.row, COL_KEY) &&
	       !strcmp(recording ? recording : "", own ? own : "");
}

static int compare_lines(const void *left, const void *right)
{
	return site_frame_compare(((const struct line_trend *)left)->site->label,
				  ((const struct line_trend *)right)->site->label);
}

struct line_trend *course_lines(const struct totals *totals, const struct course *course,
				size_t *count)
{
	const struct spans *grid = &course->process->ends;
	struct line_trend *lines = NULL;
	size_t capacity = 0;

	*count = 0;
	for (const struct entry *entry = totals->memory_trends->sites.entries; entry;
	     entry = entry->hh.next) {
		const struct site_trend *trend = (const struct site_trend *)entry;
		const struct site *site = is_of_process(entry, course->process)
						  ? site_table_find(totals->sites, &entry->row)
						  : NULL;
		size_t i = 0;

		if (!site)
			continue;
		while (i < *count && lines[i].site->label != site->label)
			i++;
		if (i == *count)
			*ARRAY_PUSH(lines, *count, capacity) = (struct line_trend){ .site = site };
		spans_sum_into(&trend->touched, grid, lines[i].touched.amounts);
		spans_sum_into(&trend->live, grid, lines[i].live.amounts);
		spans_sum_into(&trend->tiny, grid, lines[i].tiny.amounts);
		lines[i].tiny_bytes += trend->tiny_bytes;
		lines[i].heap_estimated |= trend->heap_estimated;
		lines[i].site_estimated |= trend->site_estimated;
	}
	if (lines)
		qsort(lines, *count, sizeof(*lines), compare_lines);
	return lines;
}

double fault_cost_ns(const struct totals *totals, const struct process_trend *process, double bytes)
{
	double all = 0, busiest = 0;

	if (!process->touched_bytes)
		return 0;
	for (const struct entry *thread = totals->placement.threads.entries; thread;
	     thread = thread->hh.next) {
		if (is_of_process(thread, process)) {
			all += (double)entry_amount(thread, COL_FIRST_TOUCH_BYTES);
			busiest =
				fmax(busiest, (double)entry_amount(thread, COL_FIRST_TOUCH_BYTES));
		}
	}
	/* Threads may fault side by side. */
	return bytes * (BYTE_NS + FAULT_NS * process->pages / process->touched_bytes) *
	       (all ? busiest / all : 1);
}

uint64_t whole(double amount)
{
	return (uint64_t)fmin(fmax(round(amount), 0), 0x1p62);
}

json_t *process_details(const struct process_trend *process)
{
	const struct row *row = &process->entry.row;
	json_t *details = json_object();

	if (row->host)
		json_object_set_new(details, "host", text_to_json(row->host));
	if (row_has(row, COL_PID))
		json_object_set_new(details, "pid", json_integer(row_integer(row, COL_PID)));
	return details;
}

void detail_amount(json_t *details, const char *name, double amount)
{
	json_object_set_new(details, name, json_integer((json_int_t)whole(amount)));
}

void detail_line(json_t *details, const char *name, const struct site *site, bool estimated)
{
	json_t *frame = site_frame_json(site->label);

	if (estimated)
		json_object_set_new(frame, "site_estimated", json_true());
	json_object_set_new(details, name, frame);
}

void sentence_on_others(char **text, size_t others)
{
	if (others)
		sentence_add(text, "%zu other process%s the same.", others,
			     others == 1 ? " does" : "es do");
}
