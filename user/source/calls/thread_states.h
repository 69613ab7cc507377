/* Divides a step's duration among the states of its thread. */
#pragma once

#include <stdint.h>
#include <sys/param.h>

#include "bpf/calls.h"

struct thread_states {
	uint64_t on_cpu_ns, waiting_ns, blocked_ns;
};

/*
 * The scheduler has a clock of its own, and a switch may fall between two readings. Its count of
 * waiting prevails: a switch that the hook missed turns that wait into time on a CPU.
 */
static inline struct thread_states thread_states_of(const struct thread_times *start,
						    const struct thread_times *end,
						    uint64_t duration_ns)
{
	uint64_t waiting_ns = MIN(end->waiting_ns - start->waiting_ns, duration_ns);
	uint64_t on_cpu_ns = MIN(end->on_cpu_ns - start->on_cpu_ns, duration_ns - waiting_ns);

	return (struct thread_states){ on_cpu_ns, waiting_ns,
				       duration_ns - on_cpu_ns - waiting_ns };
}
