/* Tells the threads that work from those that only wait, such as an unused pool. */
#include "analysis/idle_threads.h"

#include <sys/param.h>

#include "model/alloc.h"

/* docs/cpu.md explains these. */
#define LEAST_BUSY_SAMPLES 10
#define IDLE_RATIO 50

/* A thread's CPU samples; for PROFILE_ABSENT, the most that a thread of the process has. */
static uint64_t *samples_of(struct interner *counts, const struct sample_key *key, int64_t tid)
{
	uint64_t thread[] = { (uintptr_t)key->recording, key->key, tid };

	return interner_get(counts, thread, sizeof(thread))->value;
}

static bool is_idle(struct interner *counts, const struct sample_key *key)
{
	uint64_t busiest = *samples_of(counts, key, PROFILE_ABSENT);

	return key->tid != PROFILE_ABSENT && key->tid != key->pid &&
	       busiest >= LEAST_BUSY_SAMPLES &&
	       *samples_of(counts, key, key->tid) <= busiest / IDLE_RATIO;
}

void idle_threads_split(const struct profile *all, struct profile *working, struct profile *idle)
{
	struct interner counts = { .value_size = sizeof(uint64_t) };

	for (const struct interned *item = all->samples.items; item; item = item->hh.next) {
		const struct sample_key *key = item->key;
		const struct figures *figures = item->value;

		if (key->tid == PROFILE_ABSENT)
			continue;

		uint64_t *own = samples_of(&counts, key, key->tid);
		uint64_t *busiest = samples_of(&counts, key, PROFILE_ABSENT);

		*own = amount_sum(*own, figures->values[DETAIL_CPU_SAMPLES]);
		*busiest = MAX(*busiest, *own);
	}
	profile_init(working);
	profile_init(idle);
	working->steps = idle->steps = all->steps;
	for (const struct interned *item = all->samples.items; item; item = item->hh.next) {
		const struct sample_key *key = item->key;
		struct profile *part = is_idle(&counts, key) ? idle : working;

		figures_merge(&part->total, item->value);
		figures_merge(interner_get(&part->samples, key, sizeof(*key))->value, item->value);
	}
	interner_clear(&counts);
}
