/* stepscope daemon: records continuously, serves metrics, and runs traces on demand. */
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cmd/daemon_options.h"
#include "cmd/exporter.h"
#include "cmd/own_process.h"
#include "cmd/recorder.h"
#include "cmd/recording_file.h"
#include "cmd/requirements.h"
#include "cmd/service_manager.h"
#include "cmd/verbs.h"
#include "control/server.h"
#include "model/clock.h"
#include "model/message.h"
#include "source/sources.h"

struct daemon {
	struct daemon_options options;
	struct loop *loop;
	struct control *control;       /* or NULL */
	struct exporter *exporter;     /* or NULL */
	struct archive *archive;       /* or NULL */
	struct recording_file *stream; /* for -o -, or NULL */
	bool target_ended;
};

static void put_row(void *context, const struct row *row)
{
	struct daemon *daemon = context;
	bool is_kept = kind_choice_keeps(&daemon->options.record.kinds, row->kind);

	exporter_put(daemon->exporter, row);
	if (daemon->archive && is_kept)
		archive_put(daemon->archive, row);
	if (daemon->stream && is_kept)
		recording_file_put(daemon->stream, row);
	if (row->kind == KIND_END)
		daemon->target_ended = !strcmp(row_text(row, COL_REASON), "target_exited");
}

static void export_row(void *context, const struct row *row)
{
	exporter_put(((struct daemon *)context)->exporter, row);
}

static bool flush_rows(void *context)
{
	struct daemon *daemon = context;

	exporter_end_interval(daemon->exporter);
	if (daemon->archive)
		archive_end_interval(daemon->archive);
	return !daemon->stream || recording_file_flush(daemon->stream);
}

static void reopen(void *context)
{
	struct daemon *daemon = context;

	if (daemon->archive)
		archive_reopen(daemon->archive);
}

static bool open_output(struct daemon *daemon, const char *pattern, const char *host)
{
	if (!strcmp(pattern, "-"))
		daemon->stream = recording_file_open(pattern, host);
	else
		daemon->archive = archive_open(pattern, host, daemon->options.files,
					       (struct row_sink){ export_row, daemon });
	return daemon->stream || daemon->archive;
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
	if (record->output && !open_output(daemon, record->output, host))
		return false;
	return true;
}

/* Returns false if the stream's reader did not get it all. */
static bool close_parts(struct daemon *daemon)
{
	control_close(daemon->control);
	archive_close(daemon->archive);
	exporter_close(daemon->exporter);
	loop_free(daemon->loop);

	bool is_whole = !daemon->stream || recording_file_drain(daemon->stream);

	recording_file_close(daemon->stream);
	return is_whole;
}

static int record(struct daemon *daemon, const struct record_options *options, bool is_first)
{
	struct recorder_output output = { .sink = { put_row, daemon },
					  .flush = flush_rows,
					  .reopen = reopen };
	int status = EXIT_FAILURE;
	struct recorder *recorder = recorder_start(options, NULL, daemon->loop, output, &status);

	if (recorder && (!daemon->stream || !is_first ||
			 recording_file_commit(daemon->stream, options->duration_ns))) {
		if (daemon->archive)
			archive_commit(daemon->archive);
		service_manager_notify("READY=1");
		recorder_announce(recorder);
		status = recorder_run(recorder) ? EXIT_SUCCESS : EXIT_FAILURE;
	}
	recorder_free(recorder);
	return status;
}

/* The node's counters, the metrics and the traces on demand outlive a target. */
static int run(struct daemon *daemon)
{
	struct record_options node = daemon->options.record;
	int64_t began_ns = monotonic_ns();
	int status = record(daemon, &daemon->options.record, true);

	node.target = (struct target){ 0 };
	node.sources &= sources_of_node();
	if (node.duration_ns && (node.duration_ns -= monotonic_ns() - began_ns) <= 0)
		return status;
	if (status || !daemon->target_ended || !node.sources || target_open(&node.target) < 0)
		return status;
	message("the target has ended; going on with the node's counters");
	status = record(daemon, &node, false);
	target_close(&node.target);
	return status;
}

/* logrotate may send it before the recorder is listening. */
static void hold_hangups(void)
{
	sigset_t hangup;

	sigemptyset(&hangup);
	sigaddset(&hangup, SIGHUP);
	sigprocmask(SIG_BLOCK, &hangup, NULL);
}

int daemon_main(int argc, char **argv)
{
	struct daemon daemon = { 0 };

	hold_hangups();
	own_process_fill_streams();
	daemon_options_parse(&daemon.options, argc, argv);
	own_process_set_up(daemon.options.record.verbose);

	int status = open_parts(&daemon) ? run(&daemon) : EXIT_FAILURE;

	if (!close_parts(&daemon))
		status = EXIT_FAILURE;
	record_options_clear(&daemon.options.record);
	return status;
}
