/* The numa source: threads' affinities and policies, migrations, and the nodes of devices. */
#include <stdlib.h>
#include <unistd.h>

#include "model/alloc.h"
#include "source/numa/hooks.h"
#include "source/numa/open_devices.h"
#include "source/numa/policies.h"
#include "source/sums.h"

struct numa {
	struct trace *trace;
	struct numa_bpf *bpf;
	struct policies *policies;
	struct sums *migrations;
	/* The keys of processes that may have come with bound ranges. */
	uint32_t *unlisted;
	size_t unlisted_count, unlisted_capacity;
};

struct migration_key {
	struct process_label process;
	struct route route;
};

static void fold_migration(void *key, int times)
{
	(void)times;
	((struct migration_key *)key)->process = (struct process_label){ 0 };
}

static void put_migration(void *context, const void *key_bytes, const void *pages, bool folded)
{
	static const char *const causes[] = {
		[MOVE_BALANCING] = "balancing",
		[MOVE_SYSCALL] = "syscall_or_cpuset",
		[MOVE_MBIND] = "mbind",
		[MOVE_DEMOTION] = "demotion",
		[MOVE_COLLAPSE] = "collapse",
		[MOVE_HOTPLUG] = "hotplug",
		[MOVE_MEMORY_FAILURE] = "memory_failure",
		[MOVE_CONTIGUOUS_RANGE] = "contiguous_range",
		[MOVE_LONG_TERM_PIN] = "long_term_pin",
		[MOVE_OTHER] = "other",
	};
	const struct migration_key *key = key_bytes;
	struct row row;

	row_init(&row, KIND_MIGRATION);
	row_set_process(&row, key->process);
	if (folded)
		row_set_boolean(&row, COL_OTHER, true);
	row_set_integer(&row, COL_FROM_NODE, key->route.from_node);
	row_set_integer(&row, COL_TO_NODE, key->route.to_node);
	row_set_text(&row, COL_CAUSE, causes[key->route.cause]);
	row_set_integer(&row, COL_BYTES, *(const int64_t *)pages * getpagesize());
	trace_put_interval(context, &row);
}

static const struct sums_type per_route = {
	.key_size = sizeof(struct migration_key),
	.value_size = sizeof(uint64_t),
	.folds = 1,
	.fold = fold_migration,
	.put = put_migration,
};

static void add_migration(struct numa *numa, struct process *process,
			  const struct migration_record *moved)
{
	struct migration_key key = { trace_label(numa->trace, process), moved->route };

	*(uint64_t *)sums_value(numa->migrations, &key) += moved->pages;
}

static void on_record(void *state, struct process *process, const struct record *record,
		      size_t size)
{
	struct numa *numa = state;

	(void)size;
	/* Under -a, a thread's end is no reason to name a process that has done nothing else. */
	if (record->type == RECORD_THREAD && process->row_written)
		policies_add_thread(numa->policies, process, (const void *)record);
	else if (record->type == RECORD_RANGE_POLICY)
		policies_add_range(numa->policies, process, (const void *)record);
	else if (record->type == RECORD_MIGRATION)
		add_migration(numa, process, (const void *)record);
	else if (record->type == RECORD_DEVICE)
		open_devices_found(numa->trace->open_devices, process, (const void *)record);
}

/* Runs an iterator that writes records of one size. */
static void list(struct numa *numa, struct bpf_program *program, pid_t tid, size_t size)
{
	void *output;
	ssize_t bytes = program_iterate(program, tid, &output);

	for (ssize_t end = (ssize_t)size; end <= bytes; end += (ssize_t)size) {
		const struct record *record = (const void *)((char *)output + end - size);
		struct process *process = tracker_find(numa->trace->tracker, record->key);

		if (process)
			on_record(numa, process, record, size);
	}
	free(output);
}

static void look(void *state)
{
	struct numa *numa = state;

	list(numa, numa->bpf->progs.list_threads, 0, sizeof(struct thread_record));
	list(numa, numa->bpf->progs.list_devices, 0, sizeof(struct device_record));
	for (size_t i = numa->unlisted_count; i--;) {
		struct process *process = tracker_find(numa->trace->tracker, numa->unlisted[i]);
		bool alive = process && !process->ended;

		if (alive && !process->row_written)
			continue;
		numa->unlisted[i] = numa->unlisted[--numa->unlisted_count];
		if (alive)
			list(numa, numa->bpf->progs.list_ranges, process->pid,
			     sizeof(struct range_record));
	}
}

static void process_began(void *state, struct process *process)
{
	struct numa *numa = state;

	if (process->origin != ORIGIN_EXEC)
		*ARRAY_PUSH(numa->unlisted, numa->unlisted_count, numa->unlisted_capacity) =
			process->key;
}

static void process_forgotten(void *state, struct process *process)
{
	open_devices_forget(((struct numa *)state)->trace->open_devices, process);
}

static void sweep(void *state)
{
	struct numa *numa = state;

	if (!numa->bpf->rodata->follows_moves)
		return;
	tracker_drain(numa->trace->tracker);
	program_run(numa->bpf->progs.move_report);
}

/* After the tracker's sweep, so that a policy is known before the touches that it steered. */
static void swept(void *state, int64_t until_ns)
{
	if (until_ns != INT64_MAX)
		look(state);
}

static void collect(void *state)
{
	struct numa *numa = state;

	policies_collect(numa->policies);
	open_devices_collect(numa->trace->open_devices);
	sums_flush(numa->migrations, numa->trace);
}

static void conclude(void *state)
{
	open_devices_conclude(((struct numa *)state)->trace->open_devices);
}

static uint64_t missed(void *state)
{
	return programs_missed(((struct numa *)state)->bpf->obj);
}

static void stop(void *state)
{
	struct numa *numa = state;

	numa_bpf__destroy(numa->bpf);
	open_devices_free(numa->trace->open_devices);
	numa->trace->open_devices = NULL;
	policies_free(numa->policies);
	sums_free(numa->migrations);
	free(numa->unlisted);
	free(numa);
}

static void *start(struct trace *trace, enum method method, struct source_status *status)
{
	struct numa_bpf *bpf = numa_hooks_attach(trace, method, status);

	if (!bpf)
		return NULL;

	struct numa *numa = alloc_zeroed(1, sizeof(*numa));

	numa->trace = trace;
	numa->bpf = bpf;
	numa->policies = policies_new(trace);
	numa->migrations = sums_new(&per_route, trace->settings->max_keys);
	trace->open_devices = open_devices_new(trace);
	return numa;
}

const struct source numa_source = {
	.name = "numa",
	.records = 1 << RECORD_THREAD | 1 << RECORD_RANGE_POLICY | 1 << RECORD_MIGRATION,
	.start = start,
	.process_began = process_began,
	.process_forgotten = process_forgotten,
	.event = on_record,
	.begin = look,
	.sweep = sweep,
	.swept = swept,
	.collect = collect,
	.conclude = conclude,
	.missed = missed,
	.stop = stop,
};
