/* Walks the Python frames of the current thread. */
#pragma once

#include "bpf/stack_maps.bpf.h"

/* A hash of the thread's frames and their instructions, and in `count` how many; 0 without any. */
static __always_inline __u64 python_fingerprint(struct traced_thread *thread, __u32 *count)
{
	*count = 0;
	return 0;
}

/* Writes `count` of struct python_frame at `offset`, innermost first; zeroes for any that is gone.
 */
static __always_inline void python_write(struct traced_thread *thread, struct bpf_dynptr *record,
					 __u32 offset, __u32 count)
{
}
