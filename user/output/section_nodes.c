/* The summary's memory by NUMA node: a matrix, or a line per node where that is too wide. */
#include <inttypes.h>
#include <stdlib.h>

#include "analysis/words.h"
#include "output/screen.h"
#include "output/sections.h"

#define LABEL_WIDTH 20
#define ROOMY_NODES 5
#define MATRIX_NODES 8
#define LISTED_NODES 16
#define NODE_LINE "%-12s %13s %7s %22s %10s %10s\n"

struct axis {
	int64_t nodes[MATRIX_NODES];
	size_t count;
	bool roomy;
};

static void collect(struct tally *nodes, const struct tally *from, enum column_id column)
{
	for (const struct entry *entry = from->entries; entry; entry = entry->hh.next) {
		struct row labels;

		row_init(&labels, KIND_NODE);
		row_set_integer(&labels, COL_NODE, row_integer(&entry->row, column));
		tally_get(nodes, &labels);
	}
}

/* Idle nodes are shown too, on a host small enough for that. */
static void collect_nodes(struct tally *nodes, const struct placement *placement, bool idle_too)
{
	collect(nodes, &placement->matrix, COL_CPU_NODE);
	collect(nodes, &placement->matrix, COL_PAGE_NODE);
	collect(nodes, &placement->resident, COL_NODE);
	if (idle_too)
		collect(nodes, &placement->nodes, COL_NODE);
}

static struct words cell_words(const struct entry *cell, bool roomy)
{
	uint64_t bytes = entry_amount(cell, COL_BYTES);

	if (!cell)
		return (struct words){ "-" };
	return words_about(row_boolean(&cell->row, COL_ESTIMATED),
			   roomy ? words_bytes(bytes) : words_bytes_short(bytes));
}

static void print_cell(FILE *out, const struct axis *axis, const char *text)
{
	fprintf(out, " %*s", axis->roomy ? 11 : 6, text);
}

static void print_cells(FILE *out, const struct axis *axis, const char *label,
			const struct entry *const *cells)
{
	bool any = false;

	for (size_t i = 0; i < axis->count; i++)
		any |= cells[i] != NULL;
	if (!any)
		return;
	screen_cell(out, LABEL_WIDTH, "  %s", label);
	for (size_t i = 0; i < axis->count; i++)
		print_cell(out, axis, cell_words(cells[i], axis->roomy).text);
	fputc('\n', out);
}

static void print_memory_only(FILE *out, const struct placement *placement, const struct axis *axis)
{
	const char *mark = axis->roomy ? "memory only" : "no CPU";
	size_t end = axis->count;

	while (end && !placement_is_memory_only(placement, axis->nodes[end - 1]))
		end--;
	if (!end)
		return;
	fprintf(out, "%*s", LABEL_WIDTH, "");
	for (size_t i = 0; i < end; i++)
		print_cell(out, axis,
			   placement_is_memory_only(placement, axis->nodes[i]) ? mark : "");
	fputc('\n', out);
}

static void print_matrix(FILE *out, const struct placement *placement, const struct axis *axis)
{
	const struct entry *cells[MATRIX_NODES];
	char label[48];

	screen_cell(out, LABEL_WIDTH, "  pages on");
	for (size_t i = 0; i < axis->count; i++) {
		snprintf(label, sizeof(label), "node%s%" PRId64,
			 axis->roomy || axis->nodes[i] < 10 ? " " : "", axis->nodes[i]);
		print_cell(out, axis, label);
	}
	fputc('\n', out);
	print_memory_only(out, placement, axis);
	for (size_t cpu = 0; cpu < axis->count; cpu++) {
		for (size_t i = 0; i < axis->count; i++)
			cells[i] = placement_cell(placement, axis->nodes[cpu], axis->nodes[i]);
		snprintf(label, sizeof(label), "from CPU node %" PRId64, axis->nodes[cpu]);
		print_cells(out, axis, label, cells);
	}
	for (enum phase phase = 0; phase < PHASE_LAST; phase++) {
		for (size_t i = 0; i < axis->count; i++)
			cells[i] = placement_resident(placement, phase, axis->nodes[i]);
		snprintf(label, sizeof(label), "resident at %s", phase_names[phase]);
		print_cells(out, axis, label, cells);
	}
}

