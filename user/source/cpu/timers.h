/* A timer on each CPU that runs a BPF program. */
#pragma once

#include <bpf/libbpf.h>
#include <stdint.h>

struct timers;

/* Returns NULL with errno set if any CPU that is online refuses. */
struct timers *timers_start(const struct bpf_program *program, uint64_t period_ns);
void timers_stop(struct timers *timers);

/* Starts those of the CPUs that have come online since. Returns 0 or the first errno. */
int timers_renew(struct timers *timers);
