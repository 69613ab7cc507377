/* The NUMA matrices: first touches, accesses, residency and migrations, node by node. */
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <sys/param.h>

#include "model/alloc.h"
#include "output/html/memory.h"

#define MOST_NODES 64
#define ROOMY_NODES 8
#define SHADES 8

struct nodes {
	int64_t numbers[MOST_NODES];
	size_t count, all;
};

struct matrix {
	const char *id, *title, *description;
	const char *row_name, *column_name;
	const struct tally *cells;
	const struct tally *directed; /* NULL, or the part of each cell that the job asked for */
	enum kind_id kind;
	enum column_id from, to, amount;
};

static void collect(struct tally *nodes, const struct tally *from, enum column_id column)
{
	for (const struct entry *entry = from->entries; entry; entry = entry->hh.next) {
		struct row labels;

		if (!row_has(&entry->row, column))
			continue;
		row_init(&labels, KIND_NODE);
		row_set_integer(&labels, COL_NODE, row_integer(&entry->row, column));
		tally_get(nodes, &labels);
	}
}

static struct nodes nodes_of(const struct totals *totals)
{
	struct tally seen = { TALLY_LABELS(COL_NODE), .limit = SIZE_MAX };
	struct nodes nodes = { 0 };

	collect(&seen, &totals->placement.matrix, COL_CPU_NODE);
	collect(&seen, &totals->placement.matrix, COL_PAGE_NODE);
	collect(&seen, &totals->placement.resident, COL_NODE);
	collect(&seen, &totals->locality.migrations, COL_FROM_NODE);
	collect(&seen, &totals->locality.migrations, COL_TO_NODE);
	for (size_t method = 0; method < ACCESS_METHODS; method++) {
		collect(&seen, &totals->accesses[method].matrix, COL_CPU_NODE);
		collect(&seen, &totals->accesses[method].matrix, COL_PAGE_NODE);
	}
	if (seen.entries && tally_count(&seen) <= ROOMY_NODES)
		collect(&seen, &totals->placement.nodes, COL_NODE);

	const struct entry **sorted = tally_by_label(&seen);

	nodes.all = tally_count(&seen);
	for (; nodes.count < MIN(nodes.all, MOST_NODES); nodes.count++)
		nodes.numbers[nodes.count] = row_integer(&sorted[nodes.count]->row, COL_NODE);
	free(sorted);
	tally_clear(&seen);
	return nodes;
}

static size_t index_of(const struct nodes *nodes, int64_t number)
{
	size_t index = 0;

	while (index < nodes->count && nodes->numbers[index] != number)
		index++;
	return index;
}

/* To free(). A pair of nodes may have several entries: migrations have one for each cause. */
static uint64_t *cells_of(const struct matrix *matrix, const struct tally *tally,
			  const struct nodes *nodes)
{
	uint64_t *cells = alloc_zeroed(nodes->count * nodes->count, sizeof(*cells));

	for (const struct entry *entry = tally ? tally->entries : NULL; entry;
	     entry = entry->hh.next) {
		size_t from = index_of(nodes, row_integer(&entry->row, matrix->from));
		size_t to = index_of(nodes, row_integer(&entry->row, matrix->to));

		if (row_has(&entry->row, matrix->from) && from < nodes->count && to < nodes->count)
			cells[from * nodes->count + to] =
				amount_sum(cells[from * nodes->count + to],
					   entry_amount(entry, matrix->amount));
	}
	return cells;
}

static void write_head(struct html_page *page, const struct matrix *matrix,
		       const struct nodes *nodes)
{
	fprintf(page->out,
		"<div class=\"matrix%s\" id=\"%s\"><h3>%s</h3><p>%s</p><div><table>"
		"<tr><td><td><th colspan=\"%zu\">%s<tr><td><td>",
		nodes->count > ROOMY_NODES ? " dense" : "", matrix->id, matrix->title,
		matrix->description, nodes->count, matrix->column_name);
	for (size_t i = 0; i < nodes->count; i++)
		fprintf(page->out, "<th>%" PRId64 "%s", nodes->numbers[i],
			placement_is_memory_only(&page->totals->placement, nodes->numbers[i])
				? "<small>no CPU</small>"
				: "");
}