static void print_node_line(FILE *out, const struct placement *placement, int64_t node)
{
	const struct entry *worst = NULL;
	uint64_t touched = 0, remote = 0, worst_part = 0;
	char label[32], target[64] = "-";

	for (const struct entry *cell = placement->matrix.entries; cell; cell = cell->hh.next) {
		if (row_integer(&cell->row, COL_CPU_NODE) != node)
			continue;
		touched += cell->weight;
		if (row_integer(&cell->row, COL_PAGE_NODE) == node)
			continue;

		uint64_t part =
			cell->weight -
			entry_amount(tally_find(&placement->directed, &cell->row), COL_BYTES);

		remote += part;
		if (part > worst_part) {
			worst = cell;
			worst_part = part;
		}
	}
	if (worst)
		snprintf(target, sizeof(target), "%s on node %" PRId64,
			 words_bytes(worst_part).text, row_integer(&worst->row, COL_PAGE_NODE));
	else if (placement_is_memory_only(placement, node))
		snprintf(target, sizeof(target), "(memory only)");
	snprintf(label, sizeof(label), "  node %" PRId64, node);
	fprintf(out, NODE_LINE, label, touched ? words_bytes(touched).text : "-",
		touched ? words_share(remote, touched).text : "-", target,
		cell_words(placement_resident(placement, PHASE_ATTACH, node), true).text,
		cell_words(placement_resident(placement, PHASE_END, node), true).text);
}

static void print_list(FILE *out, const struct placement *placement, const struct entry **nodes,
		       size_t count)
{
	fprintf(out, NODE_LINE, "", "first touched", "", "", "resident", "resident");
	fprintf(out, NODE_LINE, "", "by its CPUs", "remote", "largest remote part", "at attach",
		"at end");
	for (size_t i = 0; i < count && i < LISTED_NODES; i++)
		print_node_line(out, placement, row_integer(&nodes[i]->row, COL_NODE));
	if (count > LISTED_NODES)
		fprintf(out, "  and %zu more nodes; report -f json has them all\n",
			count - LISTED_NODES);
}

static void list_pinning(char **text, const struct placement *placement)
{
	const struct entry **sorted = tally_by_label(&placement->pinning);
	size_t count = tally_count(&placement->pinning);

	for (size_t i = count; i--;) {
		uint64_t touched = entry_amount(sorted[i], COL_FIRST_TOUCH_BYTES);
		const char *threads = row_boolean(&sorted[i]->row, COL_PINNED)
					      ? "threads pinned to a node"
					      : "unpinned threads";

		if (touched == placement->first_touch_bytes)
			screen_list(text, "; ", "all by %s", threads);
		else if (touched)
			screen_list(text, "; ", "%s by %s (%s remote)", words_bytes(touched).text,
				    threads,
				    words_share(entry_amount(sorted[i], COL_REMOTE_BYTES), touched)
					    .text);
	}
	free(sorted);
}

static void print_headline(FILE *out, const struct placement *placement)
{
	uint64_t touched = placement->first_touch_bytes;
	char *text = NULL;

	if (touched)
		screen_list(&text, "", "%s first touched, %s remote", words_bytes(touched).text,
			    words_share(placement->remote_bytes, touched).text);
	else
		screen_list(&text, "", "no first touch recorded");
	if (placement->directed_bytes)
		screen_list(&text, "; ", "%s sent to memory-only nodes by policy",
			    words_bytes(placement->directed_bytes).text);
	if (placement_has_several_nodes(placement))
		list_pinning(&text, placement);
	if (placement->mapped_existing_bytes)
		screen_list(&text, "; ", "%s of existing pages mapped",
			    words_bytes(placement->mapped_existing_bytes).text);
	fputc('\n', out);
	screen_paragraph(out, "Memory", SECTION_INDENT, "%s", text);
	free(text);
}

void section_nodes(FILE *out, const struct totals *totals)
{
	const struct placement *placement = &totals->placement;
	struct tally nodes = { TALLY_LABELS(COL_NODE), .limit = SIZE_MAX };
	bool placed = placement->matrix.entries || placement->resident.entries;

	if (placed || placement->mapped_existing_bytes)
		print_headline(out, placement);
	if (!placed)
		return;
	collect_nodes(&nodes, placement, true);
	if (tally_count(&nodes) > ROOMY_NODES) {
		tally_clear(&nodes);
		collect_nodes(&nodes, placement, false);
	}

	const struct entry **sorted = tally_by_label(&nodes);
	size_t count = tally_count(&nodes);

	if (count <= MATRIX_NODES) {
		struct axis axis = { .count = count, .roomy = count <= ROOMY_NODES };

		for (size_t i = 0; i < count; i++)
			axis.nodes[i] = row_integer(&sorted[i]->row, COL_NODE);
		print_matrix(out, placement, &axis);
	} else {
		print_list(out, placement, sorted, count);
	}
	free(sorted);
	tally_clear(&nodes);
}
