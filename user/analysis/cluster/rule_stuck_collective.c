/* The rule stuck_collective: a finding for each job that has hung. */
#include "analysis/cluster/hang_words.h"
#include "analysis/findings.h"
#include "model/text.h"

#define CULPRITS_LISTED 64

static void set_number(json_t *object, const char *key, int64_t value)
{
	if (value != CLUSTER_UNKNOWN)
		json_object_set_new(object, key, json_integer(value));
}

static void set_text(json_t *object, const char *key, const char *text)
{
	if (text)
		json_object_set_new(object, key, text_to_json(text));
}

static void set_group(json_t *object, const struct cluster_group *group)
{
	json_t *own = json_object();

	set_text(own, "runtime", group->runtime);
	set_text(own, "identity", group->identity);
	set_text(own, "name", group->name);
	set_number(own, "size", group->size);
	set_text(own, "alignment", cluster_alignment_name(group->alignment));
	json_object_set_new(object, "group", own);
}

static json_t *variant_json(const struct hang_variant *variant)
{
	json_t *object = hang_set_json(&variant->ranks);

	set_text(object, "op", variant->op);
	set_number(object, "bytes", variant->bytes);
	return object;
}

static json_t *call_json(const struct hang_call *call)
{
	static const char *const shapes[] = { [HANG_BLOCKING] = "blocking",
					      [HANG_ENQUEUED] = "enqueued",
					      [HANG_MESSAGE] = "message",
					      [HANG_UNMATCHED] = "unmatched" };
	json_t *object = json_object();

	set_text(object, "shape", shapes[call->shape]);
	set_text(object, "op", call->op);
	set_text(object, "api", call->api);
	if (call->group)
		set_group(object, call->group);
	set_number(object, "sequence", call->sequence);
	set_number(object, "step", call->step);
	set_number(object, "numbered_by_rank", call->witness->rank);
	set_number(object, "bytes", call->bytes);
	set_number(object, "waited_ns", call->waited_ns);
	if (call->before_attach)
		json_object_set_new(object, "before_attach", json_true());
	json_object_set_new(object, "waiting", hang_set_json(&call->waiting));
	json_object_set_new(object, "issued", hang_set_json(&call->passed));
	json_object_set_new(object, "absent", hang_set_json(&call->absent));
	json_object_set_new(object, "not_recorded", hang_set_json(&call->unknown));
	if (hang_call_mismatches(call))
		json_object_set_new(object, "mismatch",
				    json_pack("[oo]", variant_json(&call->variants[0]),
					      variant_json(&call->variants[1])));
	return object;
}

static json_t *issued_json(const struct cluster_call *call)
{
	json_t *object = json_object();

	set_text(object, "op", call->op);
	set_text(object, "api", call->api);
	if (call->member)
		set_group(object, call->member->group);
	set_number(object, "sequence", call->sequence);
	set_number(object, "step", hang_step_of(call));
	return object;
}

static json_t *culprit_json(const struct hang_rank *state)
{
	const struct cluster_rank *rank = state->rank;
	const struct cluster_call *last = hang_last_call(rank);
	json_t *object = json_object();

	set_number(object, "rank", rank->rank);
	set_text(object, "host", rank->host);
	set_number(object, "pid", rank->pid);
	set_text(object, "state",
		 rank->has_exited ? "ended"
		 : state->stopped ? "stopped"
				  : "alive");
	if (last)
		json_object_set_new(object, "last_call", issued_json(last));
	if (state->open)
		json_object_set_new(object, "pending", issued_json(state->open));
	if (!state->place)
		return object;

	json_t *frames = json_array();

	for (size_t i = 0; i < state->place->count; i++)
		json_array_append_new(frames, site_frame_json(state->place->frames[i]));
	json_object_set_new(object, "frames", frames);
	return object;
}

static json_t *details_of(const struct hang *hang)
{
	static const char *const causes[] = {
		[HANG_MISMATCH] = "mismatch",	    [HANG_ABSENT] = "absent",
		[HANG_HALTED] = "halted",	    [HANG_UNRECORDED] = "not_recorded",
		[HANG_ALL_ARRIVED] = "all_arrived", [HANG_CYCLE] = "cycle",
	};
	json_t *object = json_object(), *calls = json_array(), *culprits = json_array();

	for (size_t i = 0; i < hang->call_count; i++)
		json_array_append_new(calls, call_json(&hang->calls[i]));
	for (size_t i = 0; i < hang->job->rank_count; i++)
		if (hang_blames(hang, &hang->ranks[i]) &&
		    json_array_size(culprits) < CULPRITS_LISTED)
			json_array_append_new(culprits, culprit_json(&hang->ranks[i]));
	set_text(object, "cause", causes[hang->cause]);
	set_text(object, "job", hang->job->name);
	json_object_set_new(object, "blamed", hang_set_json(&hang->culprits));
	json_object_set_new(object, "held", hang_set_json(&hang->held));
	set_number(object, "call_count", (int64_t)hang->all_calls);
	json_object_set_new(object, "calls", calls);
	json_object_set_new(object, "culprits", culprits);
	return object;
}

void rule_stuck_collective(const struct totals *totals, struct findings *findings)
{
	if (totals->omits_end)
		return;
	for (size_t i = 0; i < cluster_job_count(totals->cluster); i++) {
		struct hang *hang = hang_of(totals, cluster_job(totals->cluster, i));

		if (!hang)
			continue;

		struct finding *finding = findings_add(findings, "stuck_collective");

		finding->summary = hang_summary(hang);
		finding->evidence = hang_evidence(hang);
		finding->advice = hang_advice(hang);
		finding->details = details_of(hang);
		finding->cost_ns = COST_UNBOUNDED;
		hang_free(hang);
	}
}
