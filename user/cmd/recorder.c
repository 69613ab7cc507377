/* One trace, from attaching to the last row. */
#include "cmd/recorder.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "cmd/record_rows.h"
#include "cmd/start_time.h"
#include "model/alloc.h"
#include "model/clock.h"
#include "model/message.h"
#include "source/inject/channels.h"
#include "source/ledger.h"
#include "source/losses.h"
#include "source/node/job_labels.h"
#include "source/overhead/governor.h"
#include "target/injection.h"

#define MAX_TICK_NS NS_PER_S
/* Probes cost the job also while nothing is counted, so they come only this long before the start.
 */
#define ATTACH_LEAD_NS (20 * NS_PER_S)
#define LEAST_CLOCK_STEP_NS (100 * NS_PER_MS)
#define WAITING_TICK_NS (100 * NS_PER_MS)

struct recorder {
	const struct record_options *options;
	struct command *command;
	struct recorder_output output;
	struct trace trace;
	struct source_set sources;
	struct losses losses;
	struct loop *loop;
	struct watch signals, ring, arrivals;
	struct running_jobs *jobs; /* NULL while no source of the node runs */
	struct watch new_cgroups;
	int64_t started_ns;
	int64_t planned_ns;   /* --start-at by CLOCK_MONOTONIC; 0 without it */
	int64_t clock_set_ns; /* by how much the wall clock is known to have been set */
	bool has_waited;
};

static void cannot_wait(int error)
{
	message("cannot wait for events: %s; raise the limit on open files", strerror(error));
}

struct loop *recorder_loop_new(void)
{
	struct loop *loop = loop_new();

	if (!loop)
		cannot_wait(errno);
	return loop;
}

/* Before any thread is started, so that all inherit the mask. */
static int catch_signals(struct recorder *recorder)
{
	static const int stops[] = { SIGINT, SIGTERM, SIGHUP };
	struct sigaction action;
	sigset_t signals;

	sigemptyset(&signals);
	sigaddset(&signals, SIGCHLD);
	for (size_t i = 0; i < ARRAY_SIZE(stops); i++)
		/* nohup means it; a shell ignores SIGINT for every background job. */
		if (stops[i] != SIGHUP || recorder->output.reopen ||
		    (sigaction(SIGHUP, NULL, &action) == 0 && action.sa_handler != SIG_IGN))
			sigaddset(&signals, stops[i]);
	sigprocmask(SIG_BLOCK, &signals, NULL);
	recorder->signals.fd = signalfd(-1, &signals, SFD_NONBLOCK | SFD_CLOEXEC);
	/* A lease that is being broken raises it; its holder has a signalfd of its own. */
	sigaddset(&signals, SIGIO);
	sigprocmask(SIG_BLOCK, &signals, NULL);
	return loop_watch(recorder->loop, &recorder->signals, EPOLLIN);
}

static bool told_to_stop(struct recorder *recorder)
{
	struct signalfd_siginfo signal;
	bool told = false;

	while (read(recorder->signals.fd, &signal, sizeof(signal)) == sizeof(signal)) {
		if (signal.ssi_signo == SIGHUP && recorder->output.reopen)
			recorder->output.reopen(recorder->output.sink.context);
		else
			told |= signal.ssi_signo != SIGCHLD;
	}
	return told;
}

static void prepare_sources(void *context)
{
	struct recorder *recorder = context;

	tracker_drain(recorder->trace.tracker);
	SOURCES_CALL(&recorder->sources, prepare);
}

static void on_new_cgroups(void *context, uint32_t events)
{
	(void)events;
	running_jobs_notice(context);
}

static void watch_jobs(struct recorder *recorder)
{
	struct cgroup_tree hierarchies;
	bool wanted = false;

	for (size_t i = 0; i < SOURCE_COUNT; i++)
		wanted |= sources[i]->of_node && recorder->sources.items[i].state;
	if (!wanted)
		return;
	cgroup_tree_read_tops(&hierarchies);
	recorder->jobs = running_jobs_new(&hierarchies);
	recorder->trace.job_labels = job_labels_new(recorder->jobs);
	recorder->new_cgroups =
		(struct watch){ running_jobs_fd(recorder->jobs), on_new_cgroups, recorder->jobs };
	if (loop_watch(recorder->loop, &recorder->new_cgroups, EPOLLIN) &&
	    recorder->options->settings.only_with_job)
		trace_note(&recorder->trace, "host",
			   "a job that is shorter than an interval may be missed; raise "
			   "fs.inotify.max_user_instances");
}

