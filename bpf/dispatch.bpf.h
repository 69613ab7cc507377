/*
 * The tracepoints of system calls fire for every call of every process, and each program on them
 * costs as much again. So only these two are attached, and they run the sources' programs.
 */
#pragma once

#include "bpf/dispatch.h"
#include "bpf/target.bpf.h"

#include <bpf/bpf_tracing.h>

struct {
	__uint(type, BPF_MAP_TYPE_PROG_ARRAY);
	__uint(max_entries, DISPATCH_SLOTS);
	__type(key, __u32);
	__type(value, __u32);
} enter_programs SEC(".maps"), exit_programs SEC(".maps");

/* Set by the loader. */
struct dispatch_routes routes;

/* A tail call replaces only the function that makes it, so the program returns to the hook. */
#define RUNNER(side, slot)                                   \
	static __noinline int run_##side##_##slot(void *ctx) \
	{                                                    \
		int nothing = 0;                             \
                                                             \
		bpf_tail_call(ctx, &side##_programs, slot);  \
		opaque(nothing);                             \
		return nothing;                              \
	}
#define RUN(side, slot)          \
	if (slots & 1 << (slot)) \
		run_##side##_##slot(ctx);
#define EACH_SLOT(DO, side) DO(side, 0) DO(side, 1) DO(side, 2) DO(side, 3) DO(side, 4) DO(side, 5)

EACH_SLOT(RUNNER, enter)
EACH_SLOT(RUNNER, exit)

static __always_inline __u32 slots_for(enum dispatch_side side, long number)
{
	const __u32 *slots = routes.slots[side];

	if (number == __NR_ioctl)
		return slots[DISPATCH_ALL] | slots[DISPATCH_IOCTL];
	return slots[DISPATCH_ALL] | (number == __NR_mmap ? slots[DISPATCH_MMAP] : 0);
}

SEC("tp_btf/sys_enter")
int later_enter(__u64 *ctx)
{
	if (!may_be_traced(bpf_get_current_task_btf()))
		return 0;

	__u32 slots = slots_for(DISPATCH_ENTER, ctx[1]);

	EACH_SLOT(RUN, enter)
	return 0;
}

SEC("tp_btf/sys_exit")
int later_exit(__u64 *ctx)
{
	if (!may_be_traced(bpf_get_current_task_btf()))
		return 0;

	__u32 slots = slots_for(DISPATCH_EXIT, syscall_number((struct pt_regs *)ctx[0]));

	EACH_SLOT(RUN, exit)
	return 0;
}
