/* What the rules about time share in wording a finding. */
#include "analysis/time/telling.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "model/alloc.h"
#include "model/text.h"

uint64_t tell_whole(double value)
{
	return value >= 0x1p63 ? INT64_MAX : (uint64_t)fmax(value + 0.5, 0);
}

struct words tell_time(double duration_ns)
{
	return words_duration(tell_whole(duration_ns));
}

struct words tell_share(double part, double whole)
{
	return words_share(tell_whole(fmin(part, whole)), tell_whole(whole));
}

char *tell_rank(const struct totals *totals, const struct cluster_rank *rank)
{
	bool many_hosts = tally_count(&totals->hosts) > 1;
	struct words pid = words_format("pid unknown"), number = { 0 };

	if (rank->pid != CLUSTER_UNKNOWN)
		pid = words_format("pid %lld", (long long)rank->pid);
	if (rank->rank != CLUSTER_UNKNOWN)
		number = words_format(", rank %lld", (long long)rank->rank);
	return alloc_printf("%s (%s%s%s%s)", *rank->comm ? rank->comm : "process", pid.text,
			    many_hosts ? " on " : "", many_hosts ? rank->host : "", number.text);
}

json_t *tell_rank_details(const struct cluster_rank *rank)
{
	json_t *details = json_pack("{so}", "host", text_to_json(rank->host));

	if (rank->pid != CLUSTER_UNKNOWN)
		json_object_set_new(details, "pid", json_integer(rank->pid));
	if (rank->rank != CLUSTER_UNKNOWN)
		json_object_set_new(details, "rank", json_integer(rank->rank));
	return details;
}

void tell_detail(json_t *details, const char *name, double value)
{
	if (!isnan(value))
		json_object_set_new(details, name, json_integer((json_int_t)tell_whole(value)));
}

void tell_line(struct finding *finding, const struct totals *totals,
	       const struct cluster_rank *rank, const char *lead, struct context_line line)
{
	if (!context_has_lines(totals, rank))
		sentence_add(&finding->evidence, "Record with -s +cpu for the source line.");
	if (!line.frame)
		return;

	char *place = site_frame_words(line.frame);

	sentence_add(&finding->evidence, "%s %s (~%s).", lead, place, tell_time(line.ns).text);
	json_object_set_new(finding->details, "line", site_frame_json(line.frame));
	free(place);
}

static bool have_equal(const struct finding *a, const struct finding *b, const char *detail)
{
	return json_equal(json_object_get(a->details, detail), json_object_get(b->details, detail));
}

void tell_overlap(const struct findings *findings, struct finding *finding, const char *phase)
{
	for (size_t i = 0; i < findings->count; i++) {
		const struct finding *other = &findings->items[i];
		const char *late_in = json_string_value(json_object_get(other->details, "phase"));

		if (strcmp(other->rule, "straggler") != 0 || !other->cost_ns ||
		    !have_equal(finding, other, "host") || !have_equal(finding, other, "pid") ||
		    (phase && (!late_in || strcmp(late_in, phase) != 0)))
			continue;

		/* The two are measured differently, so a small rest means nothing. */
		bool is_covered = other->cost_ns >= finding->cost_ns - finding->cost_ns / 4;

		sentence_add(&finding->evidence,
			     "%s of this time is counted in the cost of the straggler finding, not "
			     "here.",
			     is_covered ? "All" : words_duration(other->cost_ns).text);
		json_object_set_new(finding->details, "counted_in", json_string(other->rule));
		finding->cost_ns = is_covered ? 0 : finding->cost_ns - other->cost_ns;
		return;
	}
}

void tell_only_dearest(struct findings *findings, size_t first)
{
	while (findings->count - first > MOST_TIME_FINDINGS) {
		struct findings dropped = { 0 };
		size_t least = first;

		for (size_t i = first; i < findings->count; i++)
			if (findings->items[i].cost_ns <= findings->items[least].cost_ns)
				least = i;
		*findings_add(&dropped, NULL) = findings->items[least];
		findings_clear(&dropped);
		findings->items[least] = findings->items[--findings->count];
	}
}
