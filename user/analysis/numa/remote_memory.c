/* The rule remote_memory: new pages landed on another node than the CPU that touched them. */
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "analysis/numa/causes.h"
#include "analysis/numa/culprits.h"
#include "analysis/words.h"
#include "model/alloc.h"

/* docs/numa-findings.md explains these. */
#define INTERLEAVE_LEAST_SHARE 0.02
#define INTERLEAVE_TOLERANCE 0.1

#define NODE_LIMIT 1024 /* the kernel's largest MAX_NUMNODES */

struct suspects {
	const struct entry
		*process; /* NULL where only all processes together pass the thresholds */
	const struct entry *thread, *region; /* either may be NULL */
	const struct entry *flow;	     /* the thread's largest from one node to another */
};

static bool is_significant(const struct totals *totals, uint64_t remote, uint64_t touched)
{
	const double *limits = totals->thresholds.values;

	return remote && (double)remote >= limits[THRESHOLD_REMOTE_BYTES] &&
	       (double)remote >= limits[THRESHOLD_REMOTE_SHARE] * (double)touched;
}

static uint64_t remote_of(const struct entry *entry)
{
	return entry_amount(entry, COL_REMOTE_BYTES);
}

static uint64_t touched_of(const struct entry *entry)
{
	return entry_amount(entry, COL_FIRST_TOUCH_BYTES);
}

static bool share_label(const struct entry *a, const struct entry *b, enum column_id column)
{
	return row_has(&a->row, column) == row_has(&b->row, column) &&
	       row_integer(&a->row, column) == row_integer(&b->row, column);
}

/* The owner is a process, a thread, or NULL for everything. */
static bool belongs_to(const struct entry *entry, const struct entry *owner)
{
	if (!owner)
		return true;

	const char *recording = row_text(&entry->row, COL_RECORDING);
	const char *owners = row_text(&owner->row, COL_RECORDING);

	return !strcmp(recording ? recording : "", owners ? owners : "") &&
	       share_label(entry, owner, COL_KEY) &&
	       (!row_has(&owner->row, COL_TID) || share_label(entry, owner, COL_TID));
}

static const struct entry *most_remote(const struct tally *tally, const struct entry *owner)
{
	const struct entry *worst = NULL;

	for (const struct entry *entry = tally->entries; entry; entry = entry->hh.next) {
		if (remote_of(entry) > remote_of(worst) && belongs_to(entry, owner))
			worst = entry;
	}
	return worst;
}

static const struct entry *worst_process(const struct totals *totals)
{
	const struct entry *worst = NULL;

	for (const struct entry *process = totals->placement.processes.entries; process;
	     process = process->hh.next) {
		if (is_significant(totals, remote_of(process), touched_of(process)) &&
		    remote_of(process) > remote_of(worst))
			worst = process;
	}
	return worst;
}

/* The nodes over which the flow's thread, from that CPU node, spread evenly; else 0. */
static size_t interleaved_nodes(const struct placement *placement, const struct entry *flow)
{
	double bytes[NODE_LIMIT] = { 0 }, total = 0, least = INFINITY, most = 0;
	size_t count = 0;

	if (!row_has(&flow->row, COL_TID))
		return 0;
	for (const struct entry *other = placement->flows.entries; other; other = other->hh.next) {
		uint64_t node = row_integer(&other->row, COL_PAGE_NODE);

		if (node < NODE_LIMIT && belongs_to(other, flow) &&
		    share_label(other, flow, COL_CPU_NODE)) {
			bytes[node] += (double)touched_of(other);
			total += (double)touched_of(other);
		}
	}
	for (size_t node = 0; node < NODE_LIMIT; node++) {
		if (bytes[node] > INTERLEAVE_LEAST_SHARE * total) {
			least = fmin(least, bytes[node]);
			most = fmax(most, bytes[node]);
			count++;
		}
	}
	return count > 1 && least >= (1 - INTERLEAVE_TOLERANCE) * most ? count : 0;
}

static char *advise(const struct placement *placement, const struct entry *flow)
{
	const char *recording = row_text(&flow->row, COL_RECORDING);
	int64_t cpu = row_integer(&flow->row, COL_CPU_NODE);
	int64_t page = row_integer(&flow->row, COL_PAGE_NODE);
	const struct entry *cpu_node = placement_node(placement, recording, cpu);
	const struct entry *page_node = placement_node(placement, recording, page);
	const char *page_cpus = page_node ? row_text(&page_node->row, COL_CPUS) : NULL;
	size_t spread = interleaved_nodes(placement, flow);

	if (cpu_node && !entry_amount(cpu_node, COL_MEMORY_BYTES))
		return alloc_printf("Node %" PRId64 " has CPUs but no memory, so nothing can be "
				    "local to it. Run the threads that need bandwidth on a node "
				    "that has both (numactl --hardware lists them).",
				    cpu);
	if (spread)
		return alloc_printf("That thread's memory lies evenly over %zu nodes, which looks "
				    "like a deliberate interleave. Keep it for data that all nodes "
				    "share; let each thread touch its own data first, under "
				    "numactl --localalloc.",
				    spread);
	if (page_cpus && !*page_cpus)
		return alloc_printf(
			"Node %" PRId64 " has memory but no CPUs (CXL, HBM or device "
			"memory), so no thread can move to it. If the data is not meant "
			"to be there, check the memory policy and whether node %" PRId64
			" is full (numastat -m).",
			page, cpu);
	if (row_has(&flow->row, COL_PINNED) && !row_boolean(&flow->row, COL_PINNED))
		return alloc_printf("The thread is not pinned to a node. Keep it and its memory "
				    "together (numactl --cpunodebind=%" PRId64 " --membind=%" PRId64
				    "), and check whether node %" PRId64 " is full (numastat -m).",
				    page, page, cpu);
	return alloc_printf(
		"The thread %s node %" PRId64 ", so a memory policy, a cpuset or a full "
		"node sent its pages to node %" PRId64 ". Check /proc/PID/numa_maps and "
		"numastat -m; then use numactl --localalloc, or run it on node %" PRId64 ".",
		row_has(&flow->row, COL_PINNED) ? "is pinned to" : "ran on", cpu, page, page);
}

