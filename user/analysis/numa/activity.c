/* What shows that a thread works, and on which node; and what its process used, for how long. */
#include "analysis/numa/activity.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "analysis/measures.h"
#include "model/alloc.h"

#define LIMIT 8192

static void release_thread(struct entry *entry)
{
	free(((struct thread_activity *)entry)->nodes);
}

void activity_init(struct activity *activity)
{
	*activity = (struct activity){
		.threads = { TALLY_LABELS(COL_RECORDING, COL_KEY, COL_TID), .limit = LIMIT,
			     .entry_size = sizeof(struct thread_activity),
			     .release = release_thread },
		.processes = { TALLY_LABELS(COL_RECORDING, COL_KEY), .limit = LIMIT,
			       .entry_size = sizeof(struct process_activity) },
		.gpus = { TALLY_LABELS(COL_RECORDING, COL_PCI_ADDRESS), .limit = LIMIT },
		.gpu_users = { TALLY_LABELS(COL_RECORDING, COL_DEVICE, COL_PID), .limit = LIMIT },
	};
}

void activity_clear(struct activity *activity)
{
	tally_clear(&activity->threads);
	tally_clear(&activity->processes);
	tally_clear(&activity->gpus);
	tally_clear(&activity->gpu_users);
}

static void count(uint64_t *sum, const struct row *row, enum column_id column)
{
	*sum = amount_sum(*sum, (uint64_t)MAX(row_integer(row, column), 0));
}

static bool says(const struct row *row, enum column_id column, const char *text)
{
	return !strcmp(row_text(row, column) ?: "", text);
}

static struct node_activity *node_of(struct thread_activity *thread, int64_t node)
{
	for (size_t i = 0; i < thread->node_count; i++)
		if (thread->nodes[i].node == node)
			return &thread->nodes[i];
	if (thread->node_count == ACTIVITY_NODES)
		return NULL;

	struct node_activity *added =
		ARRAY_PUSH(thread->nodes, thread->node_count, thread->node_capacity);

	*added = (struct node_activity){ .node = node };
	return added;
}

static void add_to_thread(struct activity *activity, const struct row *row)
{
	if (!row_has(row, COL_TID))
		return;

	struct thread_activity *thread =
		(struct thread_activity *)tally_get(&activity->threads, row);

	thread->entry.weight++;
	if (row->kind == KIND_CPU_SAMPLE) {
		count(&thread->cpu_ns, row, COL_CPU_NS);
		return;
	}

	struct node_activity *node = node_of(thread, row_integer(row, COL_CPU_NODE));

	if (!node)
		return;
	if (row->kind == KIND_ACCESS) {
		count(&node->samples, row, COL_SAMPLES);
		if (row_integer(row, COL_PAGE_NODE) != node->node)
			count(&node->remote_samples, row, COL_SAMPLES);
		return;
	}
	count(&node->bytes, row, COL_BYTES);
	if (row_has(row, COL_PINNED) && !row_boolean(row, COL_PINNED))
		count(&node->unpinned_bytes, row, COL_BYTES);
	entry_copy(&thread->entry, row, COL_PINNED);
}

static struct process_activity *see_process(struct activity *activity, const struct row *row)
{
	struct process_activity *process =
		(struct process_activity *)tally_get(&activity->processes, row);

	if (!process->entry.weight++) {
		process->first_ns = process->last_ns = row->timestamp_ns;
		entry_copy(&process->entry, row, COL_PID);
	}
	process->first_ns = MIN(process->first_ns, row->timestamp_ns);
	process->last_ns = MAX(process->last_ns, row->timestamp_ns);
	return process;
}

void activity_add(struct activity *activity, const struct row *row)
{
	if (row->kind == KIND_GPU && row_has(row, COL_PCI_ADDRESS))
		entry_copy(tally_get(&activity->gpus, row), row, COL_DEVICE);
	if (row->kind == KIND_GPU_PROCESS)
		tally_get(&activity->gpu_users, row)->weight++;
	if (!row_has(row, COL_KEY))
		return;

	switch (row->kind) {
	case KIND_FIRST_TOUCH:
	case KIND_ACCESS:
	case KIND_CPU_SAMPLE:
		add_to_thread(activity, row);
		see_process(activity, row);
		break;
	case KIND_MIGRATION:
		if (says(row, COL_CAUSE, "balancing"))
			count(&see_process(activity, row)->balanced_bytes, row, COL_BYTES);
		break;
	case KIND_COPY:
		if (!says(row, COL_DIRECTION, "device_to_device") &&
		    !says(row, COL_DIRECTION, "host_to_host"))
			count(&see_process(activity, row)->copy_ns, row, COL_HOST_TOTAL_NS);
		break;
	case KIND_PROCESS:
	case KIND_RESIDENT:
	case KIND_MAPPING:
	case KIND_DEVICE_NODE:
	case KIND_STEP:
		see_process(activity, row);
		break;
	default:
		break;
	}
}
