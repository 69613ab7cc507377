/* One perf event, through libperf. No other file knows that library, or whether it is there. */
#include "source/counters/perf_counter.h"

#include <errno.h>
#include <stddef.h>

#ifdef HAVE_LIBPERF

#include <linux/perf_event.h>
#include <perf/evsel.h>
#include <perf/threadmap.h>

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

#endif
