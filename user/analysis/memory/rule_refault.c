/* The rule refault: memory is touched, returned to the kernel and touched again, all the time. */
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "analysis/memory/course.h"
#include "analysis/memory/retouches.h"
#include "analysis/words.h"

/* docs/memory-findings.md explains these. */
#define LEAST_RETURNED_SHARE 0.25
#define HUGE_PAGE_BYTES (2 << 20)
#define ARENA_BYTES (64 << 20) /* a heap of one of glibc's other arenas */
#define LEAST_TRIM_BYTES (1ULL << 30)

struct refault {
	struct course course;
	struct retouches retouches;
	double rate;	/* bytes a step, or without steps a second */
	double units;	/* steps, or seconds */
	double time_ns; /* that they took */
	double cost_ns;
};

static int compare_reals(const void *left, const void *right)
{
	double a = *(const double *)left, b = *(const double *)right;

	return (a > b) - (a < b);
}

/* The median, which a warm-up does not move. */
static double touched_a_step(const struct process_trend *process)
{
	double steps[SPAN_COUNT] = { 0 }, bytes[SPAN_COUNT] = { 0 };
	size_t count = 0;

	spans_sum_into(&process->steps, &process->steps, steps);
	spans_sum_into(&process->step_touched, &process->steps, bytes);
	for (size_t i = 0; i < SPAN_COUNT; i++)
		if (steps[i])
			bytes[count++] = bytes[i] / steps[i];
	qsort(bytes, count, sizeof(*bytes), compare_reals);
	return count ? bytes[(count - 1) / 2] : 0;
}

static double touched_a_second(const struct course *course)
{
	struct curve touched = course_curve(course, &course->process->touched);
	struct quarters quarters = course_quarters(course, &touched);

	if (!course->shows_trends || quarters.least < quarters.sum / QUARTERS / 4)
		return 0;
	return quarters.sum / (course->to_ns - course->from_ns) * 1e9;
}

/* The case's retouches are to be cleared either way. */
static bool judge(const struct totals *totals, const struct process_trend *process,
		  struct refault *found)
{
	const double *limits = totals->thresholds.values;
	struct course *course = &found->course;

	*found = (struct refault){ .course = course_of(process) };
	found->time_ns = course->has_steps ? process->step_ns : course->end_ns - course->begin_ns;
	found->units = course->has_steps ? process->step_count : found->time_ns / 1e9;

	double touched = course->has_steps ? touched_a_step(process) : touched_a_second(course);

	if (!(touched > 0 && touched * found->units >= limits[THRESHOLD_REFAULT_BYTES]))
		return false;
	found->retouches = retouches_of(totals, process);
	found->rate = fmin(touched, found->retouches.bytes / found->units);
	found->cost_ns =
		fmin(fault_cost_ns(totals, process, found->rate * found->units), found->time_ns);
	return found->rate >= LEAST_RETURNED_SHARE * touched &&
	       found->rate * found->units >= limits[THRESHOLD_REFAULT_BYTES] &&
	       found->cost_ns >= limits[THRESHOLD_REFAULT] * found->time_ns;
}

enum way {
	BY_MUNMAP,
	BY_BRK,
	IN_PLACE
};

static enum way way_of(const struct refault *found)
{
	const struct process_trend *process = found->course.process;
	double in_heap = found->retouches.heap_bytes, elsewhere = found->retouches.bytes - in_heap;

	if (in_heap > elsewhere)
		return process->break_bytes >= in_heap ? BY_BRK : IN_PLACE;
	return process->unmapped_bytes >= elsewhere / 2 ? BY_MUNMAP : IN_PLACE;
}

static void tell_lines(const struct retouches *retouches, struct finding *finding)
{
	struct region_lines ranked = region_lines_ranked(&retouches->touches, false);
	const struct site *toucher = ranked.count ? site_of(ranked.items->ref) : NULL;

	if (retouches->allocator) {
		char *label = site_frame_words(retouches->allocator->label);

		sentence_add(&finding->evidence, "Allocated chiefly at %s%s.",
			     retouches->allocator_estimated ? "~" : "", label);
		detail_line(finding->details, "allocated_at", retouches->allocator,
			    retouches->allocator_estimated);
		free(label);
	}
	if (toucher) {
		char *label = site_frame_words(toucher->label);

		sentence_add(&finding->evidence, "Touched at %s%s (%s of it).",
			     ranked.items->estimated ? "~" : "", label,
			     words_share(ranked.items->amount, ranked.amount).text);
		detail_line(finding->details, "touched_at", toucher, ranked.items->estimated);
		free(label);
	}
	if (!retouches->allocator && !toucher)
		sentence_add(&finding->evidence,
			     "No line is known; the stacks source would give it.");
	region_lines_clear(&ranked);
}

