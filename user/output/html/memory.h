/* The sections on memory, call stacks and source. Each is left out where it has no data. */
#pragma once

#include "analysis/words.h"
#include "output/html/page.h"

void html_numa(struct html_page *page);
void html_placement(struct html_page *page);
void html_memory_over_time(struct html_page *page);
void html_heap(struct html_page *page);
void html_flames(struct html_page *page);
void html_source(struct html_page *page);

struct html_measure {
	enum measure_id id;
	const char *title;
};

/* In the order in which they are shown. */
extern const struct html_measure html_measures[MEASURE_COUNT];

/* Opens a link to the line and says so, if it is embedded. */
bool html_link_line(struct html_page *page, const struct site_frame *frame);

/* "triad.c:42 init" as a cell, which links to the line where it is embedded. */
void html_cell_line(struct html_page *page, const struct site_frame *label, bool inferred);
