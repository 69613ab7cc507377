/* Which of the sources' programs the one hook on system calls passes a call on to. */
#pragma once

#include <linux/types.h>

#define DISPATCH_SLOTS 6

enum dispatch_side {
	DISPATCH_ENTER,
	DISPATCH_EXIT,
	DISPATCH_SIDES
};

enum dispatch_calls {
	DISPATCH_ALL,
	DISPATCH_IOCTL,
	DISPATCH_MMAP,
	DISPATCH_KINDS
};

/* A bit for each slot. Every system call of the target reads it, so it has its own cache line. */
struct dispatch_routes {
	__u32 slots[DISPATCH_SIDES][DISPATCH_KINDS];
} __attribute__((aligned(64)));
