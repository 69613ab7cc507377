/* The rule tiny_allocations: a line allocates very many small blocks, and soon frees them. */
#include <math.h>
#include <stdlib.h>
#include <strings.h>

#include "analysis/memory/course.h"
#include "analysis/words.h"
#include "model/alloc.h"

/* docs/memory-findings.md explains these. */
#define LEAST_BLOCKS 20000
#define PAIR_NS 20	     /* a malloc and its free, untraced */
#define LEAST_OWN_SHARE 0.05 /* the probes' cost is not known well enough to say less */
#define FINDINGS_SHOWN 3

/* What source/heap/heap.c says before the microseconds. */
#define COST_NOTE "times include its probes, about "

struct churn {
	const struct process_trend *process;
	const struct site *site;
	double blocks, size, seen_rate, own_rate, cost_ns;
	bool estimated, site_estimated;
};

struct churns {
	struct churn *items;
	size_t count, capacity;
};

/* The least that any recording measured; 0 where none did. */
static double probe_cost_ns(const struct totals *totals)
{
	double least = NAN;

	for (const struct entry *note = totals->notes.entries; note; note = note->hh.next) {
		const char *text = row_text(&note->row, COL_MESSAGE);

		if (text && !strncmp(text, COST_NOTE, strlen(COST_NOTE)))
			least = fmin(least, strtod(text + strlen(COST_NOTE), NULL) * 1e3);
	}
	return isfinite(least) && least > 0 ? least : 0;
}

/* Threads may allocate side by side. */
static double busiest_share(const struct process_trend *process)
{
	double most = 0;

	for (size_t i = 0; i < TREND_THREADS; i++)
		most = fmax(most, process->threads[i].allocations);
	return most / process->allocations;
}

static void find_churns(const struct totals *totals, const struct process_trend *process,
			struct churns *churns)
{
	struct course course = course_of(process);
	struct curve probed = course_curve(&course, &process->probed);
	double time_ns = course.end_ns - course.begin_ns, share = busiest_share(process);
	double calls = course_between(&course, &probed, course.begin_ns, course.end_ns);
	/* An interval may hold both the start-up and the first steps. */
	double most = process->step_count ? process->step_allocations : INFINITY;
	bool is_counted = process->step_count && !process->is_thinned;
	double running_ns = time_ns - process->step_queued_ns;
	double own_ns = fmax(running_ns - (is_counted ? most : fmin(calls, most)) * share *
						  probe_cost_ns(totals),
			     LEAST_OWN_SHARE * running_ns);
	size_t count;

	if (!(running_ns > 0))
		return;

	struct line_trend *lines = course_lines(totals, &course, &count);

	for (const struct line_trend *line = lines; count--; line++) {
		double all = course_between(&course, &line->tiny, -INFINITY, INFINITY);
		double blocks =
			course_between(&course, &line->tiny, course.begin_ns, course.end_ns);

		/* The steps' own count corrects for intervals that they fill only in part. */
		if (is_counted)
			blocks *= most / fmax(calls, 1);
		blocks = fmin(blocks, fmin(all, most));
		if (blocks < LEAST_BLOCKS ||
		    blocks / own_ns * 1e9 < totals->thresholds.values[THRESHOLD_TINY_RATE] ||
		    (course.shows_trends && course_quarters(&course, &line->tiny).sum < blocks / 4))
			continue;
		*ARRAY_PUSH(churns->items, churns->count, churns->capacity) = (struct churn){
			.process = process,
			.site = line->site,
			.blocks = blocks,
			.size = line->tiny_bytes / all,
			.seen_rate = blocks / time_ns * 1e9,
			.own_rate = blocks / own_ns * 1e9,
			.cost_ns = fmin(blocks * share * PAIR_NS, own_ns),
			.estimated = line->heap_estimated,
			.site_estimated = line->site_estimated,
		};
	}
	free(lines);
}

