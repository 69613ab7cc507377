/* The part of its input that a report is asked to cover. */
#include "analysis/filters.h"

#include <inttypes.h>
#include <stdlib.h>

#include "analysis/words.h"
#include "model/alloc.h"
#include "model/timestamp.h"

bool number_ranges_meet(const struct number_ranges *ranges, int64_t first, int64_t last)
{
	for (size_t i = 0; i < ranges->count; i++)
		if (first <= ranges->items[i].last && last >= ranges->items[i].first)
			return true;
	return !ranges->count;
}

bool filters_are_by_process(const struct filters *filters)
{
	return filters->ranks.count || filters->pids.count;
}

bool filters_are_by_time(const struct filters *filters)
{
	return filters->steps.count || filters->since.is_given || filters->until.is_given;
}

bool filters_are_given(const struct filters *filters)
{
	return filters_are_by_process(filters) || filters_are_by_time(filters);
}

static void append(char **words, const char *separator, char *more)
{
	char *longer = alloc_printf("%s%s%s", *words ? *words : "", *words ? separator : "", more);

	free(more);
	free(*words);
	*words = longer;
}

static void append_ranges(char **words, const char *noun, const struct number_ranges *ranges)
{
	for (size_t i = 0; i < ranges->count; i++) {
		const struct number_range *range = &ranges->items[i];

		if (!i)
			append(words, ", ",
			       alloc_printf("%s%s", noun,
					    ranges->count > 1 || range->last > range->first ? "s"
											    : ""));
		append(words, i ? "," : " ", alloc_printf("%" PRId64, range->first));
		if (range->last == INT64_MAX)
			append(words, " ", alloc_string("on"));
		else if (range->last > range->first)
			append(words, "-", alloc_printf("%" PRId64, range->last));
	}
}

static void append_moment(char **words, const char *preposition, struct moment moment)
{
	char timestamp[TIMESTAMP_SIZE];

	if (!moment.is_given)
		return;
	timestamp_format(timestamp, moment.ns);
	append(words, ", ",
	       alloc_printf("%s %s", preposition,
			    moment.is_relative ? words_duration(moment.ns).text : timestamp));
}

char *filters_describe(const struct filters *filters)
{
	char *words = NULL;

	append_ranges(&words, "rank", &filters->ranks);
	append_ranges(&words, "PID", &filters->pids);
	append_ranges(&words, "step", &filters->steps);
	append_moment(&words, "since", filters->since);
	append_moment(&words, "until", filters->until);
	return words;
}
