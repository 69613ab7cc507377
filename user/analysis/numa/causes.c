/* What the NUMA rules ask of one another, so that a cause is advised on and costed only once. */
#include "analysis/numa/causes.h"

#include <stdlib.h>

#include "analysis/words.h"
#include "model/alloc.h"

static void refer(struct finding *finding, const char *rule, const char *reason)
{
	free(finding->advice);
	finding->advice = alloc_printf("%s: follow the advice of %s.", reason, rule);
	finding->cost_ns = 0;
	json_object_set_new(finding->details, "caused_by", json_string(rule));
}

static void defer(const struct totals *totals, const struct tally *processes,
		  const struct numa_process *process, const struct region_total *used,
		  struct finding *finding)
{
	if (has_wrong_device_node(totals, processes, process)) {
		refer(finding, "wrong_device_node",
		      "Threads and memory belong on the device's node");
	} else if (used && has_serial_first_touch(totals, process)) {
		if (region_is_serial(used))
			refer(finding, "serial_first_touch", "One thread initialised it");
	} else if (used && has_unpinned_threads(totals, process)) {
		refer(finding, "unpinned_threads", "The threads are not pinned");
	}
}

void causes_defer(const struct totals *totals, const struct entry *of_process,
		  const struct region_total *used, struct finding *finding)
{
	struct tally processes = numa_processes(totals);
	const struct entry *process = tally_find(&processes, &of_process->row);

	if (process)
		defer(totals, &processes, (const struct numa_process *)process, used, finding);
	tally_clear(&processes);
}

bool blame_add(struct blame *blame, const struct numa_process *process, uint64_t cost_ns,
	       uint64_t bytes)
{
	if (blame->processes++ &&
	    (cost_ns < blame->cost_ns || (cost_ns == blame->cost_ns && bytes <= blame->bytes)))
		return false;
	blame->worst = process;
	blame->cost_ns = cost_ns;
	blame->bytes = bytes;
	return true;
}

/* Processes run side by side, so the job loses what the worst one does. */
void blame_tell(const struct blame *blame, struct finding *finding)
{
	const struct row *row = &blame->worst->entry.row;
	char *before = finding->summary;

	finding->cost_ns = blame->cost_ns;
	json_object_set_new(finding->details, "host", json_string(row->host));
	json_object_set_new(finding->details, "pid", json_integer(row_integer(row, COL_PID)));
	json_object_set_new(finding->details, "processes",
			    json_integer((json_int_t)blame->processes));
	if (blame->processes == 1)
		return;
	finding->summary = alloc_printf("%s Likewise in %s more process%s.", before,
					words_count(blame->processes - 1).text,
					blame->processes == 2 ? "" : "es");
	free(before);
}
