/* The rule wrong_device_node: a process runs, or keeps its memory, away from its GPU or adapter. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "analysis/numa/causes.h"
#include "analysis/words.h"
#include "model/alloc.h"
#include "model/number_list.h"

struct mismatch {
	const struct entry *device;
	const struct entry *nearer; /* an adapter on the process's node */
	int64_t node;		    /* the device's */
	size_t candidates;	    /* the devices that it may be using */
	bool in_use;		    /* else only known to be open */
	bool threads_away, memory_away;
	uint64_t thread_nodes[NODE_MASK_WORDS];
	uint64_t bytes, far_bytes; /* the latter on nodes with CPUs, but without a candidate */
};

static const char *path_of(const struct entry *device)
{
	return row_text(&device->row, COL_DEVICE) ?: "";
}

static const char *file_of(const struct entry *device)
{
	const char *slash = strrchr(path_of(device), '/');

	return slash ? slash + 1 : path_of(device);
}

static bool is_adapter(const struct entry *device)
{
	return strstr(path_of(device), "/infiniband/");
}

static int64_t node_of(const struct totals *totals, const struct entry *device)
{
	int64_t node = row_integer(&device->row, COL_NODE);

	return row_has(&device->row, COL_NODE) && numa_node_is_whole(totals, device, node)
		       ? node
		       : NO_NODE;
}

/* The GPU's driver lists the process; and /dev/kfd has a row only for a GPU with a queue. */
static bool is_in_use(const struct totals *totals, const struct entry *device)
{
	const struct activity *activity = &totals->locality.activity;
	const struct entry *gpu = tally_find(&activity->gpus, &device->row);
	struct row labels = device->row;

	/* A card's render node has another name than the card. */
	row_set_text(&labels, COL_DEVICE, gpu ? row_text(&gpu->row, COL_DEVICE) : file_of(device));
	return !strcmp(file_of(device), "kfd") || tally_find(&activity->gpu_users, &labels);
}

/* The GPUs in use, or else all open GPUs, or else the adapters. */
static int preference(const struct totals *totals, const struct entry *device)
{
	return is_adapter(device) ? 0 : 1 + is_in_use(totals, device);
}

/* Returns false where a candidate has no node on which the process could run. */
static bool find_candidates(const struct totals *totals, const struct numa_process *process,
			    struct mismatch *mismatch, uint64_t *nodes)
{
	int best = 0;

	for (size_t i = 0; i < process->device_count; i++)
		if (preference(totals, process->devices[i]) > best)
			best = preference(totals, process->devices[i]);
	for (size_t i = 0; i < process->device_count; i++) {
		const struct entry *device = process->devices[i];
		int64_t node = node_of(totals, device);

		if (preference(totals, device) != best)
			continue;
		if (node == NO_NODE)
			return false;
		nodes[node / 64] |= 1ULL << node % 64;
		if (!mismatch->candidates++) {
			mismatch->device = device;
			mismatch->node = node;
		}
	}
	mismatch->in_use = best == 2;
	return mismatch->device;
}

/* Of the main thread and those that work. A runtime may pin its helpers beside the device. */
static void find_thread_nodes(const struct numa_process *process, uint64_t *allowed, uint64_t *busy)
{
	int64_t pid = row_integer(&process->entry.row, COL_PID);

	for (size_t i = 0; i < process->thread_count; i++) {
		const struct numa_thread *thread = &process->threads[i];

		if (thread->works || thread->tid == pid)
			number_list_to_mask(numa_thread_text(thread, COL_CPU_NODES), allowed,
					    NODE_MASK_WORDS);
		if (thread->node != NO_NODE && (thread->works || thread->pinned))
			busy[thread->node / 64] |= 1ULL << thread->node % 64;
	}
}

static bool overlap(const uint64_t *a, const uint64_t *b)
{
	for (size_t i = 0; i < NODE_MASK_WORDS; i++)
		if (a[i] & b[i])
			return true;
	return false;
}

