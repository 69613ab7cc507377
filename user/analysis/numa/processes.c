/* The processes of hosts with several nodes, each with its threads, regions and devices. */
#include "analysis/numa/processes.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "model/alloc.h"
#include "model/number_list.h"

/* docs/numa-findings.md explains these. */
#define PROFILED_NS 100000000
#define WORK_RATIO 10
#define WORK_SAMPLES 8
#define WORK_BYTES (4 << 20)

static void release(struct entry *entry)
{
	struct numa_process *process = (struct numa_process *)entry;

	free(process->threads);
	free(process->regions);
	free(process->devices);
}

static bool same_recording(const struct entry *a, const struct entry *b)
{
	return !strcmp(row_text(&a->row, COL_RECORDING) ?: "",
		       row_text(&b->row, COL_RECORDING) ?: "");
}

bool same_process(const struct entry *a, const struct entry *b)
{
	return row_integer(&a->row, COL_KEY) == row_integer(&b->row, COL_KEY) &&
	       same_recording(a, b);
}

static bool has_cpus(const struct entry *node)
{
	return node && *(row_text(&node->row, COL_CPUS) ?: "");
}

bool numa_node_is_whole(const struct totals *totals, const struct entry *entry, int64_t number)
{
	const struct entry *node =
		placement_node(&totals->placement, row_text(&entry->row, COL_RECORDING), number);

	return number >= 0 && number < LOCALITY_NODES && has_cpus(node) &&
	       entry_amount(node, COL_MEMORY_BYTES);
}

const char *numa_thread_text(const struct numa_thread *thread, enum column_id column)
{
	return thread->settings ? row_text(&thread->settings->row, column) ?: "" : "";
}

const struct numa_thread *numa_thread_of(const struct numa_process *process, int64_t tid)
{
	for (size_t i = 0; i < process->thread_count; i++)
		if (process->threads[i].tid == tid)
			return &process->threads[i];
	return NULL;
}

/* Accesses tell where it worked better than first touches do. */
static void follow_activity(struct numa_thread *thread)
{
	const struct thread_activity *activity = thread->activity;
	const struct node_activity *most = NULL;

	for (size_t i = 0; i < activity->node_count; i++) {
		const struct node_activity *node = &activity->nodes[i];

		thread->bytes = amount_sum(thread->bytes, node->bytes);
		thread->samples = amount_sum(thread->samples, node->samples);
		if (!most || node->samples > most->samples ||
		    (node->samples == most->samples && node->bytes > most->bytes))
			most = node;
	}
	if (most && most->node >= 0 && most->node < LOCALITY_NODES)
		thread->node = most->node;
	if (row_has(&activity->entry.row, COL_PINNED)) {
		thread->pinned = row_boolean(&activity->entry.row, COL_PINNED);
		thread->unpinned = !thread->pinned;
	}
}

static void follow_affinity(struct numa_thread *thread)
{
	uint64_t nodes[NODE_MASK_WORDS] = { 0 };
	size_t end = number_list_to_mask(numa_thread_text(thread, COL_CPU_NODES), nodes,
					 NODE_MASK_WORDS);
	size_t count = mask_count(nodes, NODE_MASK_WORDS);

	if (!count || end > LOCALITY_NODES)
		return;
	thread->pinned = count == 1;
	thread->unpinned = count > 1;
	if (thread->pinned)
		thread->node = (int64_t)end - 1;
}

static void add_thread(struct numa_process *process, const struct entry *settings,
		       const struct entry *activity)
{
	if (!process)
		return;

	struct numa_thread *thread =
		ARRAY_PUSH(process->threads, process->thread_count, process->thread_capacity);

	*thread = (struct numa_thread){
		.tid = row_integer(&(settings ?: activity)->row, COL_TID),
		.settings = settings,
		.activity = (const struct thread_activity *)activity,
		.node = NO_NODE,
	};
	if (activity)
		follow_activity(thread);
	follow_affinity(thread);
}

