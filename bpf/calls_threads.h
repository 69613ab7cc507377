/* What the kernel keeps of a thread that is not running. */
#pragma once

#include "bpf/stack.h"

struct thread_state {
	__u64 switches; /* grows each time that it leaves a CPU */
	__u64 pc, sp;
	__u64 stack_end; /* of the mapping that holds `sp`; 0 where it is not known */
	__u64 registers[STACK_REGISTERS];
	__u32 key;
	__u8 on_cpu;  /* so that the registers are stale */
	__u8 stopped; /* by a signal or a debugger */
	__u8 locked;  /* reading its memory would wait for the address space's lock */
	__u8 padding;
};

_Static_assert(sizeof(struct thread_state) == 296, "shared with user space");
