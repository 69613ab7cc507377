/* stepscope daemon: records continuously, serves metrics, and runs traces on demand. */
#include <stdlib.h>
#include <unistd.h>

#include "cmd/daemon_options.h"
#include "cmd/exporter.h"
#include "cmd/own_process.h"
#include "cmd/recorder.h"
#include "cmd/recording_file.h"
#include "cmd/requirements.h"
#include "cmd/verbs.h"
#include "control/server.h"

struct daemon {
	struct daemon_options options;
	struct loop *loop;
	struct control *control;     /* or NULL */
	struct exporter *exporter;   /* or NULL */
	struct recording_file *file; /* or NULL */
};

static void put_row(void *context, const struct row *row)
{
	struct daemon *daemon = context;

	exporter_put(daemon->exporter, row);
	if (daemon->file && kind_choice_keeps(&daemon->options.record.kinds, row->kind))
		recording_file_put(daemon->file, row);
}

static bool flush_rows(void *context)
{
	struct daemon *daemon = context;

	exporter_end_interval(daemon->exporter);
	return !daemon->file || recording_file_flush(daemon->file);
}

/* Each part prints why it cannot be opened. */
static bool open_parts(struct daemon *daemon)
{
	struct record_options *record = &daemon->options.record;
	char host[256] = "";

	gethostname(host, sizeof(host) - 1);
	if ((record->target.mode && !requirements_met()) || target_open(&record->target) < 0)
		return false;
	daemon->loop = recorder_loop_new();
	if (!daemon->loop)
		return false;
	if (!control_open(&daemon->control, daemon->loop, daemon->options.socket, record->output))
		return false;
	if (daemon->options.listen.length &&
	    !(daemon->exporter = exporter_open(daemon->options.listen, daemon->loop)))
		return false;
	if (record->output && !(daemon->file = recording_file_open(record->output, host)))
		return false;
	return true;
}

static void close_parts(struct daemon *daemon)
{
	control_close(daemon->control);
	recording_file_close(daemon->file);
	exporter_close(daemon->exporter);
	loop_free(daemon->loop);
}

static int run(struct daemon *daemon)
{
	struct recorder_output output = { .sink = { put_row, daemon }, .flush = flush_rows };
	int status = EXIT_FAILURE;
	struct recorder *recorder =
		recorder_start(&daemon->options.record, NULL, daemon->loop, output, &status);

	if (recorder && (!daemon->file || recording_file_commit(daemon->file))) {
		recorder_announce(recorder);
		status = recorder_run(recorder) ? EXIT_SUCCESS : EXIT_FAILURE;
	}
	recorder_free(recorder);
	return status;
}

int daemon_main(int argc, char **argv)
{
	struct daemon daemon = { 0 };

	own_process_fill_streams();
	daemon_options_parse(&daemon.options, argc, argv);
	own_process_set_up(daemon.options.record.verbose);

	int status = open_parts(&daemon) ? run(&daemon) : EXIT_FAILURE;

	close_parts(&daemon);
	record_options_clear(&daemon.options.record);
	return status;
}
