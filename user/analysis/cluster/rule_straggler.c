/* The rule straggler: a rank, or all the ranks of a host, that the others wait for. */
#include <inttypes.h>

#include "analysis/cluster/arrivals.h"
#include "analysis/cluster/lateness_cause.h"
#include "analysis/findings.h"
#include "analysis/words.h"
#include "model/alloc.h"

#define FINDINGS_PER_JOB 5

struct straggler {
	const struct lateness *lateness;
	const struct cluster_rank *rank; /* of a late host, the latest */
	const struct verdict *verdict;
	const struct lateness_origin *origin;
	size_t host_ranks; /* where it stands for all of its host's; else 0 */
	size_t unlisted;   /* lesser stragglers that get no finding */
	struct lateness_cause cause;
};

static const char *const state_names[] = { "on_cpu", "waiting_for_cpu", "blocked" };
static const char *const basis_names[] = { "blocking_calls", "enqueue_and_sync", "enqueue",
					   "device" };

static uint64_t whole(double value)
{
	return value < (double)INT64_MAX ? (uint64_t)fmax(value + 0.5, 0) : INT64_MAX;
}

static struct words time_words(double duration_ns)
{
	return words_duration(whole(duration_ns));
}

/* Takes over `sentence`. */
static void append(char **text, char *sentence)
{
	char *joined = alloc_printf("%s%s%s", *text ? *text : "", *text ? " " : "", sentence);

	free(*text);
	free(sentence);
	*text = joined;
}

static double mean_delay_ns(const struct straggler *straggler)
{
	return straggler->verdict->late_ns / (double)straggler->verdict->late;
}

/* A device that still has work queued when the late call comes does not wait for it. */
static bool may_be_hidden(const struct straggler *straggler)
{
	enum lateness_basis basis = straggler->origin->basis;

	return basis == LATENESS_ENQUEUE ||
	       (basis == LATENESS_SYNC &&
		straggler->cause.counters[COL_DEVICE_WAIT_NS].own > mean_delay_ns(straggler));
}

static bool has_unmeasured_clocks(const struct cluster_group *group)
{
	for (size_t i = 1; i < group->member_count; i++) {
		const struct cluster_clock *a = group->members[0]->rank->clock;
		const struct cluster_clock *b = group->members[i]->rank->clock;

		if (a != b && isinf(clock_error_ns(a) + clock_error_ns(b)))
			return true;
	}
	return false;
}

static char *name_rank(const struct cluster_rank *rank)
{
	if (rank->rank == CLUSTER_UNKNOWN)
		return alloc_printf("%s (pid %" PRId64 " on %s)", rank->comm, rank->pid,
				    rank->host);
	return alloc_printf("Rank %" PRId64 " (pid %" PRId64 " on %s)", rank->rank, rank->pid,
			    rank->host);
}

static char *summarise(const struct straggler *straggler)
{
	const struct verdict *verdict = straggler->verdict;
	const struct lateness *lateness = straggler->lateness;
	char *who = straggler->host_ranks
			    ? alloc_printf("All %zu ranks on %s are", straggler->host_ranks,
					   straggler->rank->host)
			    : name_rank(straggler->rank);
	char *unit = lateness->is_by_step ? alloc_string("steps")
					  : alloc_printf("periods of %s",
							 words_duration(lateness->period_ns).text);
	char *text = alloc_printf(
		"%s%s late for collectives by %s in %s of %s %s (%s): %s in all, %s of the time.",
		who, straggler->host_ranks ? "" : " is", time_words(mean_delay_ns(straggler)).text,
		words_count(verdict->late).text, words_count(verdict->compared).text, unit,
		words_share(verdict->late, verdict->compared).text,
		time_words(verdict->late_ns).text,
		words_share(whole(verdict->late_ns), whole(verdict->compared_ns)).text);

	free(unit);
	free(who);
	return text;
}

