/*
 * The counters source: perf counters of each process that has steps, read at its boundaries.
 *
 * BPF can read only a counter of the current thread that nothing inherits, so each boundary wakes
 * user space to read them. A step gets counts only if both its readings came in time.
 */
#include <dirent.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "bpf/steps.h"
#include "model/alloc.h"
#include "model/clock.h"
#include "source/counters/meter.h"
#include "source/ledger.h"
#include "source/source.h"

#define LAGS_A_STEP 20 /* a reading may be late by this part of the step */
#define MAX_OPENINGS 8
#define MAX_DESCRIPTORS 65536

enum trouble {
	TROUBLE_OPENING,
	TROUBLE_THREADS,
	TROUBLE_DESCRIPTORS,
	TROUBLE_OWN_EVENTS,
	TROUBLE_SHARED_PMU,
};

/* A reading, and the boundary that it stands for. */
struct mark {
	struct reading reading;
	int64_t boundary_ns, lag_ns;
	uint32_t epoch; /* that began there; 0 for no mark */
};

/* A process that has steps. */
struct watch {
	uint32_t key;
	int pid;
	struct meter *meter; /* NULL once it is given up */
	unsigned int counters, openings;
	struct mark mark;
	int64_t mark_ends_ns; /* the end of the step that began at the mark, once that is known */
	int64_t latest_boundary_ns, read_ns, cheapest_read_ns;
	UT_hash_handle hh;
};

struct counters {
	struct trace *trace;
	struct watch *watches;
	unsigned int supported;
	unsigned int told; /* a bit for each trouble */
	size_t spare_descriptors;
};

static const enum step_counter step_counters[COUNTER_COUNT] = {
	[COUNTER_TASK_CLOCK] = STEP_TASK_CLOCK_NS,
	[COUNTER_CONTEXT_SWITCHES] = STEP_CONTEXT_SWITCHES,
	[COUNTER_CPU_MIGRATIONS] = STEP_CPU_MIGRATIONS,
	[COUNTER_CYCLES] = STEP_CYCLES,
	[COUNTER_INSTRUCTIONS] = STEP_INSTRUCTIONS,
	[COUNTER_NODE_MISSES] = STEP_NODE_MISSES,
};

/* Each trouble is told once, of the first process that has it. */
static void tell(struct counters *counters, const struct watch *watch, enum trouble trouble,
		 const char *detail)
{
	static const char *const texts[] = {
		[TROUBLE_OPENING] = "has no counters, which the kernel refused: ",
		[TROUBLE_THREADS] = "has no counters: it started threads each time that they were "
				    "being opened",
		[TROUBLE_DESCRIPTORS] = "has too many threads for all its counters; raise "
					"stepscope's hard limit on open files (ulimit -Hn)",
		[TROUBLE_OWN_EVENTS] = "uses perf events itself, so the PMU is left to it and its "
				       "steps have no cycles, instructions or node misses",
		[TROUBLE_SHARED_PMU] =
			"ran where the PMU could not hold all events, so stepscope has let go of "
			"it. Another user's counts may have been multiplexed until now; "
			"-s -counters avoids that",
	};

	if (!(counters->told >> trouble & 1))
		trace_note(counters->trace, "counters", "process %d %s%s", watch->pid,
			   texts[trouble], detail);
	counters->told |= 1U << trouble;
}

static bool holds_perf_events(int pid)
{
	static const char wanted[] = "anon_inode:[perf_event]";
	char path[32], link[sizeof(wanted)];
	bool found = false;

	snprintf(path, sizeof(path), "/proc/%d/fd", pid);

	DIR *descriptors = opendir(path);

	if (!descriptors)
		return false;
	for (struct dirent *each; !found && (each = readdir(descriptors));)
		found = readlinkat(dirfd(descriptors), each->d_name, link, sizeof(link)) ==
				sizeof(wanted) - 1 &&
			memcmp(link, wanted, sizeof(wanted) - 1) == 0;
	closedir(descriptors);
	return found;
}

static void close_meter(struct watch *watch)
{
	meter_close(watch->meter);
	watch->meter = NULL;
	watch->mark.epoch = 0;
}

