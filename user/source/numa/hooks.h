/* Fits the numa source's BPF programs to the running kernel, and attaches them. */
#pragma once

#include "bpf/numa.skel.h"
#include "source/source.h"

/* Returns NULL with errno set on failure. */
struct numa_bpf *numa_hooks_attach(struct trace *trace, enum method method,
				   struct source_status *status);
