/* Names for drivers' ioctl commands. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "source/ioctl/devices.h"

/* What a multiplexing command asked for, as read from its argument. */
struct ioctl_detail {
	bool known;
	/*
	 * RDMA_VERBS_IOCTL: object << 16 | method; for object 0, method 0 (a wrapped write
	 * command), DETAIL_WRITE_COMMAND | the command, whose bit 7 marks an extended one.
	 * NV_ESC_RM_CONTROL: the control command. NV_ESC_RM_ALLOC: the class.
	 * NV_ESC_IOCTL_XFER_CMD: the wrapped command's number.
	 */
	uint32_t value;
};

#define DETAIL_WRITE_COMMAND 0x80000000U

/* Writes the command's name and returns true, or returns false where it has none. */
bool ioctl_name(const struct device *device, uint32_t cmd, struct ioctl_detail detail, char *name,
		size_t size);
