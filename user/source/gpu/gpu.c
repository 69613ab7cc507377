/*
 * The gpu source. Devices are read a little before each interval ends, so that collect() finds
 * their answers and need not wait. Only the first and the last reading are waited for.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "model/alloc.h"
#include "model/clock.h"
#include "source/gpu/fleet.h"
#include "source/source.h"

#define MAX_VENDORS 8
#define LEAD_NS (300 * NS_PER_MS)

struct gpus {
	struct trace *trace;
	struct fleet *fleets[MAX_VENDORS];
	const struct gpu_vendor *vendors[MAX_VENDORS];
	size_t count;
	bool finished;
	char method[128];
};

static bool is_named(const struct trace_settings *settings)
{
	return settings->named_sources >> SOURCE_gpu & 1 || settings->gpu_fields;
}

static const char *gpu_check(const struct trace_settings *settings)
{
	for (size_t i = 0; gpu_vendors[i]; i++)
		if (is_named(settings) || gpu_vendors[i]->detect(""))
			return NULL;
	return "this host has no GPU with a driver";
}

static void await_answers(struct gpus *gpus)
{
	for (;;) {
		struct pollfd sockets[MAX_VENDORS];
		int64_t now = monotonic_ns(), deadline_ns = 0;

		for (size_t i = 0; i < gpus->count; i++) {
			fleet_receive(gpus->fleets[i]);
			sockets[i] = fleet_pollfd(gpus->fleets[i]);
			deadline_ns = MAX(deadline_ns, fleet_deadline_ns(gpus->fleets[i]));
		}
		if (deadline_ns <= now)
			return;
		poll(sockets, gpus->count, (int)((deadline_ns - now) / NS_PER_MS + 1));
	}
}

static void gpu_stop(void *state)
{
	struct gpus *gpus = state;

	for (size_t i = 0; i < gpus->count; i++)
		fleet_free(gpus->fleets[i]);
	free(gpus);
}

/* A detected device says most about which vendor is meant, and an installed library next. */
static int evidence_for(const struct gpus *gpus, size_t i)
{
	if (gpus->vendors[i]->detect(""))
		return 2;
	return !strstr(fleet_failure(gpus->fleets[i]), "cannot open shared object file");
}

/* NULL if some vendor's devices can be read. */
static char *refusal_of(const struct gpus *gpus)
{
	size_t told = 0;

	for (size_t i = 0; i < gpus->count; i++) {
		if (!fleet_failure(gpus->fleets[i]))
			return NULL;
		if (evidence_for(gpus, i) > evidence_for(gpus, told))
			told = i;
	}
	return alloc_printf("%s%s: %s",
			    gpus->vendors[told]->detect("") ? "" : "no GPU was found. For ",
			    gpus->vendors[told]->name, fleet_failure(gpus->fleets[told]));
}

/* A library that was only tried in case is not tried again. */
static void drop_absent(struct gpus *gpus)
{
	size_t kept = 0;

	for (size_t i = 0; i < gpus->count; i++) {
		if (fleet_failure(gpus->fleets[i]) && !gpus->vendors[i]->detect("")) {
			fleet_free(gpus->fleets[i]);
			continue;
		}
		gpus->vendors[kept] = gpus->vendors[i];
		gpus->fleets[kept++] = gpus->fleets[i];
	}
	gpus->count = kept;
}

static void *gpu_start(struct trace *trace, enum method method, struct source_status *status)
{
	struct gpus *gpus = alloc_zeroed(1, sizeof(*gpus));
	bool named = is_named(trace->settings);

	(void)method;
	gpus->trace = trace;
	for (size_t i = 0; i < MAX_VENDORS && gpu_vendors[i]; i++) {
		if (!(named && gpu_vendors[i]->has_library) && !gpu_vendors[i]->detect(""))
			continue;
		gpus->vendors[gpus->count] = gpu_vendors[i];
		gpus->fleets[gpus->count++] = fleet_new(trace, gpu_vendors[i]);
	}
	/* As a default, it does not hold up the trace. */
	if (named && gpus->count) {
		await_answers(gpus);
		trace->refusal = refusal_of(gpus);
		if (trace->refusal) {
			gpu_stop(gpus);
			return NULL;
		}
		drop_absent(gpus);
	}
	for (size_t i = 0; i < gpus->count; i++) {
		size_t used = strlen(gpus->method);

		if (!strstr(gpus->method, gpus->vendors[i]->method))
			snprintf(gpus->method + used, sizeof(gpus->method) - used, "%s%s",
				 used ? " and " : "", gpus->vendors[i]->method);
	}
	status->method = gpus->method;
	return gpus;
}

static void order_all(struct gpus *gpus, int64_t due_ns)
{
	for (size_t i = 0; i < gpus->count; i++)
		fleet_order(gpus->fleets[i], due_ns);
}

static void order_next(void *state)
{
	struct gpus *gpus = state;
	int64_t interval_ns = gpus->trace->settings->interval_ns;

	order_all(gpus, gpus->trace->interval_end_ns + interval_ns - MIN(LEAD_NS, interval_ns / 2));
}

static void gpu_collect(void *state)
{
	struct gpus *gpus = state;

	for (size_t i = 0; i < gpus->count; i++) {
		fleet_receive(gpus->fleets[i]);
		fleet_collect(gpus->fleets[i]);
	}
	if (!gpus->finished)
		order_next(gpus);
}

static void gpu_finish(void *state)
{
	struct gpus *gpus = state;

	gpus->finished = true;
	for (size_t i = 0; i < gpus->count; i++) {
		fleet_receive(gpus->fleets[i]);
		if (fleet_pollfd(gpus->fleets[i]).fd >= 0)
			fleet_order(gpus->fleets[i], monotonic_ns());
	}
	await_answers(gpus);
}

const struct source gpu_source = {
	.name = "gpu",
	.of_node = true,
	.check = gpu_check,
	.start = gpu_start,
	.begin = order_next,
	.collect = gpu_collect,
	.finish = gpu_finish,
	.stop = gpu_stop,
};
