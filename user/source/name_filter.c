/* The shell patterns of --include, --exclude, --domain and --exclude-domain. */
#include "source/name_filter.h"

#include <fnmatch.h>
#include <stdlib.h>

#include "model/alloc.h"

void patterns_add(struct patterns *patterns, const char *glob, bool includes)
{
	*ARRAY_PUSH(patterns->items, patterns->count, patterns->capacity) =
		(struct pattern){ glob, includes };
}

void name_filter_clear(struct name_filter *filter)
{
	free(filter->names.items);
	free(filter->domains.items);
}

static bool passes(const struct patterns *patterns, const char *text)
{
	bool restricted = false, included = false;

	for (size_t i = 0; i < patterns->count; i++) {
		bool matches = text && fnmatch(patterns->items[i].glob, text, 0) == 0;

		if (matches && !patterns->items[i].includes)
			return false;
		restricted |= patterns->items[i].includes;
		included |= matches;
	}
	return included || !restricted;
}

bool name_filter_passes(const struct name_filter *filter, const char *name, const char *domain)
{
	return passes(&filter->names, name) && (!domain || passes(&filter->domains, domain));
}
