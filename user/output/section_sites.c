/* The summary's lines that first touched memory, that ran, and that slept. */
#include <stdlib.h>
#include <sys/param.h>

#include "analysis/idle_threads.h"
#include "model/alloc.h"
#include "output/screen.h"
#include "output/sections.h"
#include "output/site_lines.h"

#define LABEL_WIDTH 46
#define IDLE_LINES_SHOWN 2
#define FIGURES " %9s %6s %8s %7s\n"

struct list {
	const char *title;
	enum measure_id measure;
	const char *amount;
	enum measure_id second;
	const char *second_heading;
};

static const struct list touches = { "First touch", MEASURE_FIRST_TOUCH, "bytes", MEASURE_REMOTE,
				     "remote" };
static const struct list running = { "On a CPU", MEASURE_CPU, "time", DETAIL_CPU_SAMPLES,
				     "samples" };
static const struct list asleep = { "Blocked", MEASURE_BLOCKED, "time", DETAIL_WAITS, "waits" };
static const struct list idling = { "Idle threads", MEASURE_BLOCKED, "time", DETAIL_WAITS,
				    "waits" };

static void print_site(FILE *out, const struct list *list, const struct top_site *site,
		       uint64_t total)
{
	uint64_t second = site->figures.values[list->second];

	site_lines_label(out, LABEL_WIDTH, site);
	fprintf(out, FIGURES, site_lines_figure(site, list->measure).text,
		words_share(site->amount, total).text,
		list == &touches ? words_share(second, site->amount).text
				 : words_count_within(second, 8).text,
		site->threads ? words_count_within(site->threads, 7).text : "-");
	if (list != &touches)
		site_lines_callees(out, site);
	site_lines_callers(out, site);
}

static char *title_of(const struct list *list, const struct profile *profile)
{
	struct words total =
		words_about(measures[list->measure].sampled,
			    words_measure(list->measure, profile->total.values[list->measure]));

	if (list == &touches)
		return alloc_printf("%s by line", list->title);
	if (profile->steps.chosen)
		return alloc_printf("%s %s, %s", list->title, total.text,
				    words_steps(&profile->steps).text);
	return alloc_printf("%s %s, by line", list->title, total.text);
}

static void print_list(FILE *out, const struct totals *totals, const struct profile *profile,
		       const struct list *list)
{
	uint64_t total = profile->total.values[list->measure];
	struct top_sites top = site_lines_top(totals, profile, list->measure);

	if (list == &idling)
		top.count = MIN(top.count, totals_top(totals, IDLE_LINES_SHOWN));

	/* First touches have a section of their own, which says all where no stack was taken. */
	if (top.count || (total && list != &touches)) {
		char *title = title_of(list, profile);

		screen_heading(out, LABEL_WIDTH, title, top.count, top.all);
		fprintf(out, FIGURES, list->amount, "share", list->second_heading, "threads");
		for (size_t i = 0; i < top.count; i++)
			print_site(out, list, &top.items[i], total);
		site_lines_coverage(out, top.coverage, total);
		free(title);
	}
	free(top.items);
}

void section_touch_sites(FILE *out, const struct totals *totals)
{
	print_list(out, totals, &totals->profile, &touches);
}

void section_cpu_sites(FILE *out, const struct totals *totals)
{
	struct profile working, idle;

	if (!totals->profile.total.values[MEASURE_CPU] &&
	    !totals->profile.total.values[MEASURE_BLOCKED])
		return;
	idle_threads_split(&totals->profile, &working, &idle);
	print_list(out, totals, &totals->profile, &running);
	print_list(out, totals, &working, &asleep);
	print_list(out, totals, &idle, &idling);
	profile_clear(&working);
	profile_clear(&idle);
}
