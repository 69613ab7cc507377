/* Splits a step into what its stepping thread was doing. */
#include "source/calls/phases.h"

#include "source/ledger.h"

void phases_change(struct phases *phases, enum step_phase phase, int64_t time_ns)
{
	uint64_t elapsed_ns =
		time_ns > phases->since_ns ? (uint64_t)(time_ns - phases->since_ns) : 0;

	phases->spent_ns[phases->current] += elapsed_ns;
	if (phases->current == STEP_PHASE_NONE)
		phases->unmarked_ns += elapsed_ns;
	phases->since_ns += (int64_t)elapsed_ns;
	phases->current = phase;
	phases->seen[phase] = true;
}

/* Only DDP marks the forward pass. Elsewhere it is the unmarked time that leads up to a backward
 * one. */
void phases_enter(struct phases *phases, enum step_phase phase, int64_t time_ns)
{
	phases_change(phases, phases->current, time_ns);
	if (phase == STEP_PHASE_BACKWARD)
		phases->inferred_ns += phases->unmarked_ns;
	if (phase >= STEP_PHASE_DATA_LOADING && phase <= STEP_PHASE_OPTIMIZER)
		phases->unmarked_ns = 0;
}

void phases_close(struct phases *phases, struct trace *trace, struct process *process,
		  int64_t time_ns)
{
	static const enum step_counter counters[STEP_PHASE_COUNT] = {
		[STEP_PHASE_NONE] = STEP_OTHER_NS,
		[STEP_PHASE_DATA_LOADING] = STEP_DATA_LOADING_NS,
		[STEP_PHASE_FORWARD] = STEP_FORWARD_NS,
		[STEP_PHASE_BACKWARD] = STEP_BACKWARD_NS,
		[STEP_PHASE_OPTIMIZER] = STEP_OPTIMIZER_NS,
		[STEP_PHASE_ZERO_GRAD] = STEP_OPTIMIZER_NS,
		[STEP_PHASE_COMMUNICATION] = STEP_COMMUNICATION_NS,
		[STEP_PHASE_DEVICE_WAIT] = STEP_DEVICE_WAIT_NS,
	};
	uint32_t epoch = phases->epoch;
	bool any = false;

	phases_change(phases, phases->current, time_ns);
	phases->epoch = 0;
	if (!epoch || phases->spoilt)
		return;
	if (!phases->seen[STEP_PHASE_FORWARD] && phases->inferred_ns) {
		phases->spent_ns[STEP_PHASE_NONE] -= phases->inferred_ns;
		ledger_count(trace->ledger, process, epoch, STEP_FORWARD_NS, phases->inferred_ns);
		ledger_count(trace->ledger, process, epoch, STEP_FORWARD_INFERRED, 1);
	}
	/* A phase that the job has never shown is unknown, not 0. */
	for (int phase = STEP_PHASE_NONE + 1; phase < STEP_PHASE_COUNT; phase++) {
		if (phases->seen[phase])
			ledger_count(trace->ledger, process, epoch, counters[phase],
				     phases->spent_ns[phase]);
		any |= phases->seen[phase];
	}
	if (phases->seen[STEP_PHASE_DEVICE_WAIT])
		ledger_count(trace->ledger, process, epoch, STEP_ROUND_TRIPS, 0);
	if (any)
		ledger_count(trace->ledger, process, epoch, STEP_OTHER_NS,
			     phases->spent_ns[STEP_PHASE_NONE]);
}

void phases_open(struct phases *phases, uint32_t epoch, int tid, enum step_phase phase,
		 int64_t time_ns)
{
	memset(phases->spent_ns, 0, sizeof(phases->spent_ns));
	phases->epoch = epoch;
	phases->tid = tid;
	phases->since_ns = time_ns;
	phases->current = phase;
	phases->unmarked_ns = phases->inferred_ns = 0;
	phases->spoilt = false;
}
