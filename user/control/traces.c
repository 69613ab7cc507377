/* The daemon's on-demand traces: those that run, and the latest that have ended. */
#include "control/traces.h"

#include <errno.h>
#include <inttypes.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>
#include <utlist.h>

#include "control/paths.h"
#include "model/alloc.h"
#include "model/clock.h"
#include "model/message.h"
#include "model/text.h"
#include "model/timestamp.h"

#define TAIL_BYTES (32 << 10)
#define PIPE_READS 8 /* of half a tail each, which empty a pipe */
#define STOP_PATIENCE_NS (60 * NS_PER_S)
#define KILL_PATIENCE_NS (5 * NS_PER_S)

static void close_watch(struct on_demand *trace, struct watch *watch)
{
	if (watch->fd < 0)
		return;
	loop_unwatch(trace->traces->loop, watch);
	close(watch->fd);
	watch->fd = -1;
}

static void free_trace(struct on_demand *trace)
{
	close_watch(trace, &trace->exit);
	close_watch(trace, &trace->log);
	close_watch(trace, &trace->ready);
	LL_DELETE(trace->traces->list, trace);
	free(trace->path);
	free(trace->target);
	free(trace->tail);
	free(trace);
}

static size_t count_traces(const struct traces *traces, bool ended)
{
	size_t count = 0;

	for (const struct on_demand *trace = traces->list; trace; trace = trace->next)
		count += !!trace->ended_ns == ended;
	return count;
}

static void forget_oldest(struct traces *traces, const struct on_demand *latest)
{
	struct on_demand *oldest = NULL;

	for (struct on_demand *trace = traces->list; trace; trace = trace->next)
		if (trace->ended_ns && trace != latest &&
		    (!oldest || trace->ended_ns < oldest->ended_ns))
			oldest = trace;
	if (oldest && count_traces(traces, true) > TRACES_MAX_ENDED)
		free_trace(oldest);
}

static void read_log(struct on_demand *trace)
{
	char block[TAIL_BYTES / 2];

	for (int i = 0; i < PIPE_READS && trace->log.fd >= 0; i++) {
		ssize_t got = read(trace->log.fd, block, sizeof(block));

		if (got == 0)
			close_watch(trace, &trace->log);
		if (got <= 0)
			return;

		size_t room = TAIL_BYTES - (size_t)got;
		size_t kept = trace->tail_size < room ? trace->tail_size : room;

		memmove(trace->tail, trace->tail + trace->tail_size - kept, kept);
		memcpy(trace->tail + kept, block, (size_t)got);
		trace->tail_size = kept + (size_t)got;
		trace->tail[trace->tail_size] = '\0';
		trace->printed += (size_t)got;
	}
}

static void read_ready(struct on_demand *trace)
{
	struct launch_ready ready = { 0 };
	ssize_t got = trace->ready.fd < 0 ? -1 : read(trace->ready.fd, &ready, sizeof(ready));

	if (got >= 0)
		close_watch(trace, &trace->ready);
	if (got <= 0)
		return;
	trace->target = alloc_string(ready.target);
	trace->start_at_ns = ready.start_at_ns;
	read_log(trace);
	message("trace %" PRIu64 " of %s goes to %s", trace->number, trace->target, trace->path);
	trace->traces->changed(trace->traces->context, trace);
}

static const char *state_of(const struct on_demand *trace)
{
	if (trace->ended_ns)
		return trace->status ? "failed" : "ended";
	if (trace->kill_ns)
		return "stopping";
	if (clock_ns(CLOCK_REALTIME) < trace->start_at_ns)
		return "waiting";
	return trace->target ? "running" : "starting";
}

/* Takes in whatever has happened. The exit is looked at first, so that nothing is missed. */
static void advance(void *context, uint32_t events)
{
	struct on_demand *trace = context;
	bool ended = waitpid(trace->pid, &trace->status, WNOHANG) == trace->pid;

	(void)events;
	read_ready(trace);
	read_log(trace);
	if (!ended)
		return;
	trace->ended_ns = clock_ns(CLOCK_REALTIME);
	close_watch(trace, &trace->exit);
	close_watch(trace, &trace->log);
	close_watch(trace, &trace->ready);
	message("trace %" PRIu64 " %s", trace->number, state_of(trace));
	forget_oldest(trace->traces, trace);
	trace->traces->changed(trace->traces->context, trace);
}

static char *find_refusal(const struct traces *traces, const struct request *request,
			  const int folders[FOLDER_COUNT])
{
	if (folders[FOLDER_CURRENT] < 0 || (*request->path && folders[FOLDER_OF_PATH] < 0))
		return alloc_string("the client's folders did not reach the daemon; check its "
				    "limit on open files");
	if (request->names_pids && request->pid_namespace != request_namespace("pid"))
		return alloc_string(
			"the daemon is in another PID namespace, where -p would mean "
			"other processes; run ctl in the daemon's, or give --container, "
			"--cgroup or --job");
	for (const struct on_demand *trace = traces->list; trace; trace = trace->next)
		if (!trace->ended_ns && strcmp(trace->path, request->path) == 0)
			return alloc_printf("trace %" PRIu64 " is writing %s; give -o another path",
					    trace->number, trace->path);
	if (count_traces(traces, false) >= TRACES_MAX_RUNNING)
		return alloc_printf("%d traces are running, which is the limit; stop one first",
				    TRACES_MAX_RUNNING);
	return NULL;
}

