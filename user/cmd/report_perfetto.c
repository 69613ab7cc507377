/* report -f perfetto. */
#include "cmd/report_formats.h"

int report_perfetto(const struct report_request *request)
{
	(void)request;
	return 1;
}
