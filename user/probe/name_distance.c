/* Judges how likely it is that someone who wrote one function name meant another. */
#include "probe/name_distance.h"

#include <ctype.h>
#include <stdbool.h>
#include <string.h>
#include <sys/param.h>

/* What each kind of slip adds to the distance. */
enum {
	COST_CASE = 1,
	COST_OMITTED_SCOPE = 2,
	COST_TYPO = 4,
	COST_UNKNOWN_SCOPE = 6,
	COST_OTHER_SCOPES = 16,
	COST_FRAGMENT = 32,
};

#define MAX_LENGTH 256
#define MAX_TYPOS 3
#define MIN_FRAGMENT 4

static bool same_letter(char a, char b)
{
	return tolower((unsigned char)a) == tolower((unsigned char)b);
}

/* Letters added, dropped, changed or swapped, case aside; NAME_FAR beyond one in four. */
static unsigned int count_typos(const char *written, const char *name)
{
	size_t rows = strlen(written), columns = strlen(name);
	size_t limit = MIN((rows + 1) / 4, MAX_TYPOS);
	unsigned int table[3][MAX_LENGTH + 1];

	if (columns > MAX_LENGTH || rows > columns + limit || columns > rows + limit)
		return NAME_FAR;
	for (size_t j = 0; j <= columns; j++)
		table[0][j] = j;
	for (size_t i = 1; i <= rows; i++) {
		unsigned int *row = table[i % 3], *above = table[(i + 2) % 3];
		unsigned int best = row[0] = i;

		for (size_t j = 1; j <= columns; j++) {
			row[j] = above[j - 1] + !same_letter(written[i - 1], name[j - 1]);
			row[j] = MIN(row[j], MIN(above[j], row[j - 1]) + 1);
			if (i > 1 && j > 1 && same_letter(written[i - 1], name[j - 2]) &&
			    same_letter(written[i - 2], name[j - 1]))
				row[j] = MIN(row[j], table[(i + 1) % 3][j - 2] + 1);
			best = MIN(best, row[j]);
		}
		if (best > limit)
			return NAME_FAR;
	}
	return table[rows % 3][columns] <= limit ? table[rows % 3][columns] : NAME_FAR;
}

static size_t count_parts(const char *name)
{
	size_t parts = 1;

	for (; (name = strstr(name, "::")); name += 2)
		parts++;
	return parts;
}

static const char *last_parts(const char *name, size_t wanted)
{
	for (size_t parts = count_parts(name); parts > wanted; parts--)
		name = strstr(name, "::") + 2;
	return name;
}

static unsigned int count_unknown_scopes(const char *written, const char *name)
{
	unsigned int unknown = 0;

	for (const char *end; (end = strstr(written, "::")); written = end + 2)
		unknown += !memmem(name, strlen(name), written, end + 2 - written);
	return unknown;
}

unsigned int name_distance(const char *written, const char *name)
{
	const char *tail = last_parts(name, count_parts(written));
	unsigned int typos = count_typos(written, tail);

	if (typos != NAME_FAR)
		return typos * COST_TYPO + (tail != name) * COST_OMITTED_SCOPE +
		       (strcmp(written, tail) != 0) * COST_CASE;

	typos = count_typos(last_parts(written, 1), last_parts(name, 1));
	if (typos != NAME_FAR)
		return COST_OTHER_SCOPES + typos * COST_TYPO +
		       count_unknown_scopes(written, name) * COST_UNKNOWN_SCOPE;

	if (strlen(written) >= MIN_FRAGMENT && strcasestr(name, written))
		return COST_FRAGMENT + strlen(name) - strlen(written);
	return NAME_FAR;
}
