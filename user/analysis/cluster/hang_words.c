/* A hang in words. */
#include "analysis/cluster/hang_words.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "analysis/words.h"
#include "model/alloc.h"

#define CALLS_TOLD 3
#define CULPRITS_TOLD 3

static void __attribute__((format(printf, 2, 3))) say(char **text, const char *format, ...)
{
	char piece[1024];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(piece, sizeof(piece), format, arguments);
	va_end(arguments);

	char *longer = alloc_printf("%s%s", *text ? *text : "", piece);

	free(*text);
	*text = longer;
}

/* The ranks, and then the verb that suits their number. */
static void say_set(char **text, const char *before, const struct hang_set *set, const char *one,
		    const char *many)
{
	if (!set->count)
		return;

	char *ranks = hang_set_words(set);

	say(text, "%s%s%s", before, ranks, set->count == 1 ? one : many);
	free(ranks);
}

static void say_group(char **text, const struct cluster_group *group)
{
	const char *name = group->name && *group->name ? group->name : group->identity;

	if (name)
		say(text, " on %.80s", name);
	else if (group->size > 0)
		say(text, " on a group of %" PRId64, group->size);
}

static const char *name_of(const struct hang_call *call)
{
	if (call->shape == HANG_UNMATCHED && call->api)
		return call->api;
	return call->op ? call->op : "a collective";
}

static void say_call(char **text, const struct hang_call *call)
{
	say(text, "%.80s", name_of(call));
	if (call->sequence != CLUSTER_UNKNOWN)
		say(text, " number %" PRId64, call->sequence);
	if (call->group)
		say_group(text, call->group);
}

static void say_variant(char **text, const char *before, const struct hang_variant *variant)
{
	say_set(text, before, &variant->ranks, " issued ", " issued ");
	say(text, "%.80s", variant->op ? variant->op : "a collective");
	if (variant->bytes >= 0)
		say(text, " of %s bytes", words_count((uint64_t)variant->bytes).text);
}

static void say_waiting(char **text, const struct hang *hang)
{
	const struct hang_call *call = hang->calls;
	struct words waited = words_duration((uint64_t)call->waited_ns);

	if (!hang->held.count)
		say(text, "; nothing has moved for %s", waited.text);
	else if (!call->waiting.count)
		say(text, ", which others issued at least %s before", waited.text);
	else
		say_set(text, "; ", &hang->held, " has waited", " have waited");
	if (hang->held.count && call->waiting.count)
		say(text, " %s%s", call->before_attach ? "over " : "", waited.text);
}

/* The call that the cause is about. */
static const struct hang_call *telling_call(const struct hang *hang)
{
	for (const struct hang_call *call = hang->calls; call < hang->calls + hang->call_count;
	     call++) {
		if (hang->cause == HANG_ABSENT ? hang_set_meets(&call->absent, &hang->culprits)
		    : hang->cause == HANG_UNRECORDED ? hang_call_lacks_recordings(call)
						     : !call->absent.count)
			return call;
	}
	return hang->calls;
}

/* Nothing in a recording tells a hang from a pause that outlasts it. */
static bool may_go_on(const struct hang *hang)
{
	for (const struct hang_rank *rank = hang->ranks; rank < hang->ranks + hang->job->rank_count;
	     rank++)
		if (hang_blames(hang, rank) && (rank->stopped || rank->rank->has_exited))
			return false;
	return hang->cause == HANG_ABSENT || hang->cause == HANG_UNRECORDED ||
	       hang->cause == HANG_ALL_ARRIVED;
}

char *hang_summary(const struct hang *hang)
{
	const struct hang_call *call =
		hang->cause == HANG_MISMATCH ? hang->calls : telling_call(hang);
	bool unmatched = call->shape == HANG_UNMATCHED;
	char *text = NULL;

	switch (hang->cause) {
	case HANG_MISMATCH:
		say(&text, "ranks disagree on call number %" PRId64, call->sequence);
		say_group(&text, call->group);
		say_variant(&text, ": ", &call->variants[0]);
		say_variant(&text, ", but ", &call->variants[1]);
		break;
	case HANG_ABSENT:
		if (unmatched)
			say_set(&text, "", &hang->culprits, " is not in ", " are not in ");
		else if (call->shape == HANG_MESSAGE)
			say_set(&text, "", &hang->culprits, " never answered ", " never answered ");
		else
			say_set(&text, "", &hang->culprits, " never arrived at ",
				" never arrived at ");
		say_call(&text, call);
		break;
	case HANG_HALTED:
		say_set(&text, "", &hang->culprits, " was", " were");
		say(&text, " stopped or ended after issuing ");
		say_call(&text, call);
		break;
	case HANG_UNRECORDED:
		say_call(&text, call);
		say_set(&text, " does not complete, and ", &call->unknown, " was not recorded",
			" were not recorded");
		if (!call->unknown.count)
			say(&text, " does not complete, and its other ranks are unknown");
		break;
	case HANG_ALL_ARRIVED:
		say(&text, unmatched ? "every rank waits, most in " : "every member has issued ");
		say_call(&text, call);
		say(&text, ", yet it does not complete");
		break;
	case HANG_CYCLE:
		say(&text, "ranks wait for one another in different calls");
		break;
	}
	say_waiting(&text, hang);
	if (may_go_on(hang))
		say(&text, " (a hang, or %s that outlasts the recording)",
		    hang->cause == HANG_ALL_ARRIVED ? "a slow call" : "work or idleness");
	return text;
}

