/* The HTML report's findings, each with a link to what shows it. */
#include <inttypes.h>
#include <string.h>

#include "analysis/caveats.h"
#include "analysis/hot_files.h"
#include "analysis/ports.h"
#include "analysis/words.h"
#include "model/alloc.h"
#include "output/html/job.h"
#include "output/html/memory.h"

#define FINDINGS_UNFOLDED 6

/* A rule links to each of its sections that the page has. */
static const struct {
	const char *rule, *sections[2];
} links[] = {
	{ "stuck_collective", { "collectives", "groups" } },
	{ "straggler", { "steps", "collectives" } },
	{ "slow_step", { "steps" } },
	{ "data_starved", { "steps" } },
	{ "launch_bound", { "launches", "gpus" } },
	{ "sync_stall", { "launches", "gpus" } },
	{ "serial_first_touch", { "numa", "placement" } },
	{ "remote_memory", { "numa", "placement" } },
	{ "unpinned_threads", { "placement" } },
	{ "wrong_device_node", { "placement", "gpus" } },
	{ "refault", { "memory", "flame" } },
	{ "growth", { "memory", "heap" } },
	{ "tiny_allocations", { "heap", "flame" } },
};

int64_t html_finding_step(const struct finding *finding)
{
	const json_t *step = json_object_get(finding->details, "step");

	return !strcmp(finding->rule, "slow_step") && json_is_integer(step)
		       ? json_integer_value(step)
		       : CLUSTER_UNKNOWN;
}

static void link_section(struct html_page *page, const char *id)
{
	for (size_t i = 0; id && i < page->section_count; i++)
		if (!strcmp(page->sections[i].id, id))
			fprintf(page->out, "<a href=\"#%s\">%s</a>", id, page->sections[i].title);
}

static void write_links(struct html_page *page, const struct finding *finding,
			const struct step_grid *grid)
{
	int64_t step = html_finding_step(finding);

	/* Steps are numbered within a job, and the page shows one. */
	if (step != CLUSTER_UNKNOWN && grid->job && cluster_job_count(page->totals->cluster) == 1) {
		const json_t *rank = json_object_get(finding->details, "rank");

		fprintf(page->out, "<a href=\"#step=%" PRId64, step);
		if (json_is_integer(rank))
			fprintf(page->out, "&amp;rank=%lld", json_integer_value(rank));
		fprintf(page->out, "\">Step %" PRId64 "</a>", step);
		return;
	}
	for (size_t i = 0; i < ARRAY_SIZE(links); i++)
		for (size_t j = 0; !strcmp(links[i].rule, finding->rule) && j < 2; j++)
			link_section(page, links[i].sections[j]);
	for (size_t i = 0; i < HOT_SPOT_RULES; i++)
		if (!strcmp(hot_spot_rule_names[i], finding->rule))
			link_section(page, "fabric");
}

static void write_lines(struct html_page *page, const struct finding *finding)
{
	const char *name;
	json_t *detail;
	bool has_line = false;

	json_object_foreach(finding->details, name, detail) {
		struct site_frame frame;

		if (!finding_line(detail, &frame))
			continue;
		fputs(has_line ? "<br><code>" : "<dt>Line</dt><dd><code>", page->out);

		bool is_link = html_link_line(page, &frame);

		html_text(page, "%s:%" PRIu32 "%s%s", frame.file, frame.line,
			  frame.function ? " in " : "", frame.function ?: "");
		fputs(is_link ? "</a></code>" : "</code>", page->out);
		has_line = true;
	}
	if (has_line)
		fputs("</dd>", page->out);
}

static void write_part(struct html_page *page, const char *name, const char *text)
{
	if (!text)
		return;
	fprintf(page->out, "<dt>%s</dt><dd>", name);
	html_escape(page, text);
	fputs("</dd>", page->out);
}

static void write_cost(struct html_page *page, uint64_t cost_ns)
{
	if (cost_ns == COST_UNBOUNDED)
		fputs("<div class=\"cost\"><b>stuck</b>until it is ended</div>", page->out);
	else if (cost_ns)
		fprintf(page->out, "<div class=\"cost\"><b>~%s</b>likely cost</div>",
			words_duration(cost_ns).text);
	else
		fputs("<div class=\"cost unknown\"><b>–</b>cost unknown</div>", page->out);
}

static void write_finding(struct html_page *page, const struct finding *finding,
			  const struct step_grid *grid)
{
	fputs("<article class=\"finding\">", page->out);
	write_cost(page, finding->cost_ns);
	fputs("<div><h3>", page->out);
	html_escape(page, finding->summary);
	fputs("</h3><dl>", page->out);
	write_part(page, "Evidence", finding->evidence);
	write_lines(page, finding);
	write_part(page, "Advice", finding->advice);
	fprintf(page->out, "</dl><p class=\"links\"><code>%s</code>", finding->rule);
	write_links(page, finding, grid);
	fputs("</p></div></article>\n", page->out);
}

static void write_unchecked(struct html_page *page)
{
	json_t *unchecked = caveats_unchecked(page->totals);

	for (size_t i = 0; i < json_array_size(unchecked); i++)
		html_note(page, "Not checked: %s", json_string_value(json_array_get(unchecked, i)));
	json_decref(unchecked);
}

void html_findings(struct html_page *page, const struct findings *findings,
		   const struct step_grid *grid)
{
	fputs("<section id=\"findings\">\n<h2>Findings</h2>\n", page->out);
	if (!findings->count) {
		fputs("<p class=\"links\">No rule found anything in what was recorded. ",
		      page->out);
		link_section(page, "caveats");
		fputs("</p>\n", page->out);
		write_unchecked(page);
	}
	for (size_t i = 0; i < findings->count; i++) {
		if (i == FINDINGS_UNFOLDED)
			html_fold(page, "%zu more", findings->count - i);
		write_finding(page, &findings->items[i], grid);
	}
	if (findings->count > FINDINGS_UNFOLDED)
		html_fold_end(page);
	fputs("</section>\n", page->out);
}