static void tell_basis(char **text, const struct straggler *straggler)
{
	static const char *const ways[] = {
		[LATENESS_BLOCKING] = "spent that much less time waiting than the others",
		[LATENESS_SYNC] = "waited that much less for its device than the others",
		[LATENESS_ENQUEUE] = "enqueued its calls that much after the others",
		[LATENESS_DEVICE] = "had its device wait that much less than the others'",
	};
	const struct cluster_group *group = straggler->origin->group;
	const char *name = group->name ? group->name : group->identity;
	enum lateness_basis basis = straggler->origin->basis;
	char *who = straggler->host_ranks ? name_rank(straggler->rank) : alloc_string("It");

	append(text, alloc_printf("%s %s in the %s group %s%sof %zu recorded ranks.", who,
				  ways[basis], group->runtime, name ? name : "", name ? " " : "",
				  group->member_count));
	free(who);
	if ((basis == LATENESS_SYNC || basis == LATENESS_ENQUEUE) && has_unmeasured_clocks(group))
		append(text,
		       alloc_printf(
			       "The hosts' clocks were not measured against each other, so %s.",
			       basis == LATENESS_SYNC
				       ? "this rests on the waits, which need no clock"
				       : "it was compared only with ranks of its own host"));
	if (may_be_hidden(straggler))
		append(text,
		       alloc_string("These are host times: if its device still had work queued, "
				    "the delay cost less, or nothing."));
}

static void tell_counter(char **text, const struct lateness_cause *cause, enum column_id column,
			 const char *name)
{
	struct contrast contrast = cause->counters[column];
	bool is_time = *columns[column].unit;

	append(text,
	       alloc_printf(
		       "%s: %s a step, against %s.", name,
		       (is_time ? time_words(contrast.own) : words_mean(contrast.own)).text,
		       (is_time ? time_words(contrast.peers) : words_mean(contrast.peers)).text));
}

static const char *phase_words(enum column_id phase)
{
	return phase == COL_DATA_LOADING_NS ? "Data loading"
	       : phase == COL_FORWARD_NS    ? "Forward pass"
	       : phase == COL_BACKWARD_NS   ? "Backward pass"
					    : "Optimizer";
}

static void tell_cause(char **text, const struct lateness_cause *cause)
{
	static const char *const states[] = { "It spent the delay on a CPU.",
					      "It spent the delay waiting for a CPU.",
					      "It spent the delay blocked." };
	const struct contrast *on_cpu = &cause->counters[COL_ON_CPU_NS];
	const struct contrast *queued = &cause->counters[COL_WAITING_FOR_CPU_NS];
	const struct contrast *blocked = &cause->counters[COL_BLOCKED_NS];

	if (cause->state != LATE_UNKNOWN)
		append(text, alloc_string(states[cause->state]));
	if (cause->is_device_slow)
		tell_counter(text, cause, COL_DEVICE_COMPUTE_NS, "Device time of its kernels");
	else if (cause->counters[COL_DEVICE_IDLE_NS].own >
		 cause->counters[COL_DEVICE_IDLE_NS].peers)
		tell_counter(text, cause, COL_DEVICE_IDLE_NS, "Its device is idle");
	if (!cause->is_device_slow && !isnan(on_cpu->own + on_cpu->peers + queued->own +
					     queued->peers + blocked->own + blocked->peers))
		append(text,
		       alloc_printf("A step has %s on a CPU, %s waiting for one and %s blocked; "
				    "its peers', with their waiting, have %s, %s and %s.",
				    time_words(on_cpu->own).text, time_words(queued->own).text,
				    time_words(blocked->own).text, time_words(on_cpu->peers).text,
				    time_words(queued->peers).text,
				    time_words(blocked->peers).text));
	if (cause->phase != COL_COUNT)
		tell_counter(text, cause, cause->phase, phase_words(cause->phase));
	if (cause->is_faulting)
		tell_counter(text, cause, COL_FAULTS, "Page faults");
	if (cause->has_more_ioctls)
		tell_counter(text, cause, COL_IOCTLS, "ioctls");
	if (cause->has_more_launches)
		tell_counter(text, cause, COL_LAUNCHES, "Launches");
	if (cause->has_more_tokens)
		tell_counter(text, cause, COL_TOKENS, "Tokens");
	if (cause->line) {
		char *line = site_frame_words(cause->line);

		append(text,
		       alloc_printf("It was %s most beyond its peers at %s.",
				    cause->line_measure == MEASURE_CPU ? "on a CPU" : "blocked",
				    line));
		free(line);
	}
}

