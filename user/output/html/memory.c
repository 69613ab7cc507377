/* The order of the sections on memory, and the names of the measures. */
#include "output/html/memory.h"

const struct html_measure html_measures[MEASURE_COUNT] = {
	{ MEASURE_CPU, "CPU time" },
	{ MEASURE_BLOCKED, "Time asleep" },
	{ MEASURE_HEAP_BYTES, "Heap bytes" },
	{ MEASURE_ALLOCATIONS, "Allocations" },
	{ MEASURE_TEMPORARIES, "Temporaries" },
	{ MEASURE_PEAK, "At the peak" },
	{ MEASURE_LIVE, "Still live" },
	{ MEASURE_FIRST_TOUCH, "First touch" },
	{ MEASURE_REMOTE, "Remote touch" },
	{ MEASURE_MAPPED, "Mapped" },
	{ MEASURE_ACCESSES, "Accesses" },
	{ MEASURE_REMOTE_ACCESSES, "Remote accesses" },
};

void html_memory_sections(struct html_page *page)
{
	html_numa(page);
	html_placement(page);
	html_memory_over_time(page);
	html_heap(page);
	html_flames(page);
	html_source(page);
}
