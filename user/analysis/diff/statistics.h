/* Tells a change between two estimates from noise. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* How often noise alone may be called a change. */
#define FALSE_ALARM_RATE 0.01

/* One run's value of a measure. All zeros is one that it did not record. */
struct estimate {
	bool known, estimated, at_least;
	double value, variance;
	double resolution;    /* an error that no number of samples would shrink, either way */
	unsigned int freedom; /* the variance's degrees; 0 where the samples are too few for one */
	uint64_t samples;
};

enum verdict {
	VERDICT_NO_CHANGE,
	VERDICT_HIGHER,
	VERDICT_LOWER,
	VERDICT_TOO_FEW,
	VERDICT_UNTESTED, /* a single reading, which has no noise to compare with */
	VERDICT_INCOMPARABLE,
	VERDICT_ONLY_BEFORE,
	VERDICT_ONLY_AFTER,
	VERDICT_NEITHER,
};

/* Each is NAN where it is unknown. */
struct bounded {
	double value, low, high;
};

struct change {
	enum verdict verdict;
	struct bounded difference; /* after less before */
	struct bounded relative;   /* the same as a share of before */
};

/* What Student's t exceeds, either way, with that probability. */
double student_critical(unsigned int freedom, double probability);

/* A difference of `negligible` or less is no change, however sure it is. */
struct change change_between(const struct estimate *before, const struct estimate *after,
			     double false_alarm_rate, double negligible);

/* One without figures. */
struct change change_unknown(enum verdict verdict);

static inline bool change_is_real(const struct change *change)
{
	return change->verdict == VERDICT_HIGHER || change->verdict == VERDICT_LOWER;
}
