/* Picks, of an interpreter's functions, those that make its steps. */
#include "source/python/matches.h"

#include <string.h>

#include "model/alloc.h"
#include "probe/name_distance.h"
#include "runtime/vllm.h"

/* Of namesakes, the one that is running is the likeliest, and then the script's own. */
#define MERIT_IN_MAIN 1
#define MERIT_ON_STACK 2

#define DISTANCE_OTHER_SCOPE 1

struct hunt {
	struct python_matches *matches;
	const struct objects *objects;
	struct wishes *wishes;
};

struct stack_search {
	uint64_t code;
	bool found;
};

static void offer(struct python_matches *matches, const struct python_match *match)
{
	size_t place = matches->count;

	for (size_t i = 0; i < matches->count; i++)
		if (matches->items[i].code.address == match->code.address)
			return;
	while (place && matches->items[place - 1].merit < match->merit)
		place--;
	if (place == ARRAY_SIZE(matches->items))
		return;
	matches->count += matches->count < ARRAY_SIZE(matches->items);
	memmove(&matches->items[place + 1], &matches->items[place],
		(matches->count - 1 - place) * sizeof(*match));
	matches->items[place] = *match;
}

static void compare_frame(void *context, uint64_t code, unsigned int callers)
{
	struct stack_search *search = context;

	(void)callers;
	search->found |= code == search->code;
}

static const char *last_part(const char *name)
{
	const char *dot = strrchr(name, '.');

	return dot ? dot + 1 : name;
}

static void offer_near(struct wanted *wanted, const char *qualname)
{
	const char *written = wanted->spec->symbol;
	unsigned int distance = name_distance(written, qualname);

	if (distance == NAME_FAR) {
		distance = name_distance(last_part(written), last_part(qualname));
		if (distance == NAME_FAR)
			return;
		distance += DISTANCE_OTHER_SCOPE;
	}
	near_names_offer(&wanted->near, qualname, distance);
}

static bool ends_with(const char *text, const char *end)
{
	return strlen(text) >= strlen(end) && strcmp(text + strlen(text) - strlen(end), end) == 0;
}

/* QUALNAME or MODULE.QUALNAME. */
static bool is_named(const char *written, const struct python_match *match)
{
	size_t length = strlen(match->module);

	return strcmp(written, match->code.qualname) == 0 ||
	       (strncmp(written, match->module, length) == 0 && written[length] == '.' &&
		strcmp(written + length + 1, match->code.qualname) == 0);
}

static struct python_match match_of(struct hunt *hunt, const struct python_code *code,
				    uint64_t module)
{
	struct python_match match = { .code = *code };

	if (!objects_string(hunt->objects, module, match.module))
		match.module[0] = '\0';
	return match;
}

static bool try_wanted(struct hunt *hunt, struct wanted *wanted, const struct python_code *code,
		       uint64_t module)
{
	struct python_match match = match_of(hunt, code, module);
	struct stack_search search = { .code = code->address };

	if (!is_named(wanted->spec->symbol, &match))
		return false;
	wanted->found = true;
	if (code->suspends || code->immortal) {
		wanted->refusal = code->suspends
					  ? "is a generator or a coroutine, whose calls have "
					    "no one start and end"
					  : "is frozen into the interpreter";
		return true;
	}
	objects_each_frame(hunt->objects, compare_frame, &search);
	match.wanted = wanted;
	match.merit = search.found * MERIT_ON_STACK +
		      (strcmp(match.module, "__main__") == 0) * MERIT_IN_MAIN;
	offer(hunt->matches, &match);
	return true;
}

static void try_vllm(struct hunt *hunt, const struct python_code *code, uint64_t module)
{
	struct python_match match = match_of(hunt, code, module);

	match.merit = (int)vllm_fitness(match.module, code->qualname);
	if (match.merit != VLLM_UNFIT && !code->suspends && !code->immortal)
		offer(hunt->matches, &match);
}

static bool try_function(void *context, const struct python_code *code, uint64_t module)
{
	struct hunt *hunt = context;
	struct wishes *wishes = hunt->wishes;

	for (struct wanted *each = wishes->items; each < wishes->items + wishes->count; each++) {
		if (ends_with(each->spec->symbol, code->qualname) &&
		    try_wanted(hunt, each, code, module))
			break;
		if (!each->found)
			offer_near(each, code->qualname);
	}
	if (wishes->vllm && ends_with(code->qualname, VLLM_METHOD))
		try_vllm(hunt, code, module);
	return !wishes->abandoned;
}

bool matches_find(struct python_matches *matches, const struct objects *objects,
		  struct wishes *wishes)
{
	struct hunt hunt = { matches, objects, wishes };
	bool whole = objects_each_function(objects, try_function, &hunt);

	/* Within a worker's call, a runner's would only cost time and registers. */
	while (wishes->vllm && matches->count && matches->items[0].merit >= VLLM_WORKER &&
	       matches->items[matches->count - 1].merit == VLLM_RUNNER)
		matches->count--;
	return whole;
}