static void advise(const struct refault *found, enum way way, struct finding *finding)
{
	const struct process_trend *process = found->course.process;
	uint64_t trim = LEAST_TRIM_BYTES;

	while ((double)trim < 2 * found->retouches.extent && trim < 1ULL << 46)
		trim *= 2;
	sentence_add(&finding->advice, "Allocate the buffer once and reuse it.");
	if (way == IN_PLACE)
		sentence_add(&finding->advice,
			     "If the program calls madvise or malloc_trim, stop that. If the "
			     "allocator does, tell it to keep the pages: for jemalloc, "
			     "MALLOC_CONF=dirty_decay_ms:-1,muzzy_decay_ms:-1.");
	/* MALLOC_MMAP_THRESHOLD_ may not exceed 32 MiB, so mapping is turned off instead. */
	sentence_add(&finding->advice,
		     "If it comes from glibc's malloc, running with MALLOC_MMAP_MAX_=0 "
		     "MALLOC_TRIM_THRESHOLD_=%" PRIu64 " MALLOC_TOP_PAD_=%d keeps it, at the price "
		     "of staying at the peak.",
		     trim, ARENA_BYTES);
	if (way == BY_MUNMAP && found->retouches.largest >= ARENA_BYTES)
		sentence_add(
			&finding->advice,
			"Where other threads than the main one allocate such large blocks, add "
			"MALLOC_ARENA_MAX=1.");
	if (found->retouches.largest >= 2 * HUGE_PAGE_BYTES &&
	    process->touched_bytes / process->pages < HUGE_PAGE_BYTES / 64.0)
		sentence_add(&finding->advice,
			     "Failing that, huge pages make the faults fewer: "
			     "GLIBC_TUNABLES=glibc.malloc.hugetlb=1, or madvise(MADV_HUGEPAGE).");
}

static void tell(const struct totals *totals, const struct refault *found, size_t others,
		 struct finding *finding)
{
	static const char *const names[] = { "munmap", "brk", "in_place" };
	static const char *const ways[] = {
		"It is mapped and unmapped.", "The heap grows and is trimmed (brk).",
		"It stays mapped, so madvise drops the pages, or they are copied after a fork."
	};
	const struct process_trend *process = found->course.process;
	bool has_steps = found->course.has_steps;
	const char *unit = has_steps ? "step" : "second";
	double faults = found->rate * process->pages / process->touched_bytes;
	char *name = words_process(totals, &process->entry);
	enum way way = way_of(found);

	finding->cost_ns = whole(found->cost_ns);
	finding->details = process_details(process);
	detail_amount(finding->details, has_steps ? "bytes_per_step" : "bytes_per_s", found->rate);
	detail_amount(finding->details, has_steps ? "faults_per_step" : "faults_per_s", faults);
	json_object_set_new(finding->details, "returned_by", json_string(names[way]));
	detail_amount(finding->details, "processes", (double)others + 1);
	sentence_add(&finding->summary,
		     "%s returns %s to the kernel every %s, and faults it in again.", name,
		     words_bytes(whole(found->rate)).text, unit);
	sentence_add(&finding->evidence,
		     "About %s faults a %s, which take an estimated %s (%s of the time). %s",
		     words_count(whole(faults)).text, unit,
		     words_duration(whole(found->cost_ns / found->units)).text,
		     words_share(finding->cost_ns, whole(found->time_ns)).text, ways[way]);
	tell_lines(&found->retouches, finding);
	sentence_on_others(&finding->evidence, others);
	advise(found, way, finding);
	free(name);
}

void rule_refault(const struct totals *totals, struct findings *findings)
{
	const struct entry **processes = tally_by_label(&totals->memory_trends->processes);
	struct refault worst = { 0 }, found;
	size_t count = 0;

	for (size_t i = 0; processes[i]; i++) {
		if (judge(totals, (const struct process_trend *)processes[i], &found) &&
		    (!count++ || found.cost_ns > worst.cost_ns)) {
			region_lines_clear(&worst.retouches.touches);
			worst = found;
		} else {
			region_lines_clear(&found.retouches.touches);
		}
	}
	if (count)
		tell(totals, &worst, count - 1, findings_add(findings, "refault"));
	region_lines_clear(&worst.retouches.touches);
	free(processes);
}
