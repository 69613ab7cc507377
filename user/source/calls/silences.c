/* Decides when a process that makes no calls is looked at, and writes what was found. */
#include "source/calls/silences.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "model/alloc.h"
#include "model/clock.h"
#include "source/calls/bindings.h"
#include "source/calls/call_rows.h"
#include "source/calls/glances.h"
#include "source/node/worker.h"
#include "source/stacks/site_rows.h"
#include "stack/own_frame.h"

#define MAX_LIBRARIES 256
#define MAX_SEARCHES 3 /* more than one, since a busy thread's stack may come out short */
#define LAST_LOOK_NS (5 * NS_PER_S)
#define LONGEST_PATIENCE_NS (60 * NS_PER_S)
#define FIRST_SITE STACK_IS_SITE /* above the numbers of the stacks source */

struct silence {
	uint32_t key;
	int64_t heard_ns;    /* its last hit; 0 for none */
	int64_t looked_ns;   /* when the last look began; 0 for none */
	int64_t patience_ns; /* doubles, so that a job with long quiet phases is seldom looked at */
	bool has_collectives;
	unsigned int searches; /* of all threads, for calls from before the attach */
	struct found_call calls[GLANCE_MAX_CALLS];
	size_t call_count;
	uint64_t place; /* a hash of its last site row */
	int64_t placed_ns;
	UT_hash_handle hh;
};

struct silences {
	struct trace *trace;
	struct lookups *lookups;
	struct silence *table;
	int64_t began_ns, heard_until_ns;
	struct glances *glances; /* the worker's while it is busy */
	struct worker *worker;
	bool is_off;
	uint32_t sites;

	pthread_mutex_t lock; /* guards the rest */
	struct file_identity libraries[MAX_LIBRARIES];
	size_t library_count;
};

static struct silence *find(const struct silences *silences, uint32_t key)
{
	struct silence *silence;

	HASH_FIND(hh, silences->table, &key, sizeof(key), silence);
	return silence;
}

static struct silence *silence_of(struct silences *silences, uint32_t key)
{
	struct silence *silence = find(silences, key);

	if (!silence) {
		silence = alloc_zeroed(1, sizeof(*silence));
		silence->key = key;
		silence->patience_ns = silences->trace->settings->interval_ns;
		HASH_ADD(hh, silences->table, key, sizeof(key), silence);
	}
	return silence;
}

static bool is_collective(const struct silences *silences, unsigned int probe)
{
	const struct binding *binding = bindings_get(silences->trace->bindings, probe);

	return binding && binding->function && binding->function->role == CALL_COLLECTIVE;
}

static bool is_library(const struct silences *silences, const struct code_file *file)
{
	for (size_t i = 0; i < silences->library_count; i++)
		if (!memcmp(&silences->libraries[i], &file->identity, sizeof(file->identity)))
			return true;
	return false;
}

void silences_notice_plan(struct silences *silences, const struct code_file *file,
			  const struct plan *plan)
{
	bool has_collectives = false;

	for (size_t i = 0; plan && i < plan->count && !has_collectives; i++)
		has_collectives = is_collective(silences, plan->sites[i].cookie.probe);
	if (!has_collectives)
		return;
	pthread_mutex_lock(&silences->lock);
	if (silences->library_count < MAX_LIBRARIES && !is_library(silences, file))
		silences->libraries[silences->library_count++] = file->identity;
	pthread_mutex_unlock(&silences->lock);
}

static bool maps_a_library(struct silences *silences, const struct process *process)
{
	const struct code_files *files = lookups_files(silences->lookups, process->key);
	bool found = false;

	pthread_mutex_lock(&silences->lock);
	for (size_t i = 0; files && i < files->count && !found; i++)
		found = is_library(silences, &files->items[i]);
	pthread_mutex_unlock(&silences->lock);
	return found;
}

void silences_begin(struct silences *silences)
{
	struct trace *trace = silences->trace;

	silences->began_ns = monotonic_ns();
	for (struct process *each = tracker_processes(trace->tracker); each; each = each->hh.next)
		if (each->origin == ORIGIN_ATTACH && maps_a_library(silences, each))
			silence_of(silences, each->key)->has_collectives = true;
}