static bool target_is_gone(struct recorder *recorder)
{
	int status;

	if (recorder->command)
		return command_ended(recorder->command, false, &status);
	if (recorder->options->target.mode == TARGET_PIDS && recorder->trace.tracker)
		return !tracker_has_processes(recorder->trace.tracker);
	return target_has_ended(&recorder->options->target);
}

static void announce_wait(struct recorder *recorder)
{
	char *time = start_time_describe(recorder->options->start_at_ns, clock_ns(CLOCK_REALTIME));

	message("waiting until %s, to trace %s", time, recorder->options->target.description);
	free(time);
	recorder->has_waited = true;
	if (recorder->output.waits)
		recorder->output.waits(recorder->output.sink.context);
}

/* Returns false, with a `status` of 0, if there is no more reason to start. */
static bool wait_until(struct recorder *recorder, clockid_t clock, int64_t time_ns, int *status)
{
	while (clock_ns(clock) < time_ns) {
		if (!recorder->has_waited)
			announce_wait(recorder);
		if (recorder->trace.tracker)
			tracker_drain(recorder->trace.tracker);

		bool is_told = told_to_stop(recorder);

		if (is_told || target_is_gone(recorder)) {
			message("%s before the start, so nothing was recorded",
				is_told ? "stopped" : "the target ended");
			*status = EXIT_SUCCESS;
			return false;
		}

		int64_t left_ns = time_ns - clock_ns(clock);

		/* The loop rounds up to whole milliseconds. */
		if (left_ns > 2 * NS_PER_MS)
			loop_wait(recorder->loop, MIN(left_ns - 2 * NS_PER_MS, WAITING_TICK_NS));
		else if (left_ns > 0)
			sleep_ns(left_ns);
	}
	return true;
}

static bool await_start(struct recorder *recorder, int *status)
{
	const struct record_options *options = recorder->options;

	return wait_until(recorder, CLOCK_MONOTONIC, recorder->planned_ns, status) &&
	       start_time_is_in_reach(options->start_at_ns, options->duration_ns);
}

static bool is_punctual(const struct recorder *recorder)
{
	return recorder->started_ns - recorder->planned_ns <
	       MIN(WAITING_TICK_NS, recorder->options->settings.interval_ns / 2);
}

static void note_lateness(struct recorder *recorder)
{
	char *time = start_time_describe(recorder->options->start_at_ns,
					 recorder->options->start_at_ns + recorder->started_ns -
						 recorder->planned_ns);

	trace_note(&recorder->trace, "record",
		   "the time of --start-at was %s, so this window begins late%s", time,
		   recorder->options->duration_ns ? "; it ends with the others" : "");
	free(time);
}

static void start_counting(struct recorder *recorder)
{
	recorder->started_ns = recorder->trace.interval_end_ns = monotonic_ns();
	if (recorder->trace.tracker)
		tracker_start(recorder->trace.tracker);
	SOURCES_CALL(&recorder->sources, begin);
	channels_begin(recorder->trace.channels);
}

static void note_injection(void *context, const char *text)
{
	trace_note(context, "inject", "%s", text);
}

static bool inject(struct recorder *recorder)
{
	char *library = injection_find_library(NULL);

	if (!library || !injection_is_readable(library, recorder->options->user)) {
		free(library);
		return false;
	}

	char **variables = injection_variables(library, true, note_injection, &recorder->trace);
	char *tracer = channels_variable(recorder->trace.channels);
	bool fits = !tracer || command_set_variable(recorder->command, tracer);

	injection_check_command(recorder->options->target.command[0], recorder->options->user,
				note_injection, &recorder->trace);
	for (char **variable = variables; *variable && fits; variable++)
		fits = command_set_variable(recorder->command, *variable);
	injection_variables_free(variables);
	free(tracer);
	free(library);
	return fits;
}

