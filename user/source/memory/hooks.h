/* Fits the memory source's BPF programs to the running kernel, and attaches them. */
#pragma once

#include "bpf/memory.h"
#include "bpf/memory.skel.h"
#include "source/source.h"

/* Hits that the kernel skipped, and that may have been the job's. */
uint64_t memory_hooks_missed(const struct memory_bpf *bpf);

/* Returns NULL with errno set where the kernel refuses the method. */
struct memory_bpf *memory_hooks_attach(struct trace *trace, enum method method,
				       struct source_status *status);
