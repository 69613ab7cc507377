/* Which of the calls source's probes --max-overhead may thin, and what their hits cost. */
#include "source/calls/thinning.h"

#include <stdlib.h>

#include "model/alloc.h"
#include "source/calls/bindings.h"

/*
 * A runtime's functions of one role come off together: one may call another, which then must not
 * count in its place; and a push needs its pop.
 */
enum {
	BUNDLE_LAUNCHES = BUNDLE_EXACT + 1,
	BUNDLE_COPIES,
	BUNDLE_MARKERS,
	BUNDLE_OF_PROBE, /* plus its number */
};

/* The program's work beyond the trap. */
#define COUNTING_NS 150
#define RECORDING_NS 450

struct thinning {
	struct trace *trace;
	struct activities *activities;
	struct shutters *shutters;
	struct detacher *detacher;
	struct probe_cost cost;
	bool ranges_are_steps;
};

static uint32_t bundle_of(void *context, union cookie cookie)
{
	const struct thinning *thinning = context;
	const struct trace_settings *settings = thinning->trace->settings;
	const struct binding *binding = bindings_get(thinning->trace->bindings, cookie.probe);
	const struct runtime_function *function = binding ? binding->function : NULL;

	if (cookie.probe < settings->probe_count)
		return settings->probes[cookie.probe].role == PROBE_STEP
			       ? BUNDLE_EXACT
			       : BUNDLE_OF_PROBE + cookie.probe;
	if (!function || function->step_rank || function->opens_range ||
	    binding->runtime->step_prefixes)
		return BUNDLE_EXACT;
	if (function->role >= CALL_MARK)
		return thinning->ranges_are_steps ? BUNDLE_EXACT : BUNDLE_MARKERS;
	if (function->role == CALL_RANGE)
		return BUNDLE_OF_PROBE + cookie.probe;
	return function->role == CALL_LAUNCH ? BUNDLE_LAUNCHES
	       : function->role == CALL_COPY ? BUNDLE_COPIES
					     : BUNDLE_EXACT;
}

static const char *name_of(void *context, uint32_t bundle)
{
	static const char *const names[] = { "", "launches", "copies", "markers" };
	const struct thinning *thinning = context;

	return bundle < BUNDLE_OF_PROBE
		       ? names[bundle]
		       : bindings_get(thinning->trace->bindings, bundle - BUNDLE_OF_PROBE)->name;
}

static bool feeds_steps(void *context, uint32_t bundle)
{
	const struct trace_settings *settings = ((struct thinning *)context)->trace->settings;
	uint32_t probe = bundle - BUNDLE_OF_PROBE;

	return bundle == BUNDLE_LAUNCHES ||
	       (probe < settings->probe_count && settings->probes[probe].role == PROBE_LAUNCH);
}

/* A window needs the time of each hit, which a launch that is only counted lacks. */
static union cookie reopened(union cookie cookie, uint32_t opening, bool is_window)
{
	(void)opening;
	if (is_window && cookie.action == ACTION_LAUNCH)
		cookie.action = ACTION_CALL;
	return cookie;
}

static void cut(void *context, uint32_t key, uint32_t bundle)
{
	activities_cut(((struct thinning *)context)->activities, key, bundle);
}

static int64_t trap_ns(const struct thinning *thinning, uint16_t probe, enum action action)
{
	bool is_stepped = shutters_is_stepped(thinning->shutters, probe, action) ||
			  (action == ACTION_CALL &&
			   shutters_is_stepped(thinning->shutters, probe, ACTION_LAUNCH));

	return probe_cost_of(thinning->cost, is_stepped);
}

void thinning_notice(struct thinning *thinning, const struct news *news)
{
	const struct journal_entry *entry = &news->entry;
	uint16_t probe = HIT_PROBE(entry->small);

	if (!thinning)
		return;
	if (entry->unit != UNIT_LAUNCHES) {
		governor_expect(thinning->trace->governor,
				trap_ns(thinning, probe, HIT_ACTION(entry->flags)) + RECORDING_NS);
		return;
	}
	governor_charge(thinning->trace->governor,
			&(struct probe_hit){
				.source = SOURCE_calls,
				.bundle = bundle_of(thinning, (union cookie){ .probe = probe }),
				.process = news->process,
				.tid = news->tid,
				.cost_ns = entry->count *
					   (trap_ns(thinning, probe, ACTION_LAUNCH) + COUNTING_NS),
			});
}

void thinning_take(struct thinning *thinning, const struct hit *hit)
{
	struct governor *governor = thinning->trace->governor;
	struct hit seen = *hit;

	if (hit->action >= ACTION_SITE_LEARNT) {
		activities_take(thinning->activities, hit);
		return;
	}
	seen.bundle = bundle_of(thinning, (union cookie){ .probe = hit->probe });

	int64_t cost_ns = trap_ns(thinning, hit->probe, hit->action) + RECORDING_NS;
	struct probe_hit paid = { SOURCE_calls, seen.bundle,  hit->process,
				  hit->tid,	hit->time_ns, cost_ns };

	if (hit->began_step)
		governor_keep_exact(governor, &paid);
	if (governor_hit(governor, &paid, &seen.lane) &&
	    activities_take(thinning->activities, &seen) && seen.bundle)
		governor_has_phases(governor, &paid);
}

void thinning_catch_up(struct thinning *thinning, int64_t until_ns)
{
	if (thinning)
		governor_catch_up(thinning->trace->governor, SOURCE_calls, until_ns);
}

struct shutters *thinning_shutters(const struct thinning *thinning)
{
	return thinning ? thinning->shutters : NULL;
}

struct thinning *thinning_new(struct trace *trace, struct uprobe_programs programs,
			      struct activities *activities)
{
	if (!trace->governor)
		return NULL;

	struct thinning *thinning = alloc_zeroed(1, sizeof(*thinning));
	struct thinnable own = { .file_wide = trace->target->mode == TARGET_ALL,
				 .context = thinning,
				 .name_of = name_of,
				 .feeds_steps = feeds_steps,
				 .cut = cut };

	for (size_t i = 0; i < trace->settings->probe_count; i++) {
		thinning->ranges_are_steps |= trace->settings->probes[i].spec.type == SPEC_RANGE;
		own.counts_silently |= trace->settings->probes[i].role == PROBE_LAUNCH;
	}
	thinning->trace = trace;
	thinning->activities = activities;
	thinning->detacher = detacher_new();
	thinning->cost = probe_cost_measure(programs, thinning->detacher);
	thinning->shutters = own.shutters = shutters_new(
		(struct shutters_setup){ programs, own.file_wide, thinning, bundle_of, reopened });
	governor_enrol(trace->governor, SOURCE_calls, own);
	return thinning;
}

void thinning_free(struct thinning *thinning)
{
	if (!thinning)
		return;
	governor_dismiss(thinning->trace->governor, SOURCE_calls);
	shutters_free(thinning->shutters);
	detacher_free(thinning->detacher);
	free(thinning);
}
