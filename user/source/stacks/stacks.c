/* The stacks source: unwinds the stacks that other sources take, and writes their site rows. */
#include "source/stacks/stacks.h"

struct site_label stacks_site(struct trace *trace, uint32_t ticket)
{
	(void)trace;
	(void)ticket;
	return (struct site_label){ 0 };
}

void row_set_site(struct row *row, struct site_label site)
{
	if (!site.number)
		return;
	row_set_integer(row, COL_SITE, site.number);
	if (site.estimated)
		row_set_boolean(row, COL_SITE_ESTIMATED, true);
}
