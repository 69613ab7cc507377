/* Follows one process: finds its interpreter, then its step function, and keeps that watched. */
#include "source/python/search.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "model/alloc.h"
#include "model/clock.h"
#include "runtime/vllm.h"
#include "source/calls/bindings.h"
#include "target/procfs.h"
#include "target/threads.h"

/* Looks come quickly after a change, and then ever more seldom. */
#define MIN_PAUSE_NS (10 * NS_PER_MS)
#define MAX_PAUSE_NS NS_PER_S
/* Walks take a tenth of a CPU at most, and a thirtieth of that once they find nothing new. */
#define REST_FACTOR 10
#define MAX_IDLE_FACTOR 30
#define WALKS_AN_IDLE_FACTOR 4
#define FIRST_WALK_TRIES 3

#if defined(__x86_64__)
#define CAN_WATCH true
#else
#define CAN_WATCH false /* arm64 traps before the access, and not every kernel steps over it */
#endif

static void say_once(struct search_common *common, enum search_fault fault, char *text)
{
	if (common->said[fault])
		free(text);
	else
		common->tell(common->context, (struct search_news){ .text = text });
	common->said[fault] = true;
}

static void tell_blind(struct search *search, struct search_common *common, int64_t until_ns)
{
	char *name = alloc_printf("py:%s", search->matches.items[0].code.qualname);

	common->tell(common->context,
		     (struct search_news){ name, search->key, search->sure_ns, until_ns });
	search->sure_ns = until_ns;
}

static bool has_memory(void *context, pid_t tid)
{
	char byte;

	(void)context;
	return procfs_read_start(&byte, 1, "/proc/%d/maps", tid);
}

static bool open_interpreter(struct search *search, struct search_common *common)
{
	pid_t tid = threads_try(search->pid, has_memory, NULL);
	bool embedded = common->wishes.count && common->trace->target->mode != TARGET_ALL;

	if (!tid || (!search->interpreter.symbols[SYMBOL_CODE_TYPE] &&
		     !interpreter_locate(&search->interpreter, common->files, tid, embedded)))
		return false;

	char *path = alloc_printf("/proc/%d/mem", tid);

	search->memory_fd = open(path, O_RDONLY | O_CLOEXEC);
	if (search->memory_fd < 0 && (errno == EACCES || errno == EPERM))
		search->interpreter.refusal = "in a process whose memory stepscope may not read";
	free(path);
	common->has_python = true;
	return search->memory_fd >= 0;
}

static void report_refusal(struct search *search, struct search_common *common)
{
	uint32_t version = search->interpreter.version;

	if (common->unreadable)
		return;

	char *name = version ? alloc_printf(" %u.%u", version >> 24, version >> 16 & 0xff)
			     : alloc_string("");

	common->unreadable = alloc_printf(
		"the Python%s of process %d is %s, so its functions cannot be steps; name a native "
		"function or a range with --step",
		name, search->pid, search->interpreter.refusal);
	free(name);
	if (common->wishes.count)
		say_once(common, FAULT_INTERPRETER, alloc_string(common->unreadable));
}

static int probe_of(struct search_common *common, const struct python_match *match)
{
	size_t i = 0;

	if (match->wanted)
		return (int)match->wanted->probe;
	while (i < common->name_count &&
	       strcmp(common->names[i] + strlen("py:"), match->code.qualname) != 0)
		i++;
	if (i == common->name_count)
		*ARRAY_PUSH(common->names, common->name_count, common->name_capacity) =
			alloc_printf("py:%s", match->code.qualname);
	return bindings_add(common->trace->bindings, &(struct binding){ .name = common->names[i] });
}

static size_t watchable(const struct python_matches *matches)
{
	return MIN(matches->count, WATCHED_FUNCTIONS);
}

static int place(struct search *search, struct search_common *common)
{
	const struct interpreter *interpreter = &search->interpreter;
	const struct cpython_layout *layout = &interpreter->layout;
	bool is_old = layout->minor < 12;
	struct watched_process process = {
		.frames = layout->frames,
		.running_thread =
			layout->gil_holder +
			(is_old ? interpreter->symbols[SYMBOL_RUNTIME] : interpreter->state),
		.collecting = is_old ? interpreter->state + layout->gc + CPYTHON_GC_COLLECTING : 0,
		.serial = ++common->last_serial,
	};

	if (!CAN_WATCH)
		return -EOPNOTSUPP;
	if (!common->bpf && !(common->bpf = watchpoints_load(common->trace)))
		return -errno;
	for (size_t i = 0; i < watchable(&search->matches); i++) {
		const struct python_match *match = &search->matches.items[i];
		int probe = probe_of(common, match);

		if (probe < 0)
			return -E2BIG;
		process.functions[i] = (struct watched_function){
			.code = match->code.address,
			.entry = match->code.entry,
			.probe = (uint32_t)probe,
			.rank = match->wanted ? RANK_USER : RANK_SERVING,
		};
	}
	search->calls = 0;
	return watchpoints_place(&search->watchpoints, common->bpf, search->key, search->pid,
				 &process);
}