static const char *remedy_for(const struct lateness_cause *cause)
{
	if (cause->phase == COL_DATA_LOADING_NS)
		return "Its input comes late: check its storage and its share of the data, and "
		       "give "
		       "the loader more workers or prefetching.";
	if (cause->is_faulting)
		return "It keeps faulting memory in: reuse buffers instead of freeing them, and "
		       "check "
		       "for memory pressure.";
	if (cause->state == LATE_WAITING_FOR_CPU)
		return "Something else uses its CPUs: give each rank cores of its own, and check "
		       "the "
		       "binding, the number of threads and any CPU quota.";
	if (cause->has_more_tokens || cause->has_more_launches)
		return "It is given more work than the others: balance the batches or the "
		       "partition.";
	if (cause->is_device_slow)
		return "Its device computes for longer: if the work is equal, check that device's "
		       "clocks, temperature and throttling (-s +gpu), and what else runs on it.";
	if (cause->has_more_ioctls)
		return "It calls a driver more than the others: look for allocations or memory "
		       "registrations in each step.";
	if (cause->state == LATE_BLOCKED)
		return "Find what it sleeps on, such as a file, a lock or a log, and take that out "
		       "of "
		       "the step.";
	if (cause->state == LATE_ON_CPU)
		return "It computes for longer: balance the work, or if that is equal, check its "
		       "CPU's "
		       "clock speed and whether its memory is remote.";
	if (cause->line)
		return "Find why it spends longer at that line than the others do.";
	return "Compare what it does between collectives with another rank.";
}

static char *advise(const struct straggler *straggler)
{
	char *text = NULL;

	if (straggler->host_ranks)
		append(&text,
		       alloc_string("Suspect the host: compare its load, clock speeds and storage "
				    "with another's, or run without it."));
	append(&text, alloc_string(remedy_for(&straggler->cause)));
	if (!straggler->rank->step_count)
		append(&text,
		       alloc_string("Record with --step to see where its steps' time goes."));
	if (!straggler->cause.has_profile && !straggler->cause.is_device_slow)
		append(&text, alloc_string("A recording with -s +cpu can name the source line."));
	return text;
}

static json_t *list_means(const struct lateness_cause *cause, bool of_peers)
{
	json_t *means = json_object();

	for (size_t i = 0; i < lateness_counter_count; i++) {
		const struct contrast *contrast = &cause->counters[lateness_counters[i]];

		/* An unknown mean is no real, and is left out. */
		json_object_set_new(means, columns[lateness_counters[i]].name,
				    json_real(of_peers ? contrast->peers : contrast->own));
	}
	return means;
}

static json_t *list_details(const struct straggler *straggler)
{
	const struct lateness_cause *cause = &straggler->cause;
	const struct verdict *verdict = straggler->verdict;
	const struct lateness *lateness = straggler->lateness;
	const struct cluster_rank *rank = straggler->rank;
	json_t *details = json_pack(
		"{ss sI sI sI sI sI ss ss* ss* ss* so so}", "host", rank->host, "late_ns",
		(json_int_t)whole(verdict->late_ns), "mean_late_ns",
		(json_int_t)whole(mean_delay_ns(straggler)), "compared_ns",
		(json_int_t)whole(verdict->compared_ns),
		lateness->is_by_step ? "late_steps" : "late_periods", (json_int_t)verdict->late,
		lateness->is_by_step ? "steps" : "periods", (json_int_t)verdict->compared, "basis",
		basis_names[straggler->origin->basis], "group", straggler->origin->group->identity,
		"state", cause->state == LATE_UNKNOWN ? NULL : state_names[cause->state], "phase",
		cause->phase == COL_COUNT ? NULL : columns[cause->phase].name, "own",
		list_means(cause, false), "peers", list_means(cause, true));

	if (rank->rank != CLUSTER_UNKNOWN)
		json_object_set_new(details, "rank", json_integer(rank->rank));
	if (rank->pid != CLUSTER_UNKNOWN)
		json_object_set_new(details, "pid", json_integer(rank->pid));
	if (straggler->host_ranks)
		json_object_set_new(details, "host_ranks",
				    json_integer((json_int_t)straggler->host_ranks));
	if (cause->line)
		json_object_set_new(details, "line", site_frame_json(cause->line));
	return details;
}

