/* Reaches a process through any of its threads, since the main one may have exited. */
#pragma once

#include <bpf/libbpf.h>
#include <stdbool.h>
#include <sys/types.h>

/* Tries the threads, oldest first, until one succeeds. Returns that one, or 0. */
pid_t threads_try(pid_t pid, bool (*attempt)(void *context, pid_t tid), void *context);

/* As program_iterate(), over the oldest thread for which the iterator writes anything. */
ssize_t threads_iterate(struct bpf_program *program, pid_t pid, void **output);
