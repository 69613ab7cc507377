/* The ioctl source's journal entries. */
#pragma once

#include "bpf/tracker.h"

/*
 * An entry of UNIT_IOCTLS is one call: `small` is the device number as the kernel encodes it,
 * `first` the command << 32 | its detail, `second` the duration in ns. For --events, a value
 * follows with its start.
 */
enum descriptor_class {
	DESCRIPTOR_INVALID,
	DESCRIPTOR_CHAR,
	DESCRIPTOR_BLOCK,
	DESCRIPTOR_SOCKET,
	DESCRIPTOR_PIPE,
	DESCRIPTOR_ANON_INODE,
	DESCRIPTOR_FILE,
};

#define IOCTL_CLASS(flags) ((flags)&0xf)
#define IOCTL_FAILED 0x10
#define IOCTL_HAS_DETAIL 0x20
#define IOCTL_INTERRUPTED 0x40
