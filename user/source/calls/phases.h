/* Splits a step into what its stepping thread was doing, moment by moment. */
#pragma once

#include "runtime/runtime.h"
#include "source/trace.h"

/* One process's. Start from zeroes. */
struct phases {
	uint32_t epoch; /* of the open step row; 0 for none */
	int tid;	/* the thread that began it */
	int64_t since_ns;
	enum step_phase current;
	uint64_t spent_ns[STEP_PHASE_COUNT];
	uint64_t unmarked_ns; /* since the last phase that comes before a forward pass */
	uint64_t inferred_ns;
	bool has_launched;	     /* since its last wait for a device */
	bool spoilt;		     /* some of the thread's hits were lost */
	bool seen[STEP_PHASE_COUNT]; /* in any step so far */
};

/* The stepping thread is in `phase` from now on. */
void phases_change(struct phases *phases, enum step_phase phase, int64_t time_ns);

/* A call or range of that phase begins in the stepping thread. Comes before phases_change(). */
void phases_enter(struct phases *phases, enum step_phase phase, int64_t time_ns);

/* Ends the open row, and passes its split to the ledger. */
void phases_close(struct phases *phases, struct trace *trace, struct process *process,
		  int64_t time_ns);
void phases_open(struct phases *phases, uint32_t epoch, int tid, enum step_phase phase,
		 int64_t time_ns);