void silences_take(struct silences *silences, const struct hit *hit)
{
	if (silences->is_off || hit->action == ACTION_SITE_LEARNT ||
	    hit->action == ACTION_SITE_REFUSED)
		return;

	struct silence *silence = silence_of(silences, hit->process->key);

	silence->heard_ns = hit->time_ns;
	if (!silence->has_collectives && hit->action == ACTION_CALL)
		silence->has_collectives = is_collective(silences, hit->probe);
	for (size_t i = silence->call_count; i--;)
		if (silence->calls[i].tid == hit->tid)
			silence->calls[i] = silence->calls[--silence->call_count];
}

void silences_forget(struct silences *silences, uint32_t key)
{
	struct silence *silence = find(silences, key);

	if (silence)
		HASH_REMOVE(silences->table, silence);
	free(silence);
}

static struct process *live_process(const struct silences *silences, uint32_t key)
{
	struct process *process = tracker_find(silences->trace->tracker, key);

	return process && !process->ended ? process : NULL;
}

/* A thread that spins within a call gets one row, so frames within the user's own do not count. */
static void put_place(struct silences *silences, struct silence *silence, struct process *process,
		      struct glance *glance)
{
	const struct frames *frames = &glance->main.frames;
	uint64_t place = known_step(TEXT_HASH_SEED, glance->stopped);
	struct row row;

	for (size_t i = own_frame(frames); i < frames->count; i++)
		place = known_step(place, frames->items[i].offset);
	if (place == silence->place && silence->placed_ns > silence->heard_ns)
		return;
	silence->place = place;
	silence->placed_ns = silence->looked_ns;
	glance->main.number = FIRST_SITE + silences->sites++ % FIRST_SITE;
	row_init(&row, KIND_SITE);
	row_set_process(&row, trace_label(silences->trace, process));
	row_set_text(&row, COL_STATE, glance->stopped ? "stopped" : "silent");
	site_row_put_with(silences->trace, &glance->main, &row);
}

/* A process that has made a call since the look began may have been found within that one. */
static void take_result(struct silences *silences, struct glance *glance)
{
	struct silence *silence = find(silences, glance->key);
	struct process *process = live_process(silences, glance->key);

	if (!silence || !process)
		return;
	if (!silence->heard_ns) {
		memcpy(silence->calls, glance->calls, sizeof(glance->calls));
		silence->call_count = glance->call_count;
		if (glance->all_threads)
			silence->searches =
				glance->call_count ? MAX_SEARCHES : silence->searches + 1;
	}
	if (glance->main.frames.count && silence->heard_ns < silence->looked_ns)
		put_place(silences, silence, process, glance);
}

static void take_results(struct silences *silences)
{
	for (size_t i = 0; i < silences->glances->count; i++)
		take_result(silences, &silences->glances->items[i]);
	glances_clear(silences->glances);
}

static bool is_due(const struct silences *silences, const struct silence *silence, bool is_last)
{
	/* Ticks come an interval apart, give or take. */
	int64_t interval_ns = silences->trace->settings->interval_ns / 10 * 9;
	int64_t since_ns = silence->heard_ns ? silence->heard_ns : silences->began_ns;

	if (!silence->has_collectives || silences->heard_until_ns - since_ns < interval_ns)
		return false;
	if (silence->looked_ns > since_ns)
		since_ns = silence->looked_ns;
	return is_last || silences->heard_until_ns - since_ns >=
				  (silence->call_count ? interval_ns : silence->patience_ns);
}

static bool open_worker(struct silences *silences)
{
	if (silences->worker)
		return true;
	silences->glances = glances_new(silences->trace->tracker);
	if (silences->glances) {
		silences->worker = worker_new(glances_take, glances_free, silences->glances);
		return true;
	}
	silences->is_off = true;
	trace_remark(silences->trace, "calls",
		     "calls that began before the attach are not seen, since the kernel refuses to "
		     "read threads' registers: %s; -s +cpu shows their stacks",
		     strerror(errno));
	return false;
}

