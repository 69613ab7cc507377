/* The daemon's options for rotating and keeping its files. */
#include "cmd/archive_options.h"

#include <string.h>

#include "cmd/arguments.h"
#include "cmd/output_name.h"
#include "cmd/quantities.h"

#define MIN_BYTES 1024

enum {
	OPTION_ROTATE_SIZE = 768,
	OPTION_ROTATE_TIME,
	OPTION_KEEP_FILES,
	OPTION_KEEP_SIZE,
	OPTION_KEEP_TIME,
};

/* clang-format off */
static const struct argp_option option_table[] = {
	{ NULL, 0, NULL, 0, "Files (with any of these, or a folder for -o, each gets the time in its name):", 4 },
	{ "rotate-size", OPTION_ROTATE_SIZE, "BYTES", 0, "Begin a new file once this one is so large (64M)", 0 },
	{ "rotate-time", OPTION_ROTATE_TIME, "TIME", 0, "Begin a new file after this long (1d)", 0 },
	{ "keep-files", OPTION_KEEP_FILES, "N", 0, "Remove the oldest files beyond this number", 0 },
	{ "keep-size", OPTION_KEEP_SIZE, "BYTES", 0, "Remove the oldest files beyond this total", 0 },
	{ "keep-time", OPTION_KEEP_TIME, "TIME", 0, "Remove files that were last written longer ago", 0 },
	{ 0 },
};
/* clang-format on */

static uint64_t bytes_of(const struct argp_state *state, const char *option, const char *text)
{
	uint64_t bytes;

	if (!parse_size(text, &bytes) || bytes < MIN_BYTES)
		arguments_error(state, "%s takes a size from 1K, such as 64M or 2G, not '%s'",
				option, text);
	return bytes;
}

static error_t parse_option(int key, char *text, struct argp_state *state)
{
	struct archive_limits *limits = state->input;

	switch (key) {
	case OPTION_ROTATE_SIZE:
		limits->rotate_bytes = bytes_of(state, "--rotate-size", text);
		break;
	case OPTION_ROTATE_TIME:
		limits->rotate_ns = arguments_duration(state, "--rotate-time", text);
		break;
	case OPTION_KEEP_FILES:
		limits->keep.files = arguments_count(state, "--keep-files", text, 1, UINT32_MAX);
		break;
	case OPTION_KEEP_SIZE:
		limits->keep.bytes = bytes_of(state, "--keep-size", text);
		break;
	case OPTION_KEEP_TIME:
		limits->keep.age_ns = arguments_duration(state, "--keep-time", text);
		break;
	default:
		return ARGP_ERR_UNKNOWN;
	}
	return 0;
}

const struct argp archive_options_argp = { .options = option_table, .parser = parse_option };

void archive_options_check(const struct argp_state *state, const char *output,
			   struct archive_limits limits)
{
	const char *time = output ? output_name_time(output) : NULL;

	if (archive_is_limited(limits) && (!output || !strcmp(output, "-")))
		arguments_error(state, "--rotate-* and --keep-* need files; give -o a folder");
	if (output && !*output)
		arguments_error(state, "-o is empty; give it a folder or a file");
	if (time && (strchr(time, '/') || output_name_time(time + 2)))
		arguments_error(state,
				"-o takes %%t once, in the file's name and not the folder's");
	if (limits.keep.bytes && limits.rotate_bytes > limits.keep.bytes)
		arguments_error(
			state,
			"--keep-size is less than one file; raise it, or lower --rotate-size");
}