static uint64_t cpu_ns_of(const struct numa_thread *thread)
{
	return thread->activity ? thread->activity->cpu_ns : 0;
}

static void find_workers(struct numa_process *process)
{
	struct numa_thread *end = process->threads + process->thread_count;
	uint64_t most_ns = 0;

	for (struct numa_thread *thread = process->threads; thread < end; thread++)
		most_ns = MAX(most_ns, cpu_ns_of(thread));
	process->is_profiled = most_ns >= PROFILED_NS;
	for (struct numa_thread *thread = process->threads; thread < end; thread++)
		thread->works = process->is_profiled ? cpu_ns_of(thread) >= most_ns / WORK_RATIO
						     : thread->samples >= WORK_SAMPLES ||
							       thread->bytes >= WORK_BYTES;
}

static struct numa_process *owner_of(const struct tally *processes, const struct entry *entry)
{
	return (struct numa_process *)tally_find(processes, &entry->row);
}

static struct tally list_processes(const struct totals *totals)
{
	struct tally processes = { TALLY_LABELS(COL_RECORDING, COL_KEY), .limit = SIZE_MAX,
				   .entry_size = sizeof(struct numa_process), .release = release };
	struct tally hosts = { TALLY_LABELS(COL_RECORDING), .limit = SIZE_MAX };

	for (const struct entry *node = totals->placement.nodes.entries; node; node = node->hh.next)
		tally_get(&hosts, &node->row)->weight += has_cpus(node);
	for (const struct entry *seen = totals->locality.activity.processes.entries; seen;
	     seen = seen->hh.next) {
		const struct entry *host = tally_find(&hosts, &seen->row);

		if (host && host->weight > 1)
			entry_copy(tally_get(&processes, &seen->row), &seen->row, COL_PID);
	}
	tally_clear(&hosts);
	return processes;
}

struct tally numa_processes(const struct totals *totals)
{
	const struct locality *locality = &totals->locality;
	const struct tally *active = &locality->activity.threads;
	struct tally processes = list_processes(totals);
	struct numa_process *process;
	struct entry *entry;

	for (entry = locality->threads.entries; entry; entry = entry->hh.next)
		add_thread(owner_of(&processes, entry), entry, tally_find(active, &entry->row));
	for (entry = active->entries; entry; entry = entry->hh.next)
		if (!tally_find(&locality->threads, &entry->row))
			add_thread(owner_of(&processes, entry), NULL, entry);
	/* NOLINTBEGIN(bugprone-sizeof-expression): these are arrays of pointers */
	for (entry = totals->placement.regions.entries; entry; entry = entry->hh.next)
		if ((process = owner_of(&processes, entry)))
			*ARRAY_PUSH(process->regions, process->region_count,
				    process->region_capacity) = (const struct region_total *)entry;
	for (entry = locality->devices.entries; entry; entry = entry->hh.next)
		if ((process = owner_of(&processes, entry)))
			*ARRAY_PUSH(process->devices, process->device_count,
				    process->device_capacity) = entry;
	/* NOLINTEND(bugprone-sizeof-expression) */
	for (entry = processes.entries; entry; entry = entry->hh.next)
		if (((struct numa_process *)entry)->thread_count)
			find_workers((struct numa_process *)entry);
	return processes;
}

uint64_t numa_cost_ns(const struct totals *totals, const struct entry *entry, double remote_share)
{
	const struct process_activity *seen = (const struct process_activity *)tally_find(
		&totals->locality.activity.processes, &entry->row);
	double added = totals->thresholds.values[THRESHOLD_REMOTE_SLOWDOWN] * remote_share;

	if (!seen)
		return 0;

	uint64_t seen_ns = (uint64_t)seen->last_ns - (uint64_t)seen->first_ns;

	return (uint64_t)fmin((double)seen_ns * added / (1 + added), 0x1p62);
}
