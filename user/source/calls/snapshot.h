/* Copies one thread's registers and stack, whether it sleeps or runs, without stopping it. */
#pragma once

#include <bpf/libbpf.h>
#include <stdbool.h>
#include <sys/types.h>

#include "bpf/stack.h"

/* As the unwinder takes it. */
struct snapshot {
	struct stack_record record;
	char chunks[STACK_MAX_CHUNKS][STACK_CHUNK_BYTES];
	bool stopped;
};

/*
 * `reader` is the iterator read_thread. Returns false if the thread is not of the process with that
 * key, or gave no whole copy within a fraction of a second.
 */
bool snapshot_take(struct snapshot *snapshot, struct bpf_program *reader, pid_t tid, uint32_t key);
