/* report -f html. */
#include <stdlib.h>

#include "cmd/deliver.h"
#include "cmd/report_formats.h"
#include "cmd/source_files.h"
#include "model/message.h"
#include "output/html/report.h"

static int write_page(const struct report_request *request, const struct findings *findings)
{
	const char *folder = request->source_root ? request->source_root : ".";
	struct hot_files *sources = NULL;

	if (request->embeds_source &&
	    !(sources = source_files_read(request->totals, findings, folder)))
		return EXIT_FAILURE;

	char *text = NULL;
	size_t length;
	FILE *out = open_memstream(&text, &length);
	bool is_whole = out && html_report(out, request->totals, findings, sources);
	int status = EXIT_FAILURE;

	if (!out || fclose(out) || !is_whole)
		message("out of memory; raise stepscope's memory limit");
	else
		status = deliver(request->output, text, length);
	hot_files_free(sources);
	free(text);
	return status;
}

int report_html(const struct report_request *request)
{
	struct findings findings = findings_of(request->totals);
	int status = write_page(request, &findings);

	findings_clear(&findings);
	return status;
}
