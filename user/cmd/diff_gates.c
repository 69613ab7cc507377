/* The options --fail-on, --fail-above and --fail-below. */
#include "cmd/diff_gates.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "cmd/arguments.h"
#include "cmd/quantities.h"
#include "model/alloc.h"
#include "output/screen.h"

#define FINDINGS "findings"

static const char *const option_names[] = { "--fail-on", "--fail-above", "--fail-below" };

static const char *const examples[] = {
	[QUANTITY_TIME] = "250ms", [QUANTITY_SHARE] = "70%",	    [QUANTITY_COUNT] = "1000",
	[QUANTITY_BYTES] = "64M",  [QUANTITY_BYTE_RATE] = "20GB/s",
};

static bool parse_scaled(const char *text, const char *unit, double scale, double *value)
{
	char *rest;

	*value = strtod(text, &rest) * scale;
	return rest != text && !strcmp(rest, unit) && isfinite(*value) && *value >= 0;
}

static bool parse_limit(enum quantity_unit unit, const char *text, double *limit)
{
	int64_t time_ns = 0;
	uint64_t bytes = 0;
	bool is_valid;

	switch (unit) {
	case QUANTITY_SHARE:
		return parse_scaled(text, "%", 0.01, limit);
	case QUANTITY_COUNT:
		return parse_scaled(text, "", 1, limit);
	case QUANTITY_BYTE_RATE:
		return parse_scaled(text, "GB/s", 1e9, limit) ||
		       parse_scaled(text, "MB/s", 1e6, limit);
	case QUANTITY_TIME:
		is_valid = parse_duration(text, &time_ns);
		*limit = (double)time_ns;
		return is_valid;
	default:
		is_valid = parse_size(text, &bytes);
		*limit = (double)bytes;
		return is_valid;
	}
}

static enum quantity_id quantity_named(const struct argp_state *state, const char *text, int length)
{
	for (enum quantity_id id = 0; id < QUANTITY_PORT; id++)
		if (!strncmp(text, quantities[id].name, length) && !quantities[id].name[length])
			return id;
	arguments_error(state, "'%.*s' is not a measure; use one such as step_time", length, text);
}

void diff_gates_add(struct gates *gates, const struct argp_state *state, enum gate_test test,
		    const char *text)
{
	struct gate *gate = ARRAY_PUSH(gates->items, gates->count, gates->capacity);
	int length = (int)strcspn(text, "=");

	*gate = (struct gate){ .text = alloc_printf("%s %s", option_names[test], text),
			       .test = test };
	if (test == GATE_WORSE && !strcmp(text, FINDINGS)) {
		gate->test = GATE_FINDINGS;
		return;
	}
	gate->id = quantity_named(state, text, length);

	enum quantity_unit unit = test == GATE_WORSE ? QUANTITY_SHARE : quantities[gate->id].unit;

	if (test == GATE_WORSE && gate->id == QUANTITY_PEAK)
		arguments_error(state, "peak_utilization is one reading, with no noise to judge it "
				       "by; use --fail-above, or --fail-on hottest_port");
	if (!text[length] || !parse_limit(unit, text + length + 1, &gate->limit))
		arguments_error(state, "%s needs a limit with its unit, as in %s=%s", gate->text,
				quantities[gate->id].name,
				test == GATE_WORSE ? "5%" : examples[unit]);
}

char *diff_gates_help(void)
{
	char *list = alloc_string("Measures:");

	for (enum quantity_id id = 0; id < QUANTITY_PORT; id++)
		screen_list(&list, "\n", "  %-20s%s", quantities[id].name, quantities[id].help);
	screen_list(&list, "\n", "  %-20s%s", FINDINGS,
		    "With --fail-on and no limit: a finding appeared");
	return list;
}
