/* Names drivers' ioctl commands by type and number: sizes change with a driver's version. */
#include "source/ioctl/names.h"

#include <linux/ioctl.h>
#include <stdio.h>
#include <string.h>

#include "source/ioctl/tables.h"

enum {
	DRM_TYPE = 'd',
	KFD_TYPE = 'K',
	NVIDIA_TYPE = 'F',
	NVIDIA_CONTROL = 0x2a,
	NVIDIA_ALLOC = 0x2b,
	NVIDIA_TRANSFER = 0xd3,
	RDMA_TYPE = 0x1b,
	RDMA_VERBS = 1,
};

static const char *find(const struct command *table, uint32_t number)
{
	while (table->name && table->number != number)
		table++;
	return table->name;
}

static bool write_name(const char *prefix, const struct command *table, uint32_t number, char *name,
		       size_t size)
{
	const char *found = find(table, number);

	if (found)
		snprintf(name, size, "%s%s", prefix, found);
	return found != NULL;
}

static void append_detail(const struct command *table, uint32_t number, char *name, size_t size)
{
	const char *found = find(table, number);
	size_t used = strnlen(name, size);

	if (found)
		snprintf(name + used, size - used, ":%s", found);
	else
		snprintf(name + used, size - used, ":0x%x", number);
}

static bool name_drm(const char *driver, uint32_t number, char *name, size_t size)
{
	if (write_name("DRM_IOCTL_", drm_commands, number, name, size))
		return true;
	for (const struct drm_driver *known = drm_drivers; driver && known->name; known++)
		if (strcmp(known->name, driver) == 0)
			return write_name(known->prefix, known->commands, number, name, size);
	return false;
}

static bool name_nvidia(uint32_t number, struct ioctl_detail detail, char *name, size_t size)
{
	if (!write_name("NV_ESC_", nvidia_escapes, number, name, size))
		return false;
	if (detail.known && number == NVIDIA_CONTROL)
		append_detail(nvidia_controls, detail.value, name, size);
	else if (detail.known && number == NVIDIA_ALLOC)
		append_detail(nvidia_classes, detail.value, name, size);
	else if (detail.known && number == NVIDIA_TRANSFER)
		append_detail(nvidia_escapes, detail.value, name, size);
	return true;
}

static bool name_uverbs(uint32_t number, struct ioctl_detail detail, char *name, size_t size)
{
	if (number != RDMA_VERBS)
		return false;
	snprintf(name, size, "RDMA_VERBS_IOCTL");
	if (detail.known && (detail.value & DETAIL_WRITE_COMMAND))
		append_detail(uverbs_write_commands, detail.value & ~DETAIL_WRITE_COMMAND, name,
			      size);
	else if (detail.known)
		append_detail(uverbs_methods, detail.value, name, size);
	return true;
}

bool ioctl_name(const struct device *device, uint32_t cmd, struct ioctl_detail detail, char *name,
		size_t size)
{
	uint32_t type = _IOC_TYPE(cmd), number = _IOC_NR(cmd);

	switch (device->family) {
	case FAMILY_NVIDIA:
		return type == NVIDIA_TYPE && name_nvidia(number, detail, name, size);
	case FAMILY_UVM: /* plain numbers, with no type or size */
		return write_name("UVM_", uvm_commands, cmd, name, size);
	case FAMILY_KFD:
		return type == KFD_TYPE &&
		       write_name("AMDKFD_IOC_", kfd_commands, number, name, size);
	case FAMILY_DRM:
		return type == DRM_TYPE && name_drm(device->driver, number, name, size);
	case FAMILY_UVERBS:
		return type == RDMA_TYPE && name_uverbs(number, detail, name, size);
	case FAMILY_ASCEND:
	case FAMILY_UNKNOWN:
		break;
	}
	return false;
}
