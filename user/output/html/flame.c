/* For each measure, the data of its flame graph and its top lines. flame.js draws the graphs. */
#include "analysis/flame.h"

#include <stdlib.h>

#include "analysis/top_sites.h"
#include "model/alloc.h"
#include "model/text.h"
#include "output/html/memory.h"

#define MOST_NODES 3000
#define NAME_COLUMNS 200
#define TOP_LINES 12

/* The frames that some graph shows, numbered in the order of their first use. */
struct frame_list {
	struct interner numbers;
	json_t *items;
};

/* Takes over `text`, which may be NULL. */
static json_t *short_text(char *text)
{
	char *safe = text_for_terminal(text ? text : "");
	size_t fit = text_fit(safe, NAME_COLUMNS);
	json_t *string = json_sprintf("%.*s%s", (int)fit, safe, safe[fit] ? "…" : "");

	free(safe);
	free(text);
	return string;
}

static char *module_of(const struct site_frame *code)
{
	const char *slash = code->module ? strrchr(code->module, '/') : NULL;

	return code->module ? alloc_string(slash ? slash + 1 : code->module) : NULL;
}

/* [kind, name, place] */
static json_t *describe(const struct flame_frame *frame)
{
	static const char *const names[] = {
		[FLAME_OWN] = "own",
		[FLAME_LIBRARY] = "library",
		[FLAME_RUNTIME] = "runtime",
		[FLAME_UNKNOWN] = "unknown",
		[FLAME_TRUNCATED] = "truncated",
		[FLAME_MERGED] = "merged",
	};
	const struct site_frame *code = &frame->code;

	return json_pack("[soo]", names[frame->kind], short_text(site_frame_function(code)),
			 short_text(code->file ? site_frame_place(code) : module_of(code)));
}

static size_t number_of(struct frame_list *frames, const struct interned *frame)
{
	size_t number =
		interner_get(&frames->numbers, &frame->number, sizeof(frame->number))->number;

	if (number == json_array_size(frames->items))
		json_array_append_new(frames->items, describe(frame->key));
	return number;
}

static json_t *graph_of(struct flames *flames, struct frame_list *frames, enum measure_id id)
{
	const struct figures *total = &flames->profile->total;
	struct flame flame = flame_of(flames, id, MOST_NODES);
	json_t *nodes = json_array();

	for (const struct flame_node *node = flame.nodes; node < flame.nodes + flame.count; node++)
		json_array_append_new(nodes, json_pack("[IIII]", (json_int_t)node->depth,
						       (json_int_t)number_of(frames, node->frame),
						       (json_int_t)node->amount,
						       (json_int_t)node->estimated));
	free(flame.nodes);
	return json_pack("{ss sb sf so}", "unit", columns[measures[id].column].unit, "inexact",
			 figures_estimate(total, id), "least", (double)flame.least, "nodes", nodes);
}

/* Memory is always had from the same few functions, so its callers say more. */
static const struct branches *branches_of(const struct top_site *site, enum measure_id id)
{
	return measures[id].by_step ? &site->callees : &site->callers;
}

static void cell_branch(struct html_page *page, const struct branches *branches, uint64_t whole)
{
	char *name = branches->count ? site_frame_words(&branches->items->frame) : NULL;
	char *text =
		name ? alloc_printf("%s %s", words_share(branches->items->amount, whole).text, name)
		     : NULL;

	html_cell_code(page, text);
	free(text);
	free(name);
}

static void write_top_lines(struct html_page *page, enum measure_id id)
{
	const struct profile *profile = &page->totals->profile;
	struct top_sites top = top_sites_of(profile, id, totals_top(page->totals, TOP_LINES));
	uint64_t total = profile->total.values[id];
	const char *last = measures[id].by_step ? "|Innermost function" : "|Called most from";
	bool has_branches = false;
	char *coverage = words_coverage(top.coverage, total);

	while (top.count > 1 && !page->totals->top && top.items[top.count - 1].amount < total / 200)
		top.count--;
	for (size_t i = 0; i < top.count; i++)
		has_branches |= branches_of(&top.items[i], id)->count > 0;
	if (top.count) {
		char headings[64];

		snprintf(headings, sizeof(headings), "Line|>Amount|>Share%s",
			 has_branches ? last : "");
		html_heading(page, "Top lines (%zu of %zu)", top.count, top.all);
		html_table(page, words_format("top-%s", measures[id].name).text, headings);
	}
	for (const struct top_site *site = top.items; site < top.items + top.count; site++) {
		double share = (double)site->amount / (double)total;
		bool inexact = site->estimated || figures_estimate(&site->figures, id);

		html_row(page);
		html_cell_line(page, site->label, false);
		html_cell_number(page, (double)site->amount,
				 words_about(inexact, words_measure(id, site->amount)).text);
		html_cell_bar(page, share, words_share(site->amount, total).text, share);
		if (has_branches)
			cell_branch(page, branches_of(site, id), site->amount);
	}
	if (top.count)
		html_table_end(page);
	if (coverage)
		html_note(page, "Of the whole, %s.", coverage);
	free(coverage);
	free(top.items);
}

static bool has_stacks(const struct profile *profile, enum measure_id id)
{
	return profile->total.values[id] > profile_coverage(profile, id).without_site;
}

static void write_panel(struct html_page *page, const struct html_measure *measure)
{
	const struct profile *profile = &page->totals->profile;
	enum measure_id id = measure->id;

	fprintf(page->out, "<div class=\"flame-panel\" data-measure=\"%s\" data-title=\"%s\">",
		measures[id].name, measure->title);
	html_heading(
		page, "%s: %s%s%s", measures[id].help,
		words_at_least(figures_estimate(&profile->total, id),
			       measures[id].kind == KIND_HEAP && page->totals->heap_is_lower_bound,
			       words_measure(id, profile->total.values[id]))
			.text,
		measures[id].by_step && profile->steps.chosen ? ", in " : "",
		measures[id].by_step && profile->steps.chosen ? words_steps(&profile->steps).text
							      : "");
	fputs("<div class=\"flame-place\"></div>", page->out);
	write_top_lines(page, id);
	fputs("</div>\n", page->out);
}

void html_flames(struct html_page *page)
{
	const struct profile *profile = &page->totals->profile;
	struct frame_list frames = { .items = json_array() };
	json_t *graphs = json_object();
	struct flames flames;

	flames_init(&flames, profile);
	for (const struct html_measure *measure = html_measures;
	     measure < html_measures + MEASURE_COUNT; measure++) {
		if (!has_stacks(profile, measure->id))
			continue;
		if (!json_object_size(graphs))
			html_section(page, "flame", "Flame graphs");
		write_panel(page, measure);
		json_object_set_new(graphs, measures[measure->id].name,
				    graph_of(&flames, &frames, measure->id));
	}
	if (json_object_size(graphs))
		html_data(page, "flame-data",
			  json_pack("{sO sO}", "frames", frames.items, "graphs", graphs));
	json_decref(graphs);
	json_decref(frames.items);
	interner_clear(&frames.numbers);
	flames_clear(&flames);
}