static void report(struct findings *findings, const struct straggler *straggler)
{
	struct finding *finding = findings_add(findings, "straggler");

	finding->summary = summarise(straggler);
	tell_basis(&finding->evidence, straggler);
	tell_cause(&finding->evidence, &straggler->cause);
	if (straggler->unlisted)
		append(&finding->evidence,
		       alloc_printf("Ranks that are less late, and not listed: %zu.",
				    straggler->unlisted));
	finding->advice = advise(straggler);
	finding->details = list_details(straggler);
	finding->cost_ns = may_be_hidden(straggler) ? 0 : whole(straggler->verdict->late_ns);
}

/* The number of its host's ranks, if there are several and all are late; else 0. */
static size_t count_late_host(const struct cluster_job *job, const struct verdict *verdicts,
			      const struct cluster_rank *rank)
{
	size_t count = 0;

	for (size_t i = 0; i < job->rank_count; i++) {
		if (job->ranks[i]->clock != rank->clock || !verdicts[i].compared)
			continue;
		if (!verdicts[i].is_straggler)
			return 0;
		count++;
	}
	return count > 1 && job->clock_count > 1 ? count : 0;
}

/* Takes the latest rank off the list, with the others of a late host. Returns false if there is
 * none. */
static bool take_latest(struct straggler *straggler, const struct verdict *verdicts, bool *is_taken)
{
	const struct cluster_job *job = straggler->lateness->job;
	size_t latest = job->rank_count;

	for (size_t i = 0; i < job->rank_count; i++)
		if (verdicts[i].is_straggler && !is_taken[i] &&
		    (latest == job->rank_count || verdicts[i].late_ns > verdicts[latest].late_ns))
			latest = i;
	if (latest == job->rank_count)
		return false;
	straggler->rank = job->ranks[latest];
	straggler->verdict = &verdicts[latest];
	straggler->origin = &straggler->lateness->origins[latest];
	straggler->host_ranks = count_late_host(job, verdicts, straggler->rank);
	is_taken[latest] = true;
	for (size_t i = 0; straggler->host_ranks && i < job->rank_count; i++)
		is_taken[i] |= job->ranks[i]->clock == straggler->rank->clock;
	return true;
}

static void check_job(const struct totals *totals, const struct lateness *lateness,
		      struct findings *findings)
{
	size_t ranks = lateness->job->rank_count;
	struct verdict *verdicts =
		lateness_verdicts(lateness, totals->thresholds.values[THRESHOLD_STRAGGLER]);
	bool *is_taken = alloc_zeroed(ranks, sizeof(*is_taken));
	struct straggler straggler = { .lateness = lateness };

	for (int left = FINDINGS_PER_JOB; left-- && take_latest(&straggler, verdicts, is_taken);) {
		for (size_t i = 0; !left && i < ranks; i++)
			straggler.unlisted += verdicts[i].is_straggler && !is_taken[i];
		lateness_explain(&straggler.cause, totals, lateness, verdicts,
				 lateness_place(lateness, straggler.rank));
		report(findings, &straggler);
	}
	free(is_taken);
	free(verdicts);
}

void rule_straggler(const struct totals *totals, struct findings *findings)
{
	for (size_t i = 0; i < cluster_job_count(totals->cluster); i++) {
		struct lateness lateness = lateness_of(totals, cluster_job(totals->cluster, i));

		if (lateness.columns)
			check_job(totals, &lateness, findings);
		lateness_clear(&lateness);
	}
}
