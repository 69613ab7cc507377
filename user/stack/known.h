/* Teaches the kernel the stacks that have been unwound; bpf/stack.h describes the tree. */
#pragma once

#include "stack/unwinder.h"

/* `sets` has KNOWN_SETS items. A stack that its return addresses do not settle is left out. */
void known_learn(struct known_set *sets, const struct stack_record *record,
		 const struct native_stack *stack, const void *chunks, uint32_t site);
