/* Runs a reading that may hang on a thread of its own, so that the caller need not wait for it. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct worker;

/*
 * `data` is the reading's alone from worker_start() until worker_wait() has returned true, and
 * must not point to anything that the caller frees. `release`, which may be NULL, frees it.
 */
struct worker *worker_new(void (*read)(void *data), void (*release)(void *data), void *data);

/* Never waits: a reading that is under way releases the data when it returns. */
void worker_free(struct worker *worker);

/* False, and nothing is started, while the last reading is under way or if no thread can be had. */
bool worker_start(struct worker *worker);

/*
 * Whether no reading is under way. Waits for that until the reading is `patience_ns` old, so that
 * a hung one costs that time once, and workers that started together share one wait.
 */
bool worker_wait(struct worker *worker, int64_t patience_ns);

/* When the last reading was started, by CLOCK_MONOTONIC. */
int64_t worker_started_ns(const struct worker *worker);