static void write_cell(FILE *out, const struct matrix *matrix, const char *kind, uint64_t amount,
		       uint64_t greatest, uint64_t total)
{
	if (!amount)
		fputs("<td class=\"none\">–", out);
	else
		fprintf(out, "<td class=\"%s shade%d\" title=\"%s\">%s<small>%s</small>", kind,
			(int)ceil(SHADES * (double)amount / (double)greatest), kind,
			(matrix->amount == COL_BYTES ? words_bytes(amount) : words_count(amount))
				.text,
			words_share(amount, total).text);
}

static void write_matrix(struct html_page *page, const struct matrix *matrix,
			 const struct nodes *nodes)
{
	uint64_t *cells = cells_of(matrix, matrix->cells, nodes), greatest = 0, total = 0;
	uint64_t *directed = cells_of(matrix, matrix->directed, nodes);
	bool moves = matrix->kind == KIND_MIGRATION;
	size_t count = nodes->count;

	for (size_t i = 0; i < count * count; i++) {
		greatest = MAX(greatest, cells[i]);
		total = amount_sum(total, cells[i]);
	}
	if (total)
		write_head(page, matrix, nodes);
	for (size_t from = 0; total && from < count; from++) {
		fputs("<tr>", page->out);
		if (!from)
			fprintf(page->out, "<th rowspan=\"%zu\" class=\"side\"><span>%s</span>",
				count, matrix->row_name);
		fprintf(page->out, "<th>%" PRId64, nodes->numbers[from]);
		for (size_t to = 0, at = from * count; to < count; to++, at++) {
			const char *kind = directed[at] == cells[at] ? "directed" : "remote";

			write_cell(page->out, matrix,
				   moves	? "moved"
				   : from == to ? "local"
						: kind,
				   cells[at], greatest, total);
		}
	}
	fputs(total ? "</table></div></div>\n" : "", page->out);
	free(directed);
	free(cells);
}

static void write_matrices(struct html_page *page, const struct nodes *nodes)
{
	const struct totals *totals = page->totals;
	const struct matrix matrices[] = {
		{ "first-touch-matrix", "First touches",
		  "Where pages landed. Blue is local, orange is remote.", "Thread on node",
		  "Page on node", &totals->placement.matrix, &totals->placement.directed,
		  KIND_FIRST_TOUCH, COL_CPU_NODE, COL_PAGE_NODE, COL_BYTES },
		{ "pmu-matrix", "Accesses, by the PMU", "Sampled loads and stores.",
		  "Thread on node", "Page on node", &totals->accesses[ACCESS_PMU].matrix, NULL,
		  KIND_ACCESS, COL_CPU_NODE, COL_PAGE_NODE, COL_SAMPLES },
		{ "hinting-matrix", "Accesses, by hinting faults",
		  "Samples: a page counts once a scan, however often it is used.", "Thread on node",
		  "Page on node", &totals->accesses[ACCESS_HINTING_FAULTS].matrix, NULL,
		  KIND_ACCESS, COL_CPU_NODE, COL_PAGE_NODE, COL_SAMPLES },
		{ "migration-matrix", "Migrations",
		  "Pages that were moved, where it is known from which node.", "From node",
		  "To node", &totals->locality.migrations, NULL, KIND_MIGRATION, COL_FROM_NODE,
		  COL_TO_NODE, COL_BYTES },
	};

	fputs("<div class=\"matrices\">", page->out);
	for (size_t i = 0; i < ARRAY_SIZE(matrices); i++)
		write_matrix(page, &matrices[i], nodes);
	fputs("</div>\n", page->out);
	if (totals->placement.directed_bytes)
		html_note(page, "Green: the job's policy asked for that memory-only node, so it "
				"does not count as remote.");
	if (nodes->all > nodes->count)
		html_note(page, "The first %zu of %zu nodes; report -f json has them all.",
			  nodes->count, nodes->all);
	if (tally_count(&totals->hosts) > 1)
		html_note(page, "Nodes of the same number are summed over all hosts.");
}

