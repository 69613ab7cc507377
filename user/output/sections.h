/* The sections of the text summary. Each starts with a blank line, or prints nothing at all. */
#pragma once

#include <stdio.h>

#include "analysis/totals.h"

/* Where text starts after a section's name. */
#define SECTION_INDENT 10

/* "busy 8 ms (80%), idle 2 ms; ..." from an entry's sums over `count`. Text to free(). */
char *section_device_shares(const struct entry *entry, uint64_t count);

void section_steps(FILE *out, const struct totals *totals);
void section_nodes(FILE *out, const struct totals *totals);
void section_locality(FILE *out, const struct totals *totals);
void section_regions(FILE *out, const struct totals *totals);
void section_touch_sites(FILE *out, const struct totals *totals);
void section_heap(FILE *out, const struct totals *totals);
void section_cpu_sites(FILE *out, const struct totals *totals);
void section_accesses(FILE *out, const struct totals *totals);
void section_calls(FILE *out, const struct totals *totals);
void section_devices(FILE *out, const struct totals *totals);
void section_device_work(FILE *out, const struct totals *totals);
void section_collectives(FILE *out, const struct totals *totals);
void section_cluster(FILE *out, const struct totals *totals);
void section_bandwidth(FILE *out, const struct totals *totals);
void section_gpus(FILE *out, const struct totals *totals);
void section_ports(FILE *out, const struct totals *totals);
void section_ranges(FILE *out, const struct totals *totals);
void section_ioctls(FILE *out, const struct totals *totals);
void section_host(FILE *out, const struct totals *totals);
void section_caveats(FILE *out, const struct totals *totals);