static void start_looks(struct silences *silences, bool is_last)
{
	for (struct silence *each = silences->table; each; each = each->hh.next) {
		struct process *process = live_process(silences, each->key);

		if (!process || !is_due(silences, each, is_last))
			continue;
		if (!open_worker(silences))
			return;

		struct glances *glances = silences->glances;
		struct glance *glance =
			ARRAY_PUSH(glances->items, glances->count, glances->capacity);

		*glance = (struct glance){ .key = each->key,
					   .pid = process->pid,
					   .all_threads =
						   !each->heard_ns && each->searches < MAX_SEARCHES,
					   .call_count = each->call_count };
		memcpy(glance->calls, each->calls, sizeof(each->calls));
		each->looked_ns = monotonic_ns();
		if (each->patience_ns < LONGEST_PATIENCE_NS)
			each->patience_ns *= 2;
	}
	if (silences->worker && silences->glances->count && !worker_start(silences->worker))
		glances_clear(silences->glances);
}

void silences_tick(struct silences *silences, int64_t until_ns)
{
	silences->heard_until_ns = until_ns;
	if (silences->is_off || !silences->began_ns)
		return;
	if (silences->worker) {
		if (!worker_wait(silences->worker, 0) || silences->glances->ended_ns > until_ns)
			return;
		take_results(silences);
	}
	start_looks(silences, false);
}

static bool await_results(struct silences *silences)
{
	if (!silences->worker)
		return true;

	int64_t age_ns = monotonic_ns() - worker_started_ns(silences->worker);

	if (worker_wait(silences->worker, age_ns + LAST_LOOK_NS)) {
		take_results(silences);
		return true;
	}
	trace_remark(silences->trace, "calls",
		     "the stacks of processes that made no calls were not read in time, so a call "
		     "that began before the attach may be missing; record for longer");
	return false;
}

void silences_finish(struct silences *silences)
{
	if (silences->is_off || !silences->began_ns)
		return;
	silences->heard_until_ns = monotonic_ns();
	if (!await_results(silences))
		return;
	start_looks(silences, true);
	await_results(silences);
}

static void put_call(struct silences *silences, struct process *process,
		     const struct found_call *call)
{
	const struct runtime_function *function = call->function;
	struct trace *trace = silences->trace;
	struct row row;

	row_init(&row, KIND_PENDING);
	row_set_process(&row, trace_label(trace, process));
	row_set_integer(&row, COL_TID, call->tid);
	row_set_text(&row, COL_CATEGORY, call_rows_category(function->role));
	row_set_text(&row, COL_API, function->api ? function->api : function->symbol);
	if (function->role == CALL_COLLECTIVE)
		row_set_text(&row, COL_OP, function->op);
	row_set_integer(&row, COL_START_NS, trace_offset_ns(trace, silences->began_ns));
	row_set_integer(&row, COL_DURATION_NS, trace->interval_end_ns - silences->began_ns);
	row_set_boolean(&row, COL_BEFORE_ATTACH, true);
	trace_put_at(trace, &row, trace->interval_end_ns);
}

void silences_put_pending(struct silences *silences)
{
	for (struct silence *each = silences->table; each; each = each->hh.next) {
		struct process *process =
			each->call_count ? live_process(silences, each->key) : NULL;

		for (size_t i = 0; process && i < each->call_count; i++)
			put_call(silences, process, &each->calls[i]);
	}
}

struct silences *silences_new(struct trace *trace, struct lookups *lookups)
{
	struct silences *silences = alloc_zeroed(1, sizeof(*silences));

	silences->trace = trace;
	silences->lookups = lookups;
	/* While probes are off or muted, silence proves nothing. */
	silences->is_off = trace->settings->max_overhead > 0 || trace->settings->windowed;
	pthread_mutex_init(&silences->lock, NULL);
	return silences;
}

void silences_free(struct silences *silences)
{
	if (!silences)
		return;
	while (silences->table)
		silences_forget(silences, silences->table->key);
	if (silences->worker)
		worker_free(silences->worker);
	free(silences);
}
