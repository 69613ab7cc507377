/* The options that choose a part of a report's rows. */
#include "cmd/filter_options.h"

#include <stdlib.h>
#include <string.h>

#include "cmd/arguments.h"
#include "cmd/quantities.h"
#include "model/alloc.h"
#include "model/timestamp.h"

enum {
	OPTION_RANK = 512,
	OPTION_PID,
	OPTION_STEP_RANGE,
	OPTION_SINCE,
	OPTION_UNTIL,
};

static const struct argp_option option_table[] = {
	{ "rank", OPTION_RANK, "LIST", 0, "Only these ranks, such as 0,4-7", 0 },
	{ "pid", OPTION_PID, "LIST", 0, "Only these processes", 0 },
	{ "step-range", OPTION_STEP_RANGE, "N[-[M]]", 0,
	  "Only these steps, as the report numbers them", 0 },
	{ "since", OPTION_SINCE, "TIME", 0,
	  "Only from this time on: 90s after the start, or 2026-01-02T03:04:05Z", 0 },
	{ "until", OPTION_UNTIL, "TIME", 0, "Only up to this time", 0 },
	{ 0 },
};

static bool parse_number(const char *text, int64_t *number)
{
	uint64_t count = 0;
	bool is_valid = parse_count(text, &count) && count < INT64_MAX;

	*number = (int64_t)count;
	return is_valid;
}

static bool parse_range(char *text, struct number_range *range)
{
	if (!parse_number(strsep(&text, "-"), &range->first))
		return false;
	range->last = text ? INT64_MAX : range->first;
	return !text || !*text || (parse_number(text, &range->last) && range->last >= range->first);
}

static void add_ranges(const struct argp_state *state, const char *option,
		       struct number_ranges *ranges, const char *list)
{
	char *copy = alloc_string(list), *rest = copy;

	for (char *word; (word = strsep(&rest, ", \n"));)
		if (!parse_range(word, ARRAY_PUSH(ranges->items, ranges->count, ranges->capacity)))
			arguments_error(state,
					"%s takes a number, or a range such as 4-7 or 4-, not '%s'",
					option, list);
	free(copy);
}

static struct moment moment_of(const struct argp_state *state, const char *option, const char *text)
{
	struct moment moment = { .is_given = true };

	moment.is_relative = parse_duration(text, &moment.ns);
	if (!moment.is_relative && !timestamp_parse(text, &moment.ns))
		arguments_error(state,
				"%s takes a time after the start such as 90s, or one such as "
				"2026-01-02T03:04:05Z, not '%s'",
				option, text);
	return moment;
}

static error_t parse_option(int key, char *text, struct argp_state *state)
{
	struct filters *filters = state->input;

	switch (key) {
	case OPTION_RANK:
		add_ranges(state, "--rank", &filters->ranks, text);
		return 0;
	case OPTION_PID:
		add_ranges(state, "--pid", &filters->pids, text);
		return 0;
	case OPTION_STEP_RANGE:
		add_ranges(state, "--step-range", &filters->steps, text);
		if (filters->steps.count > 1)
			arguments_error(state, "--step-range takes one range, such as 10-19");
		return 0;
	case OPTION_SINCE:
		filters->since = moment_of(state, "--since", text);
		return 0;
	case OPTION_UNTIL:
		filters->until = moment_of(state, "--until", text);
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

const struct argp filter_options_argp = { .options = option_table, .parser = parse_option };

void filter_options_clear(struct filters *filters)
{
	free(filters->ranks.items);
	free(filters->pids.items);
	free(filters->steps.items);
}
