/* Perf events, through libperf. No other file knows that library, or whether it is there. */
#include "source/counters/perf_counter.h"

#include <errno.h>
#include <stddef.h>

#ifdef HAVE_LIBPERF

#include <fcntl.h>
#include <linux/perf_event.h>
#include <perf/cpumap.h>
#include <perf/evlist.h>
#include <perf/evsel.h>
#include <perf/threadmap.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "model/alloc.h"

#define DESCRIPTORS_AHEAD 64

#define NODE_READ_MISSES                                               \
	(PERF_COUNT_HW_CACHE_NODE | PERF_COUNT_HW_CACHE_OP_READ << 8 | \
	 PERF_COUNT_HW_CACHE_RESULT_MISS << 16)

static const struct {
	uint32_t type;
	uint64_t config;
} events[COUNTER_COUNT] = {
	[COUNTER_TASK_CLOCK] = { PERF_TYPE_SOFTWARE, PERF_COUNT_SW_TASK_CLOCK },
	[COUNTER_CONTEXT_SWITCHES] = { PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CONTEXT_SWITCHES },
	[COUNTER_CPU_MIGRATIONS] = { PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_MIGRATIONS },
	[COUNTER_CYCLES] = { PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES },
	[COUNTER_INSTRUCTIONS] = { PERF_TYPE_HARDWARE, PERF_COUNT_HW_INSTRUCTIONS },
	[COUNTER_NODE_MISSES] = { PERF_TYPE_HW_CACHE, NODE_READ_MISSES },
};

const char *perf_counter_absence(void)
{
	return NULL;
}

static int print_nothing(enum libperf_print_level level, const char *format, va_list arguments)
{
	(void)level, (void)format, (void)arguments;
	return 0;
}

struct perf_counter *perf_counter_open(enum counter counter, pid_t tid)
{
	/* Not pinned, so that a pinned event of the job's always gets the PMU first. */
	struct perf_event_attr attributes = {
		.size = sizeof(attributes),
		.type = events[counter].type,
		.config = events[counter].config,
		.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING,
		.inherit = 1,
		.inherit_thread = 1,
		.remove_on_exec = 1,
	};

	libperf_init(print_nothing);

	struct perf_thread_map *thread = perf_thread_map__new_dummy();
	struct perf_evsel *event = perf_evsel__new(&attributes);
	int error = -ENOMEM;

	if (thread && event) {
		perf_thread_map__set_pid(thread, 0, tid);
		error = perf_evsel__open(event, NULL, thread);
	}
	perf_thread_map__put(thread);
	if (!error)
		return (struct perf_counter *)event;
	perf_counter_close((struct perf_counter *)event);
	errno = -error;
	return NULL;
}

void perf_counter_close(struct perf_counter *counter)
{
	if (!counter)
		return;
	perf_evsel__close((struct perf_evsel *)counter);
	perf_evsel__delete((struct perf_evsel *)counter);
}

bool perf_counter_read(struct perf_counter *counter, struct perf_count *count)
{
	struct perf_counts_values values;

	if (perf_evsel__read((struct perf_evsel *)counter, 0, 0, &values) != 0)
		return false;
	*count = (struct perf_count){ values.val, values.ena - values.run };
	return true;
}

struct perf_sampler {
	struct perf_evlist *group;
	struct perf_evsel *event;
	uint64_t enabled_ns; /* as last read */
};

static struct perf_evsel *add_event(struct perf_evlist *group, const struct perf_sampling *sampling,
				    bool leads)
{
	const struct perf_code *code = leads ? &sampling->leader : &sampling->event;
	/* Without wake-ups, PEBS would gather samples and hand them over in some other thread. */
	struct perf_event_attr attributes = {
		.size = sizeof(attributes),
		.type = sampling->type,
		.config = code->config[0],
		.config1 = code->config[1],
		.config2 = code->config[2],
		.sample_period = leads ? 0 : sampling->period,
		.sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_ADDR,
		.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING |
			       PERF_FORMAT_ID,
		.precise_ip = sampling->pebs && !leads ? 2 : 0,
		.exclude_kernel = sampling->pebs,
		.wakeup_events = 1,
	};
	struct perf_evsel *event = perf_evsel__new(&attributes);

	if (event)
		perf_evlist__add(group, event);
	return event;
}

