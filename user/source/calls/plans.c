/* Works out, once per file, which instructions to probe and what a hit on each means. */
#include "source/calls/plans.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "bpf/calls.h"
#include "model/alloc.h"
#include "probe/symbols.h"

struct planned_file {
	struct file_identity identity;
	struct plan plan;
	UT_hash_handle hh;
};

struct site {
	uint64_t offset;
	struct recipe recipe;
};

struct sites {
	struct site *items;
	size_t count, capacity;
};

struct plans {
	const struct trace_settings *settings;
	int recipes_fd;
	struct recipe recipes[MAX_RECIPES];
	uint32_t recipe_count;
	struct planned_file *files;
	struct probe_outcome *outcomes;
};

/* One probe serves all the names and roles of an instruction, so that a call counts once. */
static void add_site(struct sites *sites, uint64_t offset, enum probe_role role, uint16_t number)
{
	struct site *site = sites->items;

	while (site < sites->items + sites->count && site->offset != offset)
		site++;
	if (site == sites->items + sites->count)
		site = ARRAY_PUSH(sites->items, sites->count, sites->capacity);
	site->offset = offset;

	__u16 *slot = role == PROBE_STEP ? &site->recipe.step : &site->recipe.launch;

	if (!*slot)
		*slot = number;
}

static void search(struct plans *plans, size_t index, struct symbols *symbols, const char *path,
		   struct sites *sites)
{
	const struct probe *probe = &plans->settings->probes[index];
	struct probe_outcome *outcome = &plans->outcomes[index];
	struct function_list functions = { 0 };

	symbols_find(symbols, probe->spec.symbol, &functions);
	for (size_t i = 0; i < functions.count; i++)
		add_site(sites, functions.items[i].offset, probe->role, (uint16_t)(index + 1));
	outcome->found |= functions.count > 0;
	if (!functions.count && !outcome->searched)
		outcome->searched = alloc_string(path);
	if (functions.indirect && !outcome->refusal)
		outcome->refusal =
			alloc_string("the loader picks one of several variants of it (IFUNC); "
				     "name a function that calls it");
	function_list_clear(&functions);
}

static uint32_t recipe_index(struct plans *plans, const struct recipe *recipe)
{
	uint32_t index = 0;

	while (index < plans->recipe_count &&
	       memcmp(&plans->recipes[index], recipe, sizeof(*recipe)) != 0)
		index++;
	if (index == plans->recipe_count && index < MAX_RECIPES) {
		plans->recipes[plans->recipe_count++] = *recipe;
		bpf_map_update_elem(plans->recipes_fd, &index, recipe, BPF_ANY);
	}
	return index;
}

static void make_plan(struct plans *plans, const struct code_file *file, struct plan *plan,
		      char **warning)
{
	struct symbols *symbols = NULL;
	struct sites sites = { 0 };

	for (size_t i = 0; i < plans->settings->probe_count; i++) {
		if (!spec_covers_file(&plans->settings->probes[i].spec, file->path))
			continue;
		if (!symbols && !(symbols = symbols_open(file->fd))) {
			if (errno != ENOEXEC)
				*warning = alloc_printf(
					"cannot read the symbols of %s (%s), so nothing in "
					"it is probed",
					file->path, strerror(errno));
			break;
		}
		search(plans, i, symbols, file->path, &sites);
	}
	symbols_close(symbols);

	plan->count = sites.count;
	plan->offsets = alloc_zeroed(sites.count, sizeof(*plan->offsets));
	plan->recipes = alloc_zeroed(sites.count, sizeof(*plan->recipes));
	for (size_t i = 0; i < sites.count; i++) {
		plan->offsets[i] = sites.items[i].offset;
		plan->recipes[i] = recipe_index(plans, &sites.items[i].recipe);
	}
	free(sites.items);
}

const struct plan *plans_for(struct plans *plans, const struct code_file *file, char **warning)
{
	struct planned_file *planned;

	*warning = NULL;
	HASH_FIND(hh, plans->files, &file->identity, sizeof(file->identity), planned);
	if (!planned) {
		planned = alloc_zeroed(1, sizeof(*planned));
		planned->identity = file->identity;
		HASH_ADD(hh, plans->files, identity, sizeof(planned->identity), planned);
		make_plan(plans, file, &planned->plan, warning);
	}
	return &planned->plan;
}

const struct probe_outcome *plans_outcome(const struct plans *plans, size_t probe)
{
	return &plans->outcomes[probe];
}

struct plans *plans_new(const struct trace_settings *settings, int recipes_fd)
{
	struct plans *plans = alloc_zeroed(1, sizeof(*plans));

	plans->settings = settings;
	plans->recipes_fd = recipes_fd;
	plans->outcomes = alloc_zeroed(settings->probe_count, sizeof(*plans->outcomes));
	return plans;
}

void plans_free(struct plans *plans)
{
	if (!plans)
		return;

	struct planned_file *planned = plans->files, *next;

	HASH_CLEAR(hh, plans->files);
	for (; planned; planned = next) {
		next = planned->hh.next;
		free(planned->plan.offsets);
		free(planned->plan.recipes);
		free(planned);
	}
	for (size_t i = 0; i < plans->settings->probe_count; i++) {
		free(plans->outcomes[i].searched);
		free(plans->outcomes[i].refusal);
	}
	free(plans->outcomes);
	free(plans);
}
