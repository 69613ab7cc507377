/* The host source: reads each of its parts once an interval. */
#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <unistd.h>

#include "model/alloc.h"
#include "model/clock.h"
#include "source/host/part.h"
#include "source/source.h"

#define FULL_PERIOD_NS (30 * NS_PER_S)

static const struct host_part *const parts[] = {
	&host_cpus,  &host_memory, &host_pressure,    &host_network,
	&host_disks, &host_nfs,	   &host_filesystems,
};

struct host {
	struct round round;
	struct mounts mounts;
	int mounts_fd; /* signals each change to them */
	bool said_overflow;
	int64_t next_full_ns;
	void *states[ARRAY_SIZE(parts)];
};

static const char *check(const struct trace_settings *settings)
{
	(void)settings;
	return access("/proc/stat", R_OK) ? "/proc/stat cannot be read; mount /proc without "
					    "subset=pid (systemd's ProcSubset)"
					  : NULL;
}

static void *start(struct trace *trace, enum method method, struct source_status *status)
{
	struct host *host = alloc_zeroed(1, sizeof(*host));

	(void)method;
	host->round = (struct round){
		.trace = trace, .root = "", .mounts = &host->mounts, .clock = monotonic_ns
	};
	host->mounts_fd = open("/proc/self/mountinfo", O_RDONLY | O_CLOEXEC);
	for (size_t i = 0; i < ARRAY_SIZE(parts); i++)
		host->states[i] = alloc_zeroed(1, parts[i]->size);
	status->method = "procfs";
	if (access("/proc/pressure/cpu", R_OK))
		status_add_blind(status,
				 "pressure, which needs psi=1 on the kernel's command line");
	return host;
}

static void follow_mounts(struct host *host)
{
	struct pollfd change = { .fd = host->mounts_fd, .events = POLLPRI };

	if (poll(&change, 1, 0) || !host->mounts.text)
		mounts_read(&host->mounts, host->round.root);
	if (host->mounts.overflowed && !host->said_overflow)
		trace_remark(host->round.trace, "host",
			     "only the oldest %d file systems are recorded", MAX_MOUNTS);
	host->said_overflow |= host->mounts.overflowed;
}

static void read_parts(struct host *host)
{
	follow_mounts(host);
	for (size_t i = 0; i < ARRAY_SIZE(parts); i++)
		parts[i]->read(host->states[i], &host->round);
}

static void begin(void *state)
{
	struct host *host = state;

	host->round.is_baseline = true;
	read_parts(host);
	host->round.is_baseline = false;
}

static void collect(void *state)
{
	struct host *host = state;
	int64_t now_ns = monotonic_ns();

	host->round.is_full = host->round.is_last || now_ns >= host->next_full_ns;
	if (host->round.is_full)
		host->next_full_ns = now_ns + FULL_PERIOD_NS;
	read_parts(host);
}

static void finish(void *state)
{
	((struct host *)state)->round.is_last = true;
}

static void stop(void *state)
{
	struct host *host = state;

	for (size_t i = 0; i < ARRAY_SIZE(parts); i++) {
		if (parts[i]->clear)
			parts[i]->clear(host->states[i]);
		free(host->states[i]);
	}
	if (host->mounts_fd >= 0)
		close(host->mounts_fd);
	mounts_clear(&host->mounts);
	free(host);
}

const struct source host_source = {
	.name = "host",
	.of_node = true,
	.check = check,
	.start = start,
	.begin = begin,
	.collect = collect,
	.finish = finish,
	.stop = stop,
};
