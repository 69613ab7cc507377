/* The page's ranks, their groups and their hosts' clocks: how the recordings were merged. */
#include <math.h>
#include <stdlib.h>
#include <sys/param.h>

#include "analysis/cluster/overview.h"
#include "analysis/fabric/port_words.h"
#include "output/html/calls_sections.h"
#include "output/html/calls_table.h"

#define MOST_JOBS 4
#define MOST_ROWS 1024
#define LIST_WIDTH 60

static const char *const alignment_words[] = {
	[ALIGN_ALONE] = "–",
	[ALIGN_SEQUENCE] = "sequence numbers",
	[ALIGN_COLLECTIVES] = "blocking collectives",
	[ALIGN_START] = "the job's start",
	[ALIGN_STEP_TIMES] = "step times",
	[ALIGN_WALL_CLOCK] = "the wall clock, so may be off",
	[ALIGN_ESTIMATE] = "an estimate, so may be off by several",
	[ALIGN_NONE] = "not aligned",
};

static const char *const clock_words[] = {
	[CLOCK_REFERENCE] = "the reference",
	[CLOCK_COLLECTIVES] = "collectives",
	[CLOCK_STEP_TIMES] = "step times (an estimate)",
	[CLOCK_WALL] = "not measured: taken as it is",
};

static double known(int64_t number)
{
	return number == CLUSTER_UNKNOWN ? NAN : (double)number;
}

static void write_rank(struct html_page *page, const struct cluster_rank *rank)
{
	struct rank_steps steps = rank_steps_of(rank);
	char *remarks = NULL;

	if (rank->is_silent)
		words_append(&remarks, ", ", "no steps or calls");
	if (rank->has_losses)
		words_append(&remarks, ", ", "lost calls");
	if (rank->is_thinned)
		words_append(&remarks, ", ", "thinned");
	if (rank->is_trimmed)
		words_append(&remarks, ", ", "latest steps only");
	html_row(page);
	html_cell_as(page, CELL_ID, known(rank->rank));
	html_cell(page, "%s", rank->host);
	html_cell_as(page, CELL_ID, known(rank->pid));
	html_cell_as(page, CELL_ID, known(steps.first));
	html_cell_as(page, CELL_ID, known(steps.last));
	html_cell_as(page, CELL_TIME, known(steps.mean_ns));
	if (steps.waiting_ns >= 0 && steps.mean_ns > 0)
		html_cell_bar(page, known(steps.waiting_ns), words_duration(steps.waiting_ns).text,
			      known(steps.waiting_ns) / known(steps.mean_ns));
	else
		html_cell_as(page, CELL_TIME, NAN);
	html_cell(page, "%s%s%s", rank->step_count ? alignment_words[rank->alignment] : "no steps",
		  remarks ? "; " : "", remarks ?: "");
	free(remarks);
}

static void write_group(struct html_page *page, const struct cluster_group *group)
{
	char *ranks = group_global_ranks(group, LIST_WIDTH);

	html_row(page);
	html_cell_code(page, group->name ?: group->identity ?: "(no identity)");
	html_cell(page, "%s", group->runtime);
	html_cell_as(page, CELL_COUNT, known(group->size));
	html_cell(page, "%s", ranks ?: "–");
	html_cell(page, "%s", alignment_words[group->alignment]);
	free(ranks);
}

static void write_clock(struct html_page *page, const struct cluster_clock *clock)
{
	bool is_measured = clock->method != CLOCK_WALL && clock->method != CLOCK_REFERENCE;

	html_row(page);
	html_cell(page, "%s", clock->host);
	html_cell_number(page, is_measured ? known(clock->offset_ns) : NAN,
			 words_format("%s%s", clock->offset_ns < 0 ? "−" : "+",
				      words_duration((uint64_t)fabs((double)clock->offset_ns)).text)
				 .text);
	html_cell_as(page, CELL_TIME, is_measured ? known(clock->error_ns) : NAN);
	html_cell_as(page, CELL_TIME, is_measured ? known(clock->spread_ns) : NAN);
	html_cell_as(page, CELL_COUNT, is_measured ? (double)clock->matches : NAN);
	html_cell(page, "%s%s", clock_words[clock->method],
		  clock->is_unsteady ? "; the clock is unsteady" : "");
}

static void end_table(struct html_page *page, size_t count)
{
	html_table_end(page);
	if (count > MOST_ROWS)
		html_note(page, "The first %s of %s; report -f json has them all.",
			  words_count(MOST_ROWS).text, words_count(count).text);
}

static void write_job(struct html_page *page, const struct cluster_job *job)
{
	char *unrecorded = job_unrecorded_ranks(job, LIST_WIDTH);

	html_heading(page, "%s ranks of %s on %s host%s%s%s", words_count(job->rank_count).text,
		     job->ranks[0]->comm, words_count(job->clock_count).text,
		     job->clock_count == 1 ? "" : "s", job->name ? ", job " : "", job->name ?: "");
	if (unrecorded)
		html_paragraph(page, "Ranks that were not recorded: %s.", unrecorded);
	free(unrecorded);
	if (job->is_ambiguous)
		html_paragraph(page, "A job like it ran at the same time, and some ranks may be "
				     "that one's. Report each job's recordings apart.");
	html_table(page, words_format("job-%zu-ranks", job->index).text,
		   ">Rank|Host|>PID|>First step|>Last step|>Mean step|>Waiting a step|Aligned by");
	for (size_t i = 0; i < MIN(job->rank_count, MOST_ROWS); i++)
		write_rank(page, job->ranks[i]);
	end_table(page, job->rank_count);
	if (job->first_step != CLUSTER_UNKNOWN)
		html_note(page, "Waiting is host time in collectives and for the device. The "
				"others tend to wait for the rank that waits least.");
	if (job->group_count) {
		html_heading(page, "Groups");
		html_table(page, words_format("job-%zu-groups", job->index).text,
			   "Group|Runtime|>Size|Recorded ranks|Calls aligned by");
		for (size_t i = 0; i < MIN(job->group_count, MOST_ROWS); i++)
			write_group(page, job->groups[i]);
		end_table(page, job->group_count);
	}
	if (job->clock_count < 2)
		return;
	html_heading(page, "Clocks");
	html_table(page, words_format("job-%zu-clocks", job->index).text,
		   "Host|>Offset|>Error at worst|>Scatter|>Matches|From");
	for (size_t i = 0; i < MIN(job->clock_count, MOST_ROWS); i++)
		write_clock(page, &job->clocks[i]);
	end_table(page, job->clock_count);
	html_note(page, "Measured offsets are taken out of the times of steps, GPUs and hosts.");
}

void html_ranks_and_clocks(struct html_page *page)
{
	size_t jobs = cluster_parallel_jobs(page->totals->cluster);

	if (!jobs)
		return;
	html_section(page, "groups", "Groups and clocks");
	for (size_t i = 0; i < MIN(jobs, MOST_JOBS); i++)
		write_job(page, cluster_job(page->totals->cluster, i));
	if (jobs > MOST_JOBS)
		html_note(page, "Of %s jobs, report -f json has the others.",
			  words_count(jobs).text);
}
