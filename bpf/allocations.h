/* Large blocks of an allocator, which the memory source makes regions of their own. */
#pragma once

#include "bpf/tracker.h"

#define ALLOCATION_MIN_BYTES (128 << 10)

struct allocation_record {
	struct record record;
	__u64 start, bytes;
	__u64 clock; /* the process's layout clock */
	__u32 ticket;
	__u32 freed;
};
_Static_assert(sizeof(struct allocation_record) == 48, "shared with BPF");
