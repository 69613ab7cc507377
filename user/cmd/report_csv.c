/* report -f csv. */
#include "cmd/report_formats.h"

int report_csv(const struct report_request *request)
{
	(void)request;
	return 1;
}
