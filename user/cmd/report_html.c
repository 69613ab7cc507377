/* report -f html. */
#include "cmd/report_formats.h"

int report_html(const struct report_request *request)
{
	(void)request;
	return 1;
}
