/* The rule growth: a process holds more memory after every step. */
#include <math.h>
#include <stdlib.h>

#include "analysis/memory/course.h"
#include "analysis/memory/retouches.h"
#include "analysis/words.h"
#include "model/alloc.h"

#define FINDINGS_SHOWN 3

struct growth {
	const struct process_trend *process;
	const struct site *site; /* or NULL */
	double bytes, time_ns;	 /* within the window */
	double steps;		 /* likewise; 0 for a job that is judged by time */
	bool by_heap;		 /* the site allocated it; else it touched it */
	bool estimated, site_estimated;
};

struct growths {
	struct growth *items;
	size_t count, capacity;
};

/* No quarter lags far behind, and it is not levelling off. */
static bool is_steady(struct quarters quarters)
{
	return quarters.sum > 0 && quarters.least >= quarters.sum / QUARTERS / 2 &&
	       quarters.parts[QUARTERS - 1] >= quarters.parts[0] / 2;
}

/* The deepest drop up to the window's end. A long sawtooth has one, perhaps in the warm-up. */
static double deepest_fall(const struct course *course, const struct curve *curve)
{
	double level = 0, peak = 0, fall = 0;

	for (size_t i = 0; i < SPAN_COUNT && !(course->ends[i] > course->to_ns); i++) {
		level += curve->amounts[i];
		peak = fmax(peak, level);
		fall = fmax(fall, peak - level);
	}
	return fall;
}

static struct quarters quarters_of(const struct course *course, const struct spans *sums)
{
	struct curve curve = course_curve(course, sums);

	return course_quarters(course, &curve);
}

static struct growth *add_growth(struct growths *growths, const struct course *course, double bytes)
{
	struct growth *growth = ARRAY_PUSH(growths->items, growths->count, growths->capacity);

	*growth = (struct growth){ .process = course->process,
				   .bytes = bytes,
				   .time_ns = course->to_ns - course->from_ns,
				   .steps = course->has_steps ? course_steps(course) : 0 };
	return growth;
}

/*
 * A line also seems to grow while it replaces blocks from before the attach, or where frees were
 * lost or not sampled. So the process's resident memory must bear it out.
 */
static void find_in_heap(const struct totals *totals, const struct course *course,
			 struct growths *growths)
{
	double least = totals->thresholds.values[THRESHOLD_GROWTH];
	struct curve changes = course_changes(course, &course->process->resident);
	struct quarters resident = course_quarters(course, &changes);
	double room = fmin(resident.sum, quarters_of(course, &course->process->live).sum);
	size_t count;

	if (room < least / 2 || resident.parts[QUARTERS - 1] <= 0)
		return;

	struct line_trend *lines = course_lines(totals, course, &count);

	for (size_t i = 0; i < count; i++) {
		struct quarters live = course_quarters(course, &lines[i].live);

		if (!is_steady(live) || live.sum < least || live.sum > 2 * room ||
		    deepest_fall(course, &lines[i].live) > live.sum / 4)
			continue;

		struct growth *growth = add_growth(growths, course, live.sum);

		growth->site = lines[i].site;
		growth->by_heap = true;
		growth->estimated = lines[i].heap_estimated;
		growth->site_estimated = lines[i].site_estimated;
	}
	free(lines);
}

static void find_toucher(const struct totals *totals, const struct course *course,
			 struct growth *growth)
{
	size_t count;
	struct line_trend *lines = course_lines(totals, course, &count);
	double most = growth->bytes * 0.6;

	for (size_t i = 0; i < count; i++) {
		struct quarters touched = course_quarters(course, &lines[i].touched);

		if (is_steady(touched) && touched.sum > most) {
			most = touched.sum;
			growth->site = lines[i].site;
			growth->site_estimated = lines[i].site_estimated;
		}
	}
	free(lines);
}

/*
 * Memory must be mapped, at addresses not used before, and touched, all along. The first touches
 * of an array that exists lack the first two, and a buffer that comes and goes the second.
 */
static void find_in_pages(const struct totals *totals, const struct course *course,
			  struct growths *growths)
{
	const struct process_trend *process = course->process;
	struct quarters touched = quarters_of(course, &process->touched);
	struct quarters reached = quarters_of(course, &process->reached);
	struct quarters mapped = quarters_of(course, &process->mapped);
	double least = totals->thresholds.values[THRESHOLD_GROWTH];
	double bytes = fmin(touched.sum, fmin(reached.sum, mapped.sum));

	if (bytes < least || !is_steady(reached) ||
	    fmin(touched.least, mapped.least) < bytes / QUARTERS / 2)
		return;
	if (process->resident.used) {
		struct curve changes = course_changes(course, &process->resident);

		if (course_quarters(course, &changes).sum < bytes / 2)
			return;
	}

	struct retouches retouches = retouches_of(totals, process);

	region_lines_clear(&retouches.touches);
	if (process->touched_bytes - retouches.bytes < bytes / 2)
		return;

	struct growth *growth = add_growth(growths, course, bytes);

	growth->estimated = true;
	/* Among many touches of memory that is returned, the busiest line need not be the one. */
	if (touched.sum < 1.5 * bytes)
		find_toucher(totals, course, growth);
}

static double per_second(const struct growth *growth)
{
	return growth->bytes / growth->time_ns * 1e9;
}

