/* A sampling event on each CPU, which hands its samples to a BPF program. */
#pragma once

#include <bpf/libbpf.h>

#include "source/access/pmu.h"

struct samplers;

/* Returns NULL with errno set if any online CPU of the PMUs refuses. */
struct samplers *samplers_open(const struct pmus *pmus, struct bpf_program *program);
void samplers_close(struct samplers *samplers);

/* Takes in the CPUs that have come online, for the first time or again. Returns 0 or an errno. */
int samplers_renew(struct samplers *samplers);

/* Whether any of them has had to wait for room in its PMU. */
bool samplers_were_displaced(const struct samplers *samplers);
