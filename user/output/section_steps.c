/* The summary's steps: how long they took, and what happened in one on average. */
#include <stdlib.h>

#include "analysis/steps.h"
#include "analysis/words.h"
#include "output/screen.h"
#include "output/sections.h"

#define BOUNDARIES_SHOWN 3
#define NAME_WIDTH 38
#define FIGURES " %11s %9s %9s %9s\n"

static void list_mean(char **list, const struct step_total *total, enum column_id column,
		      const char *one)
{
	double mean;

	if (step_mean(total, column, &mean) && (mean > 0 || column == COL_FAULTS))
		screen_list(list, ", ", "%s %s", words_mean(mean).text,
			    mean == 1 ? one : columns[column].name);
}

static void print_means(FILE *out, const struct step_total *total)
{
	uint64_t touched = entry_amount(&total->entry, COL_FIRST_TOUCH_BYTES);
	uint64_t remote = entry_amount(&total->entry, COL_REMOTE_BYTES);
	char *list = NULL;
	double mean;

	if (step_mean(total, COL_BUSY_NS, &mean))
		screen_list(&list, ", ", "%s in the function", words_duration((uint64_t)mean).text);
	list_mean(&list, total, COL_FAULTS, "fault");
	if (touched && step_mean(total, COL_FIRST_TOUCH_BYTES, &mean))
		screen_list(&list, ", ", "%s first touched", words_bytes((uint64_t)mean).text);
	if (touched && remote)
		screen_list(&list, " ", "(%s remote)", words_share(remote, touched).text);
	list_mean(&list, total, COL_MAPPINGS, "mapping");
	list_mean(&list, total, COL_LAUNCHES, "launch");
	list_mean(&list, total, COL_IOCTLS, "ioctl");
	if (list)
		screen_paragraph(out, "  per step:", 12, "%s", list);
	free(list);
}

static void print_boundary(FILE *out, const struct step_total *total)
{
	const struct durations *durations = &total->durations;
	struct percentiles percentiles = durations_percentiles(durations);
	struct words count = words_count_within(total->complete, 11);

	screen_cell(out, NAME_WIDTH, "  %s", row_text(&total->entry.row, COL_BOUNDARY));
	if (durations->count)
		fprintf(out, FIGURES, count.text,
			words_about(durations->approximate, words_duration(percentiles.p50_ns))
				.text,
			words_about(durations->approximate, words_duration(percentiles.p99_ns))
				.text,
			words_duration(percentiles.max_ns).text);
	else
		fprintf(out, FIGURES, count.text, "-", "-", "-");
	print_means(out, total);
}

void section_steps(FILE *out, const struct totals *totals)
{
	size_t count = tally_count(&totals->steps);

	if (!count)
		return;

	const struct entry **steps = tally_by_weight(&totals->steps);

	screen_heading(out, NAME_WIDTH, "Steps", BOUNDARIES_SHOWN, count);
	fprintf(out, FIGURES, "complete", "p50", "p99", "max");
	for (size_t i = 0; i < BOUNDARIES_SHOWN && steps[i]; i++)
		print_boundary(out, (const struct step_total *)steps[i]);
	free(steps);
}
