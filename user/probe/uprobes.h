/* Sets uprobes on instructions of a file, for one process or for all. */
#pragma once

#include <bpf/libbpf.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/* The same program with each of two attach types. Only one is loaded with its object. */
struct uprobe_programs {
	struct bpf_program *single; /* a perf event per instruction */
	struct bpf_program *multi;  /* one link for many instructions, from Linux 6.10 */
	const struct bpf_object_skeleton *skeleton;
};

bool uprobes_have_multi_links(void);

/* Before the object is loaded. */
void uprobe_programs_fit(struct uprobe_programs programs);

struct uprobe_request {
	int file_fd;
	pid_t pid, tid; /* 0 for every process. The probes last while thread `tid` lives */
	const uint64_t *offsets, *cookies;
	size_t count;
};

struct uprobes;

/* Returns NULL with errno set, and nothing attached, on failure. */
struct uprobes *uprobes_attach(struct uprobe_programs programs,
			       const struct uprobe_request *request);

/* Takes tens of milliseconds, for the kernel's grace periods. */
void uprobes_detach(struct uprobes *uprobes);

/* Whether they go on trapping for much of that time, as perf events do. Takes NULL. */
bool uprobes_linger(const struct uprobes *uprobes);

/* Detaches in threads of its own, so that the caller does not wait, nor the waits add up. */
struct detacher;

struct detacher *detacher_new(void);
void detacher_add(struct detacher *detacher, struct uprobes *uprobes);
/* The kernel sets up and removes perf probes under one lock, so a long queue waits while paused. */
void detacher_pause(struct detacher *detacher, bool paused);
/* Returns when all are detached. */
void detacher_free(struct detacher *detacher);
