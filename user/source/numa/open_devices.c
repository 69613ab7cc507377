/* Writes a device_node row for each GPU and RDMA adapter of each process, once. */
#include "source/numa/open_devices.h"

#include <stdlib.h>
#include <sys/sysmacros.h>

#include "model/alloc.h"
#include "model/clock.h"
#include "source/numa/place_search.h"
#include "target/procfs.h"

#define DRM_MAJOR 226
#define MAX_KFD_GPUS 128
#define MAX_WAITING 16384
#define LAST_WAIT_NS (5 * NS_PER_S)

/* A process that has a row for a device. */
struct user {
	uint32_t key;
	bool through_kfd;
};

struct known_device {
	dev_t number;
	struct place_search *search; /* NULL for a device that has no place */
	struct user *users;
	size_t user_count, user_capacity;
	UT_hash_handle hh;
};

/* A row whose device has not been found yet. */
struct waiting {
	struct process_label process;
	const struct device *opened;
	struct place_search *search;
	int64_t time_ns;
};

struct open_devices {
	struct trace *trace;
	struct devices *devices;
	struct known_device *known;
	struct waiting *waiting;
	size_t waiting_count, waiting_capacity;
	bool has_host_pids;
};

static struct known_device *know(struct open_devices *open, const struct device *device)
{
	dev_t number = makedev(device->major, device->minor);
	struct known_device *known;

	HASH_FIND(hh, open->known, &number, sizeof(number), known);
	if (known)
		return known;
	known = alloc_zeroed(1, sizeof(*known));
	known->number = number;
	if (device_has_place(device))
		known->search = place_search_start("", device);
	HASH_ADD(hh, open->known, number, sizeof(number), known);
	return known;
}

static void put(struct open_devices *open, const struct waiting *each)
{
	const struct device_place *place = place_search_result(each->search);
	struct row row;

	row_init(&row, KIND_DEVICE_NODE);
	row_set_process(&row, each->process);
	row_set_text(&row, COL_DEVICE, each->opened->path);
	row_set_text(&row, COL_DRIVER, each->opened->driver);
	if (place) {
		row_set_text(&row, COL_NAME, place->name);
		row_set_text(&row, COL_PCI_ADDRESS, place->pci_address);
		row_set_known(&row, COL_NODE, place->node);
		row_set_text(&row, COL_CPUS, place->cpus);
	}
	trace_put_at(open->trace, &row, each->time_ns);
}

void open_devices_collect(struct open_devices *open)
{
	size_t kept = 0;

	for (size_t i = 0; i < open->waiting_count; i++) {
		if (place_search_result(open->waiting[i].search))
			put(open, &open->waiting[i]);
		else
			open->waiting[kept++] = open->waiting[i];
	}
	open->waiting_count = kept;
}

void open_devices_conclude(struct open_devices *open)
{
	int64_t limit_ns = monotonic_ns() + LAST_WAIT_NS;

	while (open->waiting_count && monotonic_ns() < limit_ns) {
		sleep_ns(NS_PER_MS);
		open_devices_collect(open);
	}
	if (open->waiting_count)
		trace_remark(open->trace, "numa",
			     "the driver of %s did not answer, so the device's node is unknown",
			     open->waiting->opened->path);
	for (size_t i = 0; i < open->waiting_count; i++)
		put(open, &open->waiting[i]);
	open->waiting_count = 0;
}

/* The process has `opened` open, and reaches `device` through it. */
static void add(struct open_devices *open, struct process *process, const struct device *opened,
		const struct device *device)
{
	struct known_device *known = know(open, device);
	struct user user = { process->key, opened != device };

	if (!known->search)
		return;
	for (size_t i = 0; i < known->user_count; i++)
		if (known->users[i].key == user.key &&
		    known->users[i].through_kfd == user.through_kfd)
			return;
	*ARRAY_PUSH(known->users, known->user_count, known->user_capacity) = user;

	struct waiting row = { trace_label(open->trace, process), opened, known->search,
			       monotonic_ns() };

	if (place_search_result(known->search) || open->waiting_count == MAX_WAITING)
		put(open, &row);
	else
		*ARRAY_PUSH(open->waiting, open->waiting_count, open->waiting_capacity) = row;
}

void open_devices_add(struct open_devices *open, struct process *process,
		      const struct device *device)
{
	if (device->family != FAMILY_UNKNOWN)
		add(open, process, device, device);
}

void open_devices_found(struct open_devices *open, struct process *process,
			const struct device_record *record)
{
	const struct device *device =
		devices_find(open->devices, false, record->major, record->minor);
	unsigned int minors[MAX_KFD_GPUS];
	size_t count = device->family == FAMILY_KFD && open->has_host_pids
			       ? kfd_render_minors("", process->pid, minors, MAX_KFD_GPUS)
			       : 0;

	open_devices_add(open, process, device);
	for (size_t i = 0; i < count; i++)
		add(open, process, device,
		    devices_find(open->devices, false, DRM_MAJOR, minors[i]));
}

void open_devices_forget(struct open_devices *open, const struct process *process)
{
	for (struct known_device *known = open->known; known; known = known->hh.next)
		for (size_t i = known->user_count; i--;)
			if (known->users[i].key == process->key)
				known->users[i] = known->users[--known->user_count];
}

struct open_devices *open_devices_new(struct trace *trace)
{
	struct open_devices *open = alloc_zeroed(1, sizeof(*open));

	open->trace = trace;
	open->devices = devices_new("");
	open->has_host_pids = !procfs_in_pid_namespace();
	return open;
}

void open_devices_free(struct open_devices *open)
{
	if (!open)
		return;
	while (open->known) {
		struct known_device *known = open->known;

		HASH_REMOVE(open->known, known);
		place_search_free(known->search);
		free(known->users);
		free(known);
	}
	free(open->waiting);
	devices_free(open->devices);
	free(open);
}
