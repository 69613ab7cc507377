/* The rule serial_first_touch: one thread put on its node what threads on several nodes work on. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "analysis/numa/causes.h"
#include "analysis/numa/culprits.h"
#include "analysis/words.h"
#include "model/alloc.h"
#include "model/number_list.h"

/* docs/numa-findings.md explains these. */
#define LEAST_REGION_BYTES (4 << 20)
#define LEAST_LEAD 0.8 /* that of a thread with 90% */

struct team {
	size_t threads, away, unpinned; /* `away` are on other nodes than the memory */
	bool inferred;			/* some are known only by their affinity */
	uint64_t nodes[NODE_MASK_WORDS];
};

struct serial {
	const struct numa_thread *thread;
	const struct region_total *largest;
	int64_t node;
	size_t regions;
	uint64_t bytes;
	struct access_count accesses;
	struct team team;
	bool confirmed;	     /* by accesses */
	double remote_share; /* of all that the process uses */
};

bool region_is_serial(const struct region_total *region)
{
	uint64_t touched = entry_amount(&region->entry, COL_FIRST_TOUCH_BYTES);

	/* A file's cached pages outlive the process, and are not its to place. */
	return touched >= LEAST_REGION_BYTES && touched >= region->entry.weight / 2 &&
	       (double)region->toucher.lead >= LEAST_LEAD * (double)touched &&
	       entry_amount(&region->entry, COL_REMOTE_BYTES) <= touched / 10 &&
	       strcmp(row_text(&region->entry.row, COL_BACKING) ?: "", "file") != 0;
}

static bool is_used_locally(const struct totals *totals, struct access_count count)
{
	const double *limits = totals->thresholds.values;

	return count.samples && (double)count.samples >= limits[THRESHOLD_REMOTE_SAMPLES] &&
	       share_of(count.remote, count.samples) < limits[THRESHOLD_SERIAL_SHARE];
}

static bool is_suspect(const struct totals *totals, const struct region_total *region)
{
	return region_is_serial(region) &&
	       !is_used_locally(totals, region_accesses(&totals->placement, region));
}

/* The thread is that of the largest such region. */
static struct serial gather_regions(const struct totals *totals, const struct numa_process *process)
{
	struct serial serial = { 0 };

	for (size_t i = 0; i < process->region_count; i++)
		if (is_suspect(totals, process->regions[i]) &&
		    (!serial.largest ||
		     process->regions[i]->entry.weight > serial.largest->entry.weight))
			serial.largest = process->regions[i];
	if (!serial.largest)
		return serial;
	serial.node = serial.largest->toucher.node;
	serial.thread = numa_thread_of(process, serial.largest->toucher.tid);
	for (size_t i = 0; i < process->region_count; i++) {
		const struct region_total *region = process->regions[i];
		struct access_count count = region_accesses(&totals->placement, region);

		if (!is_suspect(totals, region) || region->toucher.node != serial.node ||
		    region->toucher.tid != serial.largest->toucher.tid)
			continue;
		serial.regions++;
		serial.bytes = amount_sum(serial.bytes,
					  entry_amount(&region->entry, COL_FIRST_TOUCH_BYTES));
		serial.accesses.samples = amount_sum(serial.accesses.samples, count.samples);
		serial.accesses.remote = amount_sum(serial.accesses.remote, count.remote);
	}
	return serial;
}

/* OpenMP pins its threads, the first one too, and leaves them the name that they inherit. */
static bool is_pinned_alike(const struct numa_thread *thread, const struct numa_thread *first)
{
	return thread->pinned && first->pinned &&
	       !strcmp(numa_thread_text(thread, COL_NAME), numa_thread_text(first, COL_NAME));
}

static struct team find_team(const struct numa_process *process, const struct serial *serial)
{
	struct team team = { 0 };

	for (size_t i = 0; i < process->thread_count; i++) {
		const struct numa_thread *thread = &process->threads[i];
		bool alike = !process->is_profiled && is_pinned_alike(thread, serial->thread);

		if (thread->node == NO_NODE || !(thread->works || alike))
			continue;
		team.threads++;
		team.away += thread->node != serial->node;
		team.unpinned += thread->unpinned;
		team.inferred |= !thread->works;
		team.nodes[thread->node / 64] |= 1ULL << thread->node % 64;
	}
	return team;
}

/* Under a policy or a cpuset that picks the node, it does not matter who touches first. */
static bool placed_by_touch(const struct numa_thread *thread)
{
	const char *policy = numa_thread_text(thread, COL_POLICY);
	uint64_t allowed[NODE_MASK_WORDS] = { 0 };

	number_list_to_mask(numa_thread_text(thread, COL_ALLOWED_NODES), allowed, NODE_MASK_WORDS);
	return mask_count(allowed, NODE_MASK_WORDS) != 1 &&
	       (!*policy || !strcmp(policy, "default") || !strcmp(policy, "local"));
}

/* What the other threads first touched on other nodes, they likely use there. */
static uint64_t bytes_elsewhere(const struct numa_process *process, int64_t home, uint64_t *all)
{
	uint64_t elsewhere = 0;

	for (size_t i = 0; i < process->thread_count; i++) {
		*all = amount_sum(*all, process->threads[i].bytes);
		if (process->threads[i].node != home)
			elsewhere = amount_sum(elsewhere, process->threads[i].bytes);
	}
	return elsewhere;
}

