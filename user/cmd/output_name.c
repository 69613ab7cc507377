/* The path that -o stands for. */
#include "cmd/output_name.h"

#include <stdio.h>
#include <string.h>

#include "model/alloc.h"
#include "model/clock.h"

static char *append_time(char *end, int64_t time_ns)
{
	time_t seconds = time_ns / NS_PER_S;
	struct tm date;

	end += strftime(end, sizeof(OUTPUT_TIME_SHAPE), "%Y%m%dT%H%M%S", gmtime_r(&seconds, &date));
	return end + sprintf(end, ".%03dZ", (int)(time_ns % NS_PER_S / NS_PER_MS));
}

char *output_name(const char *pattern, const char *host, int64_t time_ns)
{
	char *path = alloc_zeroed(strlen(pattern) + 1, strlen(host) + sizeof(OUTPUT_TIME_SHAPE));
	char *end = path;

	for (const char *at = pattern; *at; at++) {
		if (at[0] == '%' && (at[1] == 'h' || at[1] == 't')) {
			end = *++at == 'h' ? stpcpy(end, host) : append_time(end, time_ns);
		} else {
			*end++ = *at;
			at += at[0] == '%' && at[1] == '%';
		}
	}
	return path;
}

const char *output_name_time(const char *pattern)
{
	for (const char *at = pattern; (at = strchr(at, '%')) && at[1]; at += 2)
		if (at[1] == 't')
			return at;
	return NULL;
}
