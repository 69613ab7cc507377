/* The summary's largest regions: who allocated and first touched each, and where it lies. */
#include <inttypes.h>
#include <stdlib.h>

#include "analysis/words.h"
#include "output/screen.h"
#include "output/sections.h"

#define REGIONS_SHOWN 4
#define LINES_SHOWN 2
#define LEAST_DETAILED_BYTES (1 << 20)
#define DETAIL_INDENT 15
#define NAME_WIDTH 27
#define PROCESS_WIDTH 22
#define FIGURES " %11s %6s %10s\n"

static void print_process(FILE *out, const struct totals *totals, const struct entry *region)
{
	const struct entry *process = tally_find(&totals->processes, &region->row);
	const char *comm = process ? row_text(&process->row, COL_COMM) : NULL;

	fputc(' ', out);
	if (process && row_has(&process->row, COL_RANK))
		screen_cell(out, PROCESS_WIDTH, "rank %" PRId64 " %s",
			    row_integer(&process->row, COL_RANK), comm ? comm : "");
	else
		screen_cell(out, PROCESS_WIDTH, "%" PRId64 " %s",
			    row_integer(&region->row, COL_PID), comm ? comm : "");
}

static struct words resident_words(const struct region_total *region)
{
	enum phase phase = region_phase(region);

	if (!region->measured[phase])
		return (struct words){ "-" };
	return words_about(region->estimated, words_bytes(region->resident_bytes[phase]));
}

static void print_allocator(FILE *out, const struct totals *totals, const struct entry *region)
{
	const struct site *site = site_table_find(totals->sites, &region->row);
	char *label = site_frame_words(site_label(site));

	if (site)
		screen_paragraph(out, "    allocated", DETAIL_INDENT, "%s%s",
				 row_boolean(&region->row, COL_SITE_ESTIMATED) ? "~" : "", label);
	free(label);
}

static void print_touches(FILE *out, const struct region_total *region)
{
	struct region_lines lines = region_lines_ranked(&region->touches, false);
	const char *margin = "    touched";
	size_t shown = 0;

	for (size_t i = 0; i < lines.count && shown < LINES_SHOWN; i++) {
		const struct region_line *line = &lines.items[i];

		/* Such as the header that malloc wrote. */
		if (!site_of(line->ref) || line->amount < lines.amount / 20)
			continue;

		char *label = site_frame_words(site_of(line->ref)->label);
		char *threads = region_line_threads(line);

		screen_paragraph(out, shown++ ? "" : margin, DETAIL_INDENT, "%s%s (%s%s%s)",
				 line->estimated ? "~" : "", label,
				 words_share(line->amount, lines.amount).text, threads ? ", " : "",
				 threads ? threads : "");
		free(threads);
		free(label);
	}
	region_lines_clear(&lines);
}

static bool has_several_nodes(const struct totals *totals)
{
	return tally_count(&totals->placement.nodes) > tally_count(&totals->recordings);
}

static void print_nodes(FILE *out, const struct region_total *region)
{
	static const char *const when[PHASE_COUNT] = { " at the attach", "", " when last seen" };
	enum phase phase = region_phase(region);
	char *list = NULL;

	for (size_t i = 0; i < region->node_count; i++) {
		uint64_t bytes = region->nodes[i].bytes[phase];

		if (bytes)
			screen_list(&list, ", ", "node %" PRId64 " (%s)", region->nodes[i].node,
				    words_about(region->estimated,
						words_share(bytes, region->resident_bytes[phase]))
					    .text);
	}
	if (list)
		screen_paragraph(out, phase == PHASE_END ? "    lies on" : "    lay on",
				 DETAIL_INDENT, "%s%s", list, when[phase]);
	free(list);
}

static void print_region(FILE *out, const struct totals *totals, const struct entry *region)
{
	const struct region_total *total = (const struct region_total *)region;
	uint64_t touched = entry_amount(region, COL_FIRST_TOUCH_BYTES);
	char *name = words_region(region);

	if (total->remapped)
		screen_cell(out, NAME_WIDTH, "  %s x%" PRIu64, name, total->remapped + 1);
	else
		screen_cell(out, NAME_WIDTH, "  %s", name);
	print_process(out, totals, region);
	fprintf(out, FIGURES, touched ? words_bytes(touched).text : "-",
		touched ? words_share(entry_amount(region, COL_REMOTE_BYTES), touched).text : "-",
		resident_words(total).text);
	free(name);
	if (region->weight < LEAST_DETAILED_BYTES && !totals->top)
		return;
	print_allocator(out, totals, region);
	print_touches(out, total);
	if (has_several_nodes(totals))
		print_nodes(out, total);
}

void section_regions(FILE *out, const struct totals *totals)
{
	const struct entry **regions = tally_by_weight(&totals->placement.regions);
	size_t count = 0, shown = totals_top(totals, REGIONS_SHOWN);

	while (regions[count] && regions[count]->weight)
		count++;
	if (count) {
		screen_heading(out, NAME_WIDTH, "Regions", shown,
			       count + totals->placement.regions.dropped);
		fprintf(out, " %-*s" FIGURES, PROCESS_WIDTH, "process", "first touch", "remote",
			"resident");
	}
	for (size_t i = 0; i < count && i < shown; i++)
		print_region(out, totals, regions[i]);
	free(regions);
}
