/* A comparison's figures and verdicts as people read them. */
#include "analysis/diff/wording.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "model/alloc.h"

/* Beyond it a double is no uint64_t. */
#define LARGEST 9e18

const char wording_method[] =
	"Each interval is for the change, at 99% confidence, from batch means over time; it needs "
	"10 steps or intervals a side. It covers the noise within these two runs: one run a side "
	"cannot show how runs vary.";

static struct words byte_rate(double rate)
{
	static const char *const units[] = { "B", "kB", "MB", "GB", "TB", "PB", "EB" };
	size_t unit = 0;

	for (; rate >= 999.5; unit++)
		rate /= 1000;
	return words_format("%.3g %s/s", rate, units[unit]);
}

struct words wording_amount(enum quantity_id id, double value)
{
	value = fmin(fmax(value, 0), LARGEST);
	switch (quantities[id].unit) {
	case QUANTITY_TIME:
		return words_duration((uint64_t)round(value));
	case QUANTITY_SHARE:
		return words_format("%.1f%%", value * 100);
	case QUANTITY_BYTES:
		return words_bytes((uint64_t)round(value));
	case QUANTITY_BYTE_RATE:
		return byte_rate(value);
	default:
		return value < 1000 ? words_mean(value)
				    : words_count_within((uint64_t)round(value), 7);
	}
}

struct words wording_side(const struct compared *compared, enum side side)
{
	const struct estimate *estimate = &compared->sides[side];

	if (!estimate->known)
		return words_format("-");
	return words_at_least(estimate->estimated, estimate->at_least,
			      wording_amount(compared->id, estimate->value));
}

struct words wording_line_side(const struct changed_line *line, enum side side)
{
	return words_about(line->estimated[side], wording_amount(line->id, line->values[side]));
}

static struct words hundredths(double share)
{
	double number = share * 100;

	if (fabs(number) < 0.05)
		return words_format("0");
	if (fabs(number) >= 9999.5)
		return words_format("%+.0e", number);
	return words_format("%+.*f", fabs(number) < 99.95, number);
}

struct words wording_change(const struct compared *compared)
{
	const struct change *change = &compared->change;

	if (isnan(change->difference.value))
		return (struct words){ 0 };
	if (quantities[compared->id].unit == QUANTITY_SHARE)
		return words_format("%spt", hundredths(change->difference.value).text);
	if (!isnan(change->relative.value))
		return words_format("%s%%", hundredths(change->relative.value).text);
	return words_format("%s", change->difference.value ? "from 0" : "0%");
}

struct words wording_interval(const struct compared *compared)
{
	bool is_share = quantities[compared->id].unit == QUANTITY_SHARE;
	const struct bounded *bounds =
		is_share ? &compared->change.difference : &compared->change.relative;

	if (isnan(bounds->value) || isnan(compared->change.difference.low))
		return (struct words){ 0 };
	if (isnan(bounds->low))
		return words_format("no bound");
	return words_format("%s..%s", hundredths(bounds->low).text, hundredths(bounds->high).text);
}

const char *wording_verdict(enum verdict verdict)
{
	static const char *const words[] = {
		[VERDICT_NO_CHANGE] = "within noise",
		[VERDICT_HIGHER] = "higher",
		[VERDICT_LOWER] = "lower",
		[VERDICT_TOO_FEW] = "too few samples",
		[VERDICT_UNTESTED] = "one reading",
		[VERDICT_INCOMPARABLE] = "not comparable",
		[VERDICT_ONLY_BEFORE] = "only before",
		[VERDICT_ONLY_AFTER] = "only after",
		[VERDICT_NEITHER] = "not recorded",
	};

	return words[verdict];
}

const char *wording_fate(const struct changed_finding *changed)
{
	static const char *const words[] = { "appeared", "went away", "stayed" };

	if (changed->fate != FINDING_UNKNOWN)
		return words[changed->fate];
	return changed->side == BEFORE ? "not looked for after" : "not looked for before";
}

char *wording_label(enum quantity_id id, const char *subject, const char *per)
{
	if (subject)
		return alloc_string(subject);
	if (!per)
		return alloc_string(quantities[id].label);
	return alloc_printf("%s/%s", quantities[id].label, strcmp(per, "step") != 0 ? "s" : per);
}

char *wording_line(const struct changed_line *line)
{
	const struct site_frame *before = line->frames[BEFORE], *after = line->frames[AFTER];
	char *words = site_frame_words(after ? after : before);

	if (!before || !after || before->line == after->line)
		return words;

	char *moved = alloc_printf("%s (was line %u)", words, before->line);

	free(words);
	return moved;
}

static struct words counted(uint64_t count, const char *noun)
{
	return count ? words_format(", %s %s%s", words_count(count).text, noun,
				    count == 1 ? "" : "s")
		     : (struct words){ 0 };
}

char *wording_run(const struct comparison *comparison, enum side side)
{
	const struct run *run = comparison->runs[side];
	const struct run_steps *steps = comparison->steps[side];

	return alloc_printf("%s: %s%s%s%s%s%s", run->name,
			    words_duration(totals_overview(run->totals).duration_ns).text,
			    counted(tally_count(&run->totals->hosts), "host").text,
			    counted(run_ranks(run), "rank").text,
			    counted(steps ? steps->duration.samples : 0, "step").text,
			    steps ? " of " : "", steps ? steps->boundary : "");
}
