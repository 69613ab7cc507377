/* Recognises the device and the driver behind a device number, from sysfs and /proc/devices. */
#include "source/ioctl/devices.h"

#include <fnmatch.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/sysmacros.h>
#include <uthash.h>

#include "model/alloc.h"

enum {
	NVIDIA_MAJOR = 195,
	NVIDIA_MODESET_MINOR = 254,
	NVIDIA_CONTROL_MINOR = 255,
	DRM_FIRST_RENDER_MINOR = 128,
	UVERBS_MAJOR = 231,
	UVERBS_FIRST_MINOR = 192,
};

struct entry {
	dev_t number;
	struct device device;
	UT_hash_handle hh;
};

struct devices {
	char *root;
	struct entry *characters, *blocks;
};

static const struct {
	const char *pattern; /* of the name under /dev */
	enum device_family family;
	const char *driver; /* NULL: ask sysfs */
} known_nodes[] = {
	{ "nvidia[0-9]*", FAMILY_NVIDIA, "nvidia" },
	{ "nvidiactl", FAMILY_NVIDIA, "nvidia" },
	{ "nvidia-modeset", FAMILY_NVIDIA, "nvidia-modeset" },
	{ "nvidia-uvm*", FAMILY_UVM, "nvidia-uvm" },
	{ "kfd", FAMILY_KFD, "kfd" },
	{ "dri/*", FAMILY_DRM, NULL },
	{ "accel/accel[0-9]*", FAMILY_DRM, NULL },
	{ "infiniband/uverbs[0-9]*", FAMILY_UVERBS, "uverbs" },
	{ "davinci[0-9]*", FAMILY_ASCEND, "ascend" },
	{ "davinci_manager", FAMILY_ASCEND, "ascend" },
	{ "devmm_svm", FAMILY_ASCEND, "ascend" },
	{ "hisi_hdc", FAMILY_ASCEND, "ascend" },
};

struct devices *devices_new(const char *root)
{
	struct devices *devices = alloc_zeroed(1, sizeof(*devices));

	devices->root = alloc_string(root);
	return devices;
}

static void free_entries(struct entry *table)
{
	struct entry *next = table;

	HASH_CLEAR(hh, table);
	for (struct entry *entry; (entry = next);) {
		next = entry->hh.next;
		free(entry->device.path);
		free(entry->device.driver);
		free(entry);
	}
}

void devices_free(struct devices *devices)
{
	if (!devices)
		return;
	free_entries(devices->characters);
	free_entries(devices->blocks);
	free(devices->root);
	free(devices);
}

static FILE *open_under(const char *folder, const char *name)
{
	char *path = alloc_printf("%s/%s", folder, name);
	FILE *file = fopen(path, "re");

	free(path);
	return file;
}

/* The rest, to free(), of the first line that starts with `key` in a file; or NULL. */
static char *read_value(const char *folder, const char *name, const char *key)
{
	FILE *file = open_under(folder, name);
	char line[256], *value = NULL;

	if (!file)
		return NULL;
	while (!value && fgets(line, sizeof(line), file)) {
		*strchrnul(line, '\n') = '\0';
		if (strncmp(line, key, strlen(key)) == 0)
			value = alloc_string(line + strlen(key));
	}
	fclose(file);
	return value;
}

/* The name, to free(), under which a character major is registered; or NULL. */
static char *read_major_name(const char *root, unsigned int major)
{
	FILE *file = open_under(root, "proc/devices");
	char line[256], *name = NULL;

	if (!file)
		return NULL;
	while (!name && fgets(line, sizeof(line), file) && strcmp(line, "Block devices:\n") != 0) {
		char *rest;

		*strchrnul(line, '\n') = '\0';
		if (strtoul(line, &rest, 10) == major && *rest == ' ')
			name = alloc_string(rest + 1);
	}
	fclose(file);
	return name;
}

static char *name_nvidia_node(unsigned int minor)
{
	if (minor == NVIDIA_CONTROL_MINOR)
		return alloc_string("nvidiactl");
	if (minor == NVIDIA_MODESET_MINOR)
		return alloc_string("nvidia-modeset");
	return alloc_printf("nvidia%u", minor);
}

