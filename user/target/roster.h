/* The processes that user space knows, kept in step with the slots of the kernel's table. */
#pragma once

#include "target/process.h"

/*
 * An ended process is kept for some ticks, since its records may still come. Beyond this many, each
 * also keeps its slot. So no more are known than this and the table's size, however fast they come:
 * the kernel counts those that find no slot as lost.
 */
#define MAX_ENDED_WITHOUT_SLOT 4096

struct tracker_listener {
	void *context;
	void (*began)(void *context, struct process *process);
	void (*ended)(void *context, struct process *process);
	/* No more records of it will come, and it is about to be freed. */
	void (*forgotten)(void *context, struct process *process);
	void (*record)(void *context, struct process *process, const struct record *record,
		       size_t size);
};

struct roster {
	struct tracker_listener listener;
	struct identifier *identifier;
	int64_t stopped_ns;   /* no process ends later; 0 before the stop */
	bool has_newly_moved; /* a process came by its cgroup; its reader resets it */

	struct process *processes; /* by key */
	size_t live, ended_without_slot;
};

struct process *roster_find(const struct roster *roster, uint32_t key);

/* Brings the process of a slot up to date with it. NULL for a slot that has none. */
struct process *roster_visit(struct roster *roster, volatile struct traced_process *slot,
			     bool in_order);

/* Forgets the processes that ended two ticks ago. */
void roster_tick(struct roster *roster);

/* Ends every process that is still traced, as of the stop. */
void roster_end_all(struct roster *roster);
void roster_forget_all(struct roster *roster);
