/* The summary's section on ranks: how they were aligned, their steps, groups and clocks. */
#include <inttypes.h>
#include <stdlib.h>
#include <sys/param.h>

#include "analysis/cluster/overview.h"
#include "analysis/words.h"
#include "model/alloc.h"
#include "output/screen.h"
#include "output/sections.h"

#define MOST_JOBS 4
#define USUAL_ROWS 8

struct rank_line {
	const struct cluster_rank *rank;
	struct rank_steps steps;
};

static const char *const alignment_words[] = {
	[ALIGN_ALONE] = "",
	[ALIGN_SEQUENCE] = "sequence",
	[ALIGN_COLLECTIVES] = "collectives",
	[ALIGN_START] = "start",
	[ALIGN_STEP_TIMES] = "step times",
	[ALIGN_WALL_CLOCK] = "wall clock",
	[ALIGN_ESTIMATE] = "estimate",
	[ALIGN_NONE] = "not aligned",
};

static const char *const alignment_sentences[] = {
	[ALIGN_SEQUENCE] = "are aligned by the runtime's sequence numbers",
	[ALIGN_COLLECTIVES] = "are aligned by blocking collectives",
	[ALIGN_START] = "are aligned by the job's start, which was traced",
	[ALIGN_STEP_TIMES] = "are aligned by the pattern of step times",
	[ALIGN_WALL_CLOCK] =
		("are aligned only by the wall clock, which is wrong if clocks or ranks "
		 "differ by half the time from one to the next"),
	[ALIGN_ESTIMATE] = "are aligned only roughly, by the wall clock, and may be off by several",
	[ALIGN_NONE] =
		"of some ranks could not be aligned: they share too little time with the others",
};

static struct words words_known(int64_t number)
{
	struct words words = { "-" };

	if (number != CLUSTER_UNKNOWN)
		snprintf(words.text, sizeof(words.text), "%" PRId64, number);
	return words;
}

static struct words words_time(int64_t time_ns)
{
	return time_ns == CLUSTER_UNKNOWN ? (struct words){ "-" } : words_duration(llabs(time_ns));
}

/* Without steps, the calls of the largest group are what is aligned. */
static void print_alignment(FILE *out, const struct cluster_job *job)
{
	bool has_steps = job->first_step != CLUSTER_UNKNOWN;
	enum alignment alignment = has_steps	      ? job->alignment
				   : job->group_count ? job->groups[0]->alignment
						      : ALIGN_ALONE;
	char *text = NULL;

	if (alignment == ALIGN_ALONE || (!has_steps && alignment == ALIGN_NONE))
		return;
	screen_list(&text, "", "%s %s.", has_steps ? "Steps" : "Calls",
		    alignment_sentences[alignment]);
	if (job->first_shared != CLUSTER_UNKNOWN && alignment != ALIGN_NONE)
		screen_list(&text, " ", "All have steps %" PRId64 " to %" PRId64 ".",
			    job->first_shared, job->last_shared);
	if (!has_steps && alignment == ALIGN_ESTIMATE)
		screen_list(&text, " ", "Record with --step or --events to match them.");
	screen_paragraph(out, "", SECTION_INDENT, "%s", text);
	free(text);
}

static void print_head(FILE *out, const struct cluster_job *job)
{
	char *text = NULL, *unrecorded = job_unrecorded_ranks(job, 40);

	screen_list(&text, "", "%s", words_count(job->rank_count).text);
	if (unrecorded)
		screen_list(&text, " ", "of %s", words_count(job->world_size).text);
	screen_list(&text, " ", "ranks of %s on %s host%s", job->ranks[0]->comm,
		    words_count(job->clock_count).text, job->clock_count == 1 ? "" : "s");
	if (job->name)
		screen_list(&text, ", ", "job %s", job->name);
	if (unrecorded)
		screen_list(&text, "; ", "not recorded: %s", unrecorded);
	fputc('\n', out);
	screen_paragraph(out, "Ranks", SECTION_INDENT, "%s", text);
	free(text);
	free(unrecorded);
	print_alignment(out, job);
	if (job->is_ambiguous)
		screen_paragraph(out, "", SECTION_INDENT,
				 "A job like it ran at the same time, and some ranks may be that "
				 "one's. Report each job's recordings apart.");
}

