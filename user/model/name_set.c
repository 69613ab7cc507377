/* Gathers names into one label of bounded size. */
#include "model/name_set.h"

#include <stdlib.h>
#include <string.h>

#include "model/alloc.h"

void name_set_add(struct name_set *set, const char *name)
{
	size_t place = 0;

	if (!name)
		return;
	while (place < set->count && strverscmp(set->names[place], name) < 0)
		place++;
	if (place < set->count && strcmp(set->names[place], name) == 0)
		return;
	memmove(&set->names[place + 1], &set->names[place], (set->count - place) * sizeof(char *));
	set->names[place] = alloc_string(name);
	if (++set->count > NAME_SET_SIZE) {
		free(set->names[--set->count]);
		set->has_more = true;
	}
}

char *name_set_take(struct name_set *set)
{
	char *label = NULL;

	for (size_t i = 0; i < set->count; i++) {
		char *before = label;

		label = alloc_printf("%s%s%s%s", i ? before : "", i ? "," : "", set->names[i],
				     set->has_more && i + 1 == set->count ? ",..." : "");
		free(before);
		free(set->names[i]);
	}
	*set = (struct name_set){ 0 };
	return label;
}
