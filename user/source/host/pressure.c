/* The time for which tasks were stalled, from /proc/pressure. */
#include <stdio.h>
#include <stdlib.h>

#include "model/alloc.h"
#include "source/host/devices.h"

static const char *const resources[] = { "cpu", "memory", "io" };

/* Microseconds. */
static const struct quantity quantities[] = {
	{ COL_SOME_NS, 0, 1000, { .bits = 64, .most_a_second = 2e6 } },
	{ COL_FULL_NS, 1, 1000, { .bits = 64, .most_a_second = 2e6 } },
};

struct resource {
	struct device device;
	struct span span;
};

static void read_resource(struct resource *resource, const char *name, const struct round *round)
{
	/* For a whole host's CPUs, "full" is undefined, and reads as 0. */
	size_t count = strcmp(name, "cpu") ? 2 : 1;
	uint64_t totals[2];
	struct row row;
	char path[32];

	snprintf(path, sizeof(path), "/proc/pressure/%s", name);

	char *text = round_read(round, path, &resource->span);

	row_init(&row, KIND_PRESSURE);
	row_set_text(&row, COL_RESOURCE, name);
	if (parse_labelled(text, "total=", &totals[0]) &&
	    (count == 1 || parse_labelled(strstr(text, "full"), "total=", &totals[1])) &&
	    device_count(&resource->device, quantities, count, totals, resource->span,
			 round->is_full, &row))
		round_put(round, &row, resource->span);
	free(text);
}

static void read_pressure(void *state, const struct round *round)
{
	for (size_t i = 0; i < ARRAY_SIZE(resources); i++)
		read_resource((struct resource *)state + i, resources[i], round);
}

const struct host_part host_pressure = { ARRAY_SIZE(resources) * sizeof(struct resource),
					 read_pressure, NULL };
