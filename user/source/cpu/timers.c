/* A timer on each CPU that runs a BPF program. */
#include "source/cpu/timers.h"

#include <errno.h>
#include <linux/perf_event.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "model/alloc.h"

struct timer {
	int fd;
	uint64_t clock_ns; /* as last read */
};

struct timers {
	int program, cpus;
	uint64_t period_ns;
	struct timer each[];
};

static void close_timer(struct timer *timer)
{
	if (timer->fd >= 0)
		close(timer->fd);
	*timer = (struct timer){ .fd = -1 };
}

static int open_timer(struct timers *timers, int cpu)
{
	struct perf_event_attr attributes = {
		.type = PERF_TYPE_SOFTWARE,
		.size = sizeof(attributes),
		.config = PERF_COUNT_SW_CPU_CLOCK,
		.sample_period = timers->period_ns,
		.exclude_idle = 1,
	};
	struct timer *timer = &timers->each[cpu];

	timer->fd =
		(int)syscall(SYS_perf_event_open, &attributes, -1, cpu, -1, PERF_FLAG_FD_CLOEXEC);
	if (timer->fd < 0)
		return errno == ENODEV ? 0 : errno; /* it is offline */
	if (ioctl(timer->fd, PERF_EVENT_IOC_SET_BPF, timers->program) == 0)
		return 0;

	int error = errno;

	close_timer(timer);
	return error;
}

/* A timer stops for good when its CPU goes offline. */
static bool still_runs(struct timer *timer)
{
	uint64_t before = timer->clock_ns;

	return timer->fd >= 0 &&
	       read(timer->fd, &timer->clock_ns, sizeof(before)) == sizeof(before) &&
	       timer->clock_ns != before;
}

int timers_renew(struct timers *timers)
{
	int first_error = 0;

	for (int cpu = 0; cpu < timers->cpus; cpu++) {
		if (still_runs(&timers->each[cpu]))
			continue;
		close_timer(&timers->each[cpu]);

		int error = open_timer(timers, cpu);

		first_error = first_error ? first_error : error;
	}
	return first_error;
}

struct timers *timers_start(const struct bpf_program *program, uint64_t period_ns)
{
	int cpus = libbpf_num_possible_cpus();

	if (cpus < 0)
		return NULL;

	struct timers *timers =
		alloc_zeroed(1, sizeof(*timers) + (size_t)cpus * sizeof(timers->each[0]));

	timers->program = bpf_program__fd(program);
	timers->cpus = cpus;
	timers->period_ns = period_ns;
	for (int cpu = 0; cpu < cpus; cpu++)
		timers->each[cpu].fd = -1;

	int error = timers_renew(timers);

	if (!error)
		return timers;
	timers_stop(timers);
	errno = error;
	return NULL;
}

void timers_stop(struct timers *timers)
{
	for (int cpu = 0; timers && cpu < timers->cpus; cpu++)
		close_timer(&timers->each[cpu]);
	free(timers);
}