/* Ranks that fill a host cannot all run beside the one device that they share. */
static bool must_share(const struct totals *totals, const struct tally *processes,
		       const struct numa_process *process, struct mismatch *mismatch)
{
	const struct entry *described = tally_find(&totals->processes, &process->entry.row);
	/* Its neighbours need not be traced. */
	bool shared = is_adapter(mismatch->device) && entry_amount(described, COL_LOCAL_RANK);

	for (const struct entry *other = totals->locality.devices.entries; other;
	     other = other->hh.next) {
		if (strcmp(other->row.host, process->entry.row.host) != 0 ||
		    same_process(other, &process->entry))
			continue;

		const struct entry *user = tally_find(processes, &other->row);
		uint64_t allowed[NODE_MASK_WORDS] = { 0 }, busy[NODE_MASK_WORDS] = { 0 };
		int64_t node = node_of(totals, other);

		if (!user || node == NO_NODE)
			continue;
		if (mismatch->threads_away && is_adapter(mismatch->device) && is_adapter(other) &&
		    mask_has(mismatch->thread_nodes, (size_t)node))
			mismatch->nearer = other;
		if (strcmp(path_of(other), path_of(mismatch->device)) != 0)
			continue;
		find_thread_nodes((const struct numa_process *)user, allowed, busy);
		shared |= mask_has(busy, (size_t)node);
	}
	return shared && !mismatch->nearer;
}

static bool judge(const struct totals *totals, const struct tally *processes,
		  const struct numa_process *process, struct mismatch *mismatch)
{
	const double *limits = totals->thresholds.values;
	uint64_t near[NODE_MASK_WORDS] = { 0 }, busy[NODE_MASK_WORDS] = { 0 };

	*mismatch = (struct mismatch){ 0 };
	if (!find_candidates(totals, process, mismatch, near))
		return false;

	struct device_user memory = locality_memory(&totals->locality, &process->entry);

	if ((double)memory.total_bytes < limits[THRESHOLD_DEVICE_BYTES])
		return false;
	mismatch->bytes = memory.total_bytes;
	for (size_t node = 0; node < LOCALITY_NODES; node++) {
		if (!memory.bytes[node] ||
		    !numa_node_is_whole(totals, &process->entry, (int64_t)node))
			continue;
		if (!mask_has(near, node))
			mismatch->far_bytes = amount_sum(mismatch->far_bytes, memory.bytes[node]);
	}
	find_thread_nodes(process, mismatch->thread_nodes, busy);
	mismatch->threads_away = mask_count(mismatch->thread_nodes, NODE_MASK_WORDS) &&
				 !overlap(mismatch->thread_nodes, near);
	/* A process that works on several nodes needs memory on each. */
	mismatch->memory_away =
		mismatch->far_bytes && mask_count(busy, NODE_MASK_WORDS) <= 1 &&
		share_of(mismatch->far_bytes, memory.total_bytes) >= limits[THRESHOLD_DEVICE_SHARE];
	if (!mismatch->threads_away && !mismatch->memory_away)
		return false;
	return mismatch->in_use || !must_share(totals, processes, process, mismatch);
}

bool has_wrong_device_node(const struct totals *totals, const struct tally *processes,
			   const struct numa_process *process)
{
	struct mismatch mismatch;

	return judge(totals, processes, process, &mismatch);
}

/* Copies cross the link between the nodes, and so do the threads' accesses to memory left there. */
static uint64_t cost_of(const struct totals *totals, const struct numa_process *process)
{
	const struct process_activity *seen = (const struct process_activity *)tally_find(
		&totals->locality.activity.processes, &process->entry.row);
	const struct entry *touches = tally_find(&totals->placement.processes, &process->entry.row);
	double added = totals->thresholds.values[THRESHOLD_REMOTE_SLOWDOWN];
	double remote = share_of(entry_amount(touches, COL_REMOTE_BYTES),
				 entry_amount(touches, COL_FIRST_TOUCH_BYTES));

	return amount_sum((uint64_t)((double)seen->copy_ns * added / (1 + added)),
			  numa_cost_ns(totals, &process->entry, remote));
}

