/* Compares the members of each group: who held up its collectives, and who waited least. */
#include "analysis/cluster/lateness.h"

#include <sys/param.h>

#include "analysis/cluster/arrivals.h"
#include "analysis/cluster/lateness_waits.h"
#include "model/alloc.h"

/* One group at work. The arrays are by member, and `held_ns` by column as well. */
struct comparison {
	struct lateness *lateness;
	const struct cluster_group *group;
	enum lateness_basis basis;
	float *held_ns; /* the most that it can have held the group up; NAN where it was not seen */
	size_t first, end; /* the columns in which it has calls */
	double *balance_ns;
	double *credit_ns; /* how much longer than the others it waited in the last column */
	double *sorted;
	const struct cluster_arrival **by_host;
};

static float *held_by(const struct comparison *comparison, const struct cluster_arrival *arrival)
{
	return &comparison->held_ns[arrival->member->index * comparison->lateness->columns];
}

static void add_known(float *cell, double amount)
{
	*cell = (isnan(*cell) ? 0 : *cell) + (float)amount;
}

/* With a root, a short call proves nothing: another rank must have been inside when it came. */
static double rooted_hold_ns(const struct cluster_arrival *arrival,
			     const struct cluster_arrival *longest)
{
	double after = arrival_after_ns(arrival, longest),
	       error = arrival_error_ns(arrival, longest);

	if (arrival->calls != 1 || after + error > (double)longest->host_total_ns)
		return 0;
	return fmax(after - error, 0);
}

static void add_blocking(struct comparison *comparison, const struct cluster_match *match,
			 size_t column)
{
	bool holds_all = match_joins_all(match);
	const struct cluster_arrival *longest = NULL;

	for (size_t i = 0; i < match->arrival_count; i++)
		if (arrival_is_timed(&match->arrivals[i]) &&
		    (!longest || match->arrivals[i].host_total_ns > longest->host_total_ns))
			longest = &match->arrivals[i];
	for (size_t i = 0; longest && i < match->arrival_count; i++) {
		const struct cluster_arrival *arrival = &match->arrivals[i];

		if (arrival_is_timed(arrival) && arrival->calls == longest->calls)
			add_known(&held_by(comparison, arrival)[column],
				  holds_all ? (double)(longest->host_total_ns -
						       arrival->host_total_ns)
					    : rooted_hold_ns(arrival, longest));
	}
}

static void add_on_device(struct comparison *comparison, const struct cluster_match *match,
			  size_t column)
{
	int64_t longest = 0;

	for (size_t i = 0; i < match->arrival_count; i++)
		longest = MAX(longest, match->arrivals[i].device_total_ns);
	for (size_t i = 0; i < match->arrival_count; i++)
		add_known(&held_by(comparison, &match->arrivals[i])[column],
			  (double)(longest - match->arrivals[i].device_total_ns));
}

/* Each later call of a step is enqueued as late, so these do not add up. */
static void raise_to(struct comparison *comparison, const struct cluster_arrival *arrival,
		     size_t column, double amount)
{
	float *cell = &held_by(comparison, arrival)[column];

	*cell = fmaxf(*cell, (float)amount);
}

/* The waits will decide, so the clocks get the benefit of the doubt. */
static void add_enqueued(struct comparison *comparison, const struct cluster_match *match,
			 size_t column)
{
	const struct cluster_arrival *first = &match->arrivals[0];
	double earliest = 0;
	bool has_one_clock = true;

	for (size_t i = 0; i < match->arrival_count; i++)
		has_one_clock &=
			match->arrivals[i].member->rank->clock == first->member->rank->clock;
	for (size_t i = 0; i < match->arrival_count; i++) {
		const struct cluster_arrival *arrival = &match->arrivals[i];
		double error = has_one_clock ? 0 : clock_error_ns(arrival->member->rank->clock);

		earliest = fmin(earliest, arrival_after_ns(arrival, first) - error);
	}
	for (size_t i = 0; i < match->arrival_count; i++) {
		const struct cluster_arrival *arrival = &match->arrivals[i];
		double error = has_one_clock ? 0 : clock_error_ns(arrival->member->rank->clock);

		raise_to(comparison, arrival, column,
			 arrival_after_ns(arrival, first) + error - earliest);
	}
}

