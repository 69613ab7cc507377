/* Memory over time: first touches, and the processes' footprints. */
#include <math.h>
#include <stdlib.h>
#include <sys/param.h>

#include "analysis/footprints.h"
#include "analysis/heap_shapes.h"
#include "output/html/memory.h"

#define POINTS 360

/* Values at even times, on straight lines between the points that are added in order. */
struct curve {
	double values[POINTS];
	double step_ns, last_ns, last;
	size_t next;
};

static struct curve curve_start(double end_ns)
{
	struct curve curve = { .step_ns = end_ns / POINTS, .last = NAN };

	for (size_t i = 0; i < POINTS; i++)
		curve.values[i] = NAN;
	return curve;
}

/* The point's own column gets its very value, so that no peak is cut off. */
static void curve_add(struct curve *curve, double at_ns, double value)
{
	size_t column = (size_t)fmin(at_ns / curve->step_ns, POINTS - 1);

	for (; curve->next < column; curve->next++) {
		double share = (((double)curve->next + 0.5) * curve->step_ns - curve->last_ns) /
			       (at_ns - curve->last_ns);

		curve->values[curve->next] = curve->last + (value - curve->last) * share;
	}
	curve->values[column] = fmax(curve->values[column], value);
	curve->next = column + 1;
	curve->last_ns = at_ns;
	curve->last = value;
}

static void draw(struct html_page *page, const char *title, const char *description,
		 const char *axis, double end_ns, const struct chart_series *series, size_t count)
{
	html_figure(page);
	chart_lines(page->out, &(struct chart_lines){
				       .frame = { title, description, true },
				       .x = { "Time since the recording began", CHART_TIME, 0,
					      end_ns / POINTS, POINTS },
				       .y = { axis, CHART_BYTES, 0 },
				       .series = series,
				       .series_count = count,
			       });
	html_figure_end(page);
}

static void draw_touches(struct html_page *page, double end_ns)
{
	const struct touch_span *spans = page->totals->heap_shapes->touches;
	struct curve all = curve_start(end_ns), remote = all;
	double bytes = 0, remote_bytes = 0;

	/* What a filter left out is unknown, and not 0. */
	if (!page->totals->selection) {
		curve_add(&all, 0, 0);
		curve_add(&remote, 0, 0);
	}
	for (const struct touch_span *span = spans; span < spans + TOUCH_SPANS; span++) {
		if (!span->end_ns)
			continue;
		curve_add(&all, (double)span->end_ns, bytes += (double)span->bytes);
		curve_add(&remote, (double)span->end_ns,
			  remote_bytes += (double)span->remote_bytes);
	}
	curve_add(&all, end_ns, bytes);
	curve_add(&remote, end_ns, remote_bytes);
	draw(page, "Memory first touched so far",
	     page->totals->selection ? "Counted from 0 within what the filters chose."
				     : "All processes. It flattens once memory is reused; a steady "
				       "rise is growth, or pages "
				       "returned and faulted in again.",
	     "First touched", end_ns,
	     (struct chart_series[]){ { remote_bytes > 0 ? "all" : NULL, .values = all.values },
				      { "remote", .values = remote.values } },
	     remote_bytes > 0 ? 2 : 1);
}

/* A footprint that does not change has no rows. */
static void hold(struct curve *curve, int64_t bytes, double until_ns)
{
	double value = bytes < 0 ? NAN : (double)bytes;

	if (until_ns <= curve->last_ns + curve->step_ns)
		return;
	curve_add(curve, curve->last_ns + curve->step_ns, value);
	curve_add(curve, until_ns, value);
}

static struct curve curve_of(const struct totals *totals, const struct entry *process,
			     enum footprint_gauge gauge, double end_ns)
{
	const struct footprint_total *total = (const struct footprint_total *)process;
	const struct entry *recording = tally_find(&totals->recordings, &process->row);
	struct curve curve = curve_start(end_ns);
	int64_t last = -1;