static void write_residency(struct html_page *page, const struct nodes *nodes)
{
	static const char *const titles[PHASE_LAST] = { "at the attach", "at the end" };
	const struct placement *placement = &page->totals->placement;
	double values[PHASE_LAST][MOST_NODES];
	struct chart_series series[PHASE_LAST];
	struct words words[MOST_NODES];
	const char *names[MOST_NODES];
	size_t count = 0;

	for (enum phase phase = 0; phase < PHASE_LAST; phase++) {
		bool any = false;

		for (size_t i = 0; i < nodes->count; i++) {
			const struct entry *cell =
				placement_resident(placement, phase, nodes->numbers[i]);

			words[i] = words_format("node %" PRId64, nodes->numbers[i]);
			names[i] = words[i].text;
			values[phase][i] = (double)entry_amount(cell, COL_BYTES);
			any |= cell != NULL;
		}
		if (any)
			series[count++] = (struct chart_series){ titles[phase], values[phase],
								 .muted = phase == PHASE_ATTACH };
	}
	if (!count)
		return;
	html_figure(page);
	chart_bars(
		page->out,
		&(struct chart_bars){
			.frame = { "Resident memory by node",
				   placement->estimated ? "An estimate: large regions were sampled."
							: NULL,
				   true },
			.categories = names,
			.category_count = nodes->count,
			.value = { "Resident", CHART_BYTES, 0 },
			.series = series,
			.series_count = count,
			.horizontal = nodes->count <= ROOMY_NODES,
		});
	html_figure_end(page);
}

static void write_sum(struct html_page *page, const char *label, const struct tally *tally,
		      const char *phase)
{
	bool any = false, estimated = false;
	uint64_t bytes = 0;

	for (const struct entry *entry = tally->entries; entry; entry = entry->hh.next) {
		const char *its = row_text(&entry->row, COL_PHASE);

		if (phase && (!its || strcmp(its, phase) != 0))
			continue;
		any = true;
		estimated |= row_boolean(&entry->row, COL_ESTIMATED);
		bytes = amount_sum(bytes, entry_amount(entry, COL_BYTES));
	}
	if (any)
		html_key_figure(page, label, words_about(estimated, words_bytes(bytes)).text, NULL);
}

static void write_figures(struct html_page *page, bool several)
{
	static const char *const methods[ACCESS_METHODS] = {
		[ACCESS_HINTING_FAULTS] = "by hinting faults", [ACCESS_PMU] = "by the PMU"
	};
	const struct placement *placement = &page->totals->placement;

	html_key_figures(page);
	write_sum(page, "First touched", &placement->matrix, NULL);
	if (several && placement->first_touch_bytes)
		html_key_figure(
			page, "Of that, remote",
			words_share(placement->remote_bytes, placement->first_touch_bytes).text,
			words_bytes(placement->remote_bytes).text);
	for (size_t method = 0; several && method < ACCESS_METHODS; method++) {
		const struct accesses_total *total = &page->totals->accesses[method];

		if (total->samples)
			html_key_figure(page, "Remote accesses",
					words_about(true, words_share(total->remote_samples,
								      total->samples))
						.text,
					methods[method]);
	}
	write_sum(page, "Resident at the attach", &placement->resident, phase_names[PHASE_ATTACH]);
	write_sum(page, "Resident at the end", &placement->resident, phase_names[PHASE_END]);
	write_sum(page, "Migrated", &page->totals->locality.migrations, NULL);
	html_key_figures_end(page);
}

static void write_migrations(struct html_page *page)
{
	const struct entry **moves = tally_by_weight(&page->totals->locality.migrations);

	if (*moves) {
		html_fold(page, "Migrations by cause");
		html_table(page, "migration-table", "Cause|>From node|>To node|>Moved");
		for (size_t i = 0; moves[i] && i < 256; i++) {
			const char *cause = row_text(&moves[i]->row, COL_CAUSE);

			html_row(page);
			html_cell(page, "%s", cause ? cause : "unknown");
			html_cell_value(page, CHART_COUNT,
					row_has(&moves[i]->row, COL_FROM_NODE)
						? (double)row_integer(&moves[i]->row, COL_FROM_NODE)
						: NAN);
			html_cell_value(page, CHART_COUNT,
					(double)row_integer(&moves[i]->row, COL_TO_NODE));
			html_cell_value(page, CHART_BYTES,
					(double)entry_amount(moves[i], COL_BYTES));
		}
		html_table_end(page);
		html_fold_end(page);
	}
	free(moves);
}

void html_numa(struct html_page *page)
{
	struct nodes nodes = nodes_of(page->totals);

	if (!nodes.count)
		return;
	html_section(page, "numa", "NUMA");
	write_figures(page, nodes.count > 1);
	if (nodes.count == 1) {
		html_note(page, "One NUMA node was seen, so no memory is remote.");
		return;
	}
	write_matrices(page, &nodes);
	write_residency(page, &nodes);
	write_migrations(page);
}