static bool judge(const struct totals *totals, const struct numa_process *process,
		  struct serial *serial)
{
	const double *limits = totals->thresholds.values;

	*serial = gather_regions(totals, process);
	if (!serial->thread || (double)serial->bytes < limits[THRESHOLD_SERIAL_BYTES] ||
	    !placed_by_touch(serial->thread) || is_used_locally(totals, serial->accesses))
		return false;

	struct team team = serial->team = find_team(process, serial);
	uint64_t all = 0, elsewhere = bytes_elsewhere(process, serial->node, &all);

	if (mask_count(team.nodes, NODE_MASK_WORDS) < 2)
		return false;
	serial->confirmed = serial->accesses.remote &&
			    (double)serial->accesses.remote >= limits[THRESHOLD_REMOTE_SAMPLES];
	if (serial->confirmed) {
		serial->remote_share = share_of(serial->accesses.remote, serial->accesses.samples) *
				       share_of(serial->bytes, all);
		return true;
	}
	/* Threads that each fill a buffer of their own leave as much on a node as they need there.
	 */
	serial->remote_share = share_of(team.away, team.threads) - share_of(elsewhere, all);
	return serial->bytes >= all / 2 && serial->remote_share > 0 &&
	       serial->remote_share >= limits[THRESHOLD_SERIAL_SHARE];
}

bool has_serial_first_touch(const struct totals *totals, const struct numa_process *process)
{
	struct serial serial;

	return judge(totals, process, &serial);
}

static char *tell_use(const struct totals *totals, const struct serial *serial)
{
	if (serial->confirmed)
		return alloc_printf(
			"~%s of %s sampled accesses were remote, by %s.",
			words_share(serial->accesses.remote, serial->accesses.samples).text,
			words_count(serial->accesses.samples).text,
			totals->placement.by_pmu ? "the PMU" : "hinting faults");
	return alloc_printf(
		"That those threads use it is inferred%s; access samples (--access pmu, "
		"or NUMA balancing) would show it.",
		serial->team.inferred ? " from their affinities" : "");
}

static void describe(const struct totals *totals, const struct numa_process *process,
		     const struct serial *serial, struct finding *finding)
{
	const struct entry *largest = &serial->largest->entry;
	char *name = words_process(totals, &process->entry), *region = words_region(largest);
	char *nodes = number_list_from_mask(serial->team.nodes, NODE_MASK_WORDS);
	char *use = tell_use(totals, serial);

	finding->summary =
		alloc_printf("One thread of %s first touched %s, which put it on node "
			     "%" PRId64 ", but %zu of its %zu working threads run%s elsewhere.",
			     name, words_bytes(serial->bytes).text, serial->node, serial->team.away,
			     serial->team.threads, serial->team.away == 1 ? "s" : "");
	finding->evidence =
		alloc_printf("The threads are on nodes %s. %s Largest of %zu region%s: %s, %s.",
			     nodes, use, serial->regions, serial->regions == 1 ? "" : "s", region,
			     words_bytes(largest->weight).text);
	finding->advice = alloc_printf(
		"A page lands on the node of the thread that touches it first. Initialise the data "
		"in parallel, with the threads and schedule that use it%s. If all threads use all "
		"of it, interleave it (numactl --interleave=all).",
		serial->team.unpinned ? ", and pin them (OMP_PROC_BIND=spread OMP_PLACES=cores)"
				      : "");
	finding->details = json_pack(
		"{sI sI sI sI sI sI sI ss sb}", "tid", (json_int_t)serial->thread->tid, "node",
		(json_int_t)serial->node, "bytes", (json_int_t)serial->bytes, "regions",
		(json_int_t)serial->regions, "region",
		(json_int_t)row_integer(&largest->row, COL_REGION), "threads",
		(json_int_t)serial->team.threads, "remote_threads", (json_int_t)serial->team.away,
		"thread_nodes", nodes, "confirmed", serial->confirmed);
	if (serial->confirmed)
		json_object_update_new(
			finding->details,
			json_pack("{sI sI}", "accesses", (json_int_t)serial->accesses.samples,
				  "remote_accesses", (json_int_t)serial->accesses.remote));
	culprits_tell(totals, serial->largest, false, &finding->evidence, finding->details);
	if (!json_object_get(finding->details, "touched_at")) {
		char *before = finding->evidence;

		finding->evidence =
			alloc_printf("%s The stacks source would name the line.", before);
		free(before);
	}
	free(use);
	free(nodes);
	free(region);
	free(name);
}

void rule_serial_first_touch(const struct totals *totals, struct findings *findings)
{
	struct tally processes = numa_processes(totals);
	struct serial serial, worst = { 0 };
	struct blame blame = { 0 };

	for (const struct entry *entry = processes.entries; entry; entry = entry->hh.next) {
		const struct numa_process *process = (const struct numa_process *)entry;

		if (judge(totals, process, &serial) &&
		    !has_wrong_device_node(totals, &processes, process) &&
		    blame_add(&blame, process, numa_cost_ns(totals, entry, serial.remote_share),
			      serial.bytes))
			worst = serial;
	}
	if (worst.largest) {
		struct finding *finding = findings_add(findings, "serial_first_touch");

		describe(totals, blame.worst, &worst, finding);
		blame_tell(&blame, finding);
	}
	tally_clear(&processes);
}
