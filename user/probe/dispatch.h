/* Puts the sources' programs for system calls behind one hook; see bpf/dispatch.bpf.h. */
#pragma once

#include <bpf/libbpf.h>
#include <stdbool.h>
#include <stdint.h>

#include "bpf/dispatch.h"

struct dispatch_hook {
	struct bpf_program *program;
	struct bpf_link **link; /* it is attached once a slot is taken */
	const struct bpf_map *programs;
	const char *owners[DISPATCH_SLOTS]; /* the names of their skeletons */
};

struct dispatch {
	struct dispatch_hook hooks[DISPATCH_SIDES];
	volatile struct dispatch_routes *routes;
};

/*
 * Returns false for a program that has to be attached by itself. One that is named tp_ioctl_* or
 * tp_mmap_* is spared other calls, but must not rely on that.
 */
bool dispatch_add(struct dispatch *dispatch, const struct bpf_object_skeleton *skeleton,
		  const struct bpf_program *program);

/* Closing a source's object does not stop its programs here. This does. */
void dispatch_remove(struct dispatch *dispatch, const char *source);

/* Hits that the source's programs were denied because the kernel skipped the hook. */
uint64_t dispatch_missed(const struct dispatch *dispatch, const char *source);
