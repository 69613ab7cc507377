/* The traffic of Ethernet and IPoIB interfaces, from /proc/net/dev. */
#include <net/if_arp.h>
#include <stdlib.h>
#include <sys/param.h>
#include <unistd.h>

#include "model/alloc.h"
#include "model/clock.h"
#include "source/host/devices.h"
#include "source/node/worker.h"

#define FOLDER "%s/sys/class/net/%s/"
#define NUMBERS 12
#define MAX_VIRTUAL 16
#define BYTES_A_MEGABIT 125000

/* Drivers refresh their counters in steps, so an interval may hold more than the link can. */
#define PLAUSIBLE_SHARE 1.05

enum sort {
	OTHER,
	VIRTUAL,
	PHYSICAL
};

static const struct quantity quantities[] = {
	{ COL_RCV_BYTES, 0, 1, COUNTER_WIDE },	  { COL_RCV_PACKETS, 1, 1, COUNTER_WIDE },
	{ COL_RCV_ERRORS, 2, 1, COUNTER_WIDE },	  { COL_RCV_DISCARDS, 3, 1, COUNTER_WIDE },
	{ COL_XMIT_BYTES, 8, 1, COUNTER_WIDE },	  { COL_XMIT_PACKETS, 9, 1, COUNTER_WIDE },
	{ COL_XMIT_ERRORS, 10, 1, COUNTER_WIDE }, { COL_XMIT_DISCARDS, 11, 1, COUNTER_WIDE },
};

/* Reading a speed takes the lock of all network settings, and may ask the firmware. */
struct link {
	struct worker *worker;
	char *path;
	uint64_t megabits; /* 0 where unknown */
};

static void read_speed(void *data)
{
	struct link *link = data;

	link->megabits = read_number("%s", link->path);
}

static void release_link(void *data)
{
	free(((struct link *)data)->path);
	free(data);
}

static void drop_link(void *extra)
{
	worker_free(((struct link *)extra)->worker);
}

static bool has_entry(const struct round *round, const char *name, const char *entry)
{
	char *path = alloc_printf(FOLDER "%s", round->root, name, entry);
	bool found = access(path, F_OK) == 0;

	free(path);
	return found;
}

static enum sort sort_of(const struct round *round, const char *name)
{
	uint64_t type = read_number(FOLDER "type", round->root, name);

	if (type != ARPHRD_ETHER)
		return type == ARPHRD_INFINIBAND ? PHYSICAL : OTHER;
	return has_entry(round, name, "device") || has_entry(round, name, "bonding") ? PHYSICAL
										     : VIRTUAL;
}

/* Never waits: the speed is that of an earlier round. */
static void add_speed(struct device *device, const struct round *round, struct span span,
		      struct row *row)
{
	struct link *link = device->extra;

	if (!link) {
		link = device->extra = alloc_zeroed(1, sizeof(*link));
		link->path = alloc_printf(FOLDER "speed", round->root, device->name);
		link->worker = worker_new(read_speed, release_link, link);
		worker_start(link->worker);
	}
	if (!worker_wait(link->worker, 0))
		return;
	if (link->megabits && link->megabits < INT32_MAX) {
		int64_t rate = (int64_t)link->megabits * BYTES_A_MEGABIT;
		int64_t bytes =
			MAX(row_integer(row, COL_RCV_BYTES), row_integer(row, COL_XMIT_BYTES));
		double share = (double)bytes / (double)rate * NS_PER_S /
			       (double)(span.until_ns - span.since_ns);

		row_set_integer(row, COL_LINK_BYTES_PER_S, rate);
		if (span_gives_shares(span) && share <= PLAUSIBLE_SHARE)
			row_set_real(row, COL_UTILIZATION, MIN(share, 1));
	}
	if (round->is_full && !round->is_last)
		worker_start(link->worker);
}

static void read_interface(struct device *device, const uint64_t *numbers, struct span span,
			   const struct round *round)
{
	bool ever_used = numbers[0] || numbers[8];
	struct row row;

	device_identify(device, read_number(FOLDER "ifindex", round->root, device->name));
	row_init(&row, KIND_NETWORK);
	row_set_text(&row, COL_DEVICE, device->name);

	bool due = device_count(device, quantities, ARRAY_SIZE(quantities), numbers, span,
				round->is_full && ever_used, &row);

	add_speed(device, round, span, &row);
	if (due)
		round_put(round, &row, span);
}

struct listed {
	struct device *device;
	uint64_t numbers[NUMBERS];
};

static void read_network(void *state, const struct round *round)
{
	struct devices *devices = state;
	char *text = round_read(round, "/proc/net/dev", &devices->span), *rest = text;
	size_t count = 0, capacity = 0, virtual_count = 0;
	struct listed *list = NULL;
	bool has_physical = false;

	for (char *line; (line = strsep(&rest, "\n"));) {
		char *name = strsep(&line, ":");
		struct listed item;

		if (!line || parse_numbers(line, item.numbers, NUMBERS) < NUMBERS)
			continue;
		item.device = devices_get(devices, name + strspn(name, " "));
		if (item.device->is_new || (round->is_full && item.device->sort == OTHER))
			item.device->sort = sort_of(round, item.device->name);
		has_physical |= item.device->sort == PHYSICAL;
		*ARRAY_PUSH(list, count, capacity) = item;
	}
	/* Virtual ones repeat the traffic of the others, but are all that a container has. */
	for (size_t i = 0; i < count; i++)
		if (list[i].device->sort == PHYSICAL ||
		    (list[i].device->sort == VIRTUAL && !has_physical &&
		     virtual_count++ < MAX_VIRTUAL))
			read_interface(list[i].device, list[i].numbers, devices->span, round);
	devices_sweep(devices, drop_link);
	free(list);
	free(text);
}

static void clear_network(void *state)
{
	devices_sweep(state, drop_link);
}

const struct host_part host_network = { sizeof(struct devices), read_network, clear_network };
