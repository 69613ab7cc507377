/* Tells a new process's dynamic loader at work from the program that it starts. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

struct loader {
	uint64_t start, end; /* of its code */
	bool is_libc;	     /* musl's is, so the program's own calls come from it too */
};

/* `entry` is the first instruction after exec. Returns false for a program without a loader. */
bool loader_find(struct loader *loader, pid_t pid, uint64_t entry);

bool loader_contains(const struct loader *loader, uint64_t address);

/* Whether a system call made at `address` is part of loading. */
bool loader_makes_call(const struct loader *loader, uint64_t address, long number);
