/* Follows what each thread is doing, hit by hit. */
#include "source/calls/activity.h"

#include <stdlib.h>
#include <utlist.h>

#include "model/alloc.h"
#include "source/calls/bindings.h"
#include "source/calls/phases.h"
#include "source/device/host_side.h"
#include "source/ledger.h"

#define MAX_OPEN_MARKERS 4096 /* of a process; beyond that the oldest is given up */
#define MAX_IDLE_THREADS 4096
#define NESTING_LOOKBACK 16

/* The last call of a role that was not timed, within which another may still come. */
struct outer {
	const struct runtime_function *function;
	uint64_t stack;
	uint16_t caller;
};

struct thread {
	int tid;
	uint16_t gaps;
	struct span *open;
	struct outer outers[CALL_ROLE_COUNT];
	UT_hash_handle hh;
};

struct activity {
	uint32_t key;
	struct process *process;
	struct subject *subject;
	struct thread *threads;
	struct span *started; /* ranges that any thread may stop */
	size_t open_markers;
	uint32_t
		cut_bundles; /* a bit for each of the first, whose ranges may have started unseen */
	int64_t step;
	struct phases phases;
	UT_hash_handle hh;
};

struct activities {
	struct trace *trace;
	struct lookups *lookups;
	struct call_rows *rows;
	struct frames *frames;
	struct activity *table;
	const char *range_hints[RANGE_HINTS];
};

static struct activity *activity_of(struct activities *activities, struct process *process)
{
	struct activity *activity;

	HASH_FIND(hh, activities->table, &process->key, sizeof(process->key), activity);
	if (!activity) {
		activity = alloc_zeroed(1, sizeof(*activity));
		activity->key = process->key;
		activity->process = process;
		activity->subject =
			subject_new(lookups_services(activities->lookups), process->key);
		activity->step = NO_STEP;
		HASH_ADD(hh, activities->table, key, sizeof(activity->key), activity);
	}
	return activity;
}

static void forget_idle_threads(struct activity *activity)
{
	struct thread *thread, *next;

	HASH_ITER(hh, activity->threads, thread, next) {
		if (!thread->open) {
			HASH_REMOVE(activity->threads, thread);
			free(thread);
		}
	}
}

static struct thread *thread_of(struct activity *activity, int tid, uint16_t gaps)
{
	struct thread *thread;

	HASH_FIND_INT(activity->threads, &tid, thread);
	if (thread)
		return thread;
	if (HASH_COUNT(activity->threads) % MAX_IDLE_THREADS == MAX_IDLE_THREADS - 1)
		forget_idle_threads(activity);
	thread = alloc_zeroed(1, sizeof(*thread));
	thread->tid = tid;
	thread->gaps = gaps;
	HASH_ADD_INT(activity->threads, tid, thread);
	return thread;
}

static enum step_phase phase_of(const struct thread *thread)
{
	return thread->open ? thread->open->prev->phase : STEP_PHASE_NONE;
}

static void open_span(struct activity *activity, struct thread *thread, struct span *span)
{
	span->phase = span->call.phase ? span->call.phase : phase_of(thread);
	DL_APPEND(thread->open, span);
	if (thread->tid != activity->phases.tid || !span->call.phase)
		return;
	phases_enter(&activity->phases, span->phase, span->start_ns);
	phases_change(&activity->phases, span->phase, span->start_ns);
}

/* `time_ns` is 0 where the moment is unknown. */
static void close_span(struct activity *activity, struct thread *thread, struct span *span,
		       int64_t time_ns)
{
	struct span *inner = span->next;

	DL_DELETE(thread->open, span);
	if (!span->call.phase)
		return;
	for (; inner && !inner->call.phase; inner = inner->next)
		inner->phase = inner == thread->open ? STEP_PHASE_NONE : inner->prev->phase;
	if (thread->tid != activity->phases.tid)
		return;
	activity->phases.spoilt |= !time_ns;
	phases_change(&activity->phases, phase_of(thread), time_ns);
}

