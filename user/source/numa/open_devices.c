/* Writes a device_node row for each GPU and RDMA adapter of each process, once. */
#include "source/numa/open_devices.h"

#include <stdlib.h>
#include <sys/sysmacros.h>

#include "model/alloc.h"
#include "model/clock.h"
#include "source/numa/device_place.h"
#include "target/procfs.h"

#define DRM_MAJOR 226
#define MAX_KFD_GPUS 128

/* A process that has a row for a device. */
struct user {
	uint32_t key;
	bool through_kfd;
};

struct known_device {
	dev_t number;
	bool has_place;
	struct device_place place;
	struct user *users;
	size_t user_count, user_capacity;
	UT_hash_handle hh;
};

struct open_devices {
	struct trace *trace;
	struct devices *devices;
	struct known_device *known;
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
	known->has_place = device_has_place(device);
	if (known->has_place)
		known->place = device_place_find("", device);
	HASH_ADD(hh, open->known, number, sizeof(number), known);
	return known;
}

/* The process has `opened` open, and reaches `device` through it. */
static void add(struct open_devices *open, struct process *process, const struct device *opened,
		const struct device *device)
{
	struct known_device *known = know(open, device);
	struct user user = { process->key, opened != device };
	struct row row;

	if (!known->has_place)
		return;
	for (size_t i = 0; i < known->user_count; i++)
		if (known->users[i].key == user.key &&
		    known->users[i].through_kfd == user.through_kfd)
			return;
	*ARRAY_PUSH(known->users, known->user_count, known->user_capacity) = user;

	row_init(&row, KIND_DEVICE_NODE);
	row_set_process(&row, trace_label(open->trace, process));
	row_set_text(&row, COL_DEVICE, opened->path);
	row_set_text(&row, COL_DRIVER, opened->driver);
	row_set_text(&row, COL_NAME, known->place.name);
	row_set_text(&row, COL_PCI_ADDRESS, known->place.pci_address);
	row_set_known(&row, COL_NODE, known->place.node);
	row_set_text(&row, COL_CPUS, known->place.cpus);
	trace_put_at(open->trace, &row, monotonic_ns());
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
		device_place_clear(&known->place);
		free(known->users);
		free(known);
	}
	devices_free(open->devices);
	free(open);
}