/* For nodes that sysfs never lists (NVIDIA's, terminals), and for systems that hide sysfs. */
static char *name_node_by_major(const char *owner, unsigned int major, unsigned int minor)
{
	static const char *const single_nodes[] = { "kfd", "davinci_manager", "devmm_svm",
						    "hisi_hdc" };

	if (major == NVIDIA_MAJOR)
		return name_nvidia_node(minor);
	if (!owner)
		return NULL;
	if (strcmp(owner, "nvidia-uvm") == 0)
		return alloc_string(minor == 0 ? "nvidia-uvm" : "nvidia-uvm-tools");
	if (strcmp(owner, "pts") == 0)
		return alloc_printf("pts/%u", minor);
	if (strcmp(owner, "drm") == 0)
		return alloc_printf("dri/%s%u", minor < DRM_FIRST_RENDER_MINOR ? "card" : "renderD",
				    minor);
	if (major == UVERBS_MAJOR && minor >= UVERBS_FIRST_MINOR)
		return alloc_printf("infiniband/uverbs%u", minor - UVERBS_FIRST_MINOR);
	for (size_t i = 0; i < ARRAY_SIZE(single_nodes); i++)
		if (strcmp(owner, single_nodes[i]) == 0)
			return alloc_string(owner);
	return NULL;
}

static char *read_drm_driver(const char *folder)
{
	char *driver = read_value(folder, "device/uevent", "DRIVER=");

	/* virtio-gpu hangs its nodes on the transport's device, not on its own. */
	if (driver && (strcmp(driver, "virtio-pci") == 0 || strcmp(driver, "virtio-mmio") == 0)) {
		free(driver);
		return alloc_string("virtio_gpu");
	}
	if (driver && strcmp(driver, "faux_driver") != 0)
		return driver;
	free(driver);

	/* A device without hardware (vgem) has no driver of its own, and is named after its module.
	 */
	char *link = alloc_printf("%s/device", folder);
	char *parent = realpath(link, NULL);

	driver = parent ? alloc_string(strrchr(parent, '/') + 1) : NULL;
	free(parent);
	free(link);
	return driver;
}

static void recognise(struct device *device, const char *node, const char *folder)
{
	for (size_t i = 0; i < ARRAY_SIZE(known_nodes); i++) {
		const char *driver = known_nodes[i].driver;

		if (fnmatch(known_nodes[i].pattern, node, 0) == 0) {
			device->family = known_nodes[i].family;
			device->driver = driver ? alloc_string(driver) : read_drm_driver(folder);
			return;
		}
	}
}

static struct device describe(const char *root, bool block, unsigned int major, unsigned int minor)
{
	const char *kind = block ? "block" : "char";
	char *folder = alloc_printf("%s/sys/dev/%s/%u:%u", root, kind, major, minor);
	char *node = read_value(folder, "uevent", "DEVNAME=");
	struct device device = { .major = major, .minor = minor };

	if (!node && !block) {
		char *owner = read_major_name(root, major);

		node = name_node_by_major(owner, major, minor);
		if (node)
			free(owner);
		else
			device.driver = owner;
	}
	if (node && !block)
		recognise(&device, node, folder);
	device.path =
		node ? alloc_printf("/dev/%s", node) : alloc_printf("%s:%u:%u", kind, major, minor);
	free(node);
	free(folder);
	return device;
}

const struct device *devices_find(struct devices *devices, bool block, unsigned int major,
				  unsigned int minor)
{
	struct entry **table = block ? &devices->blocks : &devices->characters;
	dev_t number = makedev(major, minor);
	struct entry *entry;

	HASH_FIND(hh, *table, &number, sizeof(number), entry);
	if (!entry) {
		entry = alloc_zeroed(1, sizeof(*entry));
		entry->number = number;
		entry->device = describe(devices->root, block, major, minor);
		HASH_ADD(hh, *table, number, sizeof(number), entry);
	}
	return &entry->device;
}
