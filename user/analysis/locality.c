/* The totals of where threads may run and allocate, of migrations, and of devices' nodes. */
#include "analysis/locality.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "model/alloc.h"
#include "model/number_list.h"

#define MANY 8192
#define FEW 1024

struct home_node {
	uint64_t earlier, at_end;
};

struct home {
	struct entry entry;
	struct home_node *nodes;
	size_t count;
	bool has_end;
};

static void release_home(struct entry *entry)
{
	free(((struct home *)entry)->nodes);
}

void locality_init(struct locality *locality)
{
	*locality = (struct locality){
		.threads = { TALLY_LABELS(COL_RECORDING, COL_KEY, COL_TID), .limit = MANY },
		.ranges = { TALLY_LABELS(COL_POLICY, COL_POLICY_NODES, COL_POLICY_FLAGS),
			    .limit = FEW },
		.migrations = { TALLY_LABELS(COL_FROM_NODE, COL_TO_NODE, COL_CAUSE),
				.limit = MANY },
		.devices = { TALLY_LABELS(COL_RECORDING, COL_KEY, COL_DEVICE, COL_PCI_ADDRESS),
			     .limit = FEW },
		.homes = { TALLY_LABELS(COL_RECORDING, COL_KEY), .limit = MANY,
			   .entry_size = sizeof(struct home), .release = release_home },
	};
	activity_init(&locality->activity);
}

void locality_clear(struct locality *locality)
{
	tally_clear(&locality->threads);
	tally_clear(&locality->ranges);
	tally_clear(&locality->migrations);
	tally_clear(&locality->devices);
	tally_clear(&locality->homes);
	activity_clear(&locality->activity);
}

static bool same_text(const struct row *a, const struct row *b, enum column_id column)
{
	return !strcmp(row_text(a, column) ?: "", row_text(b, column) ?: "");
}

static void add_thread(struct locality *locality, const struct row *row)
{
	static const enum column_id settings[] = { COL_CPUS, COL_POLICY, COL_POLICY_NODES,
						   COL_POLICY_FLAGS, COL_ALLOWED_NODES };
	uint64_t unlisted = (uint64_t)MAX(row_integer(row, COL_UNLISTED), 0);

	if (!row_has(row, COL_TID)) {
		locality->folded_thread_rows += unlisted;
		return;
	}

	struct entry *thread = tally_get(&locality->threads, row);
	bool changed = false;

	for (size_t i = 0; row_has(&thread->row, COL_PID) && i < ARRAY_SIZE(settings); i++)
		changed |= !same_text(&thread->row, row, settings[i]);
	thread->weight += changed + unlisted;
	/* A sweep's row and a call's may arrive in either order. */
	if (row->timestamp_ns < thread->row.timestamp_ns)
		return;
	thread->row.timestamp_ns = row->timestamp_ns;
	entry_describe(thread, row);
}

static void add_bytes(struct locality *locality, const struct row *row, enum column_id node_column)
{
	uint64_t node = (uint64_t)row_integer(row, node_column);
	int64_t bytes = row_integer(row, COL_BYTES);

	if (!row_has(row, COL_KEY) || node >= LOCALITY_NODES || bytes <= 0)
		return;
	/* The last sight of a region repeats its first touches, or its pages at the attach. */
	if (!strcmp(row_text(row, COL_PHASE) ?: "", "last"))
		return;

	struct home *home = (struct home *)tally_get(&locality->homes, row);

	if (node >= home->count) {
		struct home_node *nodes = alloc_zeroed(node + 1, sizeof(*nodes));

		for (size_t i = 0; i < home->count; i++)
			nodes[i] = home->nodes[i];
		free(home->nodes);
		home->nodes = nodes;
		home->count = node + 1;
	}
	home->entry.weight += (uint64_t)bytes;
	if (!strcmp(row_text(row, COL_PHASE) ?: "", "end")) {
		home->nodes[node].at_end += (uint64_t)bytes;
		home->has_end = true;
	} else {
		home->nodes[node].earlier += (uint64_t)bytes;
	}
}

void locality_add(struct locality *locality, const struct row *row)
{
	activity_add(&locality->activity, row);
	switch (row->kind) {
	case KIND_THREAD:
		add_thread(locality, row);
		break;
	case KIND_RANGE_POLICY:
		if (!row_boolean(row, COL_REPEATED))
			tally_fold(&locality->ranges, row, COL_BYTES);
		break;
	case KIND_MIGRATION:
		tally_fold(&locality->migrations, row, COL_BYTES);
		break;
	case KIND_DEVICE_NODE:
		entry_describe(tally_get(&locality->devices, row), row);
		break;
	case KIND_FIRST_TOUCH:
		add_bytes(locality, row, COL_PAGE_NODE);
		break;
	case KIND_RESIDENT:
		add_bytes(locality, row, COL_NODE);
		break;
	default:
		break;
	}
}

struct tally locality_thread_groups(const struct locality *locality)
{
	struct tally groups = { TALLY_LABELS(COL_CPU_NODES, COL_POLICY, COL_POLICY_NODES,
					     COL_POLICY_FLAGS, COL_ALLOWED_NODES),
				.limit = SIZE_MAX, .entry_size = sizeof(struct thread_group) };

	for (const struct entry *thread = locality->threads.entries; thread;
	     thread = thread->hh.next) {
		struct thread_group *group =
			(struct thread_group *)tally_get(&groups, &thread->row);
		uint64_t cpus[LOCALITY_CPU_WORDS] = { 0 };

		number_list_to_mask(row_text(&thread->row, COL_CPUS), cpus, LOCALITY_CPU_WORDS);
		for (size_t i = 0; i < LOCALITY_CPU_WORDS; i++)
			group->cpus[i] |= cpus[i];

		size_t count = mask_count(cpus, LOCALITY_CPU_WORDS);

		group->fewest_cpus = group->entry.weight ? MIN(group->fewest_cpus, count) : count;
		group->most_cpus = MAX(group->most_cpus, count);
		group->changed += thread->weight > 0;
		group->entry.weight++;
	}
	for (struct entry *entry = groups.entries; entry; entry = entry->hh.next) {
		const struct thread_group *group = (const struct thread_group *)entry;

		if (group->most_cpus)
			row_set_text(&entry->row, COL_CPUS,
				     number_list_from_mask(group->cpus, LOCALITY_CPU_WORDS));
	}
	return groups;
}

struct device_user locality_memory(const struct locality *locality, const struct entry *process)
{
	const struct home *home = (const struct home *)tally_find(&locality->homes, &process->row);
	struct device_user user = { 0 };

	for (size_t node = 0; home && node < home->count; node++) {
		user.bytes[node] =
			home->has_end ? home->nodes[node].at_end : home->nodes[node].earlier;
		user.total_bytes += user.bytes[node];
	}
	return user;
}

struct device_user locality_device_user(const struct locality *locality, const struct entry *device)
{
	struct device_user user = locality_memory(locality, device);

	for (const struct entry *thread = locality->threads.entries; thread;
	     thread = thread->hh.next)
		if (row_integer(&thread->row, COL_KEY) == row_integer(&device->row, COL_KEY) &&
		    same_text(&thread->row, &device->row, COL_RECORDING))
			number_list_to_mask(row_text(&thread->row, COL_CPU_NODES),
					    user.thread_nodes, LOCALITY_NODES / 64);
	return user;
}