static int open_group(struct perf_sampler *sampler, const struct perf_sampling *sampling, int cpu)
{
	char list[16];

	snprintf(list, sizeof(list), "%d", cpu);

	struct perf_cpu_map *cpus = perf_cpu_map__new(list);
	struct perf_thread_map *any_thread = perf_thread_map__new_dummy();
	int error = -ENOMEM;

	sampler->group = perf_evlist__new();
	if (cpus && any_thread && sampler->group &&
	    (!sampling->has_leader || add_event(sampler->group, sampling, true)))
		sampler->event = add_event(sampler->group, sampling, false);
	if (sampler->event) {
		perf_evlist__set_leader(sampler->group);
		perf_evlist__set_maps(sampler->group, cpus, any_thread);
		error = perf_evlist__open(sampler->group);
	}
	perf_cpu_map__put(cpus);
	perf_thread_map__put(any_thread);
	return error;
}

/* libperf keeps its descriptors to itself. The event's is near `likely`, and known by its ID. */
static int find_descriptor(struct perf_evsel *event, int likely)
{
	struct perf_counts_values values = { 0 };
	int end = likely + DESCRIPTORS_AHEAD;
	uint64_t id;

	if (perf_evsel__read(event, 0, 0, &values) != 0)
		return -1;
	for (int i = 0; i < end; i++)
		if (ioctl((likely + i) % end, PERF_EVENT_IOC_ID, &id) == 0 && id == values.id)
			return (likely + i) % end;
	return -1;
}

struct perf_sampler *perf_sampler_open(const struct perf_sampling *sampling, int cpu, int program)
{
	int lowest_free = fcntl(program, F_DUPFD_CLOEXEC, 0);

	if (lowest_free < 0)
		return NULL;
	close(lowest_free);
	libperf_init(print_nothing);

	struct perf_sampler *sampler = alloc_zeroed(1, sizeof(*sampler));
	int error = -open_group(sampler, sampling, cpu);

	if (!error && ioctl(find_descriptor(sampler->event, lowest_free), PERF_EVENT_IOC_SET_BPF,
			    program) < 0)
		error = errno;
	if (!error)
		return sampler;
	perf_sampler_close(sampler);
	errno = error;
	return NULL;
}

void perf_sampler_close(struct perf_sampler *sampler)
{
	if (!sampler)
		return;
	perf_evlist__delete(sampler->group);
	free(sampler);
}

bool perf_sampler_has_stopped(struct perf_sampler *sampler)
{
	struct perf_counts_values values;
	uint64_t before_ns = sampler->enabled_ns;

	if (perf_evsel__read(sampler->event, 0, 0, &values) != 0)
		return false;
	sampler->enabled_ns = values.ena;
	return values.ena == before_ns;
}

bool perf_sampler_was_displaced(struct perf_sampler *sampler)
{
	struct perf_counts_values values;

	return perf_evsel__read(sampler->event, 0, 0, &values) == 0 &&
	       values.run < values.ena - values.ena / 100;
}

#else

const char *perf_counter_absence(void)
{
	return "built without libperf; run sudo tools/setup, then make";
}

struct perf_counter *perf_counter_open(enum counter counter, pid_t tid)
{
	(void)counter, (void)tid;
	errno = ENOSYS;
	return NULL;
}

void perf_counter_close(struct perf_counter *counter)
{
	(void)counter;
}

bool perf_counter_read(struct perf_counter *counter, struct perf_count *count)
{
	(void)counter, (void)count;
	return false;
}

struct perf_sampler *perf_sampler_open(const struct perf_sampling *sampling, int cpu, int program)
{
	(void)sampling, (void)cpu, (void)program;
	errno = ENOSYS;
	return NULL;
}

void perf_sampler_close(struct perf_sampler *sampler)
{
	(void)sampler;
}

bool perf_sampler_has_stopped(struct perf_sampler *sampler)
{
	(void)sampler;
	return false;
}

bool perf_sampler_was_displaced(struct perf_sampler *sampler)
{
	(void)sampler;
	return false;
}

#endif
