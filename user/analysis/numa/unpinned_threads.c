/* The rule unpinned_threads: threads may run on several nodes, and leave their memory behind. */
#include <inttypes.h>
#include <stdlib.h>
#include <sys/param.h>

#include "analysis/numa/causes.h"
#include "analysis/numa/culprits.h"
#include "analysis/words.h"
#include "model/alloc.h"

/* docs/numa-findings.md explains these. */
#define MOVED_SHARE 0.1
#define HOME_BYTES (4 << 20)

struct drift {
	size_t threads, moved; /* that work and are not pinned; of those, seen on several nodes */
	size_t workers;
	const struct numa_thread *worst;
	uint64_t touched, strayed; /* the latter from other nodes than each thread's usual one */
	uint64_t worst_strayed, balanced, memory;
	struct access_count accesses; /* of the threads that moved */
	bool by_touches, by_accesses, by_balancing;
	double remote_share;
};

static void add_thread(struct drift *drift, const struct numa_thread *thread)
{
	const struct node_activity *filled = thread->activity->nodes; /* where it touched most */
	uint64_t bytes = 0, most_samples = 0, remote = 0;

	for (size_t i = 0; i < thread->activity->node_count; i++) {
		const struct node_activity *node = &thread->activity->nodes[i];

		bytes = amount_sum(bytes, node->unpinned_bytes);
		remote = amount_sum(remote, node->remote_samples);
		most_samples = MAX(most_samples, node->samples);
		if (node->unpinned_bytes > filled->unpinned_bytes)
			filled = node;
	}

	uint64_t strayed = bytes - filled->unpinned_bytes;
	uint64_t at_home = filled->unpinned_bytes >= HOME_BYTES ? filled->samples : most_samples;

	drift->threads++;
	drift->strayed = amount_sum(drift->strayed, strayed);
	if (share_of(thread->samples - at_home, thread->samples) < MOVED_SHARE &&
	    (bytes < HOME_BYTES || share_of(strayed, bytes) < MOVED_SHARE))
		return;
	drift->moved++;
	drift->accesses.samples = amount_sum(drift->accesses.samples, thread->samples);
	drift->accesses.remote = amount_sum(drift->accesses.remote, remote);
	if (!drift->worst || strayed > drift->worst_strayed) {
		drift->worst = thread;
		drift->worst_strayed = strayed;
	}
}

static bool judge(const struct totals *totals, const struct numa_process *process,
		  struct drift *drift)
{
	const struct process_activity *seen = (const struct process_activity *)tally_find(
		&totals->locality.activity.processes, &process->entry.row);
	const double *limits = totals->thresholds.values;
	double least_bytes = limits[THRESHOLD_UNPINNED_BYTES];
	double least_share = limits[THRESHOLD_UNPINNED_SHARE];
	uint64_t samples = 0;

	*drift = (struct drift){ .balanced = seen->balanced_bytes };
	for (size_t i = 0; i < process->thread_count; i++) {
		const struct numa_thread *thread = &process->threads[i];

		drift->touched = amount_sum(drift->touched, thread->bytes);
		samples = amount_sum(samples, thread->samples);
		drift->workers += thread->works;
		if (thread->works && thread->unpinned && thread->activity &&
		    thread->activity->node_count)
			add_thread(drift, thread);
	}
	if (!drift->moved)
		return false;
	drift->memory = locality_memory(&totals->locality, &process->entry).total_bytes;

	double strayed = share_of(drift->strayed, drift->touched);
	double remote = share_of(drift->accesses.remote, samples);
	double balanced = share_of(drift->balanced, drift->memory);
	bool sampled = samples && (double)samples >= limits[THRESHOLD_REMOTE_SAMPLES];

	drift->by_accesses = (double)drift->memory >= least_bytes && remote >= least_share &&
			     (double)drift->accesses.remote >= limits[THRESHOLD_REMOTE_SAMPLES];
	drift->by_balancing = (double)drift->balanced >= least_bytes && balanced >= least_share;
	/* Buffers that are used and freed between two moves are local all the same. */
	drift->by_touches = (double)drift->strayed >= least_bytes && strayed >= least_share &&
			    (!sampled || remote >= least_share);
	drift->remote_share = sampled ? remote : strayed;
	return drift->by_touches || drift->by_accesses || drift->by_balancing;
}

bool has_unpinned_threads(const struct totals *totals, const struct numa_process *process)
{
	struct drift drift;

	return judge(totals, process, &drift);
}

/* Appends `sentence` to `*text`, and frees it. */
static void append(char **text, char *sentence)
{
	char *before = *text;

	*text = alloc_printf("%s %s", before, sentence);
	free(sentence);
	free(before);
}

