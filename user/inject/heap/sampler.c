/* Draws the distances between samples, weighs samples, and fits the periods to a thread's rate. */
#include "inject/heap/sampler.h"

#define SECOND_NS 1000000000LL
#define LONGEST_PERIOD_BYTES (1ULL << 32)
#define LONGEST_PERIOD_CALLS (1ULL << 24)
#define MOST_SAMPLES_PER_SECOND 10000000
/* At this many periods the probability is within 2e-14 of 1. */
#define CERTAIN_PERIODS 32

/*
 * Samples that a thread has not taken are saved, up to a second's, and spent over about a quarter
 * of a second. So short programs and bursts are sampled at up to five times the rate.
 */
#define MOST_CREDIT_NS SECOND_NS
#define SPENDING_NS (SECOND_NS / 4)

/* Where samples are dear, as with a deep Python stack, they get this part of the time. */
#define TIME_PARTS 10
#define HIGHEST_COST_NS 10000000

#define FRACTION_BITS 60

static uint64_t multiply(uint64_t a, uint64_t b)
{
	return (unsigned __int128)a * b >> FRACTION_BITS;
}

static uint64_t clamp(uint64_t value, uint64_t least, uint64_t most)
{
	if (value < least)
		value = least;
	return value < most ? value : most;
}

/* SplitMix64. */
static uint64_t draw(struct sampler *sampler)
{
	uint64_t value = sampler->random += 0x9e3779b97f4a7c15;

	value = (value ^ value >> 30) * 0xbf58476d1ce4e5b9;
	value = (value ^ value >> 27) * 0x94d049bb133111eb;
	return value ^ value >> 31;
}

/* -ln(U), by way of the binary logarithm, of which each squaring gives a bit. */
static int64_t draw_distance(struct sampler *sampler)
{
	const uint64_t ln_2 = 0x0b17217f7d1cf79b;
	uint64_t uniform = draw(sampler) | 1;
	int zeros = __builtin_clzll(uniform);
	uint64_t mantissa = uniform << zeros >> (63 - FRACTION_BITS);
	uint64_t logarithm = (uint64_t)(zeros + 1) << HAZARD_BITS;

	for (int bit = HAZARD_BITS - 1; bit >= 0; bit--) {
		mantissa = multiply(mantissa, mantissa);

		uint64_t carry = mantissa >> (FRACTION_BITS + 1);

		mantissa >>= carry;
		logarithm -= carry << bit;
	}
	return multiply(logarithm, ln_2);
}

/* 1 - exp(-hazard): by its series for a 1024th of the hazard, which is then doubled ten times. */
static uint64_t probability(uint64_t hazard)
{
	uint64_t part = hazard << (FRACTION_BITS - HAZARD_BITS - 10);
	uint64_t square = multiply(part, part);
	uint64_t result = part - square / 2 + multiply(square, part) / 6;

	for (int i = 0; i < 10; i++)
		result = 2 * result - multiply(result, result);
	return result;
}

uint64_t sampler_weigh(struct sampler *sampler, uint64_t bytes)
{
	if (bytes >= sampler->always_bytes)
		return HEAP_WEIGHT_ONE;

	sampler->samples++;
	if (bytes >= sampler->certain_bytes) {
		sampler->calls++;
		sampler->bytes += bytes;
		return HEAP_WEIGHT_ONE;
	}
	sampler->distance = draw_distance(sampler);

	uint64_t chance =
		probability(bytes * sampler->per_byte + sampler->per_call) >> (FRACTION_BITS - 47);

	return (((uint64_t)HEAP_WEIGHT_ONE << 47) + chance / 2) / chance;
}

/* A moving mean, on which a preemption has little effect. */
void sampler_charge(struct sampler *sampler, int64_t elapsed_ns)
{
	uint64_t most_ns = clamp(8ULL * sampler->cost_ns, 100000, HIGHEST_COST_NS);

	sampler->cost_ns = (31ULL * sampler->cost_ns + clamp(elapsed_ns, 0, most_ns)) / 32;
}

static uint64_t setting(const uint64_t *shared, uint64_t otherwise)
{
	uint64_t value = __atomic_load_n(shared, __ATOMIC_RELAXED);

	return value ? value : otherwise;
}

static void set_periods(struct sampler *sampler, const struct heap_settings *settings,
			uint64_t bytes, uint64_t calls)
{
	bytes = clamp(bytes, setting(&settings->period_bytes, HEAP_DEFAULT_PERIOD_BYTES),
		      LONGEST_PERIOD_BYTES);
	calls = clamp(calls, setting(&settings->period_calls, HEAP_DEFAULT_PERIOD_CALLS),
		      LONGEST_PERIOD_CALLS);
	sampler->per_byte = (1ULL << HAZARD_BITS) / bytes;
	sampler->per_call = (1ULL << HAZARD_BITS) / calls;
	sampler->always_bytes = setting(&settings->always_bytes, HEAP_DEFAULT_ALWAYS_BYTES);
	sampler->certain_bytes =
		calls == 1 ? 0 : clamp(CERTAIN_PERIODS * bytes, 0, sampler->always_bytes);
}

void sampler_start(struct sampler *sampler, const struct heap_settings *settings, uint64_t seed,
		   int64_t now_ns)
{
	*sampler = (struct sampler){ .random = seed,
				     .fitted_ns = now_ns,
				     .credit_ns = MOST_CREDIT_NS };
	sampler->distance = draw_distance(sampler);
	set_periods(sampler, settings, 0, 0);
}

void sampler_fit(struct sampler *sampler, const struct heap_settings *settings, int64_t now_ns)
{
	uint64_t rate = setting(&settings->samples_per_second, HEAP_DEFAULT_SAMPLES_PER_SECOND);
	int64_t elapsed_ns = now_ns > sampler->fitted_ns ? now_ns - sampler->fitted_ns : 1;

	if (rate > MOST_SAMPLES_PER_SECOND) {
		set_periods(sampler, settings, 0, 0);
	} else {
		int64_t gap_ns =
			clamp(SECOND_NS / rate, (uint64_t)TIME_PARTS * sampler->cost_ns, SECOND_NS);
		int64_t credit_ns = sampler->credit_ns + elapsed_ns - sampler->samples * gap_ns;

		sampler->credit_ns = credit_ns < 0 ? 0 : clamp(credit_ns, 0, MOST_CREDIT_NS);
		gap_ns = gap_ns * SPENDING_NS / (SPENDING_NS + sampler->credit_ns);

		/* In 1024ths, the samples that this time was worth. A quarter goes by calls. */
		uint64_t due = clamp(elapsed_ns, 0, 1ULL << 50) * 1024 / gap_ns + 1;

		set_periods(sampler, settings,
			    clamp(sampler->bytes, 0, 1ULL << 50) * 4096 / 3 / due,
			    sampler->calls * 4096 / due);
	}
	sampler->fitted_ns = now_ns;
	sampler->calls = sampler->bytes = sampler->samples = 0;
}
