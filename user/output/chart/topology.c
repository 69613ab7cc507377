/* A network in tiers, whose links are coloured by their load. */
#include <math.h>
#include <stdlib.h>

#include "model/alloc.h"
#include "output/chart/svg.h"

#define MAX_TIERS 8
#define TIER_GAP 130.0
#define ARC_HEIGHT 26.0
#define NAME_COLUMNS 26
#define NAME_HEIGHT 11.0
#define MAX_TOOLTIPS 600 /* beyond which only the links that stand out have one */
#define INNER_WIDTH (SVG_WIDTH - 2 * SVG_MARGIN)

struct tier {
	size_t count, columns; /* of nodes, and of the longest name */
	double slot, top, width, height;
	bool upright; /* its names */
};

struct place {
	size_t node;
	unsigned tier;
	double x, pull, pulls; /* pull: the sum of its neighbours' x */
	bool stands_out;
};

struct strand {
	const struct chart_link *link;
	size_t low, high; /* nodes */
	double weight;	  /* the heaviest is drawn last */
	double offset;	  /* among parallel links, from -0.5 to 0.5 */
};

struct layout {
	const struct chart_topology *chart;
	struct scale scale;
	struct tier tiers[MAX_TIERS];
	struct place *places;
	struct strand *strands;
	size_t strand_count;
	double height;
};

#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

static int by_pull(const void *first, const void *second)
{
	const struct place *a = first, *b = second;

	return a->pull != b->pull ? COMPARE(a->pull, b->pull) : COMPARE(a->node, b->node);
}

static int by_node(const void *first, const void *second)
{
	const struct place *a = first, *b = second;

	return COMPARE(a->node, b->node);
}

static int by_ends(const void *first, const void *second)
{
	const struct strand *a = first, *b = second;

	if (a->low != b->low)
		return COMPARE(a->low, b->low);
	return a->high != b->high ? COMPARE(a->high, b->high) : COMPARE(a->link, b->link);
}

static int by_weight(const void *first, const void *second)
{
	const struct strand *a = first, *b = second;

	return a->weight != b->weight ? COMPARE(a->weight, b->weight) : COMPARE(a->link, b->link);
}

static bool stands_out(const struct chart_topology *chart, const struct chart_link *link)
{
	return link->faulty || (chart->mark.label && link->load > chart->mark.value);
}

static void size_tiers(struct layout *layout)
{
	double y = SVG_LEVELS_HEIGHT + ARC_HEIGHT / 2;

	layout->height = y;
	for (int i = MAX_TIERS - 1; i >= 0; i--) {
		struct tier *tier = &layout->tiers[i];
		double name = (double)tier->columns * (SVG_SMALL_CHARACTER + 0.5) + 12;

		if (!tier->count)
			continue;
		tier->slot = INNER_WIDTH / (double)tier->count;
		tier->upright = name + 4 > tier->slot;
		tier->width = tier->upright ? fmin(tier->slot * 0.8, 22)
					    : fmax(name, fmin(tier->slot * 0.7, 84));
		tier->height = tier->upright ? name : 24;
		tier->top = y;
		layout->height = y + tier->height + 4;
		y += tier->height + TIER_GAP;
	}
}

static void spread(struct layout *layout)
{
	size_t seen[MAX_TIERS] = { 0 };

	for (size_t i = 0; i < layout->chart->node_count; i++) {
		struct place *place = &layout->places[i];

		place->x = SVG_MARGIN +
			   ((double)seen[place->tier]++ + 0.5) * layout->tiers[place->tier].slot;
	}
}

/* Switches keep their order, so that two drawings compare. The bottom tier gathers below them. */
static void place_nodes(struct layout *layout)
{
	size_t count = layout->chart->node_count;
	struct place *places = layout->places;

	spread(layout);
	for (size_t i = 0; i < layout->strand_count; i++) {
		struct place *low = &places[layout->strands[i].low];
		const struct place *high = &places[layout->strands[i].high];

		if (!low->tier && high->tier) {
			low->pull += high->x;
			low->pulls++;
		}
	}
	for (size_t i = 0; i < count; i++)
		places[i].pull =
			places[i].pulls ? round(places[i].pull / places[i].pulls) : SVG_WIDTH;
	qsort(places, count, sizeof(*places), by_pull);
	spread(layout);
	qsort(places, count, sizeof(*places), by_node);
}