static const char *advice_for(const struct site_frame *label)
{
	const char *ending = label->file ? strrchr(label->file, '.') : NULL;

	if (label->python)
		return "Do the work in fewer, larger operations: on whole arrays or tensors rather "
		       "than in a loop, and in place (out=). For PyTorch, use larger batches or "
		       "torch.compile.";
	if (ending && !strncasecmp(ending, ".f", 2))
		return "Look for an array temporary (gfortran -Warray-temporaries), or an "
		       "automatic "
		       "or allocatable array in a routine that is called often. Keep a work array, "
		       "or put them on the stack with -fstack-arrays.";
	return "Move the allocation out of the loop and reuse the object (clear() keeps a "
	       "container's room), keep it on the stack, or take it from a pool such as std::pmr.";
}

static void tell(const struct totals *totals, const struct churn *churn, size_t others,
		 struct finding *finding)
{
	const struct process_trend *process = churn->process;
	char *name = words_process(totals, &process->entry);
	char *label = site_frame_words(churn->site->label);
	double amount = churn->blocks / (process->step_count ? process->step_count : 1);

	finding->cost_ns = whole(churn->cost_ns);
	finding->details = process_details(process);
	detail_amount(finding->details, "allocations", churn->blocks);
	if (process->step_count)
		detail_amount(finding->details, "allocations_per_step", amount);
	detail_amount(finding->details, "mean_bytes", churn->size);
	detail_amount(finding->details, "traced_per_s", churn->seen_rate);
	detail_amount(finding->details, "untraced_per_s", churn->own_rate);
	detail_amount(finding->details, "processes", (double)others + 1);
	json_object_set_new(finding->details, "estimated", json_boolean(churn->estimated));
	detail_line(finding->details, "allocated_at", churn->site, churn->site_estimated);
	sentence_add(&finding->summary, "%s%s allocates about %s small, short-lived blocks%s.",
		     churn->site_estimated ? "~" : "", label, words_count(whole(amount)).text,
		     process->step_count ? " a step" : "");
	if (process->is_sampled)
		sentence_add(&finding->evidence,
			     "In %s they average %s and come about %s times a second, by samples.",
			     name, words_bytes(whole(churn->size)).text,
			     words_count(whole(churn->own_rate)).text);
	else
		sentence_add(
			&finding->evidence,
			"In %s they average %s, and come %s times a second under the probes; "
			"without "
			"those, an estimated %s times or more.",
			name, words_bytes(whole(churn->size)).text,
			words_about(churn->estimated, words_count(whole(churn->seen_rate))).text,
			words_count(whole(churn->own_rate)).text);
	sentence_add(
		&finding->evidence,
		"At %d ns for a malloc and its free, they cost the untraced job about %s in all.",
		PAIR_NS, words_duration(finding->cost_ns).text);
	sentence_on_others(&finding->evidence, others);
	finding->advice = alloc_string(advice_for(churn->site->label));
	free(label);
	free(name);
}

static int compare_costs(const void *left, const void *right)
{
	const struct churn *a = left, *b = right;

	if (a->cost_ns == b->cost_ns)
		return site_frame_compare(a->site->label, b->site->label);
	return a->cost_ns > b->cost_ns ? -1 : 1;
}

void rule_tiny_allocations(const struct totals *totals, struct findings *findings)
{
	const struct entry **processes = tally_by_label(&totals->memory_trends->processes);
	struct churns all = { 0 };

	for (size_t i = 0; processes[i]; i++) {
		const struct process_trend *process = (const struct process_trend *)processes[i];

		if (process->allocations >= LEAST_BLOCKS)
			find_churns(totals, process, &all);
	}
	free(processes);
	if (!all.items)
		return;
	qsort(all.items, all.count, sizeof(*all.items), compare_costs);
	for (size_t i = 0, shown = 0; i < all.count && shown < FINDINGS_SHOWN; i++) {
		size_t earlier = 0, later = 0;

		for (size_t other = 0; other < all.count; other++) {
			if (all.items[other].site->label == all.items[i].site->label) {
				earlier += other < i;
				later += other > i;
			}
		}
		if (!earlier) {
			tell(totals, &all.items[i], later,
			     findings_add(findings, "tiny_allocations"));
			shown++;
		}
	}
	free(all.items);
}
