/*
 * A port as each recording saw it. Recordings that overlap in time counted the same traffic, so
 * each of the port's figures is summed over those that do not, chosen so that they show the most.
 */
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "analysis/fabric/port_history.h"
#include "model/alloc.h"
#include "model/clock.h"

#define MOST_VIEWS 65536 /* but each port may have one */

/* What makes a condition sustained: see is_sustained(). */
#define SEVERAL_READINGS 3
#define SHORT_RUN_NS (1.0 * NS_PER_S)
#define LONG_RUN_NS (5.0 * NS_PER_S)
#define RECURRING_SHARE 0.2

#define BUSIER PORT_DIRECTIONS

struct watched_condition {
	struct port_stretch all, run, longest;
	double watched_ns; /* in which it could be told */
};

struct port_view {
	uint64_t recording; /* a hash of its name and of the source */
	int64_t first_ns, last_ns;
	struct port_sum sums[PORT_SUM_COUNT];
	struct {
		double time_ns, weighted, peak;
	} loads[PORT_DIRECTIONS + 1];
	struct watched_condition conditions[PORT_CONDITIONS];
};

static uint64_t add_capped(uint64_t a, uint64_t b)
{
	return MIN(a + b, (uint64_t)INT64_MAX);
}

static uint64_t recording_of(const struct row *row)
{
	const char *name = row_text(row, COL_RECORDING), *host = row->host ? row->host : "";

	return (uint64_t)table_hash(host, strlen(host)) << 32 |
	       (name ? table_hash(name, strlen(name)) : 0);
}

static struct port_view *view_of(struct ports *ports, struct port_history *history,
				 const struct row *row)
{
	uint64_t recording = recording_of(row);
	size_t count = history->view_count;

	for (size_t i = count; i--;)
		if (history->views[i].recording == recording)
			return &history->views[i];
	if (count && ports->intake->view_count >= MOST_VIEWS)
		return NULL;

	/* Most ports have one view, so the array grows by no more than it must. */
	struct port_view *views = alloc_zeroed(count + 1, sizeof(*views));

	if (count)
		memcpy(views, history->views, count * sizeof(*views));
	free(history->views);
	history->views = views;
	history->view_count++;
	ports->intake->view_count++;
	views[count].recording = recording;
	views[count].first_ns = INT64_MAX;
	return &views[count];
}

static void stretch_join(struct port_stretch *into, const struct port_stretch *from)
{
	if (!from->readings)
		return;
	into->first_ns = into->readings ? MIN(into->first_ns, from->first_ns) : from->first_ns;
	into->last_ns = MAX(into->last_ns, from->last_ns);
	into->time_ns += from->time_ns;
	into->weighted += from->weighted;
	into->readings += from->readings;
}

static void watch(struct watched_condition *condition, const struct port_reading_figures *figures,
		  double value, bool holds)
{
	int64_t length_ns = figures->end_ns - figures->start_ns;
	struct port_stretch reading = { figures->start_ns, figures->end_ns, (double)length_ns,
					value * (double)length_ns, 1 };
	struct port_stretch *run = &condition->run;

	if (isnan(value))
		return;
	condition->watched_ns += reading.time_ns;
	if (!holds)
		return;
	if (llabs(reading.first_ns - run->last_ns) > length_ns / 2 &&
	    llabs(reading.last_ns - run->first_ns) > length_ns / 2)
		*run = (struct port_stretch){ 0 };
	stretch_join(run, &reading);
	stretch_join(&condition->all, &reading);
	if (run->time_ns > condition->longest.time_ns)
		condition->longest = *run;
}

