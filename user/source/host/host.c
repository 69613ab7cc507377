/* The host source: reads each of its parts once an interval. */
#include <stdlib.h>
#include <unistd.h>

#include "model/alloc.h"
#include "model/clock.h"
#include "source/host/part.h"
#include "source/source.h"

#define FULL_PERIOD_NS (30 * NS_PER_S)

static const struct host_part *const parts[] = { &host_cpus, &host_memory };

struct host {
	struct round round;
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
	host->round = (struct round){ .trace = trace, .root = "", .clock = monotonic_ns };
	for (size_t i = 0; i < ARRAY_SIZE(parts); i++)
		host->states[i] = alloc_zeroed(1, parts[i]->size);
	status->method = "procfs";
	return host;
}

static void read_parts(struct host *host)
{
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
