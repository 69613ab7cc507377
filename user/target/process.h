/* One program image of one traced process. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "bpf/tracker.h"
#include "model/table.h"
#include "target/identity.h"

struct process {
	uint32_t key, parent_key;
	int pid, ns_pid;
	enum process_origin origin;
	char comm[17];
	struct identity identity;
	int64_t start_ns, end_ns; /* CLOCK_MONOTONIC */
	uint64_t end_faults;
	enum window window; /* at its end */
	uint32_t end_epoch;

	/* Its slot in the kernel's table, until it ends. */
	volatile struct traced_process *shared;
	volatile struct traced_process *kept_slot; /* after that; see roster.h */
	bool found_late; /* by a sweep, so that records which follow its start may be handled
			    already */
	bool ended;

	bool heap_is_sampled; /* by libstepscope.so */
	bool row_written;
	uint32_t written_epoch; /* of its latest step row */

	unsigned int ticks_since_end;
	UT_hash_handle hh;
};

/* Copies the slot, and adds what /proc says of the process. `parent` may be NULL. */
struct process *process_new(volatile struct traced_process *shared, const struct process *parent,
			    struct identifier *identifier);
void process_free(struct process *process);

const char *process_origin_name(const struct process *process);