static void finish_span(struct activities *activities, struct span *span,
			const struct ended_call *end)
{
	if (span->began_step && end && end->end == END_RETURNED) {
		ledger_count(activities->trace->ledger, span->process, span->epoch, STEP_BUSY_NS,
			     end->duration_ns);
		ledger_count(activities->trace->ledger, span->process, span->epoch, STEP_RETURNS,
			     1);
	}
	device_times_leave(activities->trace->device_times, span,
			   end && end->end == END_RETURNED ? (int64_t)end->duration_ns : -1);
	call_rows_end(activities->rows, span, end);
	free(span);
}

/* `thread` is NULL for a range that was started rather than pushed. */
static void end_marker(struct activities *activities, struct activity *activity,
		       struct thread *thread, struct span *span, enum call_end how, int64_t time_ns)
{
	struct ended_call end = { .end = how };

	if (how == END_RETURNED)
		end.duration_ns = end.own_ns = (uint64_t)(time_ns - span->start_ns);
	/* Its time is in that of the range of the same name around it. */
	for (struct span *outer = thread ? thread->open : NULL; outer && outer != span;
	     outer = outer->next)
		if (outer->call.name == span->call.name && outer->call.domain == span->call.domain)
			end.own_ns = 0;
	if (thread)
		close_span(activity, thread, span, time_ns);
	else
		DL_DELETE(activity->started, span);
	activity->open_markers--;
	finish_span(activities, span, &end);
}

static void end_pushed(struct activities *activities, struct activity *activity,
		       struct thread *thread, enum call_end how, int64_t time_ns)
{
	struct span *span, *next;

	DL_FOREACH_SAFE(thread->open, span, next)
		if (span->call.role == CALL_PUSH)
			end_marker(activities, activity, thread, span, how, time_ns);
}

/* A pop or a stop of a range that began before the attach finds nothing. */
static void pop(struct activities *activities, struct activity *activity, struct thread *thread,
		const struct span *end)
{
	for (struct span *span = thread->open ? thread->open->prev : NULL; span;
	     span = span == thread->open ? NULL : span->prev) {
		if (span->call.role == CALL_PUSH && span->family == end->family &&
		    span->call.domain == end->call.domain && span->call.id == end->call.id) {
			end_marker(activities, activity, thread, span, END_RETURNED, end->start_ns);
			return;
		}
	}
}

/* Where several open ranges share an id, as NVTX's do without a tool, none can be timed. */
static void stop(struct activities *activities, struct activity *activity, const struct span *end)
{
	struct span *span, *latest = NULL;

	DL_FOREACH(activity->started, span) {
		if (span->family != end->family || span->call.id != end->call.id)
			continue;
		if (latest)
			latest->shares_id = span->shares_id = true;
		latest = span;
	}
	if (latest && activity->cut_bundles >> end->bundle & 1 && !end->call.id)
		latest->shares_id = true;
	if (latest)
		end_marker(activities, activity, NULL, latest,
			   latest->shares_id ? END_UNTIMED : END_RETURNED, end->start_ns);
}

static void hint_at(struct activities *activities, const char *name)
{
	for (size_t i = 0; i < RANGE_HINTS && name && activities->range_hints[i] != name; i++) {
		if (!activities->range_hints[i]) {
			activities->range_hints[i] = name;
			return;
		}
	}
}

static void open_marker(struct activities *activities, struct activity *activity,
			struct thread *thread, struct span *span)
{
	if (activity->open_markers >= MAX_OPEN_MARKERS && activity->started)
		end_marker(activities, activity, NULL, activity->started, END_UNFINISHED, 0);
	else if (activity->open_markers >= MAX_OPEN_MARKERS)
		end_pushed(activities, activity, thread, END_UNFINISHED, 0);
	if (!thread->open)
		hint_at(activities, span->call.name);
	activity->open_markers++;
	if (span->call.role == CALL_PUSH)
		open_span(activity, thread, span);
	else
		DL_APPEND(activity->started, span);
}