static bool take_command(struct recorder *recorder, int *status)
{
	int error = tracker_arm(recorder->trace.tracker, command_pid(recorder->command));

	if (error) {
		message("cannot trace the command: %s; try again", strerror(-error));
		return false;
	}
	start_counting(recorder);
	if (recorder->options->settings.inject && !inject(recorder))
		return false;

	int failure = command_release(
		recorder->command,
		sources_need_preparing(&recorder->sources) ? prepare_sources : NULL, recorder);

	if (failure) {
		*status = failure;
		return false;
	}
	tracker_drain(recorder->trace.tracker);
	return sources_verify(&recorder->sources);
}

static bool take_running(struct recorder *recorder, int *status)
{
	int error = recorder->trace.tracker ? tracker_admit(recorder->trace.tracker) : 0;

	if (error) {
		message("cannot list the target's threads: %s; stepscope needs Linux 6.1 or later",
			strerror(-error));
		return false;
	}
	if (!sources_verify(&recorder->sources))
		return false;
	if (recorder->planned_ns && !await_start(recorder, status))
		return false;
	start_counting(recorder);
	if (recorder->planned_ns && !is_punctual(recorder))
		note_lateness(recorder);
	return true;
}

/* With --start-at the header has that time, so that start_ns means the same on every host. */
static void set_origin(struct recorder *recorder)
{
	struct trace *trace = &recorder->trace;
	int64_t start_at_ns = recorder->options->start_at_ns;

	/* Being preempted between the two would shift every timestamp. */
	do {
		trace->origin_ns = trace->interval_end_ns = monotonic_ns();
		trace->origin_realtime_ns = clock_ns(CLOCK_REALTIME);
	} while (monotonic_ns() - trace->origin_ns > 10 * NS_PER_MS);
	if (!start_at_ns)
		return;
	recorder->planned_ns = trace->origin_ns + (start_at_ns - trace->origin_realtime_ns);
	if (recorder->planned_ns > trace->origin_ns) {
		trace->origin_ns = recorder->planned_ns;
		trace->origin_realtime_ns = start_at_ns;
	}
}

static bool attach(struct recorder *recorder, int *status)
{
	const struct record_options *options = recorder->options;
	struct trace *trace = &recorder->trace;
	int error = catch_signals(recorder);

	if (error) {
		cannot_wait(-error);
		return false;
	}
	/* By the wall clock, which may be set during a long wait. */
	if (options->start_at_ns &&
	    (!start_time_is_in_reach(options->start_at_ns, options->duration_ns) ||
	     !wait_until(recorder, CLOCK_REALTIME, options->start_at_ns - ATTACH_LEAD_NS, status)))
		return false;
	if (options->target.mode) {
		struct tracker_limits limits = options->settings.limits;

		if (!(options->sources >> SOURCE_stacks & 1))
			limits.stack_ring_bytes = 0;
		trace->tracker = tracker_open(&options->target, limits,
					      sources_listener(&recorder->sources));
		if (!trace->tracker)
			return false;
		recorder->ring.fd = tracker_fd(trace->tracker);
		trace->channels = channels_new(trace);
		recorder->arrivals.fd = channels_fd(trace->channels);
		if (options->settings.max_overhead)
			trace->governor = governor_new(trace);
	}
	if (trace->tracker)
		error = loop_watch(recorder->loop, &recorder->ring, EPOLLIN);
	if (!error && recorder->arrivals.fd >= 0)
		error = loop_watch(recorder->loop, &recorder->arrivals, EPOLLIN);
	if (error) {
		cannot_wait(-error);
		return false;
	}
	if (sources_start(&recorder->sources, options->sources) < 0)
		return false;
	set_origin(recorder);
	record_put_opening(&recorder->sources, options);
	watch_jobs(recorder);
	return recorder->command ? take_command(recorder, status) : take_running(recorder, status);
}

struct recorder *recorder_start(const struct record_options *options, struct command *command,
				struct loop *loop, struct recorder_output output, int *status)
{
	struct recorder *recorder = alloc_zeroed(1, sizeof(*recorder));
	struct trace *trace = &recorder->trace;

