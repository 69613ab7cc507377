/* report -f html. */
#include <stdlib.h>

#include "cmd/deliver.h"
#include "cmd/report_formats.h"
#include "model/message.h"
#include "output/html/report.h"

int report_html(const struct report_request *request)
{
	struct html_source source = { 0 };
	char *text = NULL;
	size_t length;
	FILE *out = open_memstream(&text, &length);
	bool is_whole = out && html_report(out, request->totals, source);
	int status = EXIT_FAILURE;

	if (!out || fclose(out) || !is_whole)
		message("out of memory; raise stepscope's memory limit");
	else
		status = deliver(request->output, text, length);
	free(text);
	return status;
}
