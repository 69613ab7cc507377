/*
 * Lends buffers to CUPTI or MSPTI, joins the work in them to its launches, and puts it into the
 * ring on the job's monotonic clock.
 */
#pragma once

#include <pthread.h>
#include <stdatomic.h>
#include <sys/types.h>

#include "inject/inject.h"

#define COLLECTOR_BUFFER_LIMIT 256

struct lent_buffer {
	_Atomic int64_t since_ns; /* 0 where the slot is free */
	_Atomic(uint8_t *) bytes;
};

struct collector {
	enum device_runtime runtime;
	/* The more buffers are out, the larger the next, from the first size up to the second. */
	size_t least_size, buffer_size, buffer_count;
	/* How long after its launch a piece of work may still be in no buffer. */
	int64_t lag_ns;
	int64_t (*vendor_now_ns)(void);
	/* Calls collector_add_launch and collector_add_work. */
	void (*read)(uint8_t *buffer, size_t size);

	/* The rest is the collector's own, and starts as zero. */
	struct lent_buffer buffers[COLLECTOR_BUFFER_LIMIT];
	pthread_mutex_t lock;
	pid_t pid;
	struct join_tables *tables; /* NULL while closed */
	size_t waiting_count;
	int64_t reading_since_ns, settled_ns;
	int64_t offset_ns, offset_taken_ns, clock_set_ns;
};

bool collector_open(struct collector *collector);
/* Says that all work from now on is collected. */
void collector_begin(struct collector *collector);
void collector_close(struct collector *collector);

/* NULL and 0 where all are lent. Takes no lock, since the job's threads call it as they launch. */
uint8_t *collector_lend(struct collector *collector, size_t *size);
void collector_take_back(struct collector *collector, uint8_t *buffer, size_t used);

/* Times are the vendor's. */
void collector_add_launch(struct collector *collector, uint64_t correlation, uint32_t tid,
			  uint64_t time_ns);
void collector_add_work(struct collector *collector, struct device_work *work, const char *name);

/* After a flush that began at `flushed_ns`. The last one leaves nothing waiting. */
void collector_settle(struct collector *collector, int64_t flushed_ns, bool is_last);
