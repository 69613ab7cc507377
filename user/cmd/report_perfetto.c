/* report -f perfetto: a timeline in Perfetto's own format. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cmd/deliver.h"
#include "cmd/report_formats.h"
#include "cmd/verbs.h"
#include "model/message.h"
#include "output/perfetto/timeline.h"

static void put(void *timeline, const struct row *row)
{
	timeline_add(timeline, row);
}

/* Not /tmp, which is often memory. */
static const char *scratch_folder(void)
{
	const char *folder = getenv("TMPDIR");

	return folder && *folder ? folder : "/var/tmp";
}

static int write_timeline(const struct report_request *request, FILE *out,
			  struct timeline_outcome *outcome)
{
	struct timeline *timeline = timeline_new(request->totals, scratch_folder());
	int error =
		request->rows.replay(request->rows.context, &(struct row_sink){ put, timeline });

	if (!error) {
		error = timeline_write(timeline, out, outcome);
		if (error)
			message("cannot sort the timeline in %s: %s; set TMPDIR to a folder that "
				"has room for a copy of it",
				scratch_folder(), strerror(-error));
	}
	timeline_free(timeline);
	return error;
}

int report_perfetto(const struct report_request *request)
{
	struct timeline_outcome outcome = { 0 };
	struct draft draft;

	deliver_begin(&draft, request->output);
	if (!draft.error && isatty(draft.fd)) {
		draft_finish(&draft, false);
		message("-f perfetto is binary and not for a terminal; name a file with -o");
		return EXIT_USAGE;
	}
	if (!draft.error && write_timeline(request, draft.stream, &outcome)) {
		draft_finish(&draft, false);
		return EXIT_FAILURE;
	}
	if (deliver_end(&draft, request->output))
		return EXIT_FAILURE;
	if (!outcome.has_events)
		message("note: %s", TIMELINE_WITHOUT_EVENTS);
	if (outcome.left_out)
		message("note: %" PRIu64 " %s", outcome.left_out, TIMELINE_LEFT_OUT);
	return EXIT_SUCCESS;
}