/* The others wait for the one that waits least. Those with something amiss come before it. */
static int by_interest(const void *left, const void *right)
{
	const struct rank_line *a = left, *b = right;

	if (a->rank->alignment != b->rank->alignment &&
	    MAX(a->rank->alignment, b->rank->alignment) >= ALIGN_WALL_CLOCK)
		return a->rank->alignment > b->rank->alignment ? -1 : 1;
	if (a->steps.waiting_ns != b->steps.waiting_ns)
		return a->steps.waiting_ns < b->steps.waiting_ns ? -1 : 1;
	return a->rank->index < b->rank->index ? -1 : 1;
}

static void print_rank(FILE *out, const struct rank_line *line)
{
	const struct cluster_rank *rank = line->rank;

	fputs("  ", out);
	screen_cell(out, 6, "%s", words_known(rank->rank).text);
	screen_cell(out, 16, "%s", rank->host);
	fprintf(out, " %8s  ", words_known(rank->pid).text);
	if (!rank->step_count) {
		fputs(rank->is_silent ? "no steps or calls\n" : "no steps\n", out);
		return;
	}
	if (line->steps.first == CLUSTER_UNKNOWN)
		screen_cell(out, 13, "-");
	else
		screen_cell(out, 13, "%" PRId64 "-%" PRId64, line->steps.first, line->steps.last);
	fprintf(out, " %9s", words_time(line->steps.mean_ns).text);
	fprintf(out, " %9s", words_time(line->steps.waiting_ns).text);
	fprintf(out, "%s%s\n", rank->alignment == ALIGN_ALONE ? "" : "  ",
		alignment_words[rank->alignment]);
}

static void print_ranks(FILE *out, const struct cluster_job *job, size_t most)
{
	size_t shown = MIN(job->rank_count, most);
	struct rank_line *lines = alloc_zeroed(job->rank_count, sizeof(*lines));

	for (size_t i = 0; i < job->rank_count; i++)
		lines[i] = (struct rank_line){ job->ranks[i], rank_steps_of(job->ranks[i]) };
	if (shown < job->rank_count)
		qsort(lines, job->rank_count, sizeof(*lines), by_interest);
	fprintf(out, "  %-6s%-16s %8s  %-13s %9s %9s  %s\n", "rank", "host", "pid", "steps", "mean",
		"waiting", "aligned by");
	for (size_t i = 0; i < shown; i++)
		print_rank(out, &lines[i]);
	if (shown < job->rank_count)
		fprintf(out, "  and %s more, which wait as long or longer\n",
			words_count(job->rank_count - shown).text);
	free(lines);
}

static void print_groups(FILE *out, const struct cluster_job *job, size_t most)
{
	size_t shown = MIN(job->group_count, most);

	screen_heading(out, 28, "Merged groups", shown, job->group_count);
	fprintf(out, " %-8s %7s  %-20s %s\n", "runtime", "size", "recorded ranks", "aligned by");
	for (size_t i = 0; i < shown; i++) {
		const struct cluster_group *group = job->groups[i];
		char *ranks = group_global_ranks(group, 20);

		fputs("  ", out);
		screen_cell(out, 26, "%s", group->name ?: group->identity ?: "(no identity)");
		fputc(' ', out);
		screen_cell(out, 8, "%s", group->runtime);
		fprintf(out, " %7s  ", words_known(group->size).text);
		screen_cell(out, 20, "%s", ranks ?: "-");
		fprintf(out, " %s\n",
			group->alignment == ALIGN_ALONE ? "-" : alignment_words[group->alignment]);
		free(ranks);
	}
}