static const char *name_of(const struct entry *device)
{
	return (is_adapter(device) ? row_text(&device->row, COL_NAME) : NULL) ?: file_of(device);
}

static char *advise(const struct mismatch *mismatch)
{
	int64_t node = mismatch->node;

	if (mismatch->nearer)
		return alloc_printf("Use %s, which is on its own node: UCX_NET_DEVICES=%s:1, or "
				    "NCCL_IB_HCA==%s.",
				    name_of(mismatch->nearer), name_of(mismatch->nearer),
				    name_of(mismatch->nearer));
	return alloc_printf(
		"Start it beside the device: numactl --cpunodebind=%" PRId64 " --membind=%" PRId64
		" COMMAND. Under Slurm: srun --cpu-bind=map_ldom:%" PRId64
		" --mem-bind=local, with a node in the list for each task of a host%s.",
		node, node, node,
		is_adapter(mismatch->device) ? "" : "; or let --gpu-bind=closest pick the GPU");
}

static char *give_evidence(const struct mismatch *mismatch, const char *nodes)
{
	const char *address = row_text(&mismatch->device->row, COL_PCI_ADDRESS);
	struct words others = { 0 };

	if (mismatch->candidates > 1)
		others = words_format(" and %zu more, none nearer", mismatch->candidates - 1);
	return alloc_printf("It %s %s%s%s%s. Its threads may run on node%s %s, and %s of its %s of "
			    "memory lies on other nodes with CPUs.",
			    mismatch->in_use ? "uses" : "has opened", path_of(mismatch->device),
			    address ? " at " : "", address ?: "", others.text,
			    mask_count(mismatch->thread_nodes, NODE_MASK_WORDS) == 1 ? "" : "s",
			    *nodes ? nodes : "unknown", words_bytes(mismatch->far_bytes).text,
			    words_bytes(mismatch->bytes).text);
}

static void describe(const struct totals *totals, const struct numa_process *process,
		     const struct mismatch *mismatch, struct finding *finding)
{
	char *name = words_process(totals, &process->entry);
	char *nodes = number_list_from_mask(mismatch->thread_nodes, NODE_MASK_WORDS);
	const char *address = row_text(&mismatch->device->row, COL_PCI_ADDRESS);

	finding->summary =
		alloc_printf("The %s %s is on node %" PRId64 ", but %s has its %s elsewhere.",
			     is_adapter(mismatch->device) ? "adapter" : "GPU",
			     name_of(mismatch->device), mismatch->node, name,
			     !mismatch->threads_away ? "memory"
			     : mismatch->memory_away ? "threads and memory"
						     : "threads");
	finding->evidence = give_evidence(mismatch, nodes);
	finding->advice = advise(mismatch);
	finding->details = json_pack(
		"{ss ss* sI sb ss* sI sI}", "device", path_of(mismatch->device), "pci_address",
		address, "node", (json_int_t)mismatch->node, "in_use", mismatch->in_use,
		"thread_nodes", *nodes ? nodes : NULL, "bytes", (json_int_t)mismatch->bytes,
		"far_bytes", (json_int_t)mismatch->far_bytes);
	free(nodes);
	free(name);
}

void rule_wrong_device_node(const struct totals *totals, struct findings *findings)
{
	struct tally processes = numa_processes(totals);
	struct mismatch mismatch, worst = { 0 };
	struct blame blame = { 0 };

	for (const struct entry *entry = processes.entries; entry; entry = entry->hh.next) {
		const struct numa_process *process = (const struct numa_process *)entry;

		if (judge(totals, &processes, process, &mismatch) &&
		    blame_add(&blame, process, cost_of(totals, process), mismatch.far_bytes))
			worst = mismatch;
	}
	if (worst.device) {
		struct finding *finding = findings_add(findings, "wrong_device_node");

		describe(totals, blame.worst, &worst, finding);
		blame_tell(&blame, finding);
	}
	tally_clear(&processes);
}