static void open_meter(struct counters *counters, struct watch *watch)
{
	close_meter(watch);
	if (++watch->openings > MAX_OPENINGS) {
		tell(counters, watch, TROUBLE_THREADS, "");
		return;
	}
	for (;;) {
		watch->meter =
			meter_open(watch->pid, watch->counters, &counters->spare_descriptors);
		if (watch->meter || errno == ESRCH)
			return;
		if (errno == EMFILE)
			tell(counters, watch, TROUBLE_DESCRIPTORS, "");
		else if (watch->counters == SOFTWARE_COUNTERS)
			tell(counters, watch, TROUBLE_OPENING, strerror(errno));
		if (watch->counters == SOFTWARE_COUNTERS)
			return;
		watch->counters = SOFTWARE_COUNTERS;
	}
}

static struct watch *find_watch(const struct counters *counters, const struct process *process)
{
	struct watch *watch;

	HASH_FIND(hh, counters->watches, &process->key, sizeof(process->key), watch);
	return watch;
}

static struct watch *add_watch(struct counters *counters, const struct process *process)
{
	struct watch *watch = alloc_zeroed(1, sizeof(*watch));

	watch->key = process->key;
	watch->pid = process->pid;
	watch->counters = counters->supported;
	HASH_ADD(hh, counters->watches, key, sizeof(watch->key), watch);
	if (watch->counters & PMU_COUNTERS && holds_perf_events(watch->pid)) {
		watch->counters = SOFTWARE_COUNTERS;
		tell(counters, watch, TROUBLE_OWN_EVENTS, "");
	}
	open_meter(counters, watch);
	return watch;
}

static void drop_watch(struct counters *counters, struct watch *watch)
{
	HASH_REMOVE(counters->watches, watch);
	meter_close(watch->meter);
	free(watch);
}

static void take_reading(struct counters *counters, struct watch *watch, struct reading *reading)
{
	int64_t before_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);

	meter_read(watch->meter, reading);
	watch->read_ns = monotonic_ns();

	int64_t cost_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID) - before_ns;

	if (!watch->cheapest_read_ns || cost_ns < watch->cheapest_read_ns)
		watch->cheapest_read_ns = cost_ns;
	if (watch->counters & PMU_COUNTERS & ~reading->known) {
		watch->counters = SOFTWARE_COUNTERS;
		tell(counters, watch, TROUBLE_SHARED_PMU, "");
	}
}

static struct mark take_mark(struct counters *counters, struct watch *watch, int64_t boundary_ns,
			     uint32_t epoch)
{
	struct mark mark = { .boundary_ns = boundary_ns, .epoch = epoch };

	take_reading(counters, watch, &mark.reading);
	mark.lag_ns = watch->read_ns - boundary_ns;
	return mark;
}

static void count_step(struct ledger *ledger, struct process *process, const struct mark *start,
		       const struct mark *end)
{
	int64_t lag_ns = start->lag_ns > end->lag_ns ? start->lag_ns : end->lag_ns;

	if (!start->epoch)
		return;
	ledger_count(ledger, process, start->epoch, STEP_COUNTERS_LAG_NS, (uint64_t)lag_ns);
	if (lag_ns * LAGS_A_STEP > end->boundary_ns - start->boundary_ns)
		return;
	for (int i = 0; i < COUNTER_COUNT; i++)
		if (end->reading.known >> i & 1 &&
		    end->reading.values[i] >= start->reading.values[i])
			ledger_count(ledger, process, start->epoch, step_counters[i],
				     end->reading.values[i] - start->reading.values[i]);
}

/* A reading interrupts each CPU that runs the job, so none is taken that is unlikely to serve. */
static bool is_worth_reading(const struct watch *watch, const struct process *process,
			     const struct boundary_record *boundary)
{
	int64_t time_ns = (int64_t)boundary->time_ns;
	int64_t allowed_ns = (time_ns - watch->latest_boundary_ns) / LAGS_A_STEP;

	return watch->cheapest_read_ns <= allowed_ns &&
	       (process->shared->epoch == boundary->epoch ||
		monotonic_ns() - time_ns <= allowed_ns);
}

