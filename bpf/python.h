/* What the python source's programs know of a process. */
#pragma once

#include "bpf/cpython.h"
#include "bpf/steps.h"

/* Each takes two of a thread's four debug registers. */
#define WATCHED_FUNCTIONS 2

struct watched_function {
	__u64 code;  /* 0 for none, and once it has been freed */
	__u64 entry; /* its first instruction */
	__s64 references;
	__u32 probe, rank;
};

struct watched_process {
	struct cpython_frames frames;
	__u64 running_thread; /* the address of the pointer to the GIL's holder */
	/* Of the collector's flag, in versions whose frames may keep the code after the return. */
	__u64 collecting;
	__u64 serial; /* changes whenever hits may have been missed */
	__u64 calls;
	struct watched_function functions[WATCHED_FUNCTIONS];
};
