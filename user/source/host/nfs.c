/* The requests of NFS mounts, from /proc/self/mountstats, which asks no server. */
#include <stdlib.h>

#include "model/alloc.h"
#include "model/clock.h"
#include "source/host/devices.h"

enum {
	READ_BYTES,
	WRITTEN_BYTES,
	READS,
	WRITES,
	CALLS,
	RETRANSMISSIONS,
	ROUND_TRIP_MS,
	NUMBERS
};

static const struct quantity quantities[] = {
	{ COL_READ_BYTES, READ_BYTES, 1, COUNTER_WIDE },
	{ COL_WRITTEN_BYTES, WRITTEN_BYTES, 1, COUNTER_WIDE },
	{ COL_READS, READS, 1, COUNTER_WIDE },
	{ COL_WRITES, WRITES, 1, COUNTER_WIDE },
	{ COL_CALLS, CALLS, 1, COUNTER_WIDE },
	{ COL_RETRANSMISSIONS, RETRANSMISSIONS, 1, COUNTER_WIDE },
	{ COL_TOTAL_NS, ROUND_TRIP_MS, NS_PER_MS, COUNTER_WIDE },
};

/* A line has operations, transmissions, timeouts, bytes each way, and queued and round-trip time.
 */
static void add_operations(char *lines, uint64_t *numbers)
{
	for (char *line; (line = strsep(&lines, "\n"));) {
		const char *name = strsep(&line, ":");
		uint64_t fields[7];

		if (!line || parse_numbers(line, fields, 7) < 7)
			continue;
		name += strspn(name, " \t");
		if (!strcmp(name, "READ"))
			numbers[READS] = fields[0];
		if (!strcmp(name, "WRITE"))
			numbers[WRITES] = fields[0];
		numbers[CALLS] += fields[0];
		numbers[RETRANSMISSIONS] += fields[1] > fields[0] ? fields[1] - fields[0] : 0;
		numbers[ROUND_TRIP_MS] += fields[6];
	}
}

static bool parse(char *section, uint64_t *numbers, uint64_t *age_s)
{
	const char *bytes = strstr(section, "\n\tbytes:");
	char *operations = strstr(section, "per-op statistics\n");
	uint64_t fields[6]; /* through the cache, direct, and with the server; read and written */

	if (!bytes || !operations || !parse_labelled(section, "\n\tage:", age_s) ||
	    parse_numbers(bytes + strlen("\n\tbytes:"), fields, 6) < 6)
		return false;
	numbers[READ_BYTES] = fields[4];
	numbers[WRITTEN_BYTES] = fields[5];
	add_operations(operations, numbers);
	return true;
}

/* A section starts "device SOURCE mounted on PATH with fstype TYPE". */
static void read_section(struct devices *devices, char *section, const struct round *round)
{
	char *rest = strstr(section, " mounted on ");
	uint64_t numbers[NUMBERS] = { 0 }, age_s;
	struct span span = devices->span;
	struct row row;

	if (!rest)
		return;
	rest += strlen(" mounted on ");

	const struct mount *mount = mounts_find(round->mounts, mount_unescape(strsep(&rest, " ")));

	if (!mount || !mount_is_nfs(mount) || !rest || !parse(rest, numbers, &age_s))
		return;

	struct device *device = devices_get(devices, mount->path);

	if (device->counters[0].time_ns == span.until_ns)
		return;
	/* The kernel reuses a mount's numbers, so only its age tells that it was mounted anew. */
	if (age_s < device->identity ||
	    (int64_t)(age_s - device->identity) < (span.until_ns - span.since_ns) / NS_PER_S - 1)
		device_identify(device, ~device->identity);
	device->identity = age_s;
	row_init(&row, KIND_NFS);
	row_set_text(&row, COL_MOUNT, mount->path);
	row_set_text(&row, COL_DEVICE, mount->source);
	if (device_count(device, quantities, NUMBERS, numbers, span, round->is_full, &row))
		round_put(round, &row, span);
}

static void read_nfs(void *state, const struct round *round)
{
	struct devices *devices = state;
	bool any = false;

	for (size_t i = 0; i < round->mounts->count; i++)
		any |= mount_is_nfs(&round->mounts->items[i]);

	char *text = any ? round_read(round, "/proc/self/mountstats", &devices->span) : NULL;

	/* Backwards, since the last of several mounts at one path is the one in use. */
	for (char *end = text ? strchr(text, '\0') : NULL; end != text;) {
		char *newline = memrchr(text, '\n', (size_t)(end - text));

		end = newline ? newline : text;
		if (newline && strncmp(newline, "\ndevice ", strlen("\ndevice ")) != 0)
			continue;
		read_section(devices, end, round);
		*end = '\0';
	}
	devices_sweep(devices, NULL);
	free(text);
}

static void clear_nfs(void *state)
{
	devices_sweep(state, NULL);
}

const struct host_part host_nfs = { sizeof(struct devices), read_nfs, clear_nfs };
