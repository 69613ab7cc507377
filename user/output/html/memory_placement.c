/* Where the memory of each thread and region landed, and the lines that put it there. */
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <sys/param.h>

#include "model/alloc.h"
#include "output/html/memory.h"

#define BARS 16
#define LISTED 100

/* Bars that are stacked by node. A node keeps its colour; those beyond the colours are one part. */
struct stacks {
	char *names[BARS];
	size_t count;
	double bytes[CHART_COLORS + 1][BARS];
	size_t used;
};

static void stack_bytes(struct stacks *stacks, size_t bar, int64_t node, uint64_t bytes)
{
	size_t part = node >= 0 && node < CHART_COLORS ? (size_t)node : CHART_COLORS;

	stacks->bytes[part][bar] += (double)bytes;
	stacks->used = MAX(stacks->used, part + 1);
}

static void draw_stacks(struct html_page *page, struct stacks *stacks, const char *title,
			const char *description, const char *axis)
{
	struct chart_series series[CHART_COLORS + 1];
	struct words names[CHART_COLORS + 1];

	for (size_t i = 0; i < stacks->used; i++) {
		names[i] = i < CHART_COLORS ? words_format("on node %zu", i)
					    : words_format("on other nodes");
		series[i] = (struct chart_series){ names[i].text, stacks->bytes[i],
						   .muted = i == CHART_COLORS };
	}
	if (stacks->used) {
		html_figure(page);
		chart_bars(page->out, &(struct chart_bars){
					      .frame = { title, description, true },
					      .categories = (const char *const *)stacks->names,
					      .category_count = stacks->count,
					      .value = { axis, CHART_BYTES, 0 },
					      .series = series,
					      .series_count = stacks->used,
					      .stacked = true,
					      .horizontal = true,
				      });
		html_figure_end(page);
	}
	while (stacks->count)
		free(stacks->names[--stacks->count]);
}

static size_t count_heavy(const struct entry **entries)
{
	size_t count = 0;

	while (entries[count] && entries[count]->weight)
		count++;
	return count;
}

static const char *text_or(const struct entry *entry, enum column_id column, const char *otherwise)
{
	return entry && row_text(&entry->row, column) ? row_text(&entry->row, column) : otherwise;
}

/* Ranks have the same names, and often the same addresses. */
static struct words rank_of(const struct totals *totals, const struct entry *entry)
{
	const struct entry *process = tally_find(&totals->processes, &entry->row);

	if (!process || !row_has(&process->row, COL_RANK))
		return (struct words){ "" };
	return words_format("rank %" PRId64 ": ", row_integer(&process->row, COL_RANK));
}

static char *name_thread(const struct totals *totals, const struct entry *thread)
{
	const struct entry *described = tally_find(&totals->locality.threads, &thread->row);
	const char *nodes = text_or(described, COL_CPU_NODES, NULL);

	return alloc_printf("%s%s %" PRId64 "%s%s%s", rank_of(totals, thread).text,
			    text_or(described, COL_NAME, "thread"),
			    row_integer(&thread->row, COL_TID),
			    !nodes		   ? ""
			    : strpbrk(nodes, ",-") ? " (nodes "
						   : " (node ",
			    nodes ? nodes : "", nodes ? ")" : "");
}

static void draw_threads(struct html_page *page, const struct entry **threads, size_t count)
{
	const struct placement *placement = &page->totals->placement;
	struct stacks stacks = { .count = MIN(count, BARS) };

	for (size_t i = 0; i < stacks.count; i++)
		stacks.names[i] = name_thread(page->totals, threads[i]);
	for (const struct entry *flow = placement->flows.entries; flow; flow = flow->hh.next) {
		const struct entry *thread = tally_find(&placement->threads, &flow->row);

		for (size_t i = 0; i < stacks.count; i++)
			if (threads[i] == thread)
				stack_bytes(&stacks, i, row_integer(&flow->row, COL_PAGE_NODE),
					    entry_amount(flow, COL_FIRST_TOUCH_BYTES));
	}
	draw_stacks(
		page, &stacks, "Where each thread's first touches landed",
		"The threads that touched the most. In brackets: the nodes on which each may run.",
		"First touched");
}

static void cell_process(struct html_page *page, const struct entry *entry)
{
	char *process = words_process(page->totals, entry);

	html_cell(page, "%s", process);
	free(process);
}

static void cells_touched(struct html_page *page, const struct entry *entry, bool several)
{
	uint64_t touched = entry_amount(entry, COL_FIRST_TOUCH_BYTES);
	uint64_t remote = entry_amount(entry, COL_REMOTE_BYTES);

	html_cell_bar(page, (double)touched, words_bytes(touched).text,
		      (double)touched / fmax((double)page->totals->placement.first_touch_bytes, 1));
	if (several)
		html_cell_number(page, touched ? (double)remote / (double)touched : NAN,
				 words_share(remote, touched).text);
}

