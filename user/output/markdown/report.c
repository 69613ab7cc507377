/* The Markdown report: its title, the findings, and the order of its parts. */
#include "output/markdown/report.h"

#include <stdlib.h>

#include "analysis/findings.h"
#include "analysis/ports.h"
#include "model/alloc.h"
#include "output/markdown/fabric_figures.h"
#include "output/markdown/markup.h"
#include "output/markdown/parts.h"
#include "output/sections.h"

#define PAGE "report.md"

char *markdown_capture(void (*section)(FILE *out, const struct totals *totals),
		       const struct totals *totals)
{
	char *text = NULL;
	size_t length = 0;
	FILE *out = open_memstream(&text, &length);

	if (!out)
		return NULL;
	section(out, totals);
	if (!fclose(out) && length)
		return text;
	free(text);
	return NULL;
}

bool markdown_section(FILE *page, const char *heading,
		      void (*section)(FILE *, const struct totals *), const struct totals *totals)
{
	char *text = markdown_capture(section, totals);

	if (!text)
		return false;
	markdown_heading(page, 2, "%s", heading);
	markdown_verbatim(page, text);
	free(text);
	return true;
}

static void write_findings(FILE *page, const struct findings *findings)
{
	markdown_heading(page, 2, "Findings");
	if (!findings->count)
		markdown_paragraph(page, "None. Method says what was measured and what was not.");
	for (size_t i = 0; i < findings->count; i++) {
		const struct finding *finding = &findings->items[i];

		fprintf(page, "%zu. **%s**: ", i + 1, finding->rule);
		markdown_text(page, "%s", finding->summary);
		fprintf(page, "\n%*s- ", snprintf(NULL, 0, "%zu. ", i + 1), "");
		markdown_text(page, "%s", finding->evidence);
		fputs(i + 1 < findings->count ? "\n" : "\n\n", page);
	}
}

static bool have_same_advice(const struct finding *a, const struct finding *b)
{
	return strcmp(a->rule, b->rule) == 0 && strcmp(a->advice, b->advice) == 0;
}

static void write_recommendations(FILE *page, const struct findings *findings)
{
	const struct finding *items = findings->items;

	if (!findings->count)
		return;
	markdown_heading(page, 2, "Recommendations");
	for (size_t i = 0; i < findings->count; i++) {
		size_t first = 0;

		while (!have_same_advice(&items[first], &items[i]))
			first++;
		if (first < i)
			continue;
		fprintf(page, "- **%s** (%zu", items[i].rule, i + 1);
		for (size_t later = i + 1; later < findings->count; later++)
			if (have_same_advice(&items[later], &items[i]))
				fprintf(page, ", %zu", later + 1);
		fputs("): ", page);
		markdown_text(page, "%s", items[i].advice);
		fputc('\n', page);
	}
	markdown_end(page);
}

static void other_sections(FILE *out, const struct totals *totals)
{
	static void (*const sections[])(FILE *, const struct totals *) = {
		section_nodes,	  section_locality,    section_regions,	    section_touch_sites,
		section_accesses, section_heap,	       section_cpu_sites,   section_calls,
		section_devices,  section_device_work, section_collectives, section_ranges,
		section_ioctls,	  section_gpus,	       section_host,
	};

	for (size_t i = 0; i < ARRAY_SIZE(sections); i++)
		sections[i](out, totals);
}

static void write_files(FILE *page, const struct bundle *bundle)
{
	size_t listed = 0;

	for (const struct bundle_file *file = bundle->files; file; file = file->next) {
		const char *type = strrchr(file->name, '.');

		if (strcmp(type, ".csv") != 0 && strcmp(type, ".dot") != 0)
			continue;
		if (!listed++)
			markdown_heading(page, 2, "Data");
		fprintf(page, "- [%s](%s)\n", file->name, file->name);
	}
}

void markdown_report(struct bundle *bundle, const struct totals *totals)
{
	FILE *page = bundle_add(bundle, PAGE);
	struct findings findings = findings_of(totals);

	markdown_heading(page, 1, "%s",
			 totals->ports->count ? "Congestion report" : "Performance report");
	write_findings(page, &findings);
	markdown_configuration(page, totals);
	markdown_method(page, totals);
	markdown_utilization(page, totals);
	markdown_hot_spots(page, bundle, totals);
	write_recommendations(page, &findings);
	if (totals->ports->count) {
		markdown_heading(page, 2, "Figures");
		markdown_fabric_figures(page, bundle, totals, NULL);
	}
	markdown_steps(page, bundle, totals);
	markdown_ranks(page, bundle, totals);
	markdown_bandwidth(page, bundle, totals);
	markdown_section(page, "Other measurements", other_sections, totals);
	write_files(page, bundle);
	findings_clear(&findings);
}
