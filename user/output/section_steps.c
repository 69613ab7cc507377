/* The summary's steps: how long they took, and what happened in one on average. */
#include <stdlib.h>

#include "analysis/steps.h"
#include "analysis/words.h"
#include "model/alloc.h"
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
		screen_list(list, ", ", "%s %s",
			    (column == COL_LAUNCHES ? words_scaled(&total->entry, words_mean(mean))
						    : words_mean(mean))
				    .text,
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
	list_mean(&list, total, COL_COLLECTIVES, "collective");
	list_mean(&list, total, COL_TOKENS, "token");
	if (list)
		screen_paragraph(out, "  per step:", 12, "%s", list);
	free(list);
}

struct part {
	enum column_id column;
	const char *name;
};

/* Parts that add up to a step, each with its share. */
static void print_split(FILE *out, const char *label, const struct step_total *total,
			const struct part *parts, size_t count)
{
	uint64_t whole = 0;
	char *list = NULL;

	for (size_t i = 0; i < count; i++)
		whole += entry_amount(&total->entry, parts[i].column);
	for (size_t i = 0; i < count; i++) {
		uint64_t amount = entry_amount(&total->entry, parts[i].column);
		bool inferred = parts[i].column == COL_FORWARD_NS && total->forward_inferred;

		if (amount)
			screen_list(&list, ", ", "%s%s %s", parts[i].name,
				    inferred ? " (inferred)" : "", words_share(amount, whole).text);
	}
	if (list)
		screen_paragraph(out, label, 12, "%s", list);
	free(list);
}

static void print_counters(FILE *out, const struct step_total *total)
{
	double cpu_ns, switches, migrations, cycles, instructions;
	char *list = NULL;

	if (step_mean(total, COL_TASK_CLOCK_NS, &cpu_ns))
		screen_list(&list, ", ", "%s of CPU", words_duration((uint64_t)cpu_ns).text);
	if (step_mean(total, COL_CONTEXT_SWITCHES, &switches))
		screen_list(&list, ", ", "%s switches", words_mean(switches).text);
	if (step_mean(total, COL_CPU_MIGRATIONS, &migrations))
		screen_list(&list, ", ", "%s migrations", words_mean(migrations).text);
	if (step_mean(total, COL_CYCLES, &cycles) &&
	    step_mean(total, COL_INSTRUCTIONS, &instructions) && cycles > 0)
		screen_list(&list, ", ", "IPC %.2f", instructions / cycles);
	if (list)
		screen_paragraph(out, "  process:", 12, "%s a step", list);
	free(list);
}

static void print_device(FILE *out, const struct step_total *total)
{
	uint64_t steps = total->measured[COL_DEVICE_BUSY_NS];

	if (!steps)
		return;

	char *list = section_device_shares(&total->entry, steps);

	if (steps < total->complete)
		screen_list(&list, "; ", "known for %s of the steps", words_count(steps).text);
	screen_paragraph(out, "  device:", 12, "%s", list);
	free(list);
}

static void print_splits(FILE *out, const struct step_total *total)
{
	static const struct part phases[] = {
		{ COL_DATA_LOADING_NS, "data loading" },
		{ COL_FORWARD_NS, "forward" },
		{ COL_BACKWARD_NS, "backward" },
		{ COL_OPTIMIZER_NS, "optimizer" },
		{ COL_COMMUNICATION_NS, "communication" },
		{ COL_DEVICE_WAIT_NS, "waiting for the device" },
		{ COL_OTHER_NS, "other" },
	};
	static const struct part states[] = {
		{ COL_ON_CPU_NS, "on a CPU" },
		{ COL_WAITING_FOR_CPU_NS, "waiting for one" },
		{ COL_BLOCKED_NS, "blocked" },
	};

	print_split(out, "  phases:", total, phases, ARRAY_SIZE(phases));
	if (total->measured[COL_BLOCKED_NS])
		print_split(out, "  thread:", total, states, ARRAY_SIZE(states));
	print_device(out, total);
	print_counters(out, total);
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
	print_splits(out, total);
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