static void tell_call(char **text, const struct hang_call *call)
{
	bool unmatched = call->shape == HANG_UNMATCHED;

	say_call(text, call);
	if (call->bytes >= 0)
		say(text, ", %s", words_bytes((uint64_t)call->bytes).text);
	if (call->step != CLUSTER_UNKNOWN)
		say(text, ", step %" PRId64, call->step);
	say(text, ":");
	if (call->shape == HANG_ENQUEUED)
		say_set(text, " ", &call->waiting, " has enqueued it and waits",
			" have enqueued it and wait");
	else
		say_set(text, " ", &call->waiting, " waits in it", " wait in it");
	if (call->shape == HANG_ENQUEUED && call->api)
		say(text, " in %.80s", call->api);
	if (call->waiting.count && unmatched && call->before_attach)
		say(text, " since before the attach, so its group and number are unknown");
	else if (call->waiting.count)
		say(text, " (%s)", words_duration((uint64_t)call->waited_ns).text);
	say_set(text, call->waiting.count ? "; " : " ", &call->passed, " has issued it",
		" have issued it");
	if (unmatched)
		say_set(text, "; ", &call->absent, " waits in no known call",
			" wait in no known call");
	else
		say_set(text, "; ", &call->absent, " never arrived", " never arrived");
	say_set(text, "; ", &call->unknown, " was not seen then", " were not seen then");
	say(text, ". ");
}

const struct cluster_call *hang_last_call(const struct cluster_rank *rank)
{
	const struct cluster_call *last = NULL;

	for (size_t i = 0; i < rank->member_count; i++) {
		const struct cluster_call *call = &rank->members[i]->last;

		if (call->op &&
		    (!last || call->seen_ns > last->seen_ns ||
		     (call->seen_ns == last->seen_ns && call->start_ns > last->start_ns)))
			last = call;
	}
	return last;
}

static void tell_rank(char **text, const struct hang_rank *state)
{
	const struct cluster_rank *rank = state->rank;
	const struct cluster_call *last = hang_last_call(rank), *open = state->open;

	if (rank->rank >= 0)
		say(text, "Rank %" PRId64 " (PID %" PRId64 " on %.80s)", rank->rank, rank->pid,
		    rank->host);
	else
		say(text, "PID %" PRId64 " on %.80s", rank->pid, rank->host);
	if (rank->has_exited)
		say(text, " has ended");
	else
		say(text, state->stopped ? " is stopped by a signal or a debugger" : " is alive");
	if (open)
		say(text, "; it was in %.80s for %s", open->api ? open->api : "a call",
		    words_duration((uint64_t)open->duration_ns).text);
	if (state->place) {
		char *place = site_frame_words(site_label(state->place));

		say(text, "; its main thread was at %.200s", place);
		free(place);
	}
	if (last) {
		say(text, "; its last collective was %.80s", last->op);
		if (last->member)
			say_group(text, last->member->group);
		if (last->step != CLUSTER_UNKNOWN)
			say(text, ", in step %" PRId64, hang_step_of(last));
	}
	say(text, ". ");
}

char *hang_evidence(const struct hang *hang)
{
	bool by_wall_clock = false;
	char *text = NULL;
	size_t told = 0;

	for (size_t i = 0; i < hang->call_count && i < CALLS_TOLD; i++) {
		const struct hang_call *call = &hang->calls[i];

		tell_call(&text, call);
		by_wall_clock |=
			call->shape == HANG_ENQUEUED && call->group->alignment == ALIGN_WALL_CLOCK;
	}
	if (hang->all_calls > CALLS_TOLD)
		say(&text, "Other stuck calls: %s. ",
		    words_count(hang->all_calls - CALLS_TOLD).text);
	for (size_t i = 0; i < hang->job->rank_count && told < CULPRITS_TOLD; i++) {
		if (hang->cause != HANG_CYCLE && hang_blames(hang, &hang->ranks[i])) {
			tell_rank(&text, &hang->ranks[i]);
			told++;
		}
	}
	if (by_wall_clock)
		say(&text, "The ranks' calls were matched by the wall clock alone. ");
	if (text)
		text[strlen(text) - 2] = '\0';
	return text;
}

char *hang_advice(const struct hang *hang)
{
	static const char *const advice[] = {
		[HANG_MISMATCH] = "look for a branch or a shape that depends on the rank or on its "
				  "data; every member must issue the same calls in the same order",
		[HANG_ABSENT] =
			"look at that rank's log and stack (stepscope record -s +cpu -p PID); "
			"if it does long work alone there, raise --threshold stuck_collective",
		[HANG_HALTED] =
			"find what stopped or ended it, in its log and its host's; kill -CONT "
			"lets a stopped process go on",
		[HANG_UNRECORDED] =
			"record every host of the job at the same time, and pass all the "
			"recordings to report; that works after the hang too",
		[HANG_ALL_ARRIVED] =
			"no rank is missing, so suspect the fabric or a device: record with "
			"-s +rdma,+fabric for links that are down or have errors, and "
			"read the hosts' kernel logs",
		[HANG_CYCLE] = "make every rank issue its calls on these groups in the same order",
	};
	const struct hang_call *call = telling_call(hang);

	if (hang->cause == HANG_ALL_ARRIVED && call->shape == HANG_UNMATCHED)
		return alloc_printf("these may be different calls; if they are the same, %s",
				    advice[hang->cause]);
	if (hang->cause == HANG_ALL_ARRIVED && call->shape == HANG_MESSAGE)
		return alloc_printf("compare the tags; if they agree, %s", advice[hang->cause]);
	if (hang->cause == HANG_ALL_ARRIVED && call->shape == HANG_ENQUEUED)
		return alloc_printf("the wait may be for a kernel instead; else %s",
				    advice[hang->cause]);
	return alloc_string(advice[hang->cause]);
}
