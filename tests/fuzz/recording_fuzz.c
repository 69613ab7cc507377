/* A recording, through the reader, the filters, the totals, the findings and every output. */
#include <jansson.h>
#include <sys/param.h>

#include "analysis/diff/comparison.h"
#include "analysis/diff/run.h"
#include "analysis/selection.h"
#include "cmd/report_export.h"
#include "fuzz.h"
#include "model/message.h"
#include "model/reader.h"
#include "output/csv_rows.h"
#include "output/diff/diff.h"
#include "output/html/report.h"
#include "output/json.h"
#include "output/markdown/report.h"
#include "output/perfetto/timeline.h"
#include "output/summary.h"

struct input {
	const uint8_t *data;
	size_t size;
};

/* What takes the rows at their second reading. */
struct readers {
	struct timeline *timeline;
	struct replay replay;
	struct csv csv;
	struct selection *selection;
	struct totals *selected;
};

static size_t messages;

static void count_message(void *context, const char *text)
{
	(void)context, (void)text;
	messages++;
}

static ssize_t take_bytes(void *context, void *buffer, size_t size)
{
	struct input *input = context;

	size = MIN(size, input->size);
	memcpy(buffer, input->data, size);
	input->data += size;
	input->size -= size;
	return (ssize_t)size;
}

/* A refusal says why, once. The rows before it still count here, so that more inputs get far. */
static void read_rows(struct input input, void (*put)(void *, const struct row *), void *context)
{
	messages = 0;

	int error = reader_read((struct byte_source){ take_bytes, &input }, "input", false,
				&(struct row_sink){ put, context });

	REQUIRE(messages == (error != 0));
}

static void add_to_run(void *run, const struct row *row)
{
	run_add(run, row);
}

static void add_to_readers(void *context, const struct row *row)
{
	struct readers *readers = context;
	struct row scoped;

	timeline_add(readers->timeline, row);
	replay_scope(&readers->replay, row, &scoped);
	csv_rows_put(&readers->csv, &readers->replay, &scoped);
	if (readers->selection)
		selection_survey(readers->selection, row);
}

static void add_if_selected(void *context, const struct row *row)
{
	struct readers *readers = context;

	if (selection_keeps(readers->selection, row))
		totals_add(readers->selected, row);
}

static void write_reports(struct bundle *files, const struct totals *totals)
{
	static const struct export_format exports[] = {
		{ export_folded, .detail = PROFILE_BY_STEP },
		{ export_callgrind, .detail = PROFILE_BY_STEP },
		{ export_pprof, .detail = PROFILE_BY_STEP, .all_measures = true },
	};
	struct findings findings = findings_of(totals);

	summary_print(bundle_add(files, "report.txt"), totals);
	summary_print_json(bundle_add(files, "report.json"), totals);
	markdown_report(files, totals);
	REQUIRE(html_report(bundle_add(files, "report.html"), totals, &findings, NULL));
	for (size_t i = 0; i < ARRAY_SIZE(exports); i++)
		report_export(bundle_add(files, "export"), &exports[i], totals, NULL);
	findings_clear(&findings);
}

static void write_selected(struct bundle *files, struct input input, struct readers *readers)
{
	char *fault = selection_settle(readers->selection);

	if (!fault) {
		readers->selected = totals_new();
		read_rows(input, add_if_selected, readers);
		selection_explain(readers->selection, readers->selected);
		totals_finish(readers->selected);
		summary_print(bundle_add(files, "selected.txt"), readers->selected);
		totals_free(readers->selected);
	}
	free(fault);
}

static void write_rows(struct bundle *files, struct input input, const struct totals *totals)
{
	static struct number_range some = { 1, 4 };
	static const struct filters choices[] = {
		{ .ranks = { &some, 1 } },
		{ .steps = { &some, 1 } },
		{ .since = { true, true, 1000 }, .until = { true, true, 3000000000 } },
	};
	struct readers readers = {
		.timeline = timeline_new(totals, "/tmp"),
		.replay = { .totals = totals },
		.csv = { bundle_add(files, "rows.csv") },
		.selection = selection_new(&choices[input.size % ARRAY_SIZE(choices)], totals),
	};
	struct timeline_outcome outcome;

	read_rows(input, add_to_readers, &readers);
	REQUIRE(!timeline_write(readers.timeline, bundle_add(files, "timeline"), &outcome));
	write_selected(files, input, &readers);
	selection_free(readers.selection);
	replay_clear(&readers.replay);
	timeline_free(readers.timeline);
}

static void write_diff(struct bundle *files, const struct run *before, const struct run *after)
{
	struct comparison *comparison = comparison_new(before, after, 10);
	struct gates gates = { 0 };

	diff_print_text(bundle_add(files, "diff.txt"), comparison, &gates, 10);
	diff_print_json(bundle_add(files, "diff.json"), comparison, &gates);
	diff_write_markdown(files, comparison, &gates, 10);
	comparison_free(comparison);
}

/* A job's text stays text. */
static void check_file(const struct bundle_file *file)
{
	if (strstr(file->name, ".json")) {
		json_t *json = json_loadb(file->text, file->length, 0, NULL);

		REQUIRE(json_is_object(json));
		json_decref(json);
	} else if (strstr(file->name, ".txt")) {
		for (size_t i = 0; i < file->length; i++)
			REQUIRE((uint8_t)file->text[i] >= ' ' || file->text[i] == '\n');
	}
}

static struct run *read_run(struct input input, const struct thresholds *thresholds)
{
	struct run *run = run_new("input", thresholds);

	run->totals->profile.detail = PROFILE_BY_STEP;
	read_rows(input, add_to_run, run);
	run_finish(run);
	return run;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct thresholds thresholds = thresholds_usual();
	struct input input = { data, size };
	struct bundle files = { 0 };

	message_divert(count_message, NULL);

	struct run *whole = read_run(input, &thresholds);

	/* The verbs stop at an input that is no recording. */
	if (whole->totals->current) {
		struct run *part = read_run((struct input){ data, size - size / 4 }, &thresholds);

		write_reports(&files, whole->totals);
		write_rows(&files, input, whole->totals);
		if (part->totals->current)
			write_diff(&files, size % 2 ? part : whole, size % 2 ? whole : part);
		run_free(part);
	}
	REQUIRE(bundle_finish(&files));
	for (const struct bundle_file *file = files.files; file; file = file->next)
		check_file(file);
	bundle_clear(&files);
	run_free(whole);
	return 0;
}