/* The median of the sorted values other than `own`; of two middle ones, the lower. */
static double median_of_others(const double *sorted, size_t count, double own)
{
	size_t middle = (count - 2) / 2;

	return sorted[middle] < own ? sorted[middle] : sorted[middle + 1];
}

/* Each is compared with the latest that the usual one of these can have come. */
static void compare_entries(struct comparison *comparison, const struct cluster_arrival **arrivals,
			    size_t count, size_t column, bool has_one_clock)
{
	double *sorted = comparison->sorted, error = 0;

	if (count < 2)
		return;
	for (size_t i = 0; i < count; i++) {
		sorted[i] = -arrival_after_ns(arrivals[i], arrivals[0]);
		if (!has_one_clock)
			error = fmax(error, 2 * clock_error_ns(arrivals[i]->member->rank->clock));
	}
	reals_sort(sorted, count);
	for (size_t i = 0; i < count && isfinite(error); i++) {
		double own = -arrival_after_ns(arrivals[i], arrivals[0]);

		raise_to(comparison, arrivals[i], column,
			 median_of_others(sorted, count, own) - own - error);
	}
}

static int compare_clocks(const void *left, const void *right)
{
	const struct cluster_clock *a =
		(*(const struct cluster_arrival *const *)left)->member->rank->clock;
	const struct cluster_clock *b =
		(*(const struct cluster_arrival *const *)right)->member->rank->clock;

	return (a > b) - (a < b);
}

/* Only the clocks can tell, so hosts are compared only as far as their error has a bound. */
static void add_entries(struct comparison *comparison, const struct cluster_match *match,
			size_t column)
{
	const struct cluster_arrival **arrivals = comparison->by_host;
	size_t count = match->arrival_count;

	for (size_t i = 0; i < count; i++)
		arrivals[i] = &match->arrivals[i];
	qsort(arrivals, count, sizeof(void *), compare_clocks);
	compare_entries(comparison, arrivals, count, column, false);
	for (size_t first = 0, end = 1; end <= count; end++) {
		if (end < count && !compare_clocks(&arrivals[first], &arrivals[end]))
			continue;
		compare_entries(comparison, arrivals + first, end - first, column, true);
		first = end;
	}
}

static void add_match(struct comparison *comparison, const struct cluster_match *match)
{
	size_t column;

	if (match->arrival_count < 2 || match->arrival_count > comparison->group->member_count ||
	    !lateness_column(comparison->lateness, match->step, &column))
		return;
	comparison->first = MIN(comparison->first, column);
	comparison->end = MAX(comparison->end, column + 1);
	if (match->is_blocking)
		add_blocking(comparison, match, column);
	else if (!match_joins_all(match) || !match->is_uniform)
		return;
	else if (comparison->basis == LATENESS_DEVICE)
		add_on_device(comparison, match, column);
	else if (comparison->basis == LATENESS_ENQUEUE)
		add_entries(comparison, match, column);
	else
		add_enqueued(comparison, match, column);
}

/* The rows of a period do not begin with the same call in each rank, so only their sums compare. */
static void add_to_periods(struct comparison *comparison, const struct cluster_match *match)
{
	for (size_t i = 0; match->is_blocking && i < match->arrival_count; i++)
		if (match_joins_all(match))
			lateness_add_wait(comparison->lateness,
					  held_by(comparison, &match->arrivals[i]), match,
					  &match->arrivals[i]);
}

static size_t cell_of(const struct comparison *comparison, size_t member, size_t column)
{
	const struct lateness *lateness = comparison->lateness;
	const struct cluster_rank *rank = comparison->group->members[member]->rank;

	return lateness_cell(lateness, lateness_place(lateness, rank), column);
}

