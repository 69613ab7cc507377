/* The time that --start-at names. */
#include "cmd/start_time.h"

#include <stdlib.h>
#include <string.h>

#include "cmd/quantities.h"
#include "model/alloc.h"
#include "model/clock.h"
#include "model/message.h"
#include "model/timestamp.h"

#define DIGITS "0123456789"
#define LAST_SECOND 6000000000LL /* in 2160, which leaves room to add a duration */

/* A double would round a time of today to some hundred nanoseconds. */
static bool parse_epoch(const char *text, int64_t *time_ns)
{
	size_t digits = strspn(text, DIGITS);
	long long seconds = strtoll(text, NULL, 10);

	if (!digits || seconds > LAST_SECOND)
		return false;
	*time_ns = seconds * NS_PER_S;
	text += digits;
	if (*text == '.' && text[1])
		for (int64_t weight = NS_PER_S / 10; strspn(++text, DIGITS); weight /= 10)
			*time_ns += (*text - '0') * weight;
	return !*text;
}

static bool parse_time_of_day(const char *text, int64_t now_ns, int64_t *time_ns)
{
	struct tm given = { 0 }, today;
	time_t now = now_ns / NS_PER_S;
	const char *rest = strptime(text, "%H:%M", &given);

	if (rest && *rest == ':')
		rest = strptime(rest, ":%S", &given);
	if (!rest || (*rest && strcmp(rest, "Z") != 0))
		return false;
	(*rest ? gmtime_r : localtime_r)(&now, &today);
	given.tm_year = today.tm_year;
	given.tm_mon = today.tm_mon;
	given.tm_isdst = -1;
	*time_ns = 0;
	for (int days = -1; days <= 1; days++) {
		struct tm date = given;

		date.tm_mday = today.tm_mday + days;

		int64_t candidate_ns = (*rest ? timegm(&date) : mktime(&date)) * NS_PER_S;

		if (llabs(candidate_ns - now_ns) < llabs(*time_ns - now_ns))
			*time_ns = candidate_ns;
	}
	return true;
}

bool start_time_parse(const char *text, int64_t now_ns, int64_t *start_ns)
{
	bool parsed;

	if (*text == '+') {
		parsed = parse_duration(text + 1, start_ns);
		*start_ns = parsed ? now_ns + *start_ns : 0;
	} else if (*text == '@') {
		parsed = parse_epoch(text + 1, start_ns);
	} else {
		parsed = timestamp_parse(text, start_ns) ||
			 parse_time_of_day(text, now_ns, start_ns);
	}
	return parsed && *start_ns > 0 && *start_ns / NS_PER_S <= LAST_SECOND;
}

char *start_time_describe(int64_t start_ns, int64_t now_ns)
{
	double seconds = (double)llabs(start_ns - now_ns) / NS_PER_S;
	double unit = seconds < 120 ? 1 : seconds < 7200 ? 60 : 3600;
	bool is_ahead = start_ns > now_ns;
	char stamp[TIMESTAMP_SIZE];

	timestamp_format(stamp, start_ns);
	return alloc_printf("%.23sZ, %s%.*f %s%s", stamp, is_ahead ? "in " : "",
			    seconds < 1 ? 3 : 1, seconds / unit,
			    unit == 1 ? "s" : (unit == 60 ? "min" : "h"), is_ahead ? "" : " ago");
}

bool start_time_is_in_reach(int64_t start_ns, int64_t duration_ns)
{
	int64_t now_ns = clock_ns(CLOCK_REALTIME);

	if (!duration_ns || now_ns < start_ns + duration_ns)
		return true;

	char *end = start_time_describe(start_ns + duration_ns, now_ns);

	message("the window ended at %s; give --start-at a later time, or check this host's clock",
		end);
	free(end);
	return false;
}
