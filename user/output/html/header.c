/* The top of the HTML report: which job this is, and its key figures. */
#include <stdlib.h>

#include "analysis/steps.h"
#include "analysis/words.h"
#include "model/alloc.h"
#include "model/timestamp.h"
#include "output/html/job.h"
#include "output/screen.h"

#define HOSTS_NAMED 3

static const struct entry *earliest_recording(const struct totals *totals)
{
	const struct entry *first = totals->recordings.entries;

	for (const struct entry *entry = first; entry; entry = entry->hh.next)
		if (entry->row.timestamp_ns < first->row.timestamp_ns)
			first = entry;
	return first;
}

char *html_job_name(const struct totals *totals)
{
	const struct cluster_job *job =
		cluster_job_count(totals->cluster) ? cluster_job(totals->cluster, 0) : NULL;
	const struct entry *process = totals->processes.entries;
	const char *name = job	     ? job->ranks[0]->comm
			   : process ? row_text(&process->row, COL_COMM)
				     : NULL;

	if (!name || !*name)
		name = "Recording";
	return job && job->name ? alloc_printf("%s, job %s", name, job->name) : alloc_string(name);
}

static void write_setting(struct html_page *page)
{
	const struct totals *totals = page->totals;
	const struct entry *first = earliest_recording(totals);
	size_t named = 0, hosts = tally_count(&totals->hosts);
	char *line = NULL, start[TIMESTAMP_SIZE];

	if (!first)
		return;
	timestamp_format(start, first->row.timestamp_ns);
	screen_list(&line, "", "%.10s %.8s UTC", start, start + 11);
	for (const struct entry *host = totals->hosts.entries; host && named < HOSTS_NAMED;
	     host = host->hh.next)
		screen_list(&line, named++ ? ", " : " · ", "%.64s",
			    row_text(&host->row, COL_NAME) ?: "");
	if (hosts > named)
		screen_list(&line, " ", "and %s more", words_count(hosts - named).text);
	if (tally_count(&totals->recordings) > 1)
		screen_list(&line, " · ", "%s recordings",
			    words_count(tally_count(&totals->recordings)).text);
	else if (row_text(&first->row, COL_TARGET))
		screen_list(&line, " · ", "%.200s", row_text(&first->row, COL_TARGET));
	html_note(page, "%s", line);
	free(line);
	if (totals->selection) {
		fputs("<p class=\"selection\">", page->out);
		html_text(page, "Filtered: %s", totals->selection);
		fputs("</p>\n", page->out);
	}
}

static void write_step_figures(struct html_page *page)
{
	const struct entry **steps = tally_by_weight(&page->totals->steps);
	const struct step_total *total = (const struct step_total *)steps[0];

	if (total && total->durations.count) {
		struct percentiles times = durations_percentiles(&total->durations);
		bool about = total->durations.approximate;

		html_key_figure(page, "Median step",
				words_about(about, words_duration(times.p50_ns)).text,
				words_format("of %s%s", words_count(total->complete).text,
					     cluster_rank_count(page->totals->cluster) > 1
						     ? ", on all ranks"
						     : "")
					.text);
		html_key_figure(page, "Slowest step", words_duration(times.max_ns).text,
				words_format("p99 %s",
					     words_about(about, words_duration(times.p99_ns)).text)
					.text);
	}
	free(steps);
}

void html_header(struct html_page *page, const struct findings *findings)
{
	const struct totals *totals = page->totals;
	struct overview overview = totals_overview(totals);
	size_t hosts = tally_count(&totals->hosts);
	size_t ranks = cluster_job_count(totals->cluster)
			       ? cluster_job(totals->cluster, 0)->rank_count
			       : 0;
	char *name = html_job_name(totals);

	fputs("<header id=\"top\">\n<h1>", page->out);
	html_escape(page, name);
	fputs("</h1>\n", page->out);
	write_setting(page);
	html_key_figures(page);
	html_key_figure(page, totals->selection ? "Covered" : "Recorded",
			words_duration(overview.duration_ns).text,
			overview.unfinished || overview.failed ? "incomplete" : NULL);
	html_key_figure(
		page, ranks > 1 ? "Ranks" : "Processes",
		words_count(ranks > 1 ? ranks : overview.processes).text,
		words_format("on %s host%s", words_count(hosts).text, hosts == 1 ? "" : "s").text);
	write_step_figures(page);
	html_key_figure(page, "Findings", words_count(findings->count).text, NULL);
	if (overview.lost)
		html_key_figure(page, "Lost", words_count(overview.lost).text,
				"see the last section");
	html_key_figures_end(page);
	fputs("</header>\n", page->out);
	free(name);
}