static int by_offset(const void *left, const void *right)
{
	const struct cluster_clock *a = *(const struct cluster_clock *const *)left;
	const struct cluster_clock *b = *(const struct cluster_clock *const *)right;

	if (llabs(a->offset_ns) != llabs(b->offset_ns))
		return llabs(a->offset_ns) > llabs(b->offset_ns) ? -1 : 1;
	return a < b ? -1 : 1;
}

static void print_clock(FILE *out, const struct cluster_clock *clock)
{
	struct words offset;

	snprintf(offset.text, sizeof(offset.text), "%c%.30s", clock->offset_ns < 0 ? '-' : '+',
		 words_time(clock->offset_ns).text);
	fputs("  ", out);
	screen_cell(out, 20, "%s", clock->host);
	fprintf(out, " %10s %10s", offset.text, words_time(clock->error_ns).text);
	fprintf(out, " %10s %8s  ", words_time(clock->spread_ns).text,
		words_count_within(clock->matches, 8).text);
	fputs(clock->is_unsteady		   ? "unsteady clock\n"
	      : clock->method == CLOCK_COLLECTIVES ? "collectives\n"
						   : "step times\n",
	      out);
}

static void print_clocks(FILE *out, const struct cluster_job *job, size_t most)
{
	const struct cluster_clock **measured = alloc_zeroed(job->clock_count, sizeof(void *));
	size_t count = 0;

	for (size_t i = 1; i < job->clock_count; i++)
		if (job->clocks[i].method != CLOCK_WALL)
			measured[count++] = &job->clocks[i];
	qsort(measured, count, sizeof(void *), by_offset);
	if (count) {
		screen_heading(out, 22, "Clocks", MIN(count, most), count);
		fprintf(out, " %10s %10s %10s %8s  %s\n", "offset", "at worst", "scatter",
			"matches", "from");
	} else {
		fputc('\n', out);
	}
	for (size_t i = 0; i < MIN(count, most); i++)
		print_clock(out, measured[i]);
	if (count)
		screen_paragraph(out, "", 2, "Offsets are from the clock of %s, and are taken out.",
				 job->clocks[0].host);
	if (count + 1 < job->clock_count)
		screen_paragraph(
			out, count ? "" : "Clocks", count ? 2 : SECTION_INDENT,
			"The offset of %s of %s hosts could not be measured: their wall clocks "
			"are taken as they are.",
			words_count(job->clock_count - 1 - count).text,
			words_count(job->clock_count).text);
	free(measured);
}

static void print_limits(FILE *out, const struct cluster *cluster, size_t jobs)
{
	if (jobs > MOST_JOBS)
		screen_paragraph(out, "", 2, "%s more jobs are in report -f json.",
				 words_count(jobs - MOST_JOBS).text);
	if (cluster_trimmed_rows(cluster))
		screen_paragraph(
			out, "", 2,
			"To bound memory, ranks are compared by their latest steps and calls "
			"only; %s earlier rows count in the totals alone.",
			words_count(cluster_trimmed_rows(cluster)).text);
	if (cluster_refused_rows(cluster))
		screen_paragraph(
			out, "", 2,
			"There were too many processes or groups to merge: %s of their rows "
			"count in the totals alone.",
			words_count(cluster_refused_rows(cluster)).text);
}

void section_cluster(FILE *out, const struct totals *totals)
{
	size_t jobs = cluster_parallel_jobs(totals->cluster), most = totals_top(totals, USUAL_ROWS);

	for (size_t i = 0; i < MIN(jobs, MOST_JOBS); i++) {
		const struct cluster_job *job = cluster_job(totals->cluster, i);

		print_head(out, job);
		if (job->first_step != CLUSTER_UNKNOWN)
			print_ranks(out, job, most);
		if (job->group_count)
			print_groups(out, job, most);
		if (job->clock_count > 1)
			print_clocks(out, job, most);
	}
	if (jobs)
		print_limits(out, totals->cluster, jobs);
}
