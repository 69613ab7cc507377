/*
 * The buckets of every duration histogram, for BPF programs and user space alike.
 *
 * Values below 16 ns have a bucket each. Above that, each power of two is cut into 8 buckets, so
 * a bucket's midpoint is within 6.25% of any value in it. The last bucket takes all from 2.3 hours.
 */
#pragma once

#define BUCKET_BITS 3
#define BUCKET_COUNT 328

static inline __attribute__((always_inline)) unsigned int bucket_of(unsigned long long value)
{
	unsigned int shift = 0;

	for (unsigned int stride = 32; stride; stride /= 2)
		if (value >> (shift + stride) >> BUCKET_BITS)
			shift += stride;

	unsigned long long bucket = ((unsigned long long)shift << BUCKET_BITS) + (value >> shift);

	return bucket < BUCKET_COUNT ? (unsigned int)bucket : BUCKET_COUNT - 1;
}

/* The smallest value of a bucket; `bucket` may be BUCKET_COUNT. */
static inline unsigned long long bucket_low(unsigned int bucket)
{
	unsigned int octave = bucket >> BUCKET_BITS, first = 1U << BUCKET_BITS;

	return octave ? (unsigned long long)(first + bucket % first) << (octave - 1) : bucket;
}