/* Turns each member's time in the group's calls into how much less it is than the longest. */
static void finish_periods(struct comparison *comparison)
{
	size_t width = comparison->lateness->columns, count = comparison->group->member_count;

	for (size_t column = 0; column < width; column++) {
		float *held = &comparison->held_ns[column], longest = 0;

		for (size_t i = 0; i < count; i++)
			longest = fmaxf(longest, held[i * width]);
		for (size_t i = 0; i < count; i++)
			held[i * width] = comparison->basis == LATENESS_SYNC
						  ? INFINITY
						  : longest - held[i * width];
	}
}

static void find_holds(struct comparison *comparison)
{
	struct cluster_matches *matches =
		comparison->basis == LATENESS_DEVICE
			? cluster_matches_open_on_device(comparison->group)
			: cluster_matches_open(comparison->group);
	bool is_by_step = comparison->lateness->is_by_step;

	for (const struct cluster_match *match; (match = cluster_matches_next(matches));) {
		if (is_by_step)
			add_match(comparison, match);
		else
			add_to_periods(comparison, match);
	}
	cluster_matches_close(matches);
	if (!is_by_step)
		finish_periods(comparison);
}

/* A delay that a larger group met only at the start of the next step is not counted twice. */
static void note_lateness(struct comparison *comparison, size_t member, size_t column, double late)
{
	struct lateness *lateness = comparison->lateness;
	float *cell = &lateness->late_ns[cell_of(comparison, member, column)];

	late = fmin(late, lateness->duration_ns[column]);
	comparison->balance_ns[member] += late;
	if (column + 1 < lateness->columns && cell[1] > cell[0])
		late -= cell[1] - cell[0];
	*cell = fmaxf(*cell, (float)fmax(late, 0));
}

static void compare_column(struct comparison *comparison, size_t column)
{
	const struct lateness *lateness = comparison->lateness;
	size_t members = comparison->group->member_count, count = 0;
	const float *waits = lateness_waits(lateness, comparison->basis);

	for (size_t i = 0; i < members; i++)
		if (!isnan(waits[cell_of(comparison, i, column)]))
			comparison->sorted[count++] = waits[cell_of(comparison, i, column)];
	reals_sort(comparison->sorted, count);
	for (size_t i = 0; i < members; i++) {
		double waited = waits[cell_of(comparison, i, column)];
		double held = comparison->held_ns[i * lateness->columns + column];
		double credit = comparison->credit_ns[i];

		comparison->credit_ns[i] = 0;
		if (count < 2 || isnan(waited))
			continue;

		double less = median_of_others(comparison->sorted, count, waited) - waited;

		comparison->credit_ns[i] = fmax(-less, 0);
		if (isnan(held))
			continue;
		if (comparison->basis == LATENESS_ENQUEUE) {
			note_lateness(comparison, i, column, held);
		} else {
			/* A wait at the end of one step makes a rank late for the next. */
			less = less > 0 ? fmax(less - credit, 0) : less;
			note_lateness(comparison, i, column, fmin(held, less));
		}
	}
}

static bool waits_for_device(const struct cluster_rank *rank)
{
	struct cluster_step step;

	for (size_t i = 0; cluster_step_at(rank, i, &step); i++)
		if (cluster_step_counter(&step, COL_DEVICE_WAIT_NS) > 0)
			return true;
	return false;
}

static enum lateness_basis basis_of(const struct cluster_group *group)
{
	if (cluster_is_blocking(group->runtime, "allreduce"))
		return LATENESS_BLOCKING;
	for (size_t i = 0; i < group->member_count; i++)
		if (!waits_for_device(group->members[i]->rank))
			return LATENESS_ENQUEUE;
	return LATENESS_SYNC;
}

/* Device times that cover only a few of the steps would tell less than the host's. */
static bool is_timed_on_devices(const struct lateness *lateness, const struct cluster_group *group)
{
	if (!lateness->is_by_step || cluster_is_blocking(group->runtime, "allreduce"))
		return false;
	for (size_t i = 0; i < group->member_count; i++) {
		size_t first = lateness_cell(lateness,
					     lateness_place(lateness, group->members[i]->rank), 0);
		size_t steps = 0, timed = 0;

		for (size_t cell = first; cell < first + lateness->columns; cell++) {
			steps += !isnan(lateness->waited_ns[cell]);
			timed += !isnan(lateness->device_waited_ns[cell]);
		}
		if (!group->members[i]->has_device_times || 2 * timed <= steps)
			return false;
	}
	return true;
}

