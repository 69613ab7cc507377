/* Puts hardware watchpoints on a process's threads, with the programs that read their hits. */
#pragma once

#include "bpf/python.h"
#include "source/trace.h"

struct python_bpf;

/* One process's. Start from zeroes. */
struct watchpoints {
	int *fds;
	size_t count, capacity;
};

/* Returns NULL with errno set if the kernel refuses. */
struct python_bpf *watchpoints_load(struct trace *trace);
void watchpoints_unload(struct python_bpf *bpf);

/* Covers the threads that start later too. Returns 0, or a negative errno and places none. */
int watchpoints_place(struct watchpoints *points, struct python_bpf *bpf, uint32_t key, pid_t pid,
		      const struct watched_process *process);
void watchpoints_remove(struct watchpoints *points, struct python_bpf *bpf, uint32_t key);

/* What the programs have made of it since. */
bool watchpoints_read(struct python_bpf *bpf, uint32_t key, struct watched_process *process);
