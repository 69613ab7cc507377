/* Works out, once per file, which instructions to probe and what a hit on each means. */
#include "source/calls/plans.h"

#include <stdlib.h>
#include <string.h>

#include "model/alloc.h"
#include "source/calls/recognise.h"
#include "source/probing/plan_cache.h"

struct plans {
	const struct trace_settings *settings;
	struct inspector *inspector;
	void (*warn)(void *context, char *text);
	void *context;
	struct recogniser *recogniser;
	struct plan_cache cache;
	struct probe_outcome *outcomes;
	struct query *queries; /* for the file at hand */
	size_t *asked;	       /* the probe behind each */
};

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
	bool timed = match_has_exits(match);
	const char *why = sites_refusal_text(match->sites.refusal);

	if (match->sites.entry_misread) {
		refuse(outcome, "the kernel would misread its first instruction", " under a probe",
		       "name its caller");
		return;
	}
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

	struct site entry = { .cookie = { .probe = (__u16)index, .action = ACTION_ENTER },
			      .is_users_launch = role == PROBE_LAUNCH };

	if (role == PROBE_STEP)
		entry.cookie.action = timed ? ACTION_TIMED_STEP : ACTION_STEP;
	/* A launch is only counted, unless each is to have a row or a time. */
	if (role == PROBE_LAUNCH)
		entry.cookie.action = plans->settings->events || plans->settings->time_launches
					      ? ACTION_CALL
					      : ACTION_LAUNCH;
	plan_add(plan, match, entry, timed);
}

static void make_plan(struct plans *plans, const struct inspected_file *file, size_t count,
		      struct plan *plan)
{
	struct inspection found;

	inspector_find(plans->inspector, file, plans->queries,
		       count + recogniser_queries(plans->recogniser, plans->queries + count),
		       &found);
	if (found.warning)
		plans->warn(plans->context, alloc_string(found.warning));
	for (size_t i = 0; i < found.count && found.matches[i].query < count; i++)
		add_match(plans, plan, &found.matches[i], file->path);
	for (size_t i = 0; i < count; i++) {
		struct probe_outcome *outcome = &plans->outcomes[plans->asked[i]];

		if (!outcome->searched)
			outcome->searched = alloc_string(file->path);
		if (found.timed_out && !outcome->unread)
			outcome->unread = alloc_string(file->path);
		if (found.indirect && found.indirect[i])
			refuse(outcome, "the loader picks one of several variants of it",
			       " (IFUNC)", "name a function that calls it");
	}
	recognise(plans->recogniser, file, &found, count, plan);
	inspection_clear(&found);
	plan_finish(plan);
}

const struct plan *plans_for(struct plans *plans, const struct code_file *file, int root_fd)
{
	static const struct plan nothing;
	uint64_t probes = 0; /* a digest of those that apply, which depends on the file's path */
	size_t count = 0;
	bool is_new;

	for (size_t i = 0; i < plans->settings->probe_count; i++) {
		const struct probe *probe = &plans->settings->probes[i];

		if (probe->spec.type != SPEC_SYMBOL || !spec_covers_file(&probe->spec, file->path))
			continue;
		plans->queries[count] = (struct query){ probe->spec.symbol,
							probe->role != PROBE_LAUNCH ||
								plans->settings->time_launches };
		plans->asked[count++] = i;
		probes = (probes + i + 1) * 0x9e3779b97f4a7c15ULL;
	}
	if (!count && !plans->settings->runtimes)
		return &nothing;

	struct plan *plan = plan_cache_get(&plans->cache, file, probes, &is_new);

	if (is_new)
		make_plan(plans, &(struct inspected_file){ file->fd, root_fd, file->path }, count,
			  plan);
	return plan;
}

const struct probe_outcome *plans_outcome(const struct plans *plans, size_t probe)
{
	return &plans->outcomes[probe];
}

struct plans *plans_new(const struct trace *trace, struct inspector *inspector,
			void (*warn)(void *context, char *text), void *context)
{
	const struct trace_settings *settings = trace->settings;
	struct recogniser *recogniser = recogniser_new(trace, inspector, warn, context);
	struct plans *plans = alloc_zeroed(1, sizeof(*plans));

	*plans = (struct plans){
		.settings = settings,
		.inspector = inspector,
		.warn = warn,
		.context = context,
		.outcomes = alloc_zeroed(settings->probe_count, sizeof(*plans->outcomes)),
		.recogniser = recogniser,
		.queries =
			alloc_zeroed(settings->probe_count + recogniser_queries(recogniser, NULL),
				     sizeof(*plans->queries)),
		.asked = alloc_zeroed(settings->probe_count, sizeof(*plans->asked)),
	};
	return plans;
}

void plans_free(struct plans *plans)
{
	if (!plans)
		return;
	plan_cache_clear(&plans->cache);
	for (size_t i = 0; i < plans->settings->probe_count; i++) {
		free(plans->outcomes[i].searched);
		free(plans->outcomes[i].unread);
		free(plans->outcomes[i].refusal);
	}
	recogniser_free(plans->recogniser);
	free(plans->outcomes);
	free(plans->queries);
	free(plans->asked);
	free(plans);
}
