/* A thread that unwinds each copy of a stack as it arrives, and gives it its site's number. */
#pragma once

#include "source/stacks/layouts.h"
#include "source/stacks/naming.h"

/* The latest so many copies are remembered. */
#define RESOLVER_COPIES (1U << 19)

struct resolver;

/* Returns NULL with errno set on failure. */
struct resolver *resolver_new(struct tracker *tracker, struct bpf_program *lister,
			      const struct code_change *changes, struct naming *naming);
/* Ends the thread. The modules stay open for the naming, until resolver_free(). */
void resolver_stop(struct resolver *resolver);
void resolver_free(struct resolver *resolver);

/* Has a process's code listed before its first stack, or anew if its clock has passed `clock`. */
void resolver_survey(struct resolver *resolver, struct code_owner owner, uint64_t clock);
void resolver_forget(struct resolver *resolver, uint32_t key);

/* Returns whether all requests so far, and the copies before them, were done by the deadline. */
bool resolver_wait(struct resolver *resolver, int64_t deadline_ns);

/* The site of a copy; 0 if it has not been unwound by the deadline. */
uint32_t resolver_site(struct resolver *resolver, uint32_t copy, int64_t deadline_ns);