	recorder->options = options;
	recorder->command = command;
	recorder->output = output;
	recorder->loop = loop;
	recorder->signals.fd = recorder->ring.fd = recorder->arrivals.fd = -1;
	recorder->sources.trace = trace;
	trace->settings = &options->settings;
	trace->target = &options->target;
	trace->sink = output.sink;
	trace->ledger = ledger_new(trace);
	gethostname(trace->host, sizeof(trace->host) - 1);
	nodes_read(&trace->nodes);
	if (attach(recorder, status))
		return recorder;
	recorder_free(recorder);
	return NULL;
}

static void pass_on_swept(struct recorder *recorder, int64_t until_ns)
{
	SOURCES_CALL(&recorder->sources, swept, until_ns);
	if (recorder->trace.governor)
		governor_end_processes(recorder->trace.governor, until_ns);
}

static bool sweep(struct recorder *recorder)
{
	int64_t began_ns = monotonic_ns();

	SOURCES_CALL(&recorder->sources, sweep);

	int error = recorder->trace.tracker ? tracker_sweep(recorder->trace.tracker) : 0;

	if (error)
		message("cannot read the target's threads: %s; check stepscope's limits on memory "
			"and "
			"open files",
			strerror(-error));
	channels_sweep(recorder->trace.channels);
	pass_on_swept(recorder, began_ns);
	if (recorder->trace.governor)
		governor_decide(recorder->trace.governor, began_ns);
	return !error;
}

static void close_interval(struct trace *trace, int64_t end_ns)
{
	trace->interval_ns = end_ns - trace->interval_end_ns;
	trace->interval_end_ns = end_ns;
}

static void collect(struct recorder *recorder)
{
	if (recorder->jobs)
		job_labels_turn(recorder->trace.job_labels);
	struct governor *governor = recorder->trace.governor;

	if (governor)
		governor_end_interval(governor);
	SOURCES_CALL(&recorder->sources, collect);
	if (governor)
		governor_collect(governor);
	if (recorder->trace.tracker)
		losses_collect(&recorder->losses, &recorder->sources);
	recorder->losses.total += channels_collect(recorder->trace.channels);
}

/* NTP's slewing moves both clocks alike, so they part only at a step or a suspend. */
static void note_clock_step(struct recorder *recorder)
{
	struct trace *trace = &recorder->trace;
	int64_t before_ns = monotonic_ns(), real_ns = clock_ns(CLOCK_REALTIME);
	int64_t set_ns = real_ns - trace->origin_realtime_ns - (before_ns - trace->origin_ns);
	bool was_preempted = monotonic_ns() - before_ns > NS_PER_MS;

	if (was_preempted || llabs(set_ns - recorder->clock_set_ns) < LEAST_CLOCK_STEP_NS)
		return;
	recorder->clock_set_ns = set_ns;
	trace_note(trace, "record",
		   "the clock was set; timestamps go on without a jump, so add %+.3f s to later "
		   "ones for the clock's time, or start stepscope again",
		   (double)set_ns / NS_PER_S);
}

/* Sweeps come at least once a second, which bounds what waits for one; rows come each interval. */
static bool tick(struct recorder *recorder, int64_t now, bool ends_interval)
{
	struct trace *trace = &recorder->trace;

	if (!sweep(recorder))
		return false;
	ledger_tick(trace->ledger);
	if (trace->tracker)
		tracker_tick(trace->tracker);
	note_clock_step(recorder);
	if (!ends_interval)
		return true;
	close_interval(trace, now);
	collect(recorder);
	return recorder->output.flush(recorder->output.sink.context);
}