static void unwatch(struct search *search, struct search_common *common)
{
	watchpoints_remove(&search->watchpoints, common->bpf, search->key);
	search->is_watched = false;
}

/* `state` is what the programs know, or NULL. Returns whether any was dropped. */
static bool drop_freed(struct search *search, const struct objects *objects,
		       const struct watched_process *state)
{
	struct python_matches *matches = &search->matches;
	size_t before = matches->count;

	matches->count = 0;
	for (size_t i = 0; i < before; i++)
		if (objects_code_lives(objects, &matches->items[i].code) &&
		    (!state || i >= WATCHED_FUNCTIONS || state->functions[i].code))
			matches->items[matches->count++] = matches->items[i];
	return matches->count != before;
}

static void report_failure(struct search *search, struct search_common *common, int error)
{
	const char *cause = error == -ENOSPC ? "no debug register is free; end the debugger or the "
					       "other tracer that holds them"
			    : error == -EOPNOTSUPP || error == -ENOENT
				    ? "it takes the hardware watchpoints of an x86-64 machine"
				    : strerror(-error);

	say_once(common, FAULT_WATCHPOINTS,
		 alloc_printf("cannot watch py:%s in process %d, so its calls are not steps: %s",
			      search->matches.items[0].code.qualname, search->pid, cause));
}

static void watch(struct search *search, struct search_common *common,
		  const struct objects *objects)
{
	const struct python_match *items = search->matches.items;
	int error = place(search, common);

	if (error && error != -EAGAIN)
		report_failure(search, common, error);
	if (error)
		return;
	search->is_watched = true;
	/* It may have been freed before the programs could see that. */
	pages_reset(objects->pages, search->memory_fd);
	if (drop_freed(search, objects, NULL)) {
		unwatch(search, common);
		return;
	}
	tell_blind(search, common, monotonic_ns());
	for (size_t i = 0; i < watchable(&search->matches) && items[i].wanted; i++)
		items[i].wanted->watched = true;
	if (search->matches.count > WATCHED_FUNCTIONS && items[0].wanted)
		say_once(common, FAULT_NAMESAKES,
			 alloc_printf("only two Python functions can be watched: in process %d, "
				      "%s.%s and %s.%s, but not %s.%s; write py:MODULE.QUALNAME",
				      search->pid, items[0].module, items[0].code.qualname,
				      items[1].module, items[1].code.qualname, items[2].module,
				      items[2].code.qualname));
}

/* Returns whether there have been calls since the last time. */
static bool count_calls(struct search *search, const struct watched_process *state)
{
	bool called = state->calls != search->calls;

	search->calls = state->calls;
	for (size_t i = 0; called && i < watchable(&search->matches); i++)
		if (search->matches.items[i].wanted)
			search->matches.items[i].wanted->called = true;
	return called;
}

static void expect_change(struct search *search)
{
	search->pause_ns = MIN_PAUSE_NS;
	search->idle_walks = 0;
}

/* Returns whether the function is still there, and being called. */
static bool check_watch(struct search *search, struct search_common *common,
			const struct objects *objects)
{
	struct watched_process state;
	bool has_state = search->is_watched && watchpoints_read(common->bpf, search->key, &state);
	bool called = has_state && count_calls(search, &state);

	if (!drop_freed(search, objects, has_state ? &state : NULL))
		return called;
	unwatch(search, common);
	expect_change(search);
	search->walk_due_ns = 0;
	return false;
}

static int64_t cpu_ns(void)
{
	return clock_ns(CLOCK_THREAD_CPUTIME_ID);
}

/* `search` has spent CPU time since `began_ns`. Returns when it may do that again. */
static int64_t rest_after(struct search *search, struct search_common *common, int64_t began_ns)
{
	common->walkers += !search->is_walker;
	search->is_walker = true;
	return monotonic_ns() + (cpu_ns() - began_ns) * REST_FACTOR * common->walkers;
}

static bool walk_is_due(const struct search *search)
{
	int64_t factor = MIN(search->idle_walks / WALKS_AN_IDLE_FACTOR, MAX_IDLE_FACTOR);

	return monotonic_ns() >= search->walk_due_ns + search->walk_cost_ns * REST_FACTOR * factor;
}

static void walked(struct search *search, struct search_common *common, int64_t began_ns)
{
	search->walk_cost_ns = cpu_ns() - began_ns;
	search->walk_due_ns = rest_after(search, common, began_ns);
	search->idle_walks++;
}

static bool are_same(const struct python_matches *a, const struct python_matches *b)
{
	for (size_t i = 0; i < watchable(a) && i < watchable(b); i++)
		if (a->items[i].code.address != b->items[i].code.address)
			return false;
	return watchable(a) == watchable(b);
}