static void gather_strands(struct layout *layout)
{
	const struct chart_topology *chart = layout->chart;
	struct strand *strands = layout->strands;
	size_t count = 0;

	for (const struct chart_link *link = chart->links; link < chart->links + chart->link_count;
	     link++) {
		if (link->from >= chart->node_count || link->to >= chart->node_count)
			continue;

		struct place *from = &layout->places[link->from], *to = &layout->places[link->to];
		bool rises = from->tier != to->tier ? from->tier < to->tier : link->from < link->to;
		int level = isfinite(link->load) ? svg_level(&layout->scale, link->load) : -1;

		strands[count++] =
			(struct strand){ link, rises ? link->from : link->to,
					 rises ? link->to : link->from,
					 link->faulty ? SVG_LEVELS + level + 1 : level, 0 };
		from->stands_out |= stands_out(chart, link);
		to->stands_out |= stands_out(chart, link);
	}
	qsort(strands, count, sizeof(*strands), by_ends);
	for (size_t first = 0, end = 0; first < count; first = end) {
		while (end < count && strands[end].low == strands[first].low &&
		       strands[end].high == strands[first].high)
			end++;
		for (size_t i = first; i < end; i++)
			strands[i].offset =
				((double)(i - first) + 0.5) / (double)(end - first) - 0.5;
	}
	qsort(strands, count, sizeof(*strands), by_weight);
	layout->strand_count = count;
}

static void trace(FILE *out, const struct layout *layout, const struct strand *strand)
{
	const struct place *low = &layout->places[strand->low];
	const struct place *high = &layout->places[strand->high];
	const struct tier *below = &layout->tiers[low->tier], *above = &layout->tiers[high->tier];
	/* Links leave a box on the side that they go to. */
	double lean = tanh((high->x - low->x) / 300) * 0.3;
	double offset = strand->offset * fmin(below->width, above->width) * 0.36;
	double from = low->x + lean * below->width + offset;
	double to = high->x - lean * above->width + offset;

	if (below == above)
		fprintf(out, "M%.1f %.0fQ%.1f %.0f %.1f %.0f", from, below->top, (from + to) / 2,
			below->top - ARC_HEIGHT * (1 + strand->offset), to, below->top);
	else
		fprintf(out, "M%.1f %.0fL%.1f %.0f", from, below->top, to,
			above->top + above->height);
}

static void open_path(FILE *out, const struct layout *layout, double load)
{
	int level = isfinite(load) ? svg_level(&layout->scale, load) : 0;
	double share = (double)level / SVG_LEVELS;
	double thinnest = layout->strand_count > MAX_TOOLTIPS ? 0.4 : 1.3;

	if (isfinite(load))
		fprintf(out, "<path class=\"link h%d\" stroke-width=\"%.1f\" d=\"", level,
			thinnest + 2.6 * share * share * share);
	else
		fputs("<path class=\"link muted\" stroke-dasharray=\"1 3\" d=\"", out);
}

static void draw_links(FILE *out, const struct layout *layout)
{
	const struct strand *end = layout->strands + layout->strand_count;

	for (const struct strand *strand = layout->strands; strand < end; strand++) {
		const struct chart_link *link = strand->link;
		bool alone =
			layout->strand_count <= MAX_TOOLTIPS || stands_out(layout->chart, link);

		open_path(out, layout, link->load);
		trace(out, layout, strand);
		while (!alone && strand + 1 < end && strand[1].weight == strand->weight &&
		       !stands_out(layout->chart, strand[1].link))
			trace(out, layout, ++strand);
		fputs("\">", out);
		if (alone)
			svg_tooltip(out, "%s: %s", link->name ? link->name : "link",
				    scale_value_words(CHART_SHARE, link->load).text);
		fputs("</path>\n", out);
		if (link->faulty) {
			fputs("<path class=\"fault\" pointer-events=\"none\" d=\"", out);
			trace(out, layout, strand);
			fputs("\"/>\n", out);
		}
	}
}

