/* One process's channel while it is open: its lease, its records, its notes and its losses. */
#pragma once

#include "source/inject/channels.h"
#include "source/inject/ring_reader.h"
#include "source/inject/thread_ids.h"

/* What all channels of a trace share. */
struct audience {
	struct trace *trace;
	struct channel_listener listeners[TOPIC_COUNT];
	uint32_t wanted;
	uint64_t token;
	struct ring_losses losses[TOPIC_COUNT]; /* of the interval */
	json_t *notes_said;			/* a set */
};

/* Takes over the mapping. */
struct channel *channel_open(struct audience *audience, struct process *process,
			     struct channel_memory *memory, int64_t clock_offset_ns);
void channel_close(struct channel *channel);

/* Passes on its records, and returns how many. */
size_t channel_drain(struct channel *channel);

/* That, and the lease, notes and losses. False if it is damaged, and must be closed. */
bool channel_sweep(struct channel *channel);
