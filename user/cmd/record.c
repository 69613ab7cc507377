/* stepscope record: traces a target, writes the recording and prints the summary. */
#include "cmd/record.h"

#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#include "analysis/cluster/cluster.h"
#include "cmd/own_process.h"
#include "cmd/recorder.h"
#include "cmd/recording_file.h"
#include "cmd/requirements.h"
#include "cmd/verbs.h"
#include "control/launch.h"
#include "model/message.h"
#include "output/summary.h"

#define EXIT_FAILURE_WITH_COMMAND 125

struct outputs {
	const struct record_options *options;
	const struct record_viewer *viewer; /* or NULL */
	const struct recorder *recorder;
	struct totals *totals; /* NULL without a summary */
	const struct kind_choice *kinds;
	struct recording_file *file; /* or NULL */
	bool awaits_job;	     /* nothing is written until there are counters to write */
	bool committed, reported;
};

static void put_row(void *context, const struct row *row)
{
	struct outputs *outputs = context;

	if (row->kind != KIND_HEADER && row_has(row, COL_INTERVAL_NS))
		outputs->awaits_job = false;
	if (outputs->totals)
		totals_add(outputs->totals, row);
	if (outputs->viewer)
		outputs->viewer->sink.put(outputs->viewer->sink.context, row);
	if (outputs->file && kind_choice_keeps(outputs->kinds, row->kind))
		recording_file_put(outputs->file, row);
}

static bool commit(struct outputs *outputs)
{
	if (!outputs->file || outputs->committed || outputs->awaits_job)
		return true;
	outputs->committed = true;
	return recording_file_commit(outputs->file, outputs->options->duration_ns);
}

static bool flush_rows(void *context)
{
	struct outputs *outputs = context;

	if (outputs->viewer)
		outputs->viewer->turn(outputs->viewer->sink.context,
				      recorder_trace(outputs->recorder));
	return commit(outputs) && (!outputs->file || recording_file_flush(outputs->file));
}

static void report_ready(void *context)
{
	struct outputs *outputs = context;

	if (outputs->options->is_on_demand && !outputs->reported)
		launch_report_ready(outputs->options->target.description,
				    outputs->options->start_at_ns);
	outputs->reported = true;
}

/* A signal ends the trace and is not passed on: the command runs as it would have untraced. */
static int await_command(struct command *command)
{
	sigset_t none;
	int status;

	if (command_ended(command, false, &status))
		return status;
	message("detached; waiting for the command, PID %d, to end", command_pid(command));
	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL);
	command_ended(command, true, &status);
	return status;
}

static int record(const struct record_options *options, struct command *command, struct loop *loop,
		  struct outputs *outputs)
{
	const struct record_viewer *viewer = outputs->viewer;
	int failure = command ? EXIT_FAILURE_WITH_COMMAND : EXIT_FAILURE;
	struct recorder_output output = { .sink = { put_row, outputs },
					  .flush = flush_rows,
					  .waits = report_ready };
	struct recorder *recorder = recorder_start(options, command, loop, output, &failure);

	if (!recorder || !commit(outputs) || (viewer && !viewer->begin(viewer->sink.context))) {
		recorder_free(recorder);
		if (command)
			command_cancel(command);
		return failure;
	}
	outputs->recorder = recorder;
	recorder_announce(recorder);
	report_ready(outputs);
	if (command)
		command_continue(command);

	bool fine = recorder_run(recorder);

	recorder_free(recorder);
	if (viewer && !viewer->end(viewer->sink.context))
		fine = false;
	if (outputs->file && !recording_file_drain(outputs->file))
		fine = false;
	if (outputs->totals)
		totals_finish(outputs->totals);
	if (outputs->awaits_job)
		message("no job ran, so nothing was recorded");
	else if (outputs->totals)
		summary_print(stderr, outputs->totals);

	int status = command ? await_command(command) : EXIT_SUCCESS;

	return fine ? status : failure;
}

static struct command *fork_command(const struct record_options *options,
				    const struct record_viewer *viewer)
{
	char **argv = options->target.command;

	return viewer ? viewer->fork(viewer->sink.context, argv)
		      : command_fork(argv, NULL, options->user);
}

int record_run(struct record_options *options, const struct record_viewer *viewer)
{
	struct outputs outputs = { .viewer = viewer };
	struct command *command = NULL;
	struct loop *loop = NULL;
	char host[256] = "";

	gethostname(host, sizeof(host) - 1);

	int status = options->target.command ? EXIT_FAILURE_WITH_COMMAND : EXIT_FAILURE;

	if ((options->target.mode && !requirements_met()) || target_open(&options->target) < 0)
		goto out;
	if (options->output && !(outputs.file = recording_file_open(options->output, host)))
		goto out;
	if (options->target.command && !(command = fork_command(options, viewer)))
		goto out;
	own_process_set_up(options->verbose);
	if (!(loop = recorder_loop_new()) || (viewer && !viewer->prepare(viewer->sink.context)))
		goto out;
	if (!viewer || viewer->wants_summary) {
		outputs.totals = totals_new();
		cluster_set_limit(outputs.totals->cluster, CLUSTER_RECORD_LIMIT);
		outputs.totals->thresholds = options->thresholds;
	}
	outputs.awaits_job = options->settings.only_with_job && !options->target.mode;
	outputs.options = options;
	outputs.kinds = &options->kinds;
	status = record(options, command, loop, &outputs);
out:
	loop_free(loop);
	command_free(command);
	recording_file_close(outputs.file);
	totals_free(outputs.totals);
	record_options_clear(options);
	return status;
}

int record_main(int argc, char **argv)
{
	struct record_options options;

	own_process_fill_streams();
	record_options_parse(&options, argc, argv);
	options.is_on_demand = launch_adopt();
	return record_run(&options, NULL);
}
