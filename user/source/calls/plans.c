/* Works out, once per file, which instructions to probe and what a hit on each means. */
#include "source/calls/plans.h"

#include <stdlib.h>
#include <string.h>

#include "model/alloc.h"

#define MAX_FILES 16384
#define MAX_STACK_BYTES (8 << 12) /* what a cookie can hold */

struct file_key {
	struct file_identity identity;
	uint64_t probes; /* a digest of those that apply, which depends on the file's path */
};

struct planned_file {
	struct file_key key;
	struct plan plan;
	UT_hash_handle hh;
};

struct plans {
	const struct trace_settings *settings;
	struct inspector *inspector;
	void (*warn)(void *context, char *text);
	void *context;
	struct planned_file *files;
	struct probe_outcome *outcomes;
	struct query *queries; /* for the file at hand */
	size_t *asked;	       /* the probe behind each */
};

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

static bool has_site(const struct plan *plan, uint64_t offset, enum action action,
		     const size_t *probe)
{
	for (const struct site *site = plan->sites; site < plan->sites + plan->count; site++)
		if (site->offset == offset && site->cookie.action == action &&
		    (!probe || site->cookie.probe == *probe))
			return true;
	return false;
}

static void add_sites(struct plan *plan, size_t probe, enum action action,
		      const struct match *match)
{
	static const enum action exit_actions[] = {
		[EXIT_RETURN] = ACTION_RETURN,
		[EXIT_LEAVE] = ACTION_LEAVE,
		[EXIT_REENTER] = ACTION_REENTER,
		[EXIT_RETURN_SITE] = ACTION_RETURN_SITE,
	};
	const struct function_sites *sites = &match->sites;
	struct site site = { sites->entry_offset, { 0 }, is_allocator(match->name) };

	/* A call counts once, under the first of the names that the user gave it. */
	if (has_site(plan, site.offset, action, NULL))
		return;
	site.cookie.probe = (__u16)probe;
	site.cookie.action = action;
	site.cookie.stack_words = sites->stack_bytes / 8;
	*ARRAY_PUSH(plan->sites, plan->count, plan->capacity) = site;

	site.cookie.stack_words = 0;
	for (size_t i = 0; i < sites->exit_count && action != ACTION_STEP; i++) {
		site.offset = sites->exits[i].offset;
		site.cookie.action = exit_actions[sites->exits[i].kind];
		if (!has_site(plan, site.offset, site.cookie.action, &probe))
			*ARRAY_PUSH(plan->sites, plan->count, plan->capacity) = site;
	}
}

static void refuse(struct probe_outcome *outcome, const char *reason, const char *detail,
		   const char *remedy)
{
	if (!outcome->refusal)
		outcome->refusal = alloc_printf("%s%s; %s", reason, detail, remedy);
}

static void add_match(struct plans *plans, struct plan *plan, const struct match *match,
		      const char *path)
{
	size_t index = plans->asked[match->query];
	enum probe_role role = plans->settings->probes[index].role;
	struct probe_outcome *outcome = &plans->outcomes[index];
	bool timed =
		match->sites.refusal == SITES_PROVED && match->sites.stack_bytes < MAX_STACK_BYTES;
	const char *why = sites_refusal_text(match->sites.refusal);

	if (role == PROBE_RANGE && !timed) {
		refuse(outcome, "its exits cannot be proved: ", why,
		       "count it with --launch, or time its caller");
		return;
	}
	if (role == PROBE_STEP && !timed && !outcome->found)
		plans->warn(
			plans->context,
			alloc_printf(
				"steps have no busy_ns, since the exits of %s cannot be proved: %s",
				match->name, why));
	if (match->sites.entry_repeats && !timed)
		plans->warn(plans->context, alloc_printf("%s in %s can jump back to its entry, so "
							 "a call may count more than once",
							 match->name, path));
	outcome->found = true;
	if (role == PROBE_STEP)
		add_sites(plan, index, timed ? ACTION_TIMED_STEP : ACTION_STEP, match);
	else
		add_sites(plan, index, role == PROBE_RANGE ? ACTION_ENTER : ACTION_LAUNCH, match);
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

static void make_plan(struct plans *plans, const struct inspected_file *file, size_t count,
		      struct plan *plan)
{
	struct inspection found;

	inspector_find(plans->inspector, file, plans->queries, count, &found);
	if (found.warning)
		plans->warn(plans->context, alloc_string(found.warning));
	for (size_t i = 0; i < found.count; i++)
		add_match(plans, plan, &found.matches[i], file->path);
	for (size_t i = 0; i < count; i++) {
		struct probe_outcome *outcome = &plans->outcomes[plans->asked[i]];

		if (!outcome->searched)
			outcome->searched = alloc_string(file->path);
		if (found.indirect && found.indirect[i])
			refuse(outcome, "the loader picks one of several variants of it",
			       " (IFUNC)", "name a function that calls it");
	}
	inspection_clear(&found);
	if (plan->count)
		qsort(plan->sites, plan->count, sizeof(*plan->sites), attach_order);
}

static void forget_oldest(struct plans *plans)
{
	struct planned_file *planned = plans->files;

	HASH_REMOVE(plans->files, planned);
	free(planned->plan.sites);
	free(planned);
}

const struct plan *plans_for(struct plans *plans, const struct code_file *file, int root_fd)
{
	static const struct plan nothing;
	struct file_key key = { .identity = file->identity };
	struct planned_file *planned;
	size_t count = 0;

	for (size_t i = 0; i < plans->settings->probe_count; i++) {
		const struct probe *probe = &plans->settings->probes[i];

		if (!spec_covers_file(&probe->spec, file->path))
			continue;
		plans->queries[count] =
			(struct query){ probe->spec.symbol, probe->role != PROBE_LAUNCH };
		plans->asked[count++] = i;
		key.probes = (key.probes + i + 1) * 0x9e3779b97f4a7c15ULL;
	}
	if (!count)
		return &nothing;
	HASH_FIND(hh, plans->files, &key, sizeof(key), planned);
	if (planned)
		return &planned->plan;
	if (HASH_COUNT(plans->files) >= MAX_FILES)
		forget_oldest(plans);
	planned = alloc_zeroed(1, sizeof(*planned));
	planned->key = key;
	HASH_ADD(hh, plans->files, key, sizeof(key), planned);
	make_plan(plans, &(struct inspected_file){ file->fd, root_fd, file->path }, count,
		  &planned->plan);
	return &planned->plan;
}

const struct probe_outcome *plans_outcome(const struct plans *plans, size_t probe)
{
	return &plans->outcomes[probe];
}

struct plans *plans_new(const struct trace_settings *settings, struct inspector *inspector,
			void (*warn)(void *context, char *text), void *context)
{
	struct plans *plans = alloc_zeroed(1, sizeof(*plans));

	*plans = (struct plans){
		.settings = settings,
		.inspector = inspector,
		.warn = warn,
		.context = context,
		.outcomes = alloc_zeroed(settings->probe_count, sizeof(*plans->outcomes)),
		.queries = alloc_zeroed(settings->probe_count, sizeof(*plans->queries)),
		.asked = alloc_zeroed(settings->probe_count, sizeof(*plans->asked)),
	};
	return plans;
}

void plans_free(struct plans *plans)
{
	if (!plans)
		return;
	while (plans->files)
		forget_oldest(plans);
	for (size_t i = 0; i < plans->settings->probe_count; i++) {
		free(plans->outcomes[i].searched);
		free(plans->outcomes[i].refusal);
	}
	free(plans->outcomes);
	free(plans->queries);
	free(plans->asked);
	free(plans);
}
