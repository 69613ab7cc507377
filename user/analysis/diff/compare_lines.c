/* Finds the source lines behind a change of allocations or of first touches. */
#include <math.h>
#include <stdlib.h>

#include "analysis/diff/parts.h"
#include "analysis/top_sites.h"
#include "model/alloc.h"

/* A line is listed where it moved by this share of all lines together. */
#define NOTABLE 0.01

struct pairs {
	struct interner by_words; /* struct changed_line */
	double totals[SIDES];
};

/* The steps or the seconds by which the measure is divided. */
static double divisor(const struct comparison *comparison, const struct compared *compared,
		      enum side side)
{
	enum run_count count = compared->id - QUANTITY_ALLOCATIONS;
	const struct ratio_series *series = strcmp(compared->per, "step") != 0
						    ? &comparison->runs[side]->rates[count]
						    : &comparison->steps[side]->counts[count];
	double weight = 0;

	for (size_t i = 0; i < series->count; i++)
		weight += series->bins[i].weight;
	return weight;
}

/* Returns false where most of the run's amount has no line, so that a missing line is not 0. */
static bool add_side(struct pairs *pairs, const struct profile *profile, enum measure_id measure,
		     enum side side, double by)
{
	struct top_sites top = top_sites_of(profile, measure, SIZE_MAX);

	for (const struct top_site *site = top.items; site < top.items + top.count; site++) {
		char *words = site_frame_words(site->label);
		struct changed_line *line = interner_text(&pairs->by_words, words)->value;

		line->frames[side] = site->label;
		line->values[side] += (double)site->amount / by;
		line->estimated[side] |=
			site->estimated || figures_estimate(&site->figures, measure);
		pairs->totals[side] += (double)site->amount / by;
		free(words);
	}
	free(top.items);
	return top.coverage.without_site <= profile->total.values[measure] / 2;
}

struct lone_lines {
	struct changed_line *last[SIDES];
	size_t counts[SIDES];
};

/* An edit shifts line numbers: a function's only unmatched line in each run is the same line. */
static void join_moved(struct pairs *pairs)
{
	struct interner functions = { .value_size = sizeof(struct lone_lines) };

	for (const struct interned *item = pairs->by_words.items; item; item = item->hh.next) {
		struct changed_line *line = item->value;
		enum side side = line->frames[BEFORE] ? BEFORE : AFTER;
		const struct site_frame *frame = line->frames[side];

		if (line->frames[!side] || !frame->function)
			continue;

		const char *slash = frame->file ? strrchr(frame->file, '/') : NULL;
		char *name = alloc_printf("%s %s",
					  slash		? slash + 1
					  : frame->file ? frame->file
							: "",
					  frame->function);
		struct lone_lines *lone = interner_text(&functions, name)->value;

		lone->last[side] = line;
		lone->counts[side]++;
		free(name);
	}
	for (const struct interned *item = functions.items; item; item = item->hh.next) {
		struct lone_lines *lone = item->value;

		if (lone->counts[BEFORE] != 1 || lone->counts[AFTER] != 1)
			continue;
		lone->last[AFTER]->frames[BEFORE] = lone->last[BEFORE]->frames[BEFORE];
		lone->last[AFTER]->values[BEFORE] = lone->last[BEFORE]->values[BEFORE];
		lone->last[AFTER]->estimated[BEFORE] = lone->last[BEFORE]->estimated[BEFORE];
		lone->last[BEFORE]->values[BEFORE] = 0;
	}
	interner_clear(&functions);
}

static double move_of(const struct changed_line *line)
{
	return fabs(line->values[AFTER] - line->values[BEFORE]);
}

static void keep_most_moved(struct comparison *comparison, const struct compared *compared,
			    struct pairs *pairs, size_t top)
{
	double least = NOTABLE * fmax(pairs->totals[BEFORE], pairs->totals[AFTER]);

	/* No more than 2 / NOTABLE lines can move so much. */
	for (size_t kept = 0; kept < top; kept++) {
		struct changed_line *most = NULL;

		for (const struct interned *item = pairs->by_words.items; item;
		     item = item->hh.next)
			if (move_of(item->value) > (most ? move_of(most) : least))
				most = item->value;
		if (!most)
			return;
		most->id = compared->id;
		most->per = compared->per;
		*ARRAY_PUSH(comparison->lines, comparison->line_count, comparison->line_capacity) =
			*most;
		*most = (struct changed_line){ 0 };
	}
}

static void compare_count(struct comparison *comparison, enum quantity_id id,
			  enum measure_id measure, size_t top)
{
	const struct compared *compared = comparison_find(comparison, id);
	struct pairs pairs = { .by_words.value_size = sizeof(struct changed_line) };
	bool have_lines = true;

	if (!compared ||
	    (!change_is_real(&compared->change) && compared->change.verdict != VERDICT_TOO_FEW))
		return;
	for (enum side side = 0; side < SIDES; side++)
		have_lines &= add_side(&pairs, &comparison->runs[side]->totals->profile, measure,
				       side, divisor(comparison, compared, side));
	join_moved(&pairs);
	if (have_lines)
		keep_most_moved(comparison, compared, &pairs, top);
	interner_clear(&pairs.by_words);
}

void compare_lines(struct comparison *comparison, size_t top)
{
	compare_count(comparison, QUANTITY_ALLOCATIONS, MEASURE_ALLOCATIONS, top);
	compare_count(comparison, QUANTITY_ALLOCATED_BYTES, MEASURE_HEAP_BYTES, top);
	compare_count(comparison, QUANTITY_FIRST_TOUCH, MEASURE_FIRST_TOUCH, top);
}
