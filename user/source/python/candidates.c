/* Tallies the functions on sampled stacks, to suggest some as steps. */
#include "source/python/candidates.h"

#include <stdlib.h>
#include <string.h>

#include "model/alloc.h"

#define LISTED 5

struct sampling {
	struct candidates *candidates;
	const struct objects *objects;
};

static struct candidate *find(struct candidates *candidates, const struct python_code *code)
{
	for (size_t i = 0; i < candidates->count; i++)
		if (candidates->items[i].code.address == code->address &&
		    candidates->items[i].code.name_address == code->name_address)
			return &candidates->items[i];
	return NULL;
}

/* A step function is on the stack most of the time, and further in than the loop that calls it. */
static int better_first(const void *left, const void *right)
{
	const struct candidate *a = left, *b = right;

	if (a->installed != b->installed)
		return a->installed - b->installed;
	if (a->samples != b->samples)
		return a->samples > b->samples ? -1 : 1;
	return (int)b->callers - (int)a->callers;
}

static void count_frame(void *context, uint64_t address, unsigned int callers)
{
	struct sampling *sampling = context;
	struct candidates *candidates = sampling->candidates;
	const struct objects *objects = sampling->objects;
	const struct cpython_layout *layout = &objects->interpreter->layout;
	struct python_code code;
	char file[NAME_BYTES];

	if (!objects_code(objects, address, &code) || code.suspends || code.qualname[0] == '<' ||
	    !objects_string(objects, pages_word(objects->pages, address + layout->code_filename),
			    file) ||
	    strncmp(file, "<frozen", 7) == 0)
		return;

	struct candidate *candidate = find(candidates, &code);

	if (!candidate) {
		if (candidates->count == MAX_CANDIDATES) {
			qsort(candidates->items, candidates->count, sizeof(*candidate),
			      better_first);
			candidates->count /= 2;
		}
		candidate = &candidates->items[candidates->count++];
		*candidate = (struct candidate){ .code = code,
						 .callers = callers,
						 .installed = strstr(file, "/python3"),
						 .lacks_class = !layout->code_qualname };
	}
	candidate->samples += candidate->last_sample != candidates->samples;
	candidate->last_sample = candidates->samples;
}

bool candidates_sample(struct candidates *candidates, const struct objects *objects)
{
	candidates->samples++;
	objects_each_frame(objects, count_frame, &(struct sampling){ candidates, objects });
	for (size_t i = 0; i < candidates->count; i++)
		if (candidates->items[i].lacks_class && !candidates->items[i].installed &&
		    candidates->items[i].last_sample == candidates->samples)
			return true;
	return false;
}

static bool take_name(void *candidates, const struct python_code *code, uint64_t module)
{
	struct candidate *candidate = find(candidates, code);

	(void)module;
	if (candidate) {
		candidate->code = *code;
		candidate->lacks_class = false;
	}
	return true;
}

void candidates_qualify(struct candidates *candidates, const struct objects *objects)
{
	objects_each_function(objects, take_name, candidates);
}

char *candidates_list(struct candidates *candidates)
{
	char *list = NULL;

	qsort(candidates->items, candidates->count, sizeof(*candidates->items), better_first);
	for (size_t i = 0, listed = 0; i < candidates->count && listed < LISTED; i++) {
		char *spec = alloc_printf("'py:%s'", candidates->items[i].code.qualname);
		char *before = list;

		if (!candidates->items[i].lacks_class && !(list && strstr(list, spec))) {
			list = alloc_printf("%s%s%s", list ? list : "", list ? ", " : "", spec);
			free(before);
			listed++;
		}
		free(spec);
	}
	return list;
}