static bool lies_within(const struct span *inner, const struct outer *outer)
{
	const struct runtime_function *function = inner->arguments.function;

	if (!outer->function ||
	    (function->layer <= outer->function->layer && function != outer->function))
		return false;
	/* A tail call keeps the stack pointer and the return address; so does the next call in a
	 * loop. */
	if (inner->stack == outer->stack)
		return inner->caller == outer->caller && function != outer->function;
	return inner->stack < outer->stack;
}

/* Whether the call is made by another, which stands for it. */
static bool is_nested(struct thread *thread, const struct span *span, bool timed)
{
	struct outer *outer = &thread->outers[span->call.role];
	const struct runtime_function *function = span->arguments.function;
	const struct span *open = thread->open ? thread->open->prev : NULL;

	for (int depth = 0; open && depth < NESTING_LOOKBACK;
	     depth++, open = open == thread->open ? NULL : open->prev)
		if (open->call.role == span->call.role && !open->is_marker && !open->abandoned &&
		    lies_within(span, &(struct outer){ open->arguments.function, open->stack,
						       open->caller }))
			return true;

	/* An untimed call may have returned, so it stands for one call of a higher layer only. */
	bool nested = outer->function != function && lies_within(span, outer);

	*outer = (struct outer){ timed ? NULL : function, span->stack, span->caller };
	return nested;
}

static void decode(struct activities *activities, struct activity *activity, const struct hit *hit,
		   const struct binding *binding, struct span *span)
{
	const struct runtime_function *function = binding->function;
	struct arguments *arguments = &span->arguments;
	struct call *call = &span->call;

	*arguments = (struct arguments){ .function = function,
					 .layout = binding->layout,
					 .known = hit->known };
	for (unsigned int i = 0; i < MAX_VALUES; i++)
		arguments->values[i] = argument_known(arguments, i) ? hit->values[i] : 0;
	if (binding->recipe.text)
		arguments->text = texts_find(lookups_texts(activities->lookups),
					     hit->values[binding->recipe.text - 1]);
	span->api = binding->name;
	span->family = binding->runtime;
	call->role = function->role;
	call->phase = function->phase;
	call->op = function->op;
	call->name = function->role == CALL_RANGE && !binding->recipe.text ? binding->name
									   : arguments->text;
	if (function->decode)
		function->decode(activity->subject, arguments, call);
	if (binding->launch_name)
		call->name = binding->launch_name;
	span->is_marker = call->role >= CALL_MARK;
}

static struct span *span_of(struct activities *activities, struct activity *activity,
			    const struct hit *hit, const struct binding *binding)
{
	struct span *span = alloc_zeroed(1, sizeof(*span));

	*span = (struct span){
		.process = hit->process,
		.label = trace_label(activities->trace, hit->process),
		.tid = hit->tid,
		.epoch = hit->epoch,
		.bundle = hit->bundle,
		.lane = hit->lane,
		.step = activity->step,
		.start_ns = hit->time_ns,
		.call = { .name = binding->name,
			  .bytes = -1,
			  .tokens = -1,
			  .peer = -1,
			  .sequence = -1 },
		.began_step = hit->began_step,
		.stack = hit->stack,
		.caller = hit->caller,
	};
	if (binding->function)
		decode(activities, activity, hit, binding, span);
	else if (hit->action != ACTION_TIMED_STEP)
		span->call.role = hit->action == ACTION_ENTER ? CALL_RANGE : CALL_LAUNCH;
	return span;
}

static void count_round_trip(struct activities *activities, struct activity *activity,
			     const struct span *span)
{
	struct phases *phases = &activity->phases;

	if (span->tid != phases->tid)
		return;
	if (span->call.role == CALL_LAUNCH) {
		phases->has_launched = true;
	} else if (span->call.phase == STEP_PHASE_DEVICE_WAIT && phases->has_launched) {
		phases->has_launched = false;
		ledger_count(activities->trace->ledger, span->process, span->epoch,
			     STEP_ROUND_TRIPS, 1);
	}
}