static void write_threads(struct html_page *page, bool several)
{
	const struct totals *totals = page->totals;
	const struct entry **threads = tally_by_weight(&totals->placement.threads);
	size_t count = count_heavy(threads);

	if (several)
		draw_threads(page, threads, count);
	if (count) {
		html_fold(page, "First touches by thread (%zu of %" PRIu64 ")", MIN(count, LISTED),
			  count + totals->placement.threads.dropped);
		html_table(page, "thread-table",
			   several ? "Thread|Process|CPUs|Policy|>First touched|>Remote"
				   : "Thread|Process|CPUs|Policy|>First touched");
		for (size_t i = 0; i < MIN(count, LISTED); i++) {
			const struct entry *described =
				tally_find(&totals->locality.threads, &threads[i]->row);

			html_row(page);
			html_cell(page, "%" PRId64 " %s", row_integer(&threads[i]->row, COL_TID),
				  text_or(described, COL_NAME, ""));
			cell_process(page, threads[i]);
			html_cell(page, "%s", text_or(described, COL_CPUS, "–"));
			html_cell(page, "%s %s", text_or(described, COL_POLICY, "–"),
				  text_or(described, COL_POLICY_NODES, ""));
			cells_touched(page, threads[i], several);
		}
		html_table_end(page);
		html_fold_end(page);
	}
	free(threads);
}

static char *name_region(const struct totals *totals, const struct entry *region)
{
	char *place = site_frame_place(site_label(site_table_find(totals->sites, &region->row)));
	char *own = words_region(region);
	char *name = alloc_printf("%s%s%s%s", rank_of(totals, region).text, place ? place : "",
				  place ? " " : "", own);

	free(own);
	free(place);
	return name;
}

static void draw_regions(struct html_page *page, const struct entry **regions, size_t count)
{
	struct stacks stacks = { 0 };
	bool estimated = false;

	for (size_t i = 0; i < count && stacks.count < BARS; i++) {
		const struct region_total *region = (const struct region_total *)regions[i];
		enum phase phase = region_phase(region);

		if (region->resident_bytes[phase] <= regions[0]->weight / 200)
			continue;
		for (size_t at = 0; at < region->node_count; at++)
			stack_bytes(&stacks, stacks.count, region->nodes[at].node,
				    region->nodes[at].bytes[phase]);
		stacks.names[stacks.count++] = name_region(page->totals, regions[i]);
		estimated |= region->estimated;
	}
	draw_stacks(
		page, &stacks, "Where the largest regions lie",
		estimated ? "Each as it was last measured. An estimate: large regions were sampled."
			  : "Each as it was last measured.",
		"Resident");
}

static void cells_lines(struct html_page *page, const struct region_total *region)
{
	const struct row *row = &region->entry.row;
	struct region_lines lines = region_lines_ranked(&region->touches, false);
	const struct region_line *line = lines.items;

	html_cell_line(page, site_label(site_table_find(page->totals->sites, row)),
		       row_boolean(row, COL_SITE_ESTIMATED));
	if (lines.count && site_of(line->ref)) {
		char *threads = region_line_threads(line);

		html_cell_line(page, site_of(line->ref)->label, line->estimated);
		html_cell(page, "%s%s%s", words_share(line->amount, lines.amount).text,
			  threads ? ", " : "", threads ? threads : "");
		free(threads);
	} else {
		html_cell_line(page, NULL, false);
		html_cell(page, "–");
	}
	region_lines_clear(&lines);
}

static void write_region(struct html_page *page, const struct region_total *region, bool several)
{
	enum phase phase = region_phase(region);
	uint64_t resident = region->resident_bytes[phase];
	char *name = words_region(&region->entry);

	html_row(page);
	fputs("<td>", page->out);
	html_escape(page, name);
	if (region->remapped)
		html_text(page, " ×%" PRIu64, region->remapped + 1);
	if (tally_count(&page->totals->processes) > 1) {
		char *process = words_process(page->totals, &region->entry);

		fputs("<small>", page->out);
		html_escape(page, process);
		fputs("</small>", page->out);
		free(process);
	}
	cells_lines(page, region);
	cells_touched(page, &region->entry, several);
	html_cell_number(page, region->measured[phase] ? (double)resident : NAN,
			 words_about(region->estimated, words_bytes(resident)).text);
	free(name);
}

static void write_regions(struct html_page *page, bool several)
{
	const struct tally *all = &page->totals->placement.regions;
	const struct entry **regions = tally_by_weight(all);
	size_t count = count_heavy(regions), shown = MIN(count, totals_top(page->totals, LISTED));

	while (shown && !page->totals->top && regions[shown - 1]->weight < regions[0]->weight / 500)
		shown--;
	if (several)
		draw_regions(page, regions, count);
	if (count) {
		html_heading(page, "Largest regions (%zu of %" PRIu64 ")", shown,
			     count + all->dropped);
		html_table(page, "region-table",
			   several ? "Region|Allocated at|Touched most at|Its part|>First "
				     "touched|>Remote|>Resident"
				   : "Region|Allocated at|Touched most at|Its part|>First "
				     "touched|>Resident");
		for (size_t i = 0; i < shown; i++)
			write_region(page, (const struct region_total *)regions[i], several);
		html_table_end(page);
		html_note(page, "×N: mapped N times at the same addresses. ~: an inferred line, or "
				"a sampled amount.");
	}
	free(regions);
}

static bool has_weight(const struct tally *tally)
{
	for (const struct entry *entry = tally->entries; entry; entry = entry->hh.next)
		if (entry->weight)
			return true;
	return false;
}

void html_placement(struct html_page *page)
{
	const struct placement *placement = &page->totals->placement;
	bool several =
		placement_has_several_nodes(placement) || tally_count(&placement->matrix) > 1;

	if (!has_weight(&placement->regions) && !has_weight(&placement->threads))
		return;
	html_section(page, "placement", "Placement");
	write_regions(page, several);
	write_threads(page, several);
}
