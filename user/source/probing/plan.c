/* The instructions of one file that are to be probed. */
#include "source/probing/plan.h"

#include <stdlib.h>
#include <string.h>

#include "model/alloc.h"

static bool is_allocator(const char *name)
{
	static const char *const endings[] = {
		"malloc", "calloc",   "realloc",       "reallocarray",
		"free",	  "memalign", "aligned_alloc", "valloc",
	};
	const char *last = strrchr(name, '_');

	for (size_t i = 0; i < ARRAY_SIZE(endings); i++)
		if (strcmp(name, endings[i]) == 0 || (last && strcmp(last + 1, endings[i]) == 0))
			return true;
	return strstr(name, "operator new") == name || strstr(name, "operator delete") == name;
}

static bool has_site(const struct plan *plan, const struct site *wanted, bool of_any_probe)
{
	for (const struct site *site = plan->sites; site < plan->sites + plan->count; site++)
		if (site->offset == wanted->offset &&
		    site->cookie.action == wanted->cookie.action &&
		    site->is_users_launch == wanted->is_users_launch &&
		    (of_any_probe || site->cookie.probe == wanted->cookie.probe))
			return true;
	return false;
}

void plan_add_site(struct plan *plan, const struct site *site)
{
	if (!has_site(plan, site, false))
		*ARRAY_PUSH(plan->sites, plan->count, plan->capacity) = *site;
}

bool match_has_exits(const struct match *match)
{
	return match->sites.refusal == SITES_PROVED;
}

void plan_add(struct plan *plan, const struct match *match, struct site entry, bool timed)
{
	static const enum action exit_actions[] = {
		[EXIT_RETURN] = ACTION_RETURN,
		[EXIT_LEAVE] = ACTION_LEAVE,
		[EXIT_REENTER] = ACTION_REENTER,
		[EXIT_RETURN_SITE] = ACTION_RETURN_SITE,
	};
	const struct function_sites *sites = &match->sites;
	struct site site = entry;

	site.offset = sites->entry_offset;
	site.per_process = is_allocator(match->name);
	site.cookie.stack_words = sites->stack_bytes / 8;
	if (sites->entry_misread || has_site(plan, &site, true) ||
	    sites->stack_bytes >= MAX_STACK_BYTES)
		return;
	*ARRAY_PUSH(plan->sites, plan->count, plan->capacity) = site;

	site.cookie.stack_words = 0;
	for (size_t i = 0; timed && i < sites->exit_count; i++) {
		site.offset = sites->exits[i].offset;
		site.cookie.action = exit_actions[sites->exits[i].kind];
		plan_add_site(plan, &site);
	}
}

static bool is_site_of(const struct site *site, const struct function_sites *sites)
{
	bool found = site->offset == sites->entry_offset;

	for (size_t i = 0; i < sites->exit_count; i++)
		found |= site->offset == sites->exits[i].offset;
	return found;
}

int plan_take_launch(struct plan *plan, const struct match *match)
{
	int probe = -1;

	for (const struct site *site = plan->sites; site < plan->sites + plan->count; site++)
		if (site->is_users_launch && site->cookie.action <= ACTION_CALL &&
		    site->offset == match->sites.entry_offset)
			probe = site->cookie.probe;
	for (size_t i = plan->count; i--;)
		if (plan->sites[i].cookie.probe == probe &&
		    is_site_of(&plan->sites[i], &match->sites))
			plan->sites[i] = plan->sites[--plan->count];
	return probe;
}

/*
 * The kernel runs the probes of one instruction from the last attached to the first. Exits also
 * have to be in place before their entry.
 */
static int attach_order(const void *left, const void *right)
{
	const struct site *a = left, *b = right;

	return b->cookie.action - a->cookie.action;
}

void plan_finish(struct plan *plan)
{
	if (plan->count)
		qsort(plan->sites, plan->count, sizeof(*plan->sites), attach_order);
}
