/* The requests of whole block devices, from /proc/diskstats. */
#include <ctype.h>
#include <stdlib.h>
#include <sys/param.h>

#include "model/alloc.h"
#include "model/clock.h"
#include "source/host/devices.h"

#define NUMBERS 10
#define SECTOR_BYTES 512 /* in this file, whatever the device's own */

/* Milliseconds in 32 bits, of up to `requests` at once. */
#define MILLISECONDS(requests)                                \
	{                                                     \
		.bits = 32, .most_a_second = 1e3 * (requests) \
	}

enum sort {
	OTHER,
	WHOLE
};

static const struct quantity quantities[] = {
	{ COL_READS, 0, 1, COUNTER_WIDE },
	{ COL_READ_BYTES, 2, SECTOR_BYTES, COUNTER_WIDE },
	{ COL_READ_NS, 3, NS_PER_MS, MILLISECONDS(4096) },
	{ COL_WRITES, 4, 1, COUNTER_WIDE },
	{ COL_WRITTEN_BYTES, 6, SECTOR_BYTES, COUNTER_WIDE },
	{ COL_WRITE_NS, 7, NS_PER_MS, MILLISECONDS(4096) },
	{ COL_BUSY_NS, 9, NS_PER_MS, MILLISECONDS(1) },
};

static bool is_in_memory_or_file(const char *name)
{
	static const char *const prefixes[] = { "loop", "ram", "zram" };

	for (size_t i = 0; i < ARRAY_SIZE(prefixes); i++)
		if (!strncmp(name, prefixes[i], strlen(prefixes[i])) &&
		    isdigit((unsigned char)name[strlen(prefixes[i])]))
			return true;
	return false;
}

/* A number that no other disk has had since boot; 0 for a partition, which /sys/block lacks. */
static uint64_t sequence_of(const struct round *round, const char *name)
{
	char *entry = alloc_string(name);

	for (char *slash = entry; (slash = strchr(slash, '/'));)
		*slash = '!';

	uint64_t sequence = read_number("%s/sys/block/%s/diskseq", round->root, entry);

	/* Before Linux 5.15 there is none. */
	if (!sequence)
		sequence = read_number("%s/sys/block/%s/size", round->root, entry);
	free(entry);
	return sequence;
}

static void read_disk(struct device *disk, const uint64_t *numbers, struct span span,
		      const struct round *round)
{
	bool ever_used = numbers[0] || numbers[4];
	struct row row;

	if (disk->sort == OTHER && !disk->is_new && !round->is_full)
		return;
	device_identify(disk, sequence_of(round, disk->name));
	disk->sort = disk->identity ? WHOLE : OTHER;
	row_init(&row, KIND_DISK);
	row_set_text(&row, COL_DEVICE, disk->name);
	if (disk->sort == OTHER || !device_count(disk, quantities, ARRAY_SIZE(quantities), numbers,
						 span, round->is_full && ever_used, &row))
		return;
	if (row_has(&row, COL_BUSY_NS) && span_gives_shares(span))
		row_set_real(&row, COL_UTILIZATION,
			     MIN(1, (double)row_integer(&row, COL_BUSY_NS) /
					    (double)(span.until_ns - span.since_ns)));
	round_put(round, &row, span);
}

static void read_disks(void *state, const struct round *round)
{
	struct devices *disks = state;
	char *text = round_read(round, "/proc/diskstats", &disks->span), *rest = text;

	for (char *line; (line = strsep(&rest, "\n"));) {
		uint64_t numbers[NUMBERS];

		line += strspn(line, " 0123456789");

		const char *name = strsep(&line, " ");

		if (line && !is_in_memory_or_file(name) &&
		    parse_numbers(line, numbers, NUMBERS) == NUMBERS)
			read_disk(devices_get(disks, name), numbers, disks->span, round);
	}
	devices_sweep(disks, NULL);
	free(text);
}

static void clear_disks(void *state)
{
	devices_sweep(state, NULL);
}

const struct host_part host_disks = { sizeof(struct devices), read_disks, clear_disks };
