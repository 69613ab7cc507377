/* Where each process has its code, listed anew when a stack shows that it has changed. */
#include "source/stacks/layouts.h"

#include <bpf/bpf.h>
#include <stdlib.h>

#include "model/alloc.h"
#include "model/clock.h"

#define FIRST_PAUSE_NS (10 * NS_PER_MS)
#define LONGEST_PAUSE_NS (30 * NS_PER_S)

struct process_layout {
	uint32_t key;
	struct module_layout layout;
	uint64_t clock, clock_after; /* of its code, just before and after the listing */
	int64_t retry_ns, pause_ns;
	bool gone;
	UT_hash_handle hh;
};

struct layouts {
	int processes_fd;
	struct bpf_program *lister;
	struct python_frames *python;
	const volatile struct code_change *changes;
	struct modules *modules;
	struct module_layout past; /* for a stack that is older than its listing */
	struct process_layout *processes;
};

static struct process_layout *find(const struct layouts *layouts, uint32_t key)
{
	struct process_layout *process;

	HASH_FIND(hh, layouts->processes, &key, sizeof(key), process);
	return process;
}

/* A library that is loaded after another was closed usually gets the same addresses. */
static void drop_changed(const struct layouts *layouts, struct module_layout *layout, uint32_t key,
			 uint64_t after, uint64_t until)
{
	for (uint64_t tick = until; tick > after && until - tick < CODE_CHANGES; tick--) {
		struct code_change change = layouts->changes[CODE_CHANGE_PLACE(key, tick)];

		if (change.key == key && change.tick == (uint32_t)tick)
			modules_drop(layouts->modules, layout, change.start, change.end);
	}
}

static bool look_up(const struct layouts *layouts, struct code_owner owner,
		    struct traced_process *now)
{
	return !bpf_map_lookup_elem(layouts->processes_fd, &owner.slot, now) &&
	       now->key == owner.key;
}

static bool list(struct layouts *layouts, struct process_layout *process, struct code_owner owner)
{
	struct traced_process now;
	struct code_files files;
	bool changed = false;

	process->gone |= !look_up(layouts, owner, &now) || now.state != PROCESS_LIVE;
	if (process->gone)
		return false;
	code_files_list(&files, layouts->lister, owner.pid, owner.key);
	if (files.thread) {
		drop_changed(layouts, &process->layout, owner.key, process->clock, now.code_clock);
		process->clock = process->clock_after = now.code_clock;
		if (look_up(layouts, owner, &now))
			process->clock_after = now.code_clock;
		changed = modules_update(layouts->modules, &process->layout, &files);
		python_frames_survey(layouts->python, owner.key, &files);
	}
	code_files_clear(&files);
	return changed;
}

const struct module_layout *layouts_get(struct layouts *layouts, struct code_owner owner,
					uint64_t clock)
{
	struct process_layout *process = find(layouts, owner.key);

	if (!process) {
		const struct process_layout *parent = find(layouts, owner.forked_from);

		process = alloc_zeroed(1, sizeof(*process));
		process->key = owner.key;
		HASH_ADD(hh, layouts->processes, key, sizeof(process->key), process);
		/* A child may be gone before it can be listed. */
		if (parent)
			modules_copy(&process->layout, &parent->layout);
		list(layouts, process, owner);
	} else if (clock > process->clock) {
		list(layouts, process, owner);
	}
	if (clock > process->clock) {
		drop_changed(layouts, &process->layout, owner.key, process->clock, clock);
		process->clock = clock;
	}
	if (clock >= process->clock_after)
		return &process->layout;
	modules_copy(&layouts->past, &process->layout);
	drop_changed(layouts, &layouts->past, owner.key, clock, process->clock_after);
	return &layouts->past;
}

bool layouts_retry(struct layouts *layouts, struct code_owner owner)
{
	struct process_layout *process = find(layouts, owner.key);
	int64_t now = monotonic_ns();

	if (!process || now < process->retry_ns)
		return false;
	if (list(layouts, process, owner))
		return true;
	if (process->pause_ns < LONGEST_PAUSE_NS)
		process->pause_ns = 2 * process->pause_ns + FIRST_PAUSE_NS;
	process->retry_ns = now + process->pause_ns;
	return false;
}

void layouts_forget(struct layouts *layouts, uint32_t key)
{
	struct process_layout *process = find(layouts, key);

	if (!process)
		return;
	python_frames_forget(layouts->python, key);
	HASH_REMOVE(layouts->processes, process);
	modules_clear(&process->layout);
	free(process);
}

void layouts_prune(struct layouts *layouts)
{
	modules_clear(&layouts->past);
	modules_prune(layouts->modules);
}

struct layouts *layouts_new(struct tracker *tracker, struct bpf_program *lister,
			    const struct code_change *changes, struct python_frames *python)
{
	struct layouts *layouts = alloc_zeroed(1, sizeof(*layouts));

	layouts->processes_fd = bpf_map__fd(tracker_map(tracker, "ss_processes"));
	layouts->lister = lister;
	layouts->changes = changes;
	layouts->python = python;
	layouts->modules = modules_new();
	return layouts;
}

void layouts_free(struct layouts *layouts)
{
	if (!layouts)
		return;
	while (layouts->processes)
		layouts_forget(layouts, layouts->processes->key);
	modules_clear(&layouts->past);
	modules_free(layouts->modules);
	free(layouts);
}
