/* What all parts of the host source need to read the kernel's files. */
#include "source/host/part.h"

#include <ctype.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "model/clock.h"
#include "target/procfs.h"

#define PROMPT_NS (20 * NS_PER_MS)
#define TRIES 3

/* Eight ticks of /proc/stat. */
#define SHORTEST_SHARE_NS (80 * NS_PER_MS)

char *round_read(const struct round *round, const char *path, struct span *span)
{
	char *text = NULL;

	span->since_ns = span->until_ns;
	/* If stepscope is stopped between the file and the clock, the two do not belong together.
	 */
	for (int i = 0; i < TRIES; i++) {
		int64_t before_ns = round->clock();

		free(text);
		text = procfs_read(NULL, "%s%s", round->root, path);
		span->until_ns = round->clock();
		if (span->until_ns - before_ns < PROMPT_NS)
			break;
	}
	return text;
}

void round_put(const struct round *round, struct row *row, struct span span)
{
	if (!round->is_baseline)
		trace_put_node(round->trace, row, span.since_ns, span.until_ns);
}

size_t parse_numbers(const char *text, uint64_t *numbers, size_t limit)
{
	size_t count = 0;

	for (char *end; count < limit; text = end) {
		text += strspn(text, " \t");
		if (!isdigit((unsigned char)*text))
			break;
		numbers[count++] = strtoull(text, &end, 10);
	}
	return count;
}

bool parse_labelled(const char *text, const char *label, uint64_t *number)
{
	const char *found = text ? strstr(text, label) : NULL;

	return found && parse_numbers(found + strlen(label), number, 1);
}

uint64_t read_number(const char *path_format, ...)
{
	char path[PATH_MAX], text[32] = "";
	uint64_t number = 0;
	va_list arguments;

	va_start(arguments, path_format);
	vsnprintf(path, sizeof(path), path_format, arguments);
	va_end(arguments);
	procfs_read_start(text, sizeof(text) - 1, "%s", path);
	parse_numbers(text, &number, 1);
	return number;
}

bool span_gives_shares(struct span span)
{
	return span.until_ns - span.since_ns >= SHORTEST_SHARE_NS;
}
