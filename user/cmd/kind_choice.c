/* Which kinds of row a recording keeps, by --kinds. */
#include "cmd/kind_choice.h"

#include <stdlib.h>
#include <string.h>

#include "cmd/arguments.h"
#include "model/alloc.h"
#include "output/screen.h"

/* These frame a recording, or say how far it can be trusted. */
static const enum kind_id always_kept[] = { KIND_HEADER, KIND_NODE, KIND_BLIND,
					    KIND_NOTE,	 KIND_LOSS, KIND_END };

static const struct {
	enum column_id column;
	enum kind_id kind;
} references[] = {
	{ COL_KEY, KIND_PROCESS },
	{ COL_REGION, KIND_REGION },
	{ COL_SITE, KIND_SITE },
	{ COL_GROUP, KIND_GROUP },
};

static bool has_column(const struct kind *kind, enum column_id column)
{
	for (size_t i = 0; i < kind->field_count; i++)
		if (kind->fields[i].column == column)
			return true;
	return false;
}

/* One pass does: a region refers to a site, which comes later in the table. */
static void keep_referred(struct kind_choice *choice)
{
	for (size_t i = 0; i < ARRAY_SIZE(references); i++)
		for (enum kind_id kind = 0; kind < KIND_COUNT; kind++)
			if (choice->kept[kind] && has_column(&kinds[kind], references[i].column))
				choice->kept[references[i].kind] = true;
}

char *kind_choice_names(const struct kind_choice *choice)
{
	char *list = NULL;

	for (enum kind_id kind = 0; kind < KIND_COUNT; kind++)
		if (kind_choice_keeps(choice, kind))
			screen_list(&list, ", ", "%s", kinds[kind].name);
	return list;
}

static enum kind_id kind_of(const struct argp_state *state, const char *name)
{
	enum kind_id kind = kind_named(name);

	if (kind < KIND_COUNT)
		return kind;
	arguments_error(state, "'%s' is not a kind of row; --kinds takes %s", name,
			kind_choice_names(&(struct kind_choice){ 0 }));
}

void kind_choice_add(struct kind_choice *choice, const struct argp_state *state, const char *list)
{
	char *copy = alloc_string(list), *rest = copy;

	choice->is_made = true;
	for (size_t i = 0; i < ARRAY_SIZE(always_kept); i++)
		choice->kept[always_kept[i]] = true;
	for (char *word; (word = strsep(&rest, ","));)
		choice->kept[kind_of(state, word)] = true;
	keep_referred(choice);
	free(copy);
}
