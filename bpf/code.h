/* An executable file mapping, as the kernel lists it for user space. */
#pragma once

#include <linux/types.h>

struct code_mapping {
	__u64 start, end;
	__u64 first_page; /* in the file */
	/*
	 * The kernel's inode, which is what a uprobe attaches to. Unlike stat()'s numbers it is the
	 * same through every overlay mount, and no other file gets it while this one is held open.
	 */
	__u64 inode;
	__u32 key; /* of the process */
	__u32 tid; /* a thread of it that is alive */
};