static struct words words_long_time(double seconds)
{
	if (seconds < 120)
		return words_format("%.0f seconds", seconds);
	if (seconds < 2 * 3600)
		return words_format("%.0f minutes", seconds / 60);
	if (seconds < 2 * 86400)
		return words_format("%.0f hours", seconds / 3600);
	return words_format("%s days", words_count(whole(seconds / 86400)).text);
}

static void tell_exhaustion(const struct totals *totals, const struct growths *all,
			    const struct growth *growth, struct finding *finding)
{
	const struct tally *hosts = &totals->memory_trends->hosts;
	const struct entry *host = tally_find(hosts, &growth->process->entry.row);
	uint64_t available = entry_amount(host, COL_AVAILABLE_BYTES);
	double rate = 0;

	if (!available)
		return;
	for (size_t i = 0; i < all->count; i++)
		if (tally_find(hosts, &all->items[i].process->entry.row) == host)
			rate += per_second(&all->items[i]);
	sentence_add(&finding->evidence,
		     "At the traced pace, the growth on its host would use up the available %s in "
		     "about %s; a job's memory limit may come sooner.",
		     words_bytes(available).text, words_long_time((double)available / rate).text);
	detail_amount(finding->details, "available_bytes", (double)available);
	detail_amount(finding->details, "exhausted_in_s", (double)available / rate);
}

static void advise(const struct growth *growth, struct finding *finding)
{
	sentence_add(&finding->advice,
		     "Free what is no longer needed, or put a bound on the list or cache that "
		     "keeps it.");
	if (growth->site && growth->site->label->python)
		sentence_add(
			&finding->advice,
			"In PyTorch, keep loss.item() or tensor.detach(), not a tensor with its "
			"graph.");
	if (!growth->by_heap)
		sentence_add(&finding->advice,
			     growth->process->allocations
				     ? "No one line's blocks explain it: look for direct calls of "
				       "mmap, a pool, or fragmentation."
				     : "-s +heap shows which line's blocks are not freed.");
}

static void tell(const struct totals *totals, const struct growths *all,
		 const struct growth *growth, size_t others, struct finding *finding)
{
	const struct process_trend *process = growth->process;
	double rate = per_second(growth);
	char *name = words_process(totals, &process->entry);
	char *label = site_frame_words(site_label(growth->site));

	finding->cost_ns =
		whole(fmin(fault_cost_ns(totals, process, growth->bytes), growth->time_ns));
	finding->details = process_details(process);
	detail_amount(finding->details, "bytes", growth->bytes);
	detail_amount(finding->details, "bytes_per_s", rate);
	if (growth->steps) {
		rate = growth->bytes / growth->steps;
		detail_amount(finding->details, "bytes_per_step", rate);
	}
	detail_amount(finding->details, "processes", (double)others + 1);
	json_object_set_new(finding->details, "estimated", json_boolean(growth->estimated));
	sentence_add(&finding->summary, "%s grows by %s every %s.", name,
		     words_about(growth->estimated, words_bytes(whole(rate))).text,
		     growth->steps ? "step" : "second");
	sentence_add(&finding->evidence, "It gained %s at a steady rate in %s after the warm-up.",
		     words_bytes(whole(growth->bytes)).text,
		     words_duration(whole(growth->time_ns)).text);
	if (growth->site) {
		sentence_add(&finding->evidence, "%s at %s%s.",
			     growth->by_heap ? "Allocated and not freed" : "First touched",
			     growth->site_estimated ? "~" : "", label);
		detail_line(finding->details, growth->by_heap ? "allocated_at" : "touched_at",
			    growth->site, growth->site_estimated);
	}
	sentence_on_others(&finding->evidence, others);
	tell_exhaustion(totals, all, growth, finding);
	advise(growth, finding);
	free(label);
	free(name);
}

static int compare_rates(const void *left, const void *right)
{
	double a = per_second(left), b = per_second(right);

	return (a < b) - (a > b);
}

/* One finding for a line, about the process in which it grows fastest. */
static void tell_fastest(const struct totals *totals, const struct growths *all,
			 struct findings *findings)
{
	for (size_t i = 0, shown = 0; i < all->count && shown < FINDINGS_SHOWN; i++) {
		size_t earlier = 0, later = 0;

		for (size_t other = 0; other < all->count; other++) {
			if (site_label(all->items[other].site) == site_label(all->items[i].site)) {
				earlier += other < i;
				later += other > i;
			}
		}
		if (!earlier) {
			tell(totals, all, &all->items[i], later, findings_add(findings, "growth"));
			shown++;
		}
	}
}

void rule_growth(const struct totals *totals, struct findings *findings)
{
	const struct entry **processes = tally_by_label(&totals->memory_trends->processes);
	double least_ns = totals->thresholds.values[THRESHOLD_GROWTH_TIME];
	struct growths growths = { 0 };

	for (size_t i = 0; processes[i]; i++) {
		struct course course = course_of((const struct process_trend *)processes[i]);
		size_t before = growths.count;

		if (!course.shows_trends ||
		    (!course.has_steps && course.end_ns - course.begin_ns < least_ns))
			continue;
		find_in_heap(totals, &course, &growths);
		if (growths.count == before)
			find_in_pages(totals, &course, &growths);
	}
	if (growths.items) {
		qsort(growths.items, growths.count, sizeof(*growths.items), compare_rates);
		tell_fastest(totals, &growths, findings);
	}
	free(growths.items);
	free(processes);
}
