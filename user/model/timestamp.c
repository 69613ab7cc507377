/* RFC 3339 timestamps. */
#include "model/timestamp.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

#define SECOND_NS 1000000000

void timestamp_format(char text[TIMESTAMP_SIZE], int64_t timestamp_ns)
{
	int64_t fraction = (timestamp_ns % SECOND_NS + SECOND_NS) % SECOND_NS;
	time_t seconds = timestamp_ns / SECOND_NS - (timestamp_ns % SECOND_NS < 0);
	struct tm date;
	size_t length = strftime(text, TIMESTAMP_SIZE, "%FT%T", gmtime_r(&seconds, &date));

	snprintf(text + length, TIMESTAMP_SIZE - length, ".%09dZ", (int)fraction);
}

static bool take_one_of(const char **text, const char *characters)
{
	if (!**text || !strchr(characters, **text))
		return false;
	++*text;
	return true;
}

static bool take_number(const char **text, int digits, int least, int most, int *number)
{
	for (*number = 0; digits; digits--, ++*text) {
		if (!isdigit((unsigned char)**text))
			return false;
		*number = *number * 10 + (**text - '0');
	}
	return *number >= least && *number <= most;
}

static bool take_date(const char **text, int64_t *seconds)
{
	struct tm date = { 0 };
	int year, month, day, hour, minute, second;

	/* 64 bits of nanoseconds reach from 1677 to 2262. */
	if (!take_number(text, 4, 1678, 2261, &year) || !take_one_of(text, "-") ||
	    !take_number(text, 2, 1, 12, &month) || !take_one_of(text, "-") ||
	    !take_number(text, 2, 1, 31, &day) || !take_one_of(text, "Tt ") ||
	    !take_number(text, 2, 0, 23, &hour) || !take_one_of(text, ":") ||
	    !take_number(text, 2, 0, 59, &minute) || !take_one_of(text, ":") ||
	    !take_number(text, 2, 0, 60, &second))
		return false;
	date.tm_year = year - 1900;
	date.tm_mon = month - 1;
	date.tm_mday = day;
	*seconds = timegm(&date) + (hour * 3600 + minute * 60 + second);
	return date.tm_mday == day;
}

static bool take_fraction(const char **text, int64_t *fraction_ns)
{
	*fraction_ns = 0;
	if (!take_one_of(text, "."))
		return true;
	if (!isdigit((unsigned char)**text))
		return false;
	for (int64_t weight = SECOND_NS / 10; isdigit((unsigned char)**text); weight /= 10, ++*text)
		*fraction_ns += (**text - '0') * weight;
	return true;
}

static bool take_offset(const char **text, int *seconds)
{
	int sign = **text == '-' ? -1 : 1, hours, minutes;

	*seconds = 0;
	if (take_one_of(text, "Zz"))
		return true;
	if (!take_one_of(text, "+-") || !take_number(text, 2, 0, 23, &hours) ||
	    !take_one_of(text, ":") || !take_number(text, 2, 0, 59, &minutes))
		return false;
	*seconds = sign * (hours * 3600 + minutes * 60);
	return true;
}

bool timestamp_parse(const char *text, int64_t *timestamp_ns)
{
	int64_t seconds, fraction_ns;
	int offset;

	if (!take_date(&text, &seconds) || !take_fraction(&text, &fraction_ns) ||
	    !take_offset(&text, &offset) || *text)
		return false;
	*timestamp_ns = (seconds - offset) * SECOND_NS + fraction_ns;
	return true;
}
