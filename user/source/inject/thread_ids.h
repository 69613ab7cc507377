/* Translates thread IDs from a job's PID namespace into stepscope's. */
#pragma once

#include <stdint.h>

#include "target/process.h"

/* Start from zeroes. */
struct thread_ids {
	struct thread_id *table;
	int64_t next_read_ns;
	enum {
		IDS_UNKNOWN,
		IDS_SAME,
		IDS_OTHER
	} namespace;
};

/* 0 for a thread that had ended before it was first asked for. */
int thread_ids_find(struct thread_ids *ids, const struct process *process, int32_t job_tid);
void thread_ids_clear(struct thread_ids *ids);
