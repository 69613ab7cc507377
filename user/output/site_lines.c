/* What the summary's lists of sites share. */
#include "output/site_lines.h"

#include <stdlib.h>

#include "model/text.h"
#include "output/screen.h"

#define SITES_SHOWN 5

/* Branches below this part of their line are left out. */
#define LEAST_BRANCH 20

struct top_sites site_lines_top(const struct totals *totals, const struct profile *profile,
				enum measure_id id)
{
	struct top_sites top = top_sites_of(profile, id, totals_top(totals, SITES_SHOWN));
	uint64_t least = totals->top ? 0 : profile->total.values[id] / 100;

	while (top.count > 1 && top.items[top.count - 1].amount < least)
		top.count--;
	return top;
}

void site_lines_label(FILE *out, size_t width, const struct top_site *site)
{
	char *label = site_frame_words(site->label);
	const char *file = site->label->file, *function = site->label->function;
	size_t place = text_width(label) - (file && function ? text_width(function) : 0);

	/* The function may be cut short, but not the line's number. */
	if (file && text_width(label) + 2 > width && place + strlen("  ...") > width) {
		screen_paragraph(out, "", 2, "%s", label);
		screen_cell(out, width, " ");
	} else {
		screen_cell(out, width, "  %s", label);
	}
	free(label);
}

struct words site_lines_figure(const struct top_site *site, enum measure_id id)
{
	uint64_t amount = site->figures.values[id];

	return words_about((amount && site->estimated) || figures_estimate(&site->figures, id),
			   words_measure(id, amount));
}

static void print_branches(FILE *out, const char *word, const struct branches *branches,
			   uint64_t whole)
{
	char *list = NULL;

	for (size_t i = 0; i < branches->count; i++) {
		const struct branch *branch = &branches->items[i];
		char *name = site_frame_words(&branch->frame);

		if (branch->amount >= whole / LEAST_BRANCH)
			screen_list(&list, ", ", "%s %s", name,
				    words_share(branch->amount, whole).text);
		free(name);
	}
	if (list)
		screen_paragraph(out, "", SITE_DETAIL_INDENT, "%s %s", word, list);
	free(list);
}

void site_lines_callers(FILE *out, const struct top_site *site)
{
	print_branches(out, "from", &site->callers, site->amount);
}

void site_lines_callees(FILE *out, const struct top_site *site)
{
	print_branches(out, "in", &site->callees, site->amount);
}

void site_lines_coverage(FILE *out, struct coverage coverage, uint64_t total)
{
	char *text = words_coverage(coverage, total);

	if (text)
		screen_paragraph(out, "", 2, "%s", text);
	free(text);
}
