/* Reads a channel's ring, of which any byte may be wrong or change at any moment. */
#pragma once

#include <stdbool.h>

#include "inject/layout.h"

struct ring_losses {
	uint64_t ring_full, reported;
	uint64_t unfinished; /* known only at the end */
};

struct ring_reader {
	struct channel_memory *memory;
	uint64_t tail;
	struct channel_counts seen[TOPIC_COUNT];
	uint64_t accounted[TOPIC_COUNT]; /* received or dropped */
	bool is_damaged;
};

typedef void ring_record_function(void *context, enum inject_topic topic, unsigned int type,
				  const void *record, size_t size);

/* With `skips_past`, what was put or counted before now is passed over. */
void ring_reader_start(struct ring_reader *reader, struct channel_memory *memory, bool skips_past);

/* Passes on every record that is finished, and returns how many. */
size_t ring_reader_drain(struct ring_reader *reader, ring_record_function *function, void *context);

/* Adds the topic's losses since the last call. `is_last` also counts the records never finished. */
void ring_reader_count(struct ring_reader *reader, enum inject_topic topic, bool is_last,
		       struct ring_losses *losses);