static const struct region_total *largest_region(const struct numa_process *process, int64_t tid)
{
	const struct region_total *largest = NULL;

	for (size_t i = 0; i < process->region_count; i++)
		if (process->regions[i]->toucher.tid == tid &&
		    (!largest || process->regions[i]->entry.weight > largest->entry.weight))
			largest = process->regions[i];
	return largest;
}

static void give_evidence(const struct totals *totals, const struct numa_process *process,
			  const struct drift *drift, struct finding *finding)
{
	const struct region_total *region = largest_region(process, drift->worst->tid);
	const char *cpus = numa_thread_text(drift->worst, COL_CPUS);

	finding->evidence = alloc_printf("Thread %" PRId64 " may run on %s%s.", drift->worst->tid,
					 *cpus ? "CPUs " : "several nodes", cpus);
	if (drift->by_touches)
		append(&finding->evidence,
		       alloc_printf(
			       "%s of the %s first touched (%s) lies off its thread's usual node.",
			       words_bytes(drift->strayed).text, words_bytes(drift->touched).text,
			       words_share(drift->strayed, drift->touched).text));
	if (drift->by_accesses)
		append(&finding->evidence,
		       alloc_printf(
			       "~%s of the moved threads' %s sampled accesses were remote.",
			       words_share(drift->accesses.remote, drift->accesses.samples).text,
			       words_count(drift->accesses.samples).text));
	if (drift->by_balancing)
		append(&finding->evidence, alloc_printf("NUMA balancing moved %s after them.",
							words_bytes(drift->balanced).text));
	if (!region)
		return;

	char *name = words_region(&region->entry);

	append(&finding->evidence, alloc_printf("The thread's largest region: %s, %s.", name,
						words_bytes(region->entry.weight).text));
	culprits_tell(totals, region, false, &finding->evidence, finding->details);
	free(name);
}

static char *advise(const struct totals *totals, const struct numa_process *process,
		    const struct drift *drift)
{
	const struct entry *described = tally_find(&totals->processes, &process->entry.row);
	int64_t node = drift->worst->node;

	if (described && row_has(&described->row, COL_RANK))
		return alloc_string("Bind each rank to CPUs of one node (srun --cpu-bind=cores, or "
				    "mpirun --map-by numa --bind-to numa).");
	if (drift->workers > 1 || !numa_node_is_whole(totals, &process->entry, node))
		return alloc_string(
			"Pin each thread before it touches its data (OMP_PROC_BIND=spread "
			"OMP_PLACES=cores, or pthread_setaffinity_np). If the process "
			"fits on one node, bind it there (numactl --cpunodebind=NODE).");
	return alloc_printf("Keep the process on one node: numactl --cpunodebind=%" PRId64
			    " COMMAND, or srun --cpu-bind=cores.",
			    node);
}

static void describe(const struct totals *totals, const struct numa_process *process,
		     const struct drift *drift, struct finding *finding)
{
	char *name = words_process(totals, &process->entry);
	bool one = drift->moved == 1;

	finding->summary = alloc_printf(
		"%zu working thread%s of %s %s not pinned, and moved between "
		"nodes, away from %s memory.",
		drift->moved, one ? "" : "s", name, one ? "is" : "are", one ? "its" : "their");
	finding->advice = advise(totals, process, drift);
	finding->details =
		json_pack("{sI sI sI sI sI}", "tid", (json_int_t)drift->worst->tid, "threads",
			  (json_int_t)drift->threads, "moved_threads", (json_int_t)drift->moved,
			  "first_touch_bytes", (json_int_t)drift->touched, "strayed_bytes",
			  (json_int_t)drift->strayed);
	if (drift->balanced)
		json_object_set_new(finding->details, "balanced_bytes",
				    json_integer((json_int_t)drift->balanced));
	if (drift->accesses.samples)
		json_object_update_new(
			finding->details,
			json_pack("{sI sI}", "accesses", (json_int_t)drift->accesses.samples,
				  "remote_accesses", (json_int_t)drift->accesses.remote));
	give_evidence(totals, process, drift, finding);
	free(name);
}

void rule_unpinned_threads(const struct totals *totals, struct findings *findings)
{
	struct tally processes = numa_processes(totals);
	struct drift drift, worst = { 0 };
	struct blame blame = { 0 };

	for (const struct entry *entry = processes.entries; entry; entry = entry->hh.next) {
		const struct numa_process *process = (const struct numa_process *)entry;

		if (judge(totals, process, &drift) && !has_serial_first_touch(totals, process) &&
		    !has_wrong_device_node(totals, &processes, process) &&
		    blame_add(&blame, process, numa_cost_ns(totals, entry, drift.remote_share),
			      drift.strayed))
			worst = drift;
	}
	if (worst.worst) {
		struct finding *finding = findings_add(findings, "unpinned_threads");

		describe(totals, blame.worst, &worst, finding);
		blame_tell(&blame, finding);
	}
	tally_clear(&processes);
}