struct on_demand *traces_start(struct traces *traces, const struct request *request,
			       const int folders[FOLDER_COUNT], char **refusal)
{
	struct launched child;

	*refusal = find_refusal(traces, request, folders);
	if (*refusal)
		return NULL;

	char *path = *request->path ? alloc_string(request->path)
				    : paths_choose(traces->folder, traces->last_number + 1);
	int error = launch_record(&child, request, folders, path);

	if (error) {
		*refusal = alloc_printf("the daemon cannot start a process: %s; raise its limits",
					strerror(-error));
		free(path);
		return NULL;
	}

	struct on_demand *trace = alloc_zeroed(1, sizeof(*trace));

	*trace = (struct on_demand){
		.traces = traces,
		.number = ++traces->last_number,
		.path = path,
		.pid = child.pid,
		.exit = { child.pidfd, advance, trace },
		.log = { child.log, advance, trace },
		.ready = { child.ready, advance, trace },
		.started_ns = clock_ns(CLOCK_REALTIME),
		.tail = alloc_zeroed(TAIL_BYTES + 1, 1),
	};
	LL_APPEND(traces->list, trace);
	/* One that cannot be watched is stopped, and traces_enforce() sees it out. */
	if (loop_watch(traces->loop, &trace->exit, EPOLLIN) ||
	    loop_watch(traces->loop, &trace->log, EPOLLIN) ||
	    loop_watch(traces->loop, &trace->ready, EPOLLIN))
		on_demand_stop(trace);
	return trace;
}

void on_demand_stop(struct on_demand *trace)
{
	if (trace->ended_ns || trace->kill_ns)
		return;
	trace->kill_ns = monotonic_ns() + STOP_PATIENCE_NS;
	kill(trace->pid, SIGTERM);
	kill(trace->pid, SIGCONT);
}

bool traces_enforce(struct traces *traces)
{
	bool any = false;

	for (struct on_demand *trace = traces->list; trace; trace = trace->next) {
		if (trace->ended_ns || !trace->kill_ns)
			continue;
		if (monotonic_ns() >= trace->kill_ns)
			kill(trace->pid, SIGKILL);
		advance(trace, 0);
		any |= !trace->ended_ns;
	}
	return any;
}

void traces_finish(struct traces *traces)
{
	/* One that waits for a dead file server cannot die, and is given up. */
	int64_t deadline = monotonic_ns() + STOP_PATIENCE_NS + KILL_PATIENCE_NS;
	struct on_demand *trace, *next;

	LL_FOREACH(traces->list, trace)
		on_demand_stop(trace);
	while (traces_enforce(traces) && monotonic_ns() < deadline)
		sleep_ns(10 * NS_PER_MS);
	LL_FOREACH_SAFE(traces->list, trace, next)
		free_trace(trace);
	free(traces->folder);
}

static void set_time(json_t *object, const char *key, int64_t time_ns)
{
	char text[TIMESTAMP_SIZE];

	timestamp_format(text, time_ns);
	json_object_set_new(object, key, json_string(text));
}

/* What record printed, with the recording's folder as the client knows it. */
static json_t *for_client(const struct on_demand *trace, const char *text)
{
	const char *at = strstr(text, LAUNCH_PATH_FOLDER);

	if (!at)
		return text_to_json(text);

	int folder = (int)(strrchr(trace->path, '/') + 1 - trace->path);
	char *plain = alloc_printf("%.*s%.*s%s", (int)(at - text), text, folder, trace->path,
				   at + strlen(LAUNCH_PATH_FOLDER));
	json_t *result = text_to_json(plain);

	free(plain);
	return result;
}

/* The last of record's own lines, which a summary may follow. */
static void set_error(json_t *object, const struct on_demand *trace)
{
	static const char prefix[] = "stepscope: ";
	const char *tail = trace->tail, *last = NULL;

	for (const char *at = tail; (at = strstr(at, prefix)); at++)
		if (at == tail || at[-1] == '\n')
			last = at + strlen(prefix);
	if (!last)
		return;

	char *line = alloc_printf("%.*s", (int)strcspn(last, "\n"), last);

	json_object_set_new(object, "error", for_client(trace, line));
	free(line);
}

json_t *on_demand_describe(const struct on_demand *trace)
{
	json_t *object = json_pack("{sIssso}", "trace", (json_int_t)trace->number, "state",
				   state_of(trace), "path", text_to_json(trace->path));

	if (trace->target)
		json_object_set_new(object, "target", text_to_json(trace->target));
	set_time(object, "started", trace->started_ns);
	if (trace->start_at_ns)
		set_time(object, "start_at", trace->start_at_ns);
	if (!trace->ended_ns) {
		json_object_set_new(object, "pid", json_integer(trace->pid));
		return object;
	}
	set_time(object, "ended", trace->ended_ns);
	if (WIFSIGNALED(trace->status)) {
		json_object_set_new(object, "signal", json_integer(WTERMSIG(trace->status)));
		return object;
	}
	json_object_set_new(object, "exit_status", json_integer(WEXITSTATUS(trace->status)));
	if (trace->status)
		set_error(object, trace);
	return object;
}

json_t *on_demand_log(const struct on_demand *trace, size_t skipped)
{
	size_t dropped = trace->printed - trace->tail_size;

	return for_client(trace, trace->tail + (skipped > dropped ? skipped - dropped : 0));
}