/* Returns the reason for the end. */
static const char *follow(struct recorder *recorder)
{
	const struct record_options *options = recorder->options;
	struct tracker *tracker = recorder->trace.tracker;
	struct governor *governor = recorder->trace.governor;
	int64_t ticks_an_interval =
		tracker ? (options->settings.interval_ns + MAX_TICK_NS - 1) / MAX_TICK_NS : 1;
	int64_t tick_ns = options->settings.interval_ns / ticks_an_interval, ticks = 0;
	int64_t from_ns = recorder->planned_ns ? recorder->planned_ns : recorder->started_ns;
	int64_t end_ns = options->duration_ns ? from_ns + options->duration_ns : INT64_MAX;
	/* Sources expect a whole first interval, so a late start has intervals of its own. */
	int64_t base_ns = is_punctual(recorder) ? from_ns : recorder->started_ns;

	for (;;) {
		if (tracker)
			tracker_drain(tracker);
		if (told_to_stop(recorder))
			return "signal";
		if (sources_are_done(&recorder->sources))
			return "steps";
		if (target_is_gone(recorder))
			return "target_exited";

		int64_t serve_ns = channels_serve(recorder->trace.channels);
		int64_t now = monotonic_ns(), due = (now - base_ns) / tick_ns;

		if (now >= end_ns)
			return "duration";
		if (due > ticks) {
			if (!tick(recorder, now,
				  due / ticks_an_interval > ticks / ticks_an_interval))
				return "error";
			ticks = due;
			continue;
		}

		int64_t next_ns = MIN(base_ns + (ticks + 1) * tick_ns, MAX(serve_ns, now));

		if (governor && governor_wants_sweep(governor, now)) {
			if (!sweep(recorder))
				return "error";
			continue;
		}
		if (governor && governor_next_look_ns(governor) < next_ns)
			next_ns = governor_next_look_ns(governor);
		loop_wait(recorder->loop, (next_ns < end_ns ? next_ns : end_ns) - now);
	}
}

bool recorder_run(struct recorder *recorder)
{
	struct trace *trace = &recorder->trace;
	const char *reason = follow(recorder);
	int64_t end_ns = trace->tracker ? tracker_stop(trace->tracker) : monotonic_ns();
	bool fine = sweep(recorder) && strcmp(reason, "error") != 0;
	struct ending ending = { .reason = reason, .duration_ns = end_ns - recorder->started_ns };

	close_interval(trace, end_ns);
	channels_finish(trace->channels);
	SOURCES_CALL(&recorder->sources, finish);
	if (trace->tracker)
		tracker_end_all(trace->tracker);
	pass_on_swept(recorder, INT64_MAX);
	ledger_tick(trace->ledger);
	ledger_tick(trace->ledger);
	collect(recorder);
	SOURCES_CALL(&recorder->sources, conclude);

	ending.lost = recorder->losses.total;
	ending.has_status =
		recorder->command && command_ended(recorder->command, false, &ending.status);
	record_put_end(trace, &ending);
	return recorder->output.flush(recorder->output.sink.context) && fine;
}

const struct trace *recorder_trace(const struct recorder *recorder)
{
	return &recorder->trace;
}

void recorder_announce(const struct recorder *recorder)
{
	const struct record_options *options = recorder->options;
	char *text = alloc_string("");

	for (size_t i = 0; i < SOURCE_COUNT; i++) {
		const struct running_source *item = &recorder->sources.items[i];
		char *before = text;

		if (!item->state)
			continue;
		text = alloc_printf("%s%s%s by %s", before, *before ? ", " : "", item->source->name,
				    item->status.method);
		free(before);
	}
	message("tracing %s (%s)%s", options->target.description, text,
		options->duration_ns || options->target.command || options->is_daemon ||
				options->is_on_demand
			? ""
			: "; Ctrl-C stops");
	free(text);
}

void recorder_free(struct recorder *recorder)
{
	if (!recorder)
		return;
	channels_finish(recorder->trace.channels);
	sources_stop(&recorder->sources);
	if (recorder->arrivals.fd >= 0)
		loop_unwatch(recorder->loop, &recorder->arrivals);
	loop_unwatch(recorder->loop, &recorder->ring);
	if (recorder->jobs)
		loop_unwatch(recorder->loop, &recorder->new_cgroups);
	job_labels_free(recorder->trace.job_labels);
	running_jobs_free(recorder->jobs);
	tracker_close(recorder->trace.tracker);
	channels_free(recorder->trace.channels);
	governor_free(recorder->trace.governor);
	ledger_free(recorder->trace.ledger);
	nodes_clear(&recorder->trace.nodes);
	if (recorder->signals.fd >= 0)
		close(recorder->signals.fd);
	free(recorder);
}