static char *describe_flow(const struct totals *totals, const struct suspects *suspects)
{
	const struct row *flow = &suspects->flow->row;
	char *nodes =
		alloc_printf("chiefly from CPU node %" PRId64 " to node %" PRId64,
			     row_integer(flow, COL_CPU_NODE), row_integer(flow, COL_PAGE_NODE));
	char *text;

	if (suspects->thread) {
		char *process = words_process(totals, suspects->thread);

		text = alloc_printf("Worst thread: %" PRId64 " of %s, %s remote, %s.",
				    row_integer(&suspects->thread->row, COL_TID), process,
				    words_bytes(remote_of(suspects->thread)).text, nodes);
		free(process);
	} else {
		text = alloc_printf("Many small threads share it, %s.", nodes);
	}
	free(nodes);
	return text;
}

static char *give_evidence(const struct totals *totals, const struct suspects *suspects)
{
	char *flow = describe_flow(totals, suspects);

	if (!suspects->region)
		return flow;

	char *region = words_region(suspects->region);
	char *text = alloc_printf("%s Worst region: %s, %s remote.", flow, region,
				  words_bytes(remote_of(suspects->region)).text);

	free(region);
	free(flow);
	return text;
}

static char *summarise(const struct totals *totals, const struct entry *only, uint64_t remote,
		       uint64_t touched)
{
	char *process = only ? words_process(totals, only) : NULL;
	char *text = alloc_printf("%s of the %s first touched%s%s landed on a remote node (%s).",
				  words_bytes(remote).text, words_bytes(touched).text,
				  process ? " by " : "", process ? process : "",
				  words_share(remote, touched).text);

	free(process);
	return text;
}

static void add_detail(json_t *details, const struct entry *entry, enum column_id column)
{
	if (entry && row_has(&entry->row, column))
		json_object_set_new(details, columns[column].name,
				    json_integer(row_integer(&entry->row, column)));
}

static json_t *list_details(const struct suspects *suspects, uint64_t remote, uint64_t touched)
{
	json_t *details =
		json_pack("{sI sI ss}", "first_touch_bytes", (json_int_t)touched, "remote_bytes",
			  (json_int_t)remote, "host", suspects->flow->row.host);

	add_detail(details, suspects->flow, COL_PID);
	add_detail(details, suspects->flow, COL_TID);
	add_detail(details, suspects->region, COL_REGION);
	add_detail(details, suspects->flow, COL_CPU_NODE);
	add_detail(details, suspects->flow, COL_PAGE_NODE);
	return details;
}

static bool check_first_touches(const struct totals *totals, struct finding *finding)
{
	const struct placement *placement = &totals->placement;
	uint64_t remote = placement->remote_bytes, touched = placement->first_touch_bytes;
	bool overall = is_significant(totals, remote, touched);
	struct suspects suspects = { .process = worst_process(totals) };

	if (!overall && !suspects.process)
		return false;
	suspects.thread = most_remote(&placement->threads, suspects.process);
	suspects.region = most_remote(&placement->regions, suspects.process);
	suspects.flow = most_remote(&placement->flows,
				    suspects.thread ? suspects.thread : suspects.process);
	if (!suspects.flow) {
		/* A full table has dropped that thread's flows. */
		suspects.thread = NULL;
		suspects.flow = most_remote(&placement->flows, NULL);
	}
	if (!suspects.flow)
		return false;

	/* One badly placed rank holds up the others, however well they do. */
	if (!overall) {
		remote = remote_of(suspects.process);
		touched = touched_of(suspects.process);
	}
	finding->summary = summarise(totals, overall ? NULL : suspects.process, remote, touched);
	finding->evidence = give_evidence(totals, &suspects);
	finding->advice = advise(placement, suspects.flow);
	finding->details = list_details(&suspects, remote, touched);
	finding->cost_ns = numa_cost_ns(totals, suspects.flow,
					suspects.process ? share_of(remote_of(suspects.process),
								    touched_of(suspects.process))
							 : share_of(remote, touched));
	if (suspects.process)
		causes_defer(totals, suspects.process, NULL, finding);
	if (suspects.region)
		culprits_tell(totals, (const struct region_total *)suspects.region, true,
			      &finding->evidence, finding->details);
	return true;
}

/* Pages that landed badly are used from afar as a consequence, which needs no second finding. */
void rule_remote_memory(const struct totals *totals, struct findings *findings)
{
	struct finding finding = { .rule = "remote_memory" };

	if (check_first_touches(totals, &finding) || remote_use_check(totals, &finding))
		*findings_add(findings, finding.rule) = finding;
}
