/* Numbers as people write them on a command line. */
#include "cmd/quantities.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "model/alloc.h"

#define DIGITS "0123456789"
#define MAX_DURATION_NS 3e18 /* about a century, which leaves room to add a clock's reading */

static const char *read_count(const char *text, uint64_t *count)
{
	char *rest;

	errno = 0;
	*count = strtoull(text, &rest, 10);
	return strspn(text, DIGITS) && !errno ? rest : NULL;
}

bool parse_count(const char *text, uint64_t *count)
{
	const char *rest = read_count(text, count);

	return rest && !*rest;
}

bool parse_size(const char *text, uint64_t *bytes)
{
	static const char prefixes[] = "KkMmGg";
	const char *rest = read_count(text, bytes);
	const char *prefix = rest && *rest ? strchr(prefixes, *rest) : NULL;

	if (!prefix)
		return rest && (!*rest || strcasecmp(rest, "B") == 0);
	rest++;
	if (*rest && strcasecmp(rest, "B") != 0 && strcasecmp(rest, "iB") != 0)
		return false;
	return !__builtin_mul_overflow(*bytes, 1ULL << 10 * (1 + (prefix - prefixes) / 2), bytes);
}

static double unit_ns(const char *name, size_t length)
{
	static const struct {
		const char *name;
		double nanoseconds;
	} units[] = {
		{ "us", 1e3 },	 { "ms", 1e6 },	  { "s", 1e9 },	    { "m", 60e9 },
		{ "min", 60e9 }, { "h", 3600e9 }, { "d", 86400e9 },
	};

	for (size_t i = 0; i < ARRAY_SIZE(units); i++)
		if (strlen(units[i].name) == length && strncmp(name, units[i].name, length) == 0)
			return units[i].nanoseconds;
	return 0;
}

bool parse_duration(const char *text, int64_t *nanoseconds)
{
	const char *at = text;
	double total = 0;

	do {
		size_t digits = strspn(at, DIGITS "."), letters = strcspn(at + digits, DIGITS ".");
		char *end;
		double number = strtod(at, &end);
		double unit = !letters && at == text ? 1e9 : unit_ns(at + digits, letters);

		if (!digits || end != at + digits || unit == 0)
			return false;
		total += number * unit;
		at += digits + letters;
	} while (*at);
	if (total > MAX_DURATION_NS)
		return false;
	*nanoseconds = llround(total);
	return true;
}
