/* The Markdown report's parts on the job: its steps, its ranks and its bandwidth. */
#include <stdlib.h>

#include "output/markdown/markup.h"
#include "output/markdown/parts.h"
#include "output/sections.h"

/* False where the section has nothing to say. */
static bool write_section(FILE *page, const char *heading,
			  void (*section)(FILE *, const struct totals *),
			  const struct totals *totals)
{
	char *text = markdown_capture(section, totals);

	if (!text)
		return false;
	markdown_heading(page, 2, "%s", heading);
	markdown_verbatim(page, text);
	free(text);
	return true;
}

void markdown_steps(FILE *page, struct bundle *bundle, const struct totals *totals)
{
	(void)bundle;
	write_section(page, "Steps", section_steps, totals);
}

void markdown_ranks(FILE *page, struct bundle *bundle, const struct totals *totals)
{
	(void)bundle;
	write_section(page, "Ranks", section_cluster, totals);
}

void markdown_bandwidth(FILE *page, struct bundle *bundle, const struct totals *totals)
{
	(void)bundle;
	write_section(page, "Bandwidth", section_bandwidth, totals);
}