	for (const struct footprint_span *span = total->spans;
	     span < total->spans + FOOTPRINT_SPANS; span++) {
		if (!span->end_ns)
			continue;
		hold(&curve, last, (double)span->start_ns);
		curve_add(&curve, (double)span->end_ns,
			  span->known[gauge] ? (double)span->bytes[gauge] : NAN);
		last = span->last[gauge];
	}
	/* The last row of a process that ended has no resident memory. */
	if (recording && !totals->selection && total->whole.last[FOOTPRINT_RESIDENT] >= 0)
		hold(&curve, last,
		     (double)recording_duration_ns((const struct recording_total *)recording));
	return curve;
}

static void draw_footprint(struct html_page *page, const struct entry *process, double end_ns)
{
	const struct footprint_span *whole = &((const struct footprint_total *)process)->whole;
	const char *names[FOOTPRINT_GAUGES] = { whole->estimated
							? "requested from the heap (estimated)"
							: "requested from the heap",
						"resident", "virtual" };
	struct curve curves[FOOTPRINT_GAUGES];
	struct chart_series series[FOOTPRINT_GAUGES];
	char *name = words_process(page->totals, process);
	/* Reserved address space can be so large that it would flatten the others. */
	bool apart = whole->known[FOOTPRINT_RESIDENT] &&
		     whole->bytes[FOOTPRINT_VIRTUAL] / 4 > MAX(whole->bytes[FOOTPRINT_RESIDENT],
							       whole->bytes[FOOTPRINT_REQUESTED]);
	size_t count = 0;

	for (enum footprint_gauge gauge = 0; gauge < FOOTPRINT_GAUGES; gauge++) {
		curves[gauge] = curve_of(page->totals, process, gauge, end_ns);
		if (whole->known[gauge])
			series[count++] =
				(struct chart_series){ names[gauge], curves[gauge].values,
						       .muted = gauge == FOOTPRINT_VIRTUAL };
	}
	if (count)
		draw(page, "Footprint", name, "Most in each span", end_ns, series, count - apart);
	if (apart)
		draw(page, "Address space", name, "Most in each span", end_ns, &series[count - 1],
		     1);
	free(name);
}

static void draw_processes(struct html_page *page, const struct entry **processes, double end_ns)
{
	struct curve curves[CHART_COLORS];
	struct chart_series series[CHART_COLORS];
	char *names[CHART_COLORS];
	size_t count = 0;

	for (; count < CHART_COLORS && processes[count]; count++) {
		curves[count] =
			curve_of(page->totals, processes[count], FOOTPRINT_RESIDENT, end_ns);
		names[count] = words_process(page->totals, processes[count]);
		series[count] =
			(struct chart_series){ names[count], .values = curves[count].values };
	}
	draw(page, "Resident memory by process",
	     processes[count] ? "The eight that requested the most from the heap." : NULL,
	     "Most in each span", end_ns, series, count);
	while (count)
		free(names[--count]);
}

void html_memory_over_time(struct html_page *page)
{
	const struct totals *totals = page->totals;
	const struct entry **processes = tally_by_weight(&totals->footprints);
	double end_ns = (double)totals_overview(totals).duration_ns;
	bool touched = false;

	for (size_t i = 0; i < TOUCH_SPANS; i++) {
		touched |= totals->heap_shapes->touches[i].bytes > 0;
		end_ns = fmax(end_ns, (double)totals->heap_shapes->touches[i].end_ns);
	}
	for (size_t i = 0; processes[i]; i++)
		end_ns = fmax(end_ns,
			      (double)((const struct footprint_total *)processes[i])->whole.end_ns);
	if (touched || *processes) {
		html_section(page, "memory", "Memory over time");
		html_grid(page);
		if (*processes)
			draw_footprint(page, *processes, end_ns);
		if (*processes && processes[1])
			draw_processes(page, processes, end_ns);
		if (touched)
			draw_touches(page, end_ns);
		html_grid_end(page);
		html_note(
			page, "Lines join the ends of the recording's intervals.%s",
			*processes
				? " Requested memory leaves out the blocks from before the attach."
				: " Record with -s +heap for requested, resident and virtual "
				  "memory.");
	}
	free(processes);
}
