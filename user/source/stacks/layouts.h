/* Where each process has its code, listed anew when a stack shows that it has changed. */
#pragma once

#include "bpf/stack.h"
#include "stack/modules.h"
#include "stack/python_frames.h"

struct layouts;

/* A process, as the lister takes it. */
struct code_owner {
	uint32_t key, slot;
	pid_t pid;
	uint32_t forked_from; /* its parent's key, or 0 after exec */
};

struct layouts *layouts_new(struct tracker *tracker, struct bpf_program *lister,
			    const struct code_change *changes, struct python_frames *python);
void layouts_free(struct layouts *layouts);

/*
 * What is known of the code at that reading of the process's code clock: it lacks what came later
 * to the same addresses. Valid until the next call.
 */
const struct module_layout *layouts_get(struct layouts *layouts, struct code_owner owner,
					uint64_t clock);

/* A stack has led outside the layout. Returns whether that has changed; JIT code stays outside. */
bool layouts_retry(struct layouts *layouts, struct code_owner owner);

void layouts_forget(struct layouts *layouts, uint32_t key);

/* Closes the files that are needed no more. */
void layouts_prune(struct layouts *layouts);
