/* Finds where in the host a GPU or an RDMA adapter is plugged in, from /proc and /sys. */
#include "source/numa/device_place.h"

#include <fnmatch.h>
#include <glob.h>
#include <stdlib.h>
#include <string.h>

#include "model/alloc.h"
#include "target/procfs.h"

#define PCI_DEVICES "%s/sys/bus/pci/devices"
#define KFD "%s/sys/class/kfd/kfd"
#define ASCEND_PATH "/dev/davinci"
#define ASCEND_LIST "devdrv_sysfs_bdf_to_devid"

/* The rest, to free(), of a file's first line that starts with `key`; or NULL. */
static char *read_field(const char *folder, const char *file, const char *key)
{
	char *text = procfs_read(NULL, "%s/%s", folder, file), *rest = text, *value = NULL;

	for (char *line; !value && (line = strsep(&rest, "\n"));)
		if (*line && strncmp(line, key, strlen(key)) == 0)
			value = alloc_string(line + strlen(key) +
					     strspn(line + strlen(key), " \t"));
	free(text);
	return value;
}

static long read_number(const char *folder, const char *file, const char *key)
{
	char *text = read_field(folder, file, key);
	long number = text ? strtol(text, NULL, 10) : -1;

	free(text);
	return number;
}

/* Frees the pattern. */
static glob_t list_paths(char *pattern)
{
	glob_t paths = { 0 };

	glob(pattern, 0, NULL, &paths);
	free(pattern);
	return paths;
}

/* Takes the place of the nearest device at or above `link` that has a node. Frees `link`. */
static void climb(struct device_place *place, char *link)
{
	char *path = realpath(link, NULL), *name;

	for (; path && (name = strrchr(path, '/')); *name = '\0') {
		if (!fnmatch("*[0-9a-f]:[0-9a-f][0-9a-f]:[0-9a-f][0-9a-f].[0-7]", name + 1, 0))
			place->pci_address = alloc_string(name + 1);
		place->node = (int)read_number(path, "numa_node", "");
		if (place->node >= 0)
			place->cpus = read_field(path, "local_cpulist", "");
		if (place->node >= 0 || place->pci_address)
			break;
	}
	free(path);
	free(link);
}

static void find_nvidia(struct device_place *place, const char *root, unsigned int minor)
{
	glob_t gpus = list_paths(alloc_printf("%s/proc/driver/nvidia/gpus/*", root));

	for (size_t i = 0; i < gpus.gl_pathc; i++) {
		const char *gpu = gpus.gl_pathv[i];

		if (read_number(gpu, "information", "Device Minor:") != minor)
			continue;
		place->name = read_field(gpu, "information", "Model:");
		climb(place, alloc_printf(PCI_DEVICES "%s", root, strrchr(gpu, '/')));
		break;
	}
	globfree(&gpus);
}

/* Each of the driver's PCI devices lists all of them, in lines such as "c1:00.0 ---> 3". */
static void find_ascend(struct device_place *place, const char *root, long number)
{
	glob_t lists = list_paths(alloc_printf(PCI_DEVICES "/*/" ASCEND_LIST, root));
	char *text = lists.gl_pathc ? procfs_read(NULL, "%s", lists.gl_pathv[0]) : NULL,
	     *rest = text;

	for (char *line; (line = strsep(&rest, "\n"));) {
		char *arrow = strstr(line, " ---> ");

		if (!arrow || strtol(arrow + strlen(" ---> "), NULL, 10) != number)
			continue;
		*arrow = '\0';

		glob_t found =
			list_paths(alloc_printf(PCI_DEVICES "/*%s/" ASCEND_LIST, root, line));

		/* The list leaves out the PCI domain, so it may fit several. */
		if (found.gl_pathc == 1)
			climb(place, alloc_string(found.gl_pathv[0]));
		globfree(&found);
		break;
	}
	free(text);
	globfree(&lists);
}

static void find_in_sysfs(struct device_place *place, const char *root, const struct device *device)
{
	char *folder = alloc_printf("%s/sys/dev/char/%u:%u", root, device->major, device->minor);

	if (device->family == FAMILY_UVERBS)
		place->name = read_field(folder, "ibdev", "");
	climb(place, folder);
	if (!place->name || place->pci_address || place->node >= 0)
		return;

	/* An adapter made of software lies where its network interface does. */
	char *adapter = alloc_printf("%s/sys/class/infiniband/%s", root, place->name);
	char *interface = read_field(adapter, "parent", "");

	if (interface)
		climb(place, alloc_printf("%s/sys/class/net/%s", root, interface));
	free(interface);
	free(adapter);
}

bool device_has_place(const struct device *device)
{
	return device->family == FAMILY_DRM || device->family == FAMILY_UVERBS ||
	       !fnmatch("/dev/nvidia[0-9]*", device->path, 0) ||
	       !fnmatch(ASCEND_PATH "[0-9]*", device->path, 0);
}

struct device_place device_place_find(const char *root, const struct device *device)
{
	struct device_place place = { .node = -1 };

	if (device->family == FAMILY_NVIDIA)
		find_nvidia(&place, root, device->minor);
	else if (device->family == FAMILY_ASCEND)
		find_ascend(&place, root, strtol(device->path + strlen(ASCEND_PATH), NULL, 10));
	else
		find_in_sysfs(&place, root, device);
	return place;
}

void device_place_clear(struct device_place *place)
{
	free(place->name);
	free(place->pci_address);
	free(place->cpus);
}

size_t kfd_render_minors(const char *root, int pid, unsigned int *minors, size_t capacity)
{
	glob_t queues = list_paths(alloc_printf(KFD "/proc/%d/queues/*", root, pid));
	glob_t nodes = list_paths(alloc_printf(KFD "/topology/nodes/*", root));
	long *used = alloc_zeroed(queues.gl_pathc + 1, sizeof(*used));
	size_t count = 0;

	for (size_t i = 0; i < queues.gl_pathc; i++)
		used[i] = read_number(queues.gl_pathv[i], "gpuid", "");
	for (size_t n = 0; queues.gl_pathc && n < nodes.gl_pathc && count < capacity; n++) {
		long gpu = read_number(nodes.gl_pathv[n], "gpu_id", ""), minor = -1;

		for (size_t i = 0; gpu > 0 && i < queues.gl_pathc && minor < 0; i++)
			if (used[i] == gpu)
				minor = read_number(nodes.gl_pathv[n], "properties",
						    "drm_render_minor ");
		if (minor > 0)
			minors[count++] = (unsigned int)minor;
	}
	free(used);
	globfree(&nodes);
	globfree(&queues);
	return count;
}
