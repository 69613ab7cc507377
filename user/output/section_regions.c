/* The summary's largest regions. */
#include <inttypes.h>
#include <stdlib.h>

#include "analysis/words.h"
#include "output/screen.h"
#include "output/sections.h"

#define REGIONS_SHOWN 4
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

/* The later of the two measurements. */
static struct words resident_words(const struct region_total *region)
{
	enum phase phase = region->measured[PHASE_END] ? PHASE_END : PHASE_ATTACH;

	if (!region->measured[phase])
		return (struct words){ "-" };
	return words_about(region->estimated, words_bytes(region->resident_bytes[phase]));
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
}

void section_regions(FILE *out, const struct totals *totals)
{
	const struct entry **regions = tally_by_weight(&totals->placement.regions);
	size_t count = 0;

	while (regions[count] && regions[count]->weight)
		count++;
	if (count) {
		screen_heading(out, NAME_WIDTH, "Regions", REGIONS_SHOWN,
			       count + totals->placement.regions.dropped);
		fprintf(out, " %-*s" FIGURES, PROCESS_WIDTH, "process", "first touch", "remote",
			"resident");
	}
	for (size_t i = 0; i < count && i < REGIONS_SHOWN; i++)
		print_region(out, totals, regions[i]);
	free(regions);
}