static void pass_boundary(struct counters *counters, struct watch *watch, struct process *process,
			  const struct boundary_record *boundary)
{
	int64_t time_ns = (int64_t)boundary->time_ns;
	struct mark mark = { 0 };

	if (watch->meter && !meter_is_whole(watch->meter) && watch->latest_boundary_ns)
		open_meter(counters, watch);
	if (watch->meter && meter_is_whole(watch->meter) &&
	    is_worth_reading(watch, process, boundary)) {
		mark = take_mark(counters, watch, time_ns, boundary->epoch);
		if (watch->mark_ends_ns == time_ns)
			count_step(counters->trace->ledger, process, &watch->mark, &mark);
	}
	watch->mark = mark;
	watch->latest_boundary_ns = time_ns;
	if (!boundary->epoch && process->shared->window == WINDOW_CLOSED)
		close_meter(watch);
}

/* A step's record is never lost, and comes just before that of the boundary which ends it. */
static void on_record(void *state, struct process *process, const struct record *record,
		      size_t size)
{
	const struct step_record *step = (const struct step_record *)record;
	struct counters *counters = state;
	struct watch *watch = find_watch(counters, process);

	(void)size;
	if (process->ended)
		return;
	if (record->type == RECORD_BOUNDARY)
		pass_boundary(counters, watch ? watch : add_watch(counters, process), process,
			      (const struct boundary_record *)record);
	else if (watch && step->group.epoch == watch->mark.epoch)
		watch->mark_ends_ns = (int64_t)step->group.end_ns;
}

static void process_ended(void *state, struct process *process)
{
	struct counters *counters = state;
	struct watch *watch = find_watch(counters, process);

	if (!watch)
		return;
	if (watch->mark.epoch && watch->mark.epoch == process->end_epoch) {
		struct mark end = take_mark(counters, watch, process->end_ns, 0);

		count_step(counters->trace->ledger, process, &watch->mark, &end);
	}
	drop_watch(counters, watch);
}

/* Only a reading shows that the PMU is being shared, and that must not wait for a long step. */
static void sweep(void *state)
{
	struct counters *counters = state;
	struct reading reading;

	for (struct watch *each = counters->watches; each; each = each->hh.next)
		if (each->meter && each->counters & PMU_COUNTERS &&
		    monotonic_ns() - each->read_ns >= NS_PER_S)
			take_reading(counters, each, &reading);
}

static void stop(void *state)
{
	struct counters *counters = state;

	while (counters->watches)
		drop_watch(counters, counters->watches);
	free(counters);
}

/* Tries each of the PMU's counters on this thread. */
static unsigned int find_supported(void)
{
	unsigned int supported = SOFTWARE_COUNTERS;

	for (int i = COUNTER_CYCLES; i < COUNTER_COUNT; i++) {
		struct perf_counter *counter = perf_counter_open(i, 0);

		if (counter)
			supported |= 1U << i;
		perf_counter_close(counter);
	}
	return supported;
}

static void describe(unsigned int supported, struct source_status *status)
{
	bool has_pmu = supported >> COUNTER_CYCLES & 1 && supported >> COUNTER_INSTRUCTIONS & 1;

	*status = (struct source_status){ "perf", { "steps that were read over 5% late" } };
	if (!has_pmu)
		status->blind[1] = "cycles, instructions and node misses, for want of a PMU";
	else if (!(supported >> COUNTER_NODE_MISSES & 1))
		status->blind[1] = "node misses, which this PMU does not count";
}

static void *start(struct trace *trace, enum method method, struct source_status *status)
{
	struct counters *counters = alloc_zeroed(1, sizeof(*counters));
	struct rlimit files = { 0 };

	(void)method;
	getrlimit(RLIMIT_NOFILE, &files);
	counters->trace = trace;
	counters->supported = find_supported();
	/* The other half is for probes, without which there are no steps. */
	counters->spare_descriptors =
		files.rlim_cur / 2 < MAX_DESCRIPTORS ? files.rlim_cur / 2 : MAX_DESCRIPTORS;
	describe(counters->supported, status);
	tracker_control(trace->tracker)->wakes_at_steps = 1;
	return counters;
}

static const char *check(const struct trace_settings *settings)
{
	if (calls_source.check(settings))
		return "nothing marks a step";
	return perf_counter_absence();
}

const struct source counters_source = {
	.name = "counters",
	.adds_to_steps = true,
	.records = 1 << RECORD_STEP | 1 << RECORD_BOUNDARY,
	.check = check,
	.start = start,
	.process_ended = process_ended,
	.event = on_record,
	.sweep = sweep,
	.stop = stop,
};