/* Returns whether it begins a phase. */
static bool enter(struct activities *activities, struct activity *activity, struct thread *thread,
		  const struct hit *hit)
{
	const struct binding *binding = bindings_get(activities->trace->bindings, hit->probe);
	bool timed = binding->function ? binding->timed
				       : hit->action != ACTION_CALL ||
						 activities->trace->settings->time_launches;
	struct span *span = span_of(activities, activity, hit, binding);
	enum call_role role = span->call.role;
	bool has_phase = span->call.phase && timed;

	if (binding->function && role != CALL_NONE && role != CALL_RANGE &&
	    is_nested(thread, span, timed))
		span->hidden = true;
	if (span->hidden && span->is_marker)
		role = span->call.role = CALL_NONE;
	call_rows_begin(activities->rows, span);
	if (timed || role == CALL_PUSH || role == CALL_START)
		device_times_enter(activities->trace->device_times, span);
	count_round_trip(activities, activity, span);
	if (role == CALL_POP)
		pop(activities, activity, thread, span);
	if (role == CALL_STOP)
		stop(activities, activity, span);
	if (role == CALL_PUSH || (role == CALL_START && !timed)) {
		open_marker(activities, activity, thread, span);
	} else if (timed) {
		/* First, since it may end an earlier call that never returned. */
		frames_enter(activities->frames, hit, span);
		open_span(activity, thread, span);
	} else {
		finish_span(activities, span, NULL);
	}
	return has_phase;
}

static void on_call_end(void *context, const struct ended_call *end)
{
	struct activities *activities = context;
	struct span *span = end->data;
	struct activity *activity = activity_of(activities, span->process);
	struct thread *thread = thread_of(activity, span->tid, 0);
	const struct runtime_function *function = span->arguments.function;
	const struct process *process = span->process;

	close_span(activity, thread, span,
		   end->exit			   ? end->exit->time_ns
		   : process->ended && end->at_end ? process->end_ns
						   : 0);
	if (end->exit && function && function->returned) {
		span->arguments.return_value = end->exit->values[0];
		span->arguments.result = end->exit->values[1];
		span->arguments.has_result = end->exit->known & 2;

		/* The rows that the call began in stay its own. */
		struct call call = span->call;

		call.group = NULL;
		function->returned(activity->subject, &span->arguments, &call);
		span->call.id = call.id;
	}
	if (span->call.role == CALL_START && end->exit)
		open_marker(activities, activity, thread, span);
	else
		finish_span(activities, span, end);
}

/* A call that was left unseen, by an exception or a tail call, holds no other call and no phase. */
static void notice_abandoned(struct activity *activity, struct thread *thread,
			     const struct hit *hit)
{
	struct span *last = thread->open ? thread->open->prev : NULL;

	if (!last || last->is_marker || last->stack > hit->stack ||
	    (last->stack == hit->stack && last->caller == hit->caller))
		return;
	last->abandoned = true;
	if (!last->call.phase)
		return;
	last->call.phase = STEP_PHASE_NONE;
	last->phase = last == thread->open ? STEP_PHASE_NONE : last->prev->phase;
	if (thread->tid != activity->phases.tid)
		return;
	activity->phases.spoilt = true;
	phases_change(&activity->phases, last->phase, hit->time_ns);
}

bool activities_take(struct activities *activities, const struct hit *hit)
{
	if (hit->action == ACTION_SITE_LEARNT || hit->action == ACTION_SITE_REFUSED) {
		frames_site_learnt(activities->frames, hit);
		return false;
	}

	struct activity *activity = activity_of(activities, hit->process);
	struct thread *thread = thread_of(activity, hit->tid, hit->gaps);

	if (thread->gaps != hit->gaps) {
		thread->gaps = hit->gaps;
		activity->phases.spoilt |= thread->tid == activity->phases.tid;
		end_pushed(activities, activity, thread, END_UNTIMED, 0);
	}
	if (hit->action != ACTION_BOUNDARY)
		notice_abandoned(activity, thread, hit);
	if (hit->action == ACTION_BOUNDARY) {
		phases_close(&activity->phases, activities->trace, hit->process, hit->time_ns);
		phases_open(&activity->phases, hit->epoch, hit->tid, phase_of(thread),
			    hit->time_ns);
		activity->step = hit->epoch ? (int64_t)hit->stack : NO_STEP;
		device_times_boundary(activities->trace->device_times, hit);
	} else if (hit->action <= ACTION_CALL) {
		return enter(activities, activity, thread, hit);
	} else {
		frames_exit(activities->frames, hit);
	}
	return false;
}

