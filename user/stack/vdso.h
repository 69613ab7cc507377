/* The vDSO, which has no file but is the same in every 64-bit process. */
#pragma once

#include <stdint.h>
#include <sys/types.h>

/* A descriptor of a copy of it, or -1. */
int vdso_copy(uint64_t *size);

/* Where a thread's process has it, or 0. */
uint64_t vdso_address(pid_t tid);