static void draw_node(FILE *out, const struct layout *layout, const struct place *place,
		      bool *taken)
{
	const struct tier *tier = &layout->tiers[place->tier];
	const char *name = layout->chart->nodes[place->node].name;
	const char *classes = place->stands_out ? "small middle strong" : "small middle";
	bool boxed = tier->slot >= NAME_HEIGHT * 1.4;

	if (tier->slot >= 2) {
		fprintf(out,
			"<rect class=\"node\" x=\"%.1f\" y=\"%.1f\" width=\"%.1f\" height=\"%.0f\" "
			"rx=\"%d\">",
			place->x - tier->width / 2, tier->top, tier->width,
			boxed ? tier->height : 5, boxed ? 4 : 1);
		svg_tooltip(out, "%s", name ? name : "");
		fputs("</rect>", out);
	}
	if (!tier->upright) {
		svg_text(out, place->x, tier->top + 15.5, classes, name, NAME_COLUMNS);
	} else if (boxed) {
		svg_upright_text(out, place->x + 3.5, tier->top + tier->height / 2, classes, name,
				 NAME_COLUMNS);
	} else if (tier->slot >= NAME_HEIGHT || place->stands_out) {
		int left = (int)(place->x - NAME_HEIGHT / 2), right = left + (int)NAME_HEIGHT - 1;

		if (taken[left] || taken[right])
			return;
		for (int x = left; x <= right; x++)
			taken[x] = true;
		svg_upright_text(out, place->x + 3.5, tier->top + 10,
				 place->stands_out ? "small end strong" : "small end faint", name,
				 NAME_COLUMNS);
	}
}

static void draw_nodes(FILE *out, const struct layout *layout)
{
	for (unsigned i = 0; i < MAX_TIERS; i++) {
		const struct tier *tier = &layout->tiers[i];
		bool taken[(int)SVG_WIDTH] = { false };

		/* Too many for a box each. */
		if (tier->count && tier->slot < 2)
			fprintf(out, "<path class=\"node\" d=\"M%.0f %.1fh%.0fv5h-%.0fz\"/>\n",
				SVG_MARGIN, tier->top, INNER_WIDTH, INNER_WIDTH);
		for (size_t node = 0; node < layout->chart->node_count; node++)
			if (layout->places[node].tier == i)
				draw_node(out, layout, &layout->places[node], taken);
	}
}

static void draw_legend(FILE *out, const struct layout *layout)
{
	const struct chart_topology *chart = layout->chart;
	double x = svg_levels_legend(out, &layout->scale, chart->load_label, &chart->mark), y = 10;

	if (!layout->strand_count)
		return;
	if (layout->strands[layout->strand_count - 1].link->faulty) {
		fprintf(out, "<path class=\"fault\" d=\"M%.0f %.0fh22\"/>", x, y);
		svg_text(out, x + 28, y + 4, "", chart->fault_label ? chart->fault_label : "faulty",
			 (size_t)fmax((SVG_WIDTH - x - 32) / SVG_CHARACTER, 0));
		y += SVG_LINE;
	}
	if (!isfinite(layout->strands[0].link->load)) {
		open_path(out, layout, NAN);
		fprintf(out, "M%.0f %.1fh22\"/>", x, y + 0.5);
		svg_text(out, x + 28, y + 4, "", "unknown", SIZE_MAX);
	}
}

void chart_topology(FILE *out, const struct chart_topology *chart)
{
	struct layout layout = {
		.chart = chart,
		.scale = scale_of_values(&(struct chart_axis){ .unit = CHART_SHARE }, 1, 6),
		.places = alloc_zeroed(chart->node_count + 1, sizeof(struct place)),
		.strands = alloc_zeroed(chart->link_count + 1, sizeof(struct strand)),
	};

	for (size_t i = 0; i < chart->node_count; i++) {
		unsigned level =
			chart->nodes[i].tier < MAX_TIERS ? chart->nodes[i].tier : MAX_TIERS - 1;
		struct tier *tier = &layout.tiers[level];
		size_t columns = svg_columns(chart->nodes[i].name);

		layout.places[i] = (struct place){ .node = i, .tier = level };
		tier->count++;
		if (columns > tier->columns)
			tier->columns = columns < NAME_COLUMNS ? columns : NAME_COLUMNS;
	}
	size_tiers(&layout);
	gather_strands(&layout);
	place_nodes(&layout);
	svg_begin(out, &chart->frame, layout.height);
	draw_legend(out, &layout);
	draw_links(out, &layout);
	draw_nodes(out, &layout);
	svg_end(out);
	free(layout.places);
	free(layout.strands);
}