static void watch_all(struct watched_condition *conditions,
		      const struct port_reading_figures *figures, const double *limits)
{
	double seconds = (double)(figures->end_ns - figures->start_ns) / NS_PER_S;
	double wait = seconds > 0 ? figures->wait / seconds : NAN;
	double marks = seconds > 0 ? figures->marks / seconds : NAN;

	for (int way = 0; way < PORT_DIRECTIONS; way++) {
		double share = figures->ways[way];

		watch(&conditions[PORT_IS_HOT + way], figures, share,
		      share > limits[THRESHOLD_HOT_PORT]);
		watch(&conditions[PORT_IS_HIGH + way], figures, share,
		      share > limits[THRESHOLD_IMBALANCE_HIGH]);
		watch(&conditions[PORT_IS_LOW + way], figures, share,
		      share < limits[THRESHOLD_IMBALANCE_LOW]);
	}
	watch(&conditions[PORT_IS_WAITING], figures, wait,
	      wait > limits[THRESHOLD_PORT_CONGESTION]);
	watch(&conditions[PORT_IS_MARKED], figures, marks,
	      marks > limits[THRESHOLD_ROCE_CONGESTION]);
	watch(&conditions[PORT_IS_ERRING], figures, figures->errors, figures->errors > 0);
	watch(&conditions[PORT_IS_DEGRADED], figures, figures->link_share,
	      figures->link_share < fmin(limits[THRESHOLD_DEGRADED_LINK], 1));
	watch(&conditions[PORT_IS_SILENT], figures, 1, figures->is_silent);
}

bool port_views_add(struct ports *ports, struct port_history *history, const struct row *row,
		    const struct port_reading_figures *figures, const struct thresholds *thresholds)
{
	struct port_view *view = view_of(ports, history, row);
	int64_t length_ns = figures->end_ns - figures->start_ns;

	if (!view)
		return false;
	view->first_ns = MIN(view->first_ns, figures->start_ns);
	view->last_ns = MAX(view->last_ns, figures->end_ns);
	for (enum port_sum_id id = 0; id < PORT_SUM_COUNT; id++) {
		int64_t amount = row_integer(row, port_sum_columns[id]);
		struct port_sum *sum = &view->sums[id];

		if (row_has(row, port_sum_columns[id]) && amount >= 0)
			*sum = (struct port_sum){ true, add_capped(sum->amount, amount),
						  add_capped(sum->time_ns, length_ns) };
	}
	for (int way = 0; way <= BUSIER; way++) {
		double share = way == BUSIER ? figures->utilization : figures->ways[way];

		if (isnan(share) || !length_ns)
			continue;
		view->loads[way].time_ns += (double)length_ns;
		view->loads[way].weighted += share * (double)length_ns;
		view->loads[way].peak = fmax(view->loads[way].peak, share);
	}
	watch_all(view->conditions, figures, thresholds->values);
	return true;
}

void port_views_move(struct port_history *into, struct port_history *from)
{
	size_t size = sizeof(struct port_view);
	struct port_view *views = alloc_zeroed(into->view_count + from->view_count + 1, size);

	if (into->view_count)
		memcpy(views, into->views, into->view_count * size);
	if (from->view_count)
		memcpy(views + into->view_count, from->views, from->view_count * size);
	free(into->views);
	free(from->views);
	into->views = views;
	into->view_count += from->view_count;
	from->views = NULL;
	from->view_count = 0;
}

/* Weighted interval scheduling, over views in the order of their ends. */
struct choice {
	size_t earlier; /* the number of views that end before this one starts */
	double weight;	/* the caller's; below 0 for a view that knows nothing */
	double best;	/* with this view and those before it */
	bool is_chosen;
};

static int compare_ends(const void *left, const void *right)
{
	const struct port_view *a = left, *b = right;

	if (a->last_ns != b->last_ns)
		return a->last_ns < b->last_ns ? -1 : 1;
	return (a->recording > b->recording) - (a->recording < b->recording);
}

static struct choice *choices_of(struct port_view *views, size_t count)
{
	struct choice *choices = alloc_zeroed(count + 1, sizeof(*choices));

	if (count > 1)
		qsort(views, count, sizeof(*views), compare_ends);
	for (size_t i = 0; i < count; i++) {
		size_t earlier = i;

		/* Hosts' clocks differ a little, so ends may overlap by a hundredth. */
		while (earlier &&
		       views[earlier - 1].last_ns - views[i].first_ns >
			       MIN(views[i].last_ns - views[i].first_ns,
				   views[earlier - 1].last_ns - views[earlier - 1].first_ns) /
				       100)
			earlier--;
		choices[i].earlier = earlier;
	}
	return choices;
}

static double best_of(const struct choice *choices, size_t count)
{
	return count ? choices[count - 1].best : 0;
}

static void choose(struct choice *choices, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		choices[i].best = fmax(best_of(choices, i),
				       choices[i].weight + best_of(choices, choices[i].earlier));
		choices[i].is_chosen = false;
	}
	while (count) {
		struct choice *last = &choices[count - 1];

		last->is_chosen = last->best > best_of(choices, count - 1);
		count = last->is_chosen ? last->earlier : count - 1;
	}
}

