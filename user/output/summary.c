/* The one-screen summary: its title, the findings, and the order of its sections. */
#include "output/summary.h"

#include <stdlib.h>

#include "analysis/findings.h"
#include "analysis/words.h"
#include "model/alloc.h"
#include "model/text.h"
#include "output/screen.h"
#include "output/sections.h"

/* A command line can be of any length. */
#define TARGET_WIDTH 100

static void (*const sections[])(FILE *out, const struct totals *totals) = {
	section_steps,	     section_cluster,	  section_nodes,    section_locality,
	section_regions,     section_touch_sites, section_accesses, section_heap,
	section_cpu_sites,   section_calls,	  section_devices,  section_device_work,
	section_collectives, section_bandwidth,	  section_ranges,   section_ioctls,
	section_gpus,	     section_ports,	  section_host,	    section_caveats,
};

static void print_title(FILE *out, const struct totals *totals)
{
	struct overview overview = totals_overview(totals);
	size_t recordings = tally_count(&totals->recordings), hosts = tally_count(&totals->hosts);
	const struct entry *first = totals->recordings.entries;
	const char *target = first ? row_text(&first->row, COL_TARGET) : NULL;
	char *title = NULL;

	if (recordings == 1 && target)
		screen_list(&title, "", "%.*s%s", (int)text_fit(target, TARGET_WIDTH), target,
			    text_width(target) > TARGET_WIDTH ? "..." : "");
	else
		screen_list(&title, "", "%zu recordings", recordings);
	if (hosts == 1 && first)
		screen_list(&title, " ", "on %s", first->row.host);
	else
		screen_list(&title, " ", "on %zu hosts", hosts);
	screen_list(&title, ", ", "%s%s", recordings > 1 ? "up to " : "",
		    words_duration(overview.duration_ns).text);
	if (overview.processes || !totals->host.any)
		screen_list(&title, ", ", "%s process%s", words_count(overview.processes).text,
			    overview.processes == 1 ? "" : "es");
	screen_paragraph(out, "Summary", SECTION_INDENT, "%s", title);
	if (totals->selection)
		screen_paragraph(out, "Only", SECTION_INDENT, "%s", totals->selection);
	free(title);
}

static void print_findings(FILE *out, const struct totals *totals)
{
	struct findings findings = findings_of(totals);

	if (!findings.count)
		screen_paragraph(out, "Findings", SECTION_INDENT, "none");
	for (size_t i = 0; i < findings.count; i++) {
		const struct finding *finding = &findings.items[i];

		fputc('\n', out);
		screen_paragraph(out, "Finding", SECTION_INDENT, "%s: %s", finding->rule,
				 finding->summary);
		screen_paragraph(out, "  where", SECTION_INDENT, "%s", finding->evidence);
		screen_paragraph(out, "  advice", SECTION_INDENT, "%s", finding->advice);
	}
	findings_clear(&findings);
}

void summary_print(FILE *out, const struct totals *totals)
{
	print_title(out, totals);
	print_findings(out, totals);
	for (size_t i = 0; i < ARRAY_SIZE(sections); i++)
		sections[i](out, totals);
}