static void walk(struct search *search, struct search_common *common, const struct objects *objects)
{
	struct python_matches before = search->matches;
	int64_t start_ns = monotonic_ns(), began_ns = cpu_ns();
	int tries = search->walk_due_ns ? 1 : FIRST_WALK_TRIES;
	bool whole;

	do {
		pages_reset(objects->pages, search->memory_fd);
		whole = matches_find(&search->matches, objects, &common->wishes);
	} while (!whole && !search->matches.count && --tries);
	walked(search, common, began_ns);
	if (!are_same(&before, &search->matches))
		unwatch(search, common);
	else if (whole && (search->is_watched || !search->matches.count))
		search->sure_ns = start_ns;
}

static void follow_imports(struct search *search, struct search_common *common,
			   const struct objects *objects)
{
	int64_t now = monotonic_ns(), began_ns = cpu_ns();
	uint64_t modules = objects_module_count(objects);
	bool awaits_vllm = common->wishes.vllm && !search->has_vllm;

	if (modules != search->modules && now >= search->modules_due_ns) {
		search->modules = modules;
		expect_change(search);
		search->has_vllm |= awaits_vllm && objects_has_module(objects, VLLM_MODULE);
		search->modules_due_ns =
			now + (cpu_ns() - began_ns) * REST_FACTOR * MAX_IDLE_FACTOR;
	}
	if (awaits_vllm && !search->has_vllm && modules == search->modules)
		search->sure_ns = now;
}

static void sample(struct search *search, struct search_common *common,
		   const struct objects *objects)
{
	uint32_t key;

	if (bpf_map_get_next_key(tracker_steps_fd(common->trace->tracker), NULL, &key) == 0)
		common->has_steps = true;
	if (common->has_steps || common->trace->target->mode == TARGET_ALL ||
	    !candidates_sample(&common->candidates, objects) || !walk_is_due(search))
		return;

	int64_t began_ns = cpu_ns();

	candidates_qualify(&common->candidates, objects);
	walked(search, common, began_ns);
}

static bool all_were_found(const struct wishes *wishes)
{
	for (size_t i = 0; i < wishes->count; i++)
		if (!wishes->items[i].found)
			return false;
	return true;
}

static void look(struct search *search, struct search_common *common)
{
	struct objects objects = { &search->interpreter, common->pages };
	bool is_inherited = search->matches.count && !search->walk_due_ns;
	int64_t now = monotonic_ns();

	if (check_watch(search, common, &objects) && all_were_found(&common->wishes)) {
		search->idle_walks = MAX_IDLE_FACTOR * WALKS_AN_IDLE_FACTOR;
		search->sure_ns = now;
		return;
	}
	follow_imports(search, common, &objects);
	if (is_inherited && search->matches.count && !search->is_watched)
		watch(search, common, &objects);
	if ((common->wishes.count || search->has_vllm) && walk_is_due(search) &&
	    !(is_inherited && search->fresh && search->is_watched))
		walk(search, common, &objects);
	if (search->matches.count && !search->is_watched)
		watch(search, common, &objects);
	sample(search, common, &objects);
}

void search_advance(struct search *search, struct search_common *common)
{
	int64_t began_ns = cpu_ns();

	search->due_ns = NEVER;
	if (search->memory_fd >= 0 || open_interpreter(search, common)) {
		pages_reset(common->pages, search->memory_fd);
		if (interpreter_is_ready(&search->interpreter, common->pages))
			look(search, common);
		search->due_ns = monotonic_ns() + search->pause_ns;
		search->pause_ns = MIN(search->pause_ns + search->pause_ns / 8, MAX_PAUSE_NS);
	} else {
		search->pause_ns = MAX(MIN_PAUSE_NS, (cpu_ns() - began_ns) * REST_FACTOR);
	}
	if (search->interpreter.refusal) {
		report_refusal(search, common);
		search->due_ns = NEVER;
	}
	search->fresh = false;
}

struct search *search_new(uint32_t key, pid_t pid, int64_t start_ns, const struct search *parent)
{
	struct search *search = alloc_zeroed(1, sizeof(*search));

	search->key = key;
	search->pid = pid;
	search->memory_fd = -1;
	search->sure_ns = start_ns;
	search->pause_ns = MIN_PAUSE_NS;
	search->due_ns = NEVER;
	if (parent) {
		search->interpreter = parent->interpreter;
		search->matches = parent->matches;
		search->modules = parent->modules;
		search->has_vllm = parent->has_vllm;
	}
	if (!parent || parent->fresh || parent->memory_fd >= 0)
		search_wake(search, search->matches.count);
	return search;
}

void search_wake(struct search *search, bool freed)
{
	if (search->memory_fd >= 0 && !freed)
		return;
	/* A process that is starting maps many files, and most processes end soon. */
	search->due_ns = MIN(search->due_ns, monotonic_ns() + (freed ? 0 : search->pause_ns));
	search->fresh = true;
}

void search_end(struct search *search, struct search_common *common, int64_t end_ns)
{
	struct watched_process state;

	if (search->is_watched && watchpoints_read(common->bpf, search->key, &state))
		count_calls(search, &state);
	if (search->matches.count && !search->is_watched)
		tell_blind(search, common, end_ns);
	unwatch(search, common);
	common->walkers -= search->is_walker;
	if (search->memory_fd >= 0)
		close(search->memory_fd);
	free(search);
}
