/* Unwinds copies of stacks by the modules' call frame information, which a confined child reads. */
#pragma once

#include "bpf/stack.h"
#include "stack/module.h"

struct unwinder;

struct native_frame {
	uint64_t
		pc; /* the return address; in the first frame and below a signal, the instruction */
	uint64_t sp;	/* the frame covers the stack from here to the next frame's */
	uint64_t slot;	/* the address on the stack from which `pc` was read; 0 for a register */
	bool is_return; /* so that the call is at pc - 1 */
};

enum unwind_end {
	UNWIND_COMPLETE,   /* at the outermost frame */
	UNWIND_NO_MODULE,  /* the last frame's pc lies in no range of the layout */
	UNWIND_NO_RULES,   /* its module does not say how to go on */
	UNWIND_UNREADABLE, /* a chunk that was needed could not be copied */
	UNWIND_TOO_DEEP,   /* more frames or bytes than were kept */
	UNWIND_FAILED,	   /* the last frame's module is corrupt, or made the child crash or hang */
};

struct native_stack {
	struct native_frame frames[STACK_MAX_FRAMES]; /* innermost first; at least one */
	size_t count;
	enum unwind_end end;
};

/* For one thread at a time. The child is started when it is needed, and again after a failure. */
struct unwinder *unwinder_new(void);
void unwinder_free(struct unwinder *unwinder);

/* `chunks` are the record's. This takes microseconds, and asks the child about new addresses. */
void unwinder_walk(struct unwinder *unwinder, const struct module_layout *layout,
		   const struct stack_record *record, const void *chunks,
		   struct native_stack *stack);

/* The oldest sentence on a module that could not be read, to free(); or NULL. */
char *unwinder_take_warning(struct unwinder *unwinder);
