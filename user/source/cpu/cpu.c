/* The cpu source: sampled stacks of running threads, and the time that threads sleep by stack. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "bpf/cpu.skel.h"
#include "bpf/sleepers.skel.h"
#include "model/alloc.h"
#include "model/clock.h"
#include "source/cpu/profile.h"
#include "source/cpu/timers.h"

#define DEFAULT_SAMPLE_RATE 99 /* out of step with what a job does at round rates */
#define SWEEP_PASSES 8
#define LAST_SWEEP_PASSES 4096
#define STEPS_KEPT_NS (5 * NS_PER_S) /* before a sweep, for what a full ring has delayed */

struct cpu {
	struct trace *trace;
	struct cpu_bpf *bpf;
	struct sleepers_bpf *sleepers; /* NULL where the kernel rejected it */
	struct timers *timers;
	struct timelines *timelines;
	struct profile *profile;
	int64_t began_ns;
	bool timer_failed;
};

static void on_event(void *state, struct process *process, const struct record *record, size_t size)
{
	(void)process, (void)size;
	timelines_add(((struct cpu *)state)->timelines, record);
}

static void on_ended(void *state, struct process *process)
{
	timelines_end(((struct cpu *)state)->timelines, process->key, process->end_ns);
}

static void on_forgotten(void *state, struct process *process)
{
	timelines_forget(((struct cpu *)state)->timelines, process->key);
}

static void on_entry(void *state, const struct news *news)
{
	struct cpu *cpu = state;

	if (news->entry.unit == UNIT_CPU_SAMPLES)
		profile_add_sample(cpu->profile, news);
	else if (cpu->began_ns)
		profile_add_sleep(cpu->profile, news, cpu->began_ns,
				  tracker_stopped_ns(cpu->trace->tracker));
}

static void sweep_sleeps(struct cpu *cpu, int64_t until_ns)
{
	struct tracker *tracker = cpu->trace->tracker;
	struct cpu_bpf__bss *found = cpu->bpf->bss;
	bool is_last = tracker_stopped_ns(tracker) != INT64_MAX;

	found->swept_until_ns = (uint64_t)until_ns;
	for (int pass = 0; pass < (is_last ? LAST_SWEEP_PASSES : SWEEP_PASSES); pass++) {
		found->swept_left = found->swept_stackless = 0;
		program_iterate(cpu->bpf->progs.sweep, 0, NULL);
		if (!found->swept_left)
			break;
		tracker_drain(tracker);
	}
	if (found->swept_stackless && cpu->sleepers && cpu->trace->stacks && !is_last)
		program_iterate(cpu->sleepers->progs.take_stacks, 0, NULL);
}

/* Finds the threads that are asleep already. */
static void begin(void *state)
{
	struct cpu *cpu = state;

	cpu->began_ns = cpu->trace->interval_end_ns;
	sweep_sleeps(cpu, cpu->began_ns);
}

static void sweep(void *state)
{
	struct cpu *cpu = state;

	sweep_sleeps(cpu, monotonic_ns());

	int error = timers_renew(cpu->timers);

	if (error && !cpu->timer_failed)
		trace_note(cpu->trace, "cpu",
			   "a CPU that has come online is not sampled: %s; attach again",
			   strerror(error));
	cpu->timer_failed |= error != 0;
}

static void swept(void *state, int64_t until_ns)
{
	struct cpu *cpu = state;

	timelines_trim(cpu->timelines, until_ns - STEPS_KEPT_NS);
	profile_tick(cpu->profile);
}

static void collect(void *state)
{
	profile_collect(((struct cpu *)state)->profile);
}

static uint64_t missed(void *state)
{
	struct cpu *cpu = state;

	return programs_missed(cpu->bpf->obj) + cpu->bpf->bss->missed_wakeups;
}

static void stop(void *state)
{
	struct cpu *cpu = state;

	timers_stop(cpu->timers);
	sleepers_bpf__destroy(cpu->sleepers);
	cpu_bpf__destroy(cpu->bpf);
	profile_free(cpu->profile);
	timelines_free(cpu->timelines);
	free(cpu);
}

static struct sleepers_bpf *load_sleepers(struct tracker *tracker, enum method method,
					  bool with_python)
{
	struct sleepers_bpf *bpf = sleepers_bpf__open();

	if (bpf)
		bpf->rodata->with_python = with_python;
	if (bpf && tracker_load_source(tracker, bpf->skeleton, method) == 0)
		return bpf;
	sleepers_bpf__destroy(bpf);
	return NULL;
}

static void *start(struct trace *trace, enum method method, struct source_status *status)
{
	uint32_t rate = trace->settings->sample_rate;
	uint64_t period_ns = NS_PER_S / (rate ? rate : DEFAULT_SAMPLE_RATE);
	struct cpu *cpu = alloc_zeroed(1, sizeof(*cpu));

	cpu->trace = trace;
	cpu->bpf = cpu_bpf__open();

	int error =
		cpu->bpf ? -tracker_load_source(trace->tracker, cpu->bpf->skeleton, method) : errno;

	if (!error)
		cpu->timers = timers_start(cpu->bpf->progs.on_timer, period_ns);
	if (!cpu->timers) {
		error = error ? error : errno;
		stop(cpu);
		errno = error;
		return NULL;
	}

	const char *blind = NULL;

	cpu->sleepers = load_sleepers(trace->tracker, method, true);
	if (!cpu->sleepers) {
		cpu->sleepers = load_sleepers(trace->tracker, method, false);
		blind = cpu->sleepers
				? "the Python frames of threads that were asleep at the attach"
				: "the stacks of threads that were asleep at the attach";
	}
	cpu->timelines = timelines_new(trace->settings);
	cpu->profile = profile_new(trace, cpu->timelines, period_ns);
	*status = (struct source_status){
		"timer",
		{ "kernel code that runs with interrupts off", blind },
	};
	return cpu;
}

const struct source cpu_source = {
	.name = "cpu",
	.takes_stacks = true,
	.on_request = true,
	.records = 1 << RECORD_STEP | 1 << RECORD_BOUNDARY,
	.units = 1 << UNIT_CPU_SAMPLES | 1 << UNIT_WAITS,
	.start = start,
	.process_ended = on_ended,
	.process_forgotten = on_forgotten,
	.event = on_event,
	.entry = on_entry,
	.begin = begin,
	.sweep = sweep,
	.swept = swept,
	.collect = collect,
	.missed = missed,
	.stop = stop,
};