static struct port_sum sum_of(const struct port_history *history, struct choice *choices,
			      enum port_sum_id id)
{
	struct port_sum total = { 0 };

	/* Among equal amounts, such as 0, the time decides. */
	for (size_t i = 0; i < history->view_count; i++) {
		const struct port_sum *sum = &history->views[i].sums[id];

		choices[i].weight =
			sum->known ? (double)sum->amount + 1e-6 + (double)sum->time_ns * 1e-18 : -1;
	}
	choose(choices, history->view_count);
	for (size_t i = 0; i < history->view_count; i++) {
		const struct port_sum *sum = &history->views[i].sums[id];

		if (choices[i].is_chosen)
			total = (struct port_sum){ true, add_capped(total.amount, sum->amount),
						   add_capped(total.time_ns, sum->time_ns) };
	}
	return total;
}

static struct port_load load_of(const struct port_history *history, struct choice *choices, int way)
{
	double time_ns = 0, weighted = 0, peak = 0;

	for (size_t i = 0; i < history->view_count; i++)
		choices[i].weight = history->views[i].loads[way].time_ns;
	choose(choices, history->view_count);
	for (size_t i = 0; i < history->view_count; i++) {
		peak = fmax(peak, history->views[i].loads[way].peak);
		if (choices[i].is_chosen) {
			time_ns += history->views[i].loads[way].time_ns;
			weighted += history->views[i].loads[way].weighted;
		}
	}
	if (time_ns > 0)
		return (struct port_load){ fmin(weighted / time_ns, peak), peak };
	return (struct port_load){ NAN, NAN };
}

/* Without a break, or again and again, or for most of a short recording. */
static bool is_sustained(const struct watched_condition *condition)
{
	const struct port_stretch *longest = &condition->longest, *all = &condition->all;

	return longest->time_ns >= LONG_RUN_NS ||
	       (longest->readings >= SEVERAL_READINGS && longest->time_ns >= SHORT_RUN_NS) ||
	       (all->readings >= SEVERAL_READINGS &&
		all->time_ns >= RECURRING_SHARE * condition->watched_ns) ||
	       all->time_ns > condition->watched_ns / 2;
}

static struct port_episode episode_of(const struct port_history *history, struct choice *choices,
				      enum port_condition id)
{
	struct port_episode episode = { 0 };
	struct watched_condition whole = { 0 };

	/* Where it never held, a view still adds to the time that was watched. */
	for (size_t i = 0; i < history->view_count; i++) {
		const struct watched_condition *condition = &history->views[i].conditions[id];

		choices[i].weight = condition->all.time_ns + (double)condition->all.readings +
				    condition->watched_ns * 1e-3;
	}
	choose(choices, history->view_count);
	for (size_t i = 0; i < history->view_count; i++) {
		const struct watched_condition *condition = &history->views[i].conditions[id];

		if (!choices[i].is_chosen)
			continue;
		stretch_join(&whole.all, &condition->all);
		whole.watched_ns += condition->watched_ns;
		if (condition->longest.time_ns > whole.longest.time_ns)
			whole.longest = condition->longest;
	}
	episode.all = whole.all;
	episode.longest = whole.longest;
	episode.is_sustained = is_sustained(&whole);
	return episode;
}

void port_views_finish(struct port_total *port)
{
	struct port_history *history = port->history;
	struct choice *choices = choices_of(history->views, history->view_count);

	for (enum port_sum_id id = 0; id < PORT_SUM_COUNT; id++) {
		port->sums[id] = sum_of(history, choices, id);
		if (id >= PORT_FIRST_ERROR && id <= PORT_LAST_ERROR)
			port->errors = add_capped(port->errors, port->sums[id].amount);
	}
	for (int way = 0; way < PORT_DIRECTIONS; way++)
		port->ways[way] = load_of(history, choices, way);
	port->load = load_of(history, choices, BUSIER);
	for (enum port_condition id = 0; id < PORT_CONDITIONS; id++)
		history->episodes[id] = episode_of(history, choices, id);
	free(choices);
}

double port_per_second(const struct port_total *port, enum port_sum_id id)
{
	const struct port_sum *sum = &port->sums[id];

	return sum->time_ns ? (double)sum->amount * NS_PER_S / (double)sum->time_ns : NAN;
}
