/* Unwinds and names the stacks of a process's threads, and looks for known functions in them. */
#include "source/calls/glances.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "bpf/calls_threads.skel.h"
#include "model/alloc.h"
#include "model/clock.h"
#include "source/calls/snapshot.h"
#include "source/calls/span.h"
#include "stack/namer.h"
#include "target/threads.h"

#define MAX_THREADS 512 /* of a process, oldest first */

struct glance_tools {
	struct calls_threads_bpf *bpf;
	struct modules *modules;
	struct unwinder *unwinder;
	struct namer *namer;
	struct snapshot snapshot;
};

struct visit {
	struct glance_tools *tools;
	struct glance *glance;
	const struct module_layout *layout;
	size_t threads;
};

static bool is_named(const struct runtime_function *function, const char *name)
{
	return !strcmp(name, function->symbol) || (function->api && !strcmp(name, function->api));
}

static const struct runtime_function *function_named(const char *name)
{
	for (const struct runtime *const *runtime = runtimes; name && *runtime; runtime++) {
		for (size_t i = 0; i < (*runtime)->function_count; i++) {
			const struct runtime_function *function = &(*runtime)->functions[i];

			if (call_can_hang(function->role) && is_named(function, name))
				return function;
		}
	}
	return NULL;
}

/* The outermost stands for the calls that it makes. */
static const struct runtime_function *call_in(const struct frames *frames)
{
	const struct runtime_function *function = NULL;

	for (size_t i = frames->count; i-- && !function;)
		function = function_named(frames->items[i].function);
	return function;
}

static bool name_stack(const struct visit *visit, pid_t tid, struct named_site *site)
{
	struct glance_tools *tools = visit->tools;
	struct snapshot *snapshot = &tools->snapshot;
	struct native_stack stack;

	if (!snapshot_take(snapshot, tools->bpf->progs.read_thread, tid, visit->glance->key))
		return false;
	unwinder_walk(tools->unwinder, visit->layout, &snapshot->record, snapshot->chunks, &stack);
	site->truncated = stack.end != UNWIND_COMPLETE;
	for (const struct native_frame *each = stack.frames; each < stack.frames + stack.count;
	     each++) {
		struct frame bare = { 0 };
		const struct module *module =
			modules_at(visit->layout, each->pc - each->is_return, &bare.offset);

		if (module && module_is_unchanged(module))
			namer_name(tools->namer, module, bare.offset, &site->frames);
		else
			frames_add(&site->frames, &bare);
	}
	return true;
}

/* Returns whether to stop. A call that was found before stands until a whole stack lacks it. */
static bool visit_thread(struct visit *visit, pid_t tid, const struct runtime_function *before)
{
	struct glance *glance = visit->glance;
	struct named_site site = { 0 };
	bool taken = name_stack(visit, tid, &site);
	const struct runtime_function *function = call_in(&site.frames);

	if (!function && taken && site.truncated)
		function = before;
	if (function && glance->call_count < GLANCE_MAX_CALLS)
		glance->calls[glance->call_count++] = (struct found_call){ tid, function };
	if (tid == glance->pid) {
		glance->main = site;
		glance->stopped = taken && visit->tools->snapshot.stopped;
	} else {
		frames_clear(&site.frames);
	}
	return ++visit->threads == MAX_THREADS;
}

static bool visit_new_thread(void *visit, pid_t tid)
{
	return visit_thread(visit, tid, NULL);
}

static void visit_known_threads(struct visit *visit)
{
	struct glance before = *visit->glance;
	bool has_main = false;

	visit->glance->call_count = 0;
	for (size_t i = 0; i < before.call_count; i++) {
		visit_thread(visit, before.calls[i].tid, before.calls[i].function);
		has_main |= before.calls[i].tid == before.pid;
	}
	if (!has_main)
		visit_thread(visit, before.pid, NULL);
}

void glances_take(void *data)
{
	struct glances *glances = data;
	struct glance_tools *tools = glances->tools;
	struct module_layout *layouts = alloc_zeroed(glances->count, sizeof(*layouts));

	for (size_t i = 0; i < glances->count; i++) {
		struct glance *glance = &glances->items[i];
		struct visit visit = { tools, glance, &layouts[i], 0 };
		struct code_files files;

		code_files_list(&files, tools->bpf->progs.list_code, glance->pid, glance->key);
		modules_update(tools->modules, &layouts[i], &files);
		code_files_clear(&files);
		if (glance->all_threads)
			threads_try(glance->pid, visit_new_thread, &visit);
		else
			visit_known_threads(&visit);
	}
	/* What is known of these modules stays for the next round. */
	modules_prune(tools->modules);
	for (size_t i = 0; i < glances->count; i++)
		modules_clear(&layouts[i]);
	free(layouts);
	/* A frame without a name says as much as these would. */
	for (char *text; (text = unwinder_take_warning(tools->unwinder)) ||
			 (text = namer_take_warning(tools->namer));)
		free(text);
	glances->ended_ns = monotonic_ns();
}

void glances_clear(struct glances *glances)
{
	for (size_t i = 0; i < glances->count; i++)
		frames_clear(&glances->items[i].main.frames);
	glances->count = 0;
}

struct glances *glances_new(struct tracker *tracker)
{
	struct calls_threads_bpf *bpf = calls_threads_bpf__open();
	int error = bpf ? -tracker_load_source(tracker, bpf->skeleton, METHOD_TRACEPOINT) : errno;

	if (error) {
		calls_threads_bpf__destroy(bpf);
		errno = error;
		return NULL;
	}

	struct glances *glances = alloc_zeroed(1, sizeof(*glances));
	struct glance_tools *tools = glances->tools = alloc_zeroed(1, sizeof(*tools));

	tools->bpf = bpf;
	tools->modules = modules_new();
	tools->unwinder = unwinder_new();
	tools->namer = namer_new();
	return glances;
}

void glances_free(void *data)
{
	struct glances *glances = data;

	glances_clear(glances);
	namer_free(glances->tools->namer);
	unwinder_free(glances->tools->unwinder);
	modules_free(glances->tools->modules);
	calls_threads_bpf__destroy(glances->tools->bpf);
	free(glances->tools);
	free(glances->items);
	free(glances);
}