static void cut_activity(struct activities *activities, struct activity *activity, uint32_t bundle)
{
	struct span *span, *next;

	for (struct thread *thread = activity->threads; thread; thread = thread->hh.next)
		DL_FOREACH_SAFE(thread->open, span, next)
			if (span->bundle == bundle)
				end_marker(activities, activity, thread, span, END_UNTIMED, 0);
	DL_FOREACH_SAFE(activity->started, span, next)
		if (span->bundle == bundle)
			end_marker(activities, activity, NULL, span, END_UNTIMED, 0);
	if (bundle < 32)
		activity->cut_bundles |= 1U << bundle;
}

/* The calls first, which leaves only markers open. */
void activities_cut(struct activities *activities, uint32_t key, uint32_t bundle)
{
	frames_cut(activities->frames, key, bundle);
	for (struct activity *each = activities->table; each; each = each->hh.next)
		if (!key || each->key == key)
			cut_activity(activities, each, bundle);
}

static void end_activity(struct activities *activities, struct activity *activity)
{
	int64_t end_ns = activity->process->end_ns;

	for (struct thread *thread = activity->threads; thread; thread = thread->hh.next)
		end_pushed(activities, activity, thread, END_UNFINISHED, end_ns);
	while (activity->started)
		end_marker(activities, activity, NULL, activity->started, END_UNFINISHED, end_ns);
	phases_close(&activity->phases, activities->trace, activity->process, end_ns);
	forget_idle_threads(activity);
	subject_free(activity->subject);
	HASH_REMOVE(activities->table, activity);
	free(activity);
}

void activities_end_processes(struct activities *activities, int64_t until_ns)
{
	struct activity *activity, *next;

	frames_end_processes(activities->frames, until_ns);
	HASH_ITER(hh, activities->table, activity, next)
		if (activity->process->ended && activity->process->end_ns < until_ns)
			end_activity(activities, activity);
}

/* Outside the window of steps, no return is seen. */
static bool is_watched(const struct activities *activities, const struct process *process)
{
	const volatile struct control *control = tracker_control(activities->trace->tracker);
	enum window window = process->shared ? process->shared->window : process->window;

	return !control->windowed || (window ? window == WINDOW_OPEN : control->open_windows > 0);
}

void activities_put_pending(struct activities *activities)
{
	for (struct activity *activity = activities->table; activity;
	     activity = activity->hh.next) {
		if (!is_watched(activities, activity->process))
			continue;
		for (struct thread *thread = activity->threads; thread; thread = thread->hh.next)
			for (struct span *span = thread->open; span; span = span->next)
				if (!span->abandoned)
					call_rows_put_pending(activities->rows, span);
	}
}

const char *const *activities_range_hints(const struct activities *activities)
{
	return activities->range_hints;
}

struct activities *activities_new(struct trace *trace, struct lookups *lookups,
				  struct call_rows *rows)
{
	struct activities *activities = alloc_zeroed(1, sizeof(*activities));

	activities->trace = trace;
	activities->lookups = lookups;
	activities->rows = rows;
	activities->frames = frames_new(on_call_end, activities);
	return activities;
}

void activities_free(struct activities *activities)
{
	struct activity *activity, *next;

	if (!activities)
		return;
	frames_free(activities->frames);
	HASH_ITER(hh, activities->table, activity, next)
		end_activity(activities, activity);
	free(activities);
}
