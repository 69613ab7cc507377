/* What qualifies the totals themselves, in words that every output shares. */
#include "analysis/caveats.h"

#include "analysis/steps.h"

static bool has_approximate_steps(const struct totals *totals)
{
	for (const struct entry *entry = totals->steps.entries; entry; entry = entry->hh.next) {
		if (((const struct step_total *)entry)->durations.approximate)
			return true;
	}
	return false;
}

json_t *caveats_estimates(const struct totals *totals)
{
	json_t *list = json_array();
	const char *kinds_of[3] = { "", "", "" };
	size_t count = 0;

	if (has_approximate_steps(totals))
		kinds_of[count++] = "step";
	if (totals->ranges.entries)
		kinds_of[count++] = "range";
	if (totals->ioctls.entries)
		kinds_of[count++] = "ioctl";
	if (count)
		json_array_append_new(
			list, json_sprintf("%s%s%s%s%s percentiles are within 6.25%%", kinds_of[0],
					   count > 2   ? ", "
					   : count > 1 ? " and "
						       : "",
					   kinds_of[1], count > 2 ? " and " : "", kinds_of[2]));
	if (totals->placement.estimated)
		json_array_append_new(list, json_string("resident memory is sampled"));
	return list;
}

static void warn(json_t *list, const struct totals *totals, size_t recordings, const char *what)
{
	size_t all = tally_count(&totals->recordings);

	if (recordings && all == 1)
		json_array_append_new(list, json_sprintf("the recording %s", what));
	else if (recordings)
		json_array_append_new(list, json_sprintf("%zu of %zu recordings: each %s",
							 recordings, all, what));
}

json_t *caveats_warnings(const struct totals *totals)
{
	struct overview overview = totals_overview(totals);
	json_t *list = json_array();

	warn(list, totals, overview.unfinished,
	     "has no end row: it is still being written or was cut short, so its last rows and "
	     "losses may be missing");
	warn(list, totals, overview.failed, "ended early because stepscope failed");
	warn(list, totals, overview.repeated,
	     "was read more than once, which multiplies its counts; pass it only once");
	if (overview.truncated)
		json_array_append_new(
			list, json_string("too many regions, threads or names to keep: lists leave "
					  "out small ones, but totals include them"));
	return list;
}
