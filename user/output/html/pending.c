/* Sections that are still to come. */
#include "output/html/page.h"

/*
 *
 *
 */

void html_device_sections(struct html_page *page)
{
	(void)page;
}

void html_caveats(struct html_page *page)
{
	(void)page;
}
