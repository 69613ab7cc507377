/* Chooses how accesses are sampled, and attaches the programs for that. */
#pragma once

#include "bpf/access.skel.h"
#include "source/access/samplers.h"
#include "source/source.h"

struct access_hooks {
	struct access_bpf *bpf;
	struct samplers *samplers; /* NULL with hinting faults */
};

/* Why this host has no hinting faults to show, and what to do about it; or NULL. */
const char *hinting_faults_absence(void);

/* Returns 0 or a negative errno. On failure, nothing is left to detach. */
int access_hooks_attach(struct access_hooks *hooks, struct trace *trace, enum method method,
			struct source_status *status);
void access_hooks_detach(struct access_hooks *hooks);
