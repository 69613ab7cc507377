/* Tells a change between two estimates from noise. */
#include "analysis/diff/statistics.h"

#include <math.h>

/* P(|t| < sqrt(freedom) tan(angle)), by the finite series that whole degrees of freedom have. */
static double student_within(unsigned int freedom, double angle)
{
	double cosine = cos(angle), term = freedom % 2 ? cosine : 1, sum = 0;

	for (unsigned int power = freedom % 2; power + 2 <= freedom; power += 2) {
		sum += term;
		term *= cosine * cosine * (power + 1) / (power + 2);
	}
	return freedom % 2 ? (angle + sin(angle) * sum) / M_PI_2 : sin(angle) * sum;
}

double student_critical(unsigned int freedom, double probability)
{
	double low = 0, high = M_PI_2;

	for (int i = 0; i < 48; i++) {
		double middle = (low + high) / 2;

		if (student_within(freedom, middle) < 1 - probability)
			low = middle;
		else
			high = middle;
	}
	return sqrt(freedom) * tan(high);
}

/* Welch and Satterthwaite's, rounded down. */
static unsigned int joint_freedom(const struct estimate *a, const struct estimate *b)
{
	double variance = a->variance + b->variance;
	double share = variance > 0 ? a->variance / variance : 0.5;

	return (unsigned int)fmax(
		1 / (share * share / a->freedom + (1 - share) * (1 - share) / b->freedom) + 1e-9,
		1);
}

/* Fieller's interval for a ratio, which has no upper end where `before` may be 0. */
static void bound_ratio(struct bounded *relative, const struct estimate *before,
			const struct estimate *after, double critical)
{
	double squared = critical * critical, a = after->value, b = before->value;
	double lead = b * b - squared * before->variance;

	if (lead <= 0)
		return;

	double root = critical * sqrt(a * a * before->variance + lead * after->variance);
	double slack = (after->resolution + a / b * before->resolution) / b;

	relative->low = fmax((a * b - root) / lead - slack, 0) - 1;
	relative->high = (a * b + root) / lead + slack - 1;
}

struct change change_unknown(enum verdict verdict)
{
	return (struct change){ verdict, { NAN, NAN, NAN }, { NAN, NAN, NAN } };
}

struct change change_between(const struct estimate *before, const struct estimate *after,
			     double false_alarm_rate, double negligible)
{
	if (!before->known)
		return change_unknown(after->known ? VERDICT_ONLY_AFTER : VERDICT_NEITHER);
	if (!after->known)
		return change_unknown(VERDICT_ONLY_BEFORE);
	if (before->at_least || after->at_least)
		return change_unknown(VERDICT_INCOMPARABLE);

	struct change change = change_unknown(VERDICT_TOO_FEW);
	double difference = after->value - before->value;

	change.difference.value = difference;
	if (before->value > 0)
		change.relative.value = difference / before->value;
	if (!before->freedom || !after->freedom)
		return change;

	double critical = student_critical(joint_freedom(before, after), false_alarm_rate);
	double margin = critical * sqrt(before->variance + after->variance) + before->resolution +
			after->resolution;

	change.difference.low = difference - margin;
	change.difference.high = difference + margin;
	bound_ratio(&change.relative, before, after, critical);
	if (fabs(difference) <= fmax(margin, negligible))
		change.verdict = VERDICT_NO_CHANGE;
	else
		change.verdict = difference > 0 ? VERDICT_HIGHER : VERDICT_LOWER;
	return change;
}
