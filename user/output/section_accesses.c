/* The summary's sampled accesses: a matrix for each method, and who makes the remote ones. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "analysis/words.h"
#include "model/alloc.h"
#include "output/screen.h"
#include "output/sections.h"

#define LABEL_WIDTH 20
#define MATRIX_NODES 8
#define ROOMY_NODES 5
#define NAME_WIDTH 60
#define SHOWN 3
#define FIGURES " %11s %7s\n"

typedef char *(*namer)(const struct totals *totals, const struct entry *entry);

static void print_matrix(FILE *out, const struct tally *matrix, const struct entry **nodes,
			 size_t count)
{
	int width = count <= ROOMY_NODES ? 11 : 6;
	struct row pair;
	char label[32];

	screen_cell(out, LABEL_WIDTH, "  pages on");
	for (size_t i = 0; i < count; i++) {
		snprintf(label, sizeof(label), "node%s%" PRId64, count <= ROOMY_NODES ? " " : "",
			 row_integer(&nodes[i]->row, COL_NODE));
		fprintf(out, " %*s", width, label);
	}
	fputc('\n', out);
	row_init(&pair, KIND_ACCESS);
	for (size_t cpu = 0; cpu < count; cpu++) {
		if (!nodes[cpu]->weight)
			continue;
		row_set_integer(&pair, COL_CPU_NODE, row_integer(&nodes[cpu]->row, COL_NODE));
		screen_cell(out, LABEL_WIDTH, "  from CPU node %" PRId64,
			    row_integer(&pair, COL_CPU_NODE));
		for (size_t i = 0; i < count; i++) {
			row_set_integer(&pair, COL_PAGE_NODE,
					row_integer(&nodes[i]->row, COL_NODE));

			uint64_t samples = entry_amount(tally_find(matrix, &pair), COL_SAMPLES);

			fprintf(out, " %*s", width,
				samples ? words_count_within(samples, (size_t)width).text : "-");
		}
		fputc('\n', out);
	}
}

static void print_top(FILE *out, const struct totals *totals, const char *title,
		      const struct tally *tally, namer name_of)
{
	const struct entry **entries = accesses_ranked(tally);
	size_t count = tally_count(tally) + tally->dropped;

	if (count > SHOWN)
		screen_cell(out, NAME_WIDTH, "  %s (%d of %zu)", title, SHOWN, count);
	else if (count)
		screen_cell(out, NAME_WIDTH, "  %s", title);
	if (count)
		fprintf(out, FIGURES, "samples", "remote");
	for (size_t i = 0; entries[i] && i < SHOWN; i++) {
		const struct entry *entry = entries[i];
		char *name = name_of(totals, entry);

		screen_cell(out, NAME_WIDTH, "    %s", name);
		fprintf(out, FIGURES,
			words_about(row_boolean(&entry->row, COL_SITE_ESTIMATED),
				    words_count_within(entry->weight, 10))
				.text,
			words_share(entry_amount(entry, COL_REMOTE_SAMPLES), entry->weight).text);
		free(name);
	}
	free(entries);
}

static char *name_node(const struct totals *totals, const struct entry *node)
{
	(void)totals;
	return alloc_printf("node %" PRId64, row_integer(&node->row, COL_NODE));
}

static char *name_line(const struct totals *totals, const struct entry *line)
{
	(void)totals;
	return alloc_string(row_text(&line->row, COL_NAME));
}

static char *name_thread(const struct totals *totals, const struct entry *thread)
{
	char *name = NULL, *process = words_process(totals, thread);

	screen_list(&name, "", "%" PRId64 " of %s", row_integer(&thread->row, COL_TID), process);
	free(process);
	return name;
}

static char *name_region(const struct totals *totals, const struct entry *region)
{
	const struct entry *described = tally_find(&totals->placement.regions, &region->row);
	char *own = words_region(described ? described : region);
	char *process = words_process(totals, region);
	char *name = alloc_printf("%s of %s", own, process);

	free(own);
	free(process);
	return name;
}

static struct entry *node_in(struct tally *nodes, const struct entry *cell, enum column_id column)
{
	struct row labels;

	row_init(&labels, KIND_NODE);
	row_set_integer(&labels, COL_NODE, row_integer(&cell->row, column));
	return tally_get(nodes, &labels);
}

static void print_nodes(FILE *out, const struct totals *totals, const struct tally *matrix)
{
	struct tally nodes = { TALLY_LABELS(COL_NODE), .limit = SIZE_MAX };

	for (const struct entry *cell = matrix->entries; cell; cell = cell->hh.next) {
		struct entry *cpus = node_in(&nodes, cell, COL_CPU_NODE);

		cpus->weight += cell->weight;
		if (node_in(&nodes, cell, COL_PAGE_NODE) != cpus)
			entry_add(cpus, COL_REMOTE_SAMPLES, cell->weight);
	}

	const struct entry **sorted = tally_by_label(&nodes);

	if (tally_count(&nodes) <= MATRIX_NODES)
		print_matrix(out, matrix, sorted, tally_count(&nodes));
	else
		print_top(out, totals, "by CPU node", &nodes, name_node);
	free(sorted);
	tally_clear(&nodes);
}

static bool source_ran(const struct totals *totals)
{
	for (const struct entry *each = totals->methods.entries; each; each = each->hh.next)
		if (!strcmp(row_text(&each->row, COL_SOURCE), "access"))
			return true;
	return false;
}

void section_accesses(FILE *out, const struct totals *totals)
{
	static const char *const origins[ACCESS_METHODS] = {
		[ACCESS_HINTING_FAULTS] = "by NUMA hinting faults, which see a page once a scan, "
					  "however often it is used",
		[ACCESS_PMU] = "by the PMU",
	};
	bool any = false;

	for (int method = 0; method < ACCESS_METHODS; method++) {
		const struct accesses_total *total = &totals->accesses[method];

		if (!total->samples)
			continue;

		struct tally lines = accesses_by_line(total, totals->sites);

		any = true;
		fputc('\n', out);
		screen_paragraph(out, "Accesses", SECTION_INDENT, "%s remote, of %s sample%s %s",
				 words_share(total->remote_samples, total->samples).text,
				 words_count(total->samples).text, total->samples == 1 ? "" : "s",
				 origins[method]);
		print_nodes(out, totals, &total->matrix);
		print_top(out, totals, "by line", &lines, name_line);
		print_top(out, totals, "by region", &total->regions, name_region);
		print_top(out, totals, "by thread", &total->threads, name_thread);
		tally_clear(&lines);
	}
	if (!any && source_ran(totals)) {
		fputc('\n', out);
		screen_paragraph(out, "Accesses", SECTION_INDENT,
				 "no samples; they take some seconds of the job's CPU time");
	}
}
