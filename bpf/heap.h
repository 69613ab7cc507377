/* The heap source's probes and records. */
#pragma once

#include "bpf/tracker.h"

/* How a function takes its arguments and gives its result. It is the `probe` of an entry's cookie.
 */
enum heap_form {
	FORM_FREE,	     /* (block, ...) */
	FORM_MALLOC,	     /* (size, ...) */
	FORM_CALLOC,	     /* (count, size) */
	FORM_MEMALIGN,	     /* (alignment, size) */
	FORM_POSIX_MEMALIGN, /* (&block, alignment, size); returns an errno */
	FORM_REALLOC,	     /* (block, size, ...) */
	FORM_REALLOCARRAY,   /* (block, count, size) */
	FORM_XALLOCX, /* (block, size, ...); stays in place, and returns the size that it has */
	FORM_NEW,     /* (size, ...); may throw, and may run the job's new_handler */
	FORM_SEQUEL,  /* no call of its own: an allocator's tail calls lead to it */
	FORM_SAMPLED, /* the two functions of user/inject/heap/shared.h */
	FORM_RELEASED,
};

/* Above the form, `probe` has how often --max-overhead has put the probes back. */
#define FORM_BITS 4

enum heap_op {
	HEAP_ALLOCATED,
	HEAP_FAILED, /* `previous` is as it was */
	HEAP_FREED,
	HEAP_RESIZING, /* from now on another thread may get the address */
	HEAP_SAMPLED,  /* from the library: `flags` is an enum heap_sample_flags */
	HEAP_RELEASED, /* likewise: `flags` is an enum heap_release */
};

/* Two values of that enum, whose header is not for BPF. */
#define HEAP_RELEASE_RESIZED 2
#define HEAP_RELEASE_UNDONE 3

/*
 * A block is reported after it is obtained and before it is given up, straight into the ring. So
 * the ring has the events of one address in their true order, whichever threads they are of.
 */
struct heap_record {
	struct record record;
	__u64 time_ns;
	__u64 address, bytes;
	union {
		__u64 previous; /* the block that the call resizes, or 0 */
		__u64 weight;	/* of a sample */
	};
	__u32 ticket, epoch;
	__u32 op, flags;
};
_Static_assert(sizeof(struct heap_record) == 64, "shared with BPF");
