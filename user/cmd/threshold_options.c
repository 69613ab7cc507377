/* The option --threshold. */
#include "cmd/threshold_options.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "analysis/words.h"
#include "cmd/arguments.h"
#include "cmd/quantities.h"
#include "model/alloc.h"

static struct words usual_value(const struct threshold *threshold)
{
	struct words words;

	if (threshold->unit == THRESHOLD_IS_SHARE)
		snprintf(words.text, sizeof(words.text), "%g%%", threshold->usual * 100);
	else if (threshold->unit == THRESHOLD_IS_BYTES && fmod(threshold->usual, 1 << 20) == 0)
		snprintf(words.text, sizeof(words.text), "%.0fM", threshold->usual / (1 << 20));
	else if (threshold->unit == THRESHOLD_IS_TIME)
		snprintf(words.text, sizeof(words.text), "%gs", threshold->usual / 1e9);
	else
		snprintf(words.text, sizeof(words.text), "%.0f", threshold->usual);
	return words;
}

static void __attribute__((noreturn)) list_thresholds(void)
{
	for (enum threshold_id id = 0; id < THRESHOLD_COUNT; id++)
		printf("%-24s %9s  %s\n", threshold_list[id].name,
		       usual_value(&threshold_list[id]).text, threshold_list[id].help);
	exit(fflush(stdout) ? EXIT_FAILURE : EXIT_SUCCESS);
}

/* A bare share above 1 is refused: 85 could mean 85% or 85 times. */
static bool parse_share(const char *text, double *share)
{
	char *rest;
	double number = strtod(text, &rest);

	*share = *rest ? number / 100 : number;
	return rest != text && isfinite(number) && number >= 0 &&
	       (*rest ? strcmp(rest, "%") == 0 : number <= 1);
}

static bool parse_value(enum threshold_unit unit, const char *text, double *value)
{
	uint64_t count = 0;
	int64_t time_ns = 0;
	bool is_valid;

	if (unit == THRESHOLD_IS_SHARE)
		return parse_share(text, value);
	if (unit == THRESHOLD_IS_TIME)
		is_valid = parse_duration(text, &time_ns);
	else
		is_valid = unit == THRESHOLD_IS_BYTES ? parse_size(text, &count)
						      : parse_count(text, &count);
	*value = unit == THRESHOLD_IS_TIME ? (double)time_ns : (double)count;
	return is_valid;
}

static void set_one(struct thresholds *thresholds, const struct argp_state *state, char *value)
{
	const char *name = strsep(&value, "=");
	enum threshold_id id = 0;

	while (id < THRESHOLD_COUNT && strcmp(name, threshold_list[id].name) != 0)
		id++;
	if (id == THRESHOLD_COUNT)
		arguments_error(state, "'%s' is not a threshold; '--threshold list' names them",
				name);
	if (!value || !parse_value(threshold_list[id].unit, value, &thresholds->values[id]))
		arguments_error(state, "--threshold %s needs a value such as %s=%s", name, name,
				usual_value(&threshold_list[id]).text);
}

void threshold_options_set(struct thresholds *thresholds, const struct argp_state *state,
			   const char *text)
{
	if (strcmp(text, "list") == 0)
		list_thresholds();

	char *copy = alloc_string(text), *rest = copy;

	for (char *setting; (setting = strsep(&rest, ","));)
		set_one(thresholds, state, setting);
	free(copy);
}