/* Larger groups come first, and keep a rank unless it is clearly later in a smaller one. */
static void note_origins(const struct comparison *comparison)
{
	const struct cluster_group *group = comparison->group;
	struct lateness *lateness = comparison->lateness;

	for (size_t i = 0; i < group->member_count; i++) {
		struct lateness_origin *origin =
			&lateness->origins[lateness_place(lateness, group->members[i]->rank)];

		if (!origin->group ||
		    comparison->balance_ns[i] > 1.25 * fmax(origin->balance_ns, 0))
			*origin = (struct lateness_origin){ group, comparison->basis,
							    comparison->balance_ns[i] };
	}
}

static void compare_group(struct lateness *lateness, const struct cluster_group *group)
{
	size_t count = group->member_count, cells = count * lateness->columns;
	enum lateness_basis basis =
		is_timed_on_devices(lateness, group) ? LATENESS_DEVICE : basis_of(group);

	if (basis == LATENESS_ENQUEUE && !lateness->is_by_step)
		return;

	struct comparison comparison = {
		.lateness = lateness,
		.group = group,
		.basis = basis,
		.first = lateness->is_by_step ? lateness->columns : 0,
		.end = lateness->is_by_step ? 0 : lateness->columns,
		.held_ns = lateness->is_by_step ? lateness_unknown_cells(cells)
						: alloc_zeroed(cells, sizeof(float)),
		.balance_ns = alloc_zeroed(count, sizeof(double)),
		.credit_ns = alloc_zeroed(count, sizeof(double)),
		.sorted = alloc_zeroed(count, sizeof(double)),
		.by_host = alloc_zeroed(count, sizeof(void *)),
	};

	find_holds(&comparison);
	for (size_t column = MAX(comparison.first, 1) - 1; column < comparison.end; column++)
		compare_column(&comparison, column);
	note_origins(&comparison);
	free(comparison.held_ns);
	free(comparison.balance_ns);
	free(comparison.credit_ns);
	free(comparison.sorted);
	free(comparison.by_host);
}

struct lateness lateness_of(const struct totals *totals, const struct cluster_job *job)
{
	struct lateness lateness = { .job = job };

	lateness_measure_waits(&lateness, totals);
	if (!lateness.columns)
		return lateness;
	lateness.late_ns = lateness_unknown_cells(job->rank_count * lateness.columns);
	lateness.origins = alloc_zeroed(job->rank_count, sizeof(*lateness.origins));
	for (size_t i = 0; i < job->group_count; i++)
		if (job->groups[i]->member_count >= 2 &&
		    job->groups[i]->member_count <= job->rank_count)
			compare_group(&lateness, job->groups[i]);
	return lateness;
}

void lateness_add_gaps(struct lateness_gaps *gaps, const struct cluster_job *job)
{
	bool is_by_step = lateness_lay_out_steps(&(struct lateness){ .job = job });
	size_t shared = 0;

	for (size_t i = 0; i < job->group_count; i++) {
		if (job->groups[i]->member_count < 2)
			continue;
		shared++;
		gaps->enqueueing_groups +=
			!is_by_step && basis_of(job->groups[i]) == LATENESS_ENQUEUE;
	}
	gaps->unrelated_jobs += !shared;
	for (size_t i = 0; shared && !is_by_step && i < job->rank_count; i++)
		gaps->incomplete_ranks += job->ranks[i]->is_thinned || job->ranks[i]->has_losses;
}

void lateness_clear(struct lateness *lateness)
{
	free(lateness->duration_ns);
	free(lateness->origins);
	free(lateness->late_ns);
	free(lateness->waited_ns);
	free(lateness->device_waited_ns);
	*lateness = (struct lateness){ 0 };
}
