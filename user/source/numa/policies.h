/* Writes the rows of threads and of ranges with a policy, a bounded number an interval. */
#pragma once

#include "bpf/numa.h"
#include "source/trace.h"

struct policies *policies_new(struct trace *trace);
void policies_free(struct policies *policies);

void policies_add_thread(struct policies *policies, struct process *process,
			 const struct thread_record *thread);
void policies_add_range(struct policies *policies, struct process *process,
			const struct range_record *range);

/* Ends the interval. */
void policies_collect(struct policies *policies);
