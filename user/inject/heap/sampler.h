/*
 * Chooses one thread's samples. Each call uses up a hazard, of so much per byte and so much per
 * call, from a distance that is drawn from the exponential distribution. That has no memory, so a
 * call's probability follows from its own size and the periods, which depend on the past alone.
 *
 * All is in integers: the job's floating-point flags and traps are its own.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "inject/heap/shared.h"

/* The hazard of one mean distance. */
#define HAZARD_BITS 40

#define SAMPLES_PER_FIT 64
#define LONGEST_FIT_NS 20000000

struct sampler {
	int64_t distance;
	uint64_t per_byte, per_call;
	uint64_t certain_bytes; /* from which every call is sampled */
	/* Since fitted_ns, without those that are always sampled. Neighbours would be added as a
	 * vector, which is slower. */
	uint64_t calls;
	uint64_t always_bytes;
	uint64_t bytes;
	uint64_t random;
	int64_t fitted_ns;
	int64_t credit_ns; /* time whose samples were not taken */
	uint32_t samples;  /* since fitted_ns */
	uint32_t cost_ns;  /* of a sample, lately */
};

void sampler_start(struct sampler *sampler, const struct heap_settings *settings, uint64_t seed,
		   int64_t now_ns);

/* Sets the periods by the calls since the last fit. */
void sampler_fit(struct sampler *sampler, const struct heap_settings *settings, int64_t now_ns);

static inline bool sampler_takes(struct sampler *sampler, uint64_t bytes)
{
	if (bytes >= sampler->certain_bytes)
		return true;
	sampler->calls++;
	sampler->bytes += bytes;
	sampler->distance -= bytes * sampler->per_byte + sampler->per_call;
	return sampler->distance < 0;
}

/* Must follow each call that was taken. Returns its weight. */
uint64_t sampler_weigh(struct sampler *sampler, uint64_t bytes);

/* Tells how long a sample held the thread up. */
void sampler_charge(struct sampler *sampler, int64_t elapsed_ns);

/* Whether to look at the clock though there was no sample: the calls may have become much rarer. */
static inline bool sampler_has_waited(const struct sampler *sampler)
{
	return (sampler->calls & 1023) == 1023;
}

/* The same after a sample, when they may also have become more frequent. */
static inline bool sampler_may_need_fit(const struct sampler *sampler)
{
	return sampler->samples >= SAMPLES_PER_FIT || sampler_has_waited(sampler);
}

static inline bool sampler_needs_fit(const struct sampler *sampler, int64_t now_ns)
{
	return sampler->samples >= SAMPLES_PER_FIT || now_ns - sampler->fitted_ns > LONGEST_FIT_NS;
}
