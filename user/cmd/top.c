/* stepscope top: traces as record does, and shows each interval. */
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "cmd/own_process.h"
#include "cmd/record.h"
#include "cmd/safe_path.h"
#include "cmd/top_display.h"
#include "cmd/top_options.h"
#include "cmd/verbs.h"
#include "model/message.h"

#define STREAMS 3

struct top {
	struct top_options options;
	struct live *live;
	struct top_display *display;
	bool has_shown, has_ended, was_stopped, has_lost;
};

static void put_row(void *context, const struct row *row)
{
	struct top *top = context;

	live_add(top->live, row);
	if (row->kind == KIND_NOTE)
		top_display_note(top->display, row_text(row, COL_MESSAGE));
	if (row->kind != KIND_END)
		return;
	top->has_ended = true;
	top->was_stopped = !strcmp(row_text(row, COL_REASON), "signal");
	top->has_lost = row_integer(row, COL_LOST);
}

/* The command holds the file itself, so that its output never depends on stepscope. */
static struct command *fork_command(void *context, char **argv)
{
	const struct top_options *options = &((struct top *)context)->options;
	const char *path = options->command_output;
	struct safe_path found;
	bool created;

	if (!path)
		return command_fork(argv, NULL, options->record.user);

	int output =
		safe_path_open_or_create(&found, path, O_WRONLY | O_APPEND, DEFFILEMODE, &created);

	safe_path_clear(&found);
	if (output < 0) {
		message("cannot write %s: %s; %s", path, safe_path_cause(-output),
			safe_path_remedy(-output, "give --command-output another path"));
		return NULL;
	}

	int input = isatty(STDIN_FILENO) ? open("/dev/null", O_RDONLY | O_CLOEXEC) : -1;
	struct command *command =
		command_fork(argv, (int[STREAMS]){ input, output, output }, options->record.user);

	if (input >= 0)
		close(input);
	close(output);
	return command;
}

static bool prepare(void *context)
{
	struct top *top = context;
	const struct top_options *options = &top->options;
	bool shares_streams = options->record.target.command && !options->command_output;

	if (shares_streams && !options->is_plain && isatty(STDOUT_FILENO))
		message("the command keeps the terminal, so top prints plain text; for the full "
			"screen give --command-output FILE");
	top->display =
		top_display_new(&options->view, shares_streams ? STDERR_FILENO : STDOUT_FILENO,
				!shares_streams && !options->is_plain);
	return top->display;
}

static bool begin(void *context)
{
	return top_display_start(((struct top *)context)->display);
}

static void keep_processes(struct top *top, const struct trace *trace)
{
	int64_t start_ns = trace->interval_end_ns - trace->interval_ns;

	for (struct process *each = tracker_processes(trace->tracker); each; each = each->hh.next)
		/* The end of the trace ends them all. */
		if (!each->ended || (top->has_ended && each->end_ns >= start_ns))
			live_keep(top->live, &(struct live_process){ .key = each->key,
								     .pid = each->pid,
								     .rank = each->identity.rank,
								     .name = each->comm,
								     .job = each->identity.job });
}

static void turn(void *context, const struct trace *trace)
{
	struct top *top = context;

	/* Rates over a last sliver of time would be noise. */
	if (top->has_ended && top->has_shown &&
	    trace->interval_ns < trace->settings->interval_ns / 2)
		return;
	if (trace->tracker)
		keep_processes(top, trace);
	top_display_offer(top->display,
			  live_turn(top->live, trace_offset_ns(trace, trace->interval_end_ns),
				    trace->interval_ns));
	top->has_shown = true;
}

static bool end(void *context)
{
	struct top *top = context;

	if (top->has_lost && !top->options.wants_summary)
		message("events were lost, so some rates were low; --summary gives the causes");
	return top_display_stop(top->display, !top->was_stopped);
}

int top_main(int argc, char **argv)
{
	struct top top = { 0 };

	own_process_fill_streams();
	top_options_parse(&top.options, argc, argv);
	top.live = live_new();

	int status =
		record_run(&top.options.record, &(struct record_viewer){
							.sink = { put_row, &top },
							.fork = fork_command,
							.prepare = prepare,
							.begin = begin,
							.turn = turn,
							.end = end,
							.wants_summary = top.options.wants_summary,
						});

	top_display_free(top.display);
	live_free(top.live);
	return status;
}
