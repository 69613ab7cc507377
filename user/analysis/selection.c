/* The rows that pass report's filters. */
#include "analysis/selection.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "analysis/cluster/cluster.h"
#include "analysis/interner.h"
#include "analysis/words.h"
#include "model/alloc.h"
#include "model/timestamp.h"

/* Empty where it ends before it starts. */
struct span {
	int64_t start_ns, end_ns;
};

#define NEVER ((struct span){ INT64_MAX, INT64_MIN })
#define ALWAYS ((struct span){ INT64_MIN, INT64_MAX })

/* Its spans are on the common clock. */
struct surveyed {
	const char *name;
	size_t number;
	bool *host_is_chosen;
	bool has_fabric;
	struct span whole, steps;
	struct span covered; /* by the rows of intervals that were kept */
};

struct chosen {
	const struct cluster_rank *rank; /* or NULL */
	struct span steps;
};

struct identity {
	uint64_t owner; /* a recording for a key, a host for a PID */
	int64_t number;
};

struct selection {
	const struct filters *filters;
	const struct cluster *whole;
	struct interner recordings, hosts, processes, pids;
	struct surveyed *current;
	int64_t header_ns; /* by the host's own clock */
	int64_t interval_ns;
	int64_t ahead_ns; /* of the common clock, at that time */
	struct span run, times, steps;
	int64_t last_step;
	bool drops_unowned, keeps_seldom_read;
	char *words;
};

static int64_t add(int64_t a, int64_t b)
{
	int64_t sum;

	return __builtin_add_overflow(a, b, &sum) ? b < 0 ? INT64_MIN : INT64_MAX : sum;
}

static bool is_empty(struct span span)
{
	return span.end_ns < span.start_ns;
}

static struct span joined(struct span a, struct span b)
{
	return (struct span){ MIN(a.start_ns, b.start_ns), MAX(a.end_ns, b.end_ns) };
}

static struct span shared(struct span a, struct span b)
{
	return (struct span){ MAX(a.start_ns, b.start_ns), MIN(a.end_ns, b.end_ns) };
}

static uint64_t length_of(struct span span)
{
	return is_empty(span) ? 0 : (uint64_t)span.end_ns - (uint64_t)span.start_ns;
}

static bool holds(struct span span, int64_t time_ns)
{
	return time_ns >= span.start_ns && time_ns < span.end_ns;
}

struct selection *selection_new(const struct filters *filters, const struct totals *whole)
{
	struct selection *selection = alloc_zeroed(1, sizeof(*selection));

	*selection = (struct selection){
		.filters = filters,
		.whole = whole->cluster,
		.recordings.value_size = sizeof(struct surveyed),
		.hosts.value_size = sizeof(bool),
		.processes.value_size = sizeof(struct chosen),
		.run = NEVER,
		.steps = NEVER,
		.last_step = -1,
	};
	return selection;
}

void selection_free(struct selection *selection)
{
	if (!selection)
		return;
	interner_clear(&selection->recordings);
	interner_clear(&selection->hosts);
	interner_clear(&selection->processes);
	interner_clear(&selection->pids);
	free(selection->words);
	free(selection);
}

static void enter(struct selection *selection, const struct row *header)
{
	const struct interned *item =
		interner_text(&selection->recordings, row_text(header, COL_RECORDING));
	struct surveyed *recording = item->value;

	if (!recording->name)
		*recording =
			(struct surveyed){ item->key,
					   item->number,
					   interner_text(&selection->hosts, header->host)->value,
					   false,
					   NEVER,
					   NEVER,
					   NEVER };
	selection->current = recording;
	selection->header_ns = header->timestamp_ns;
	selection->interval_ns = row_integer(header, COL_INTERVAL_NS);
	selection->ahead_ns =
		add(header->timestamp_ns,
		    -cluster_time(selection->whole, recording->name, header->timestamp_ns));
}

static int64_t written_at(const struct selection *selection, const struct row *row)
{
	return add(row->timestamp_ns, -selection->ahead_ns);
}

static int64_t begun_at(const struct selection *selection, const struct row *row)
{
	return add(add(selection->header_ns, -selection->ahead_ns), row_integer(row, COL_START_NS));
}

static struct span interval_of(const struct selection *selection, const struct row *row)
{
	int64_t end_ns = written_at(selection, row);

	return (struct span){ add(end_ns, -MAX(row_integer(row, COL_INTERVAL_NS), 1)), end_ns };
}

static struct identity key_of(const struct selection *selection, const struct row *row)
{
	return (struct identity){ selection->current->number, row_integer(row, COL_KEY) };
}

static struct identity pid_of(const struct selection *selection, const struct row *row)
{
	return (struct identity){ (uintptr_t)selection->current->host_is_chosen,
				  row_integer(row, COL_PID) };
}

static struct chosen *find_process(const struct selection *selection, const struct row *row)
{
	struct identity key = key_of(selection, row);
	const struct interned *item =
		row_has(row, COL_KEY) ? interner_find(&selection->processes, &key, sizeof(key))
				      : NULL;

	return item ? item->value : NULL;
}

/* Without a filter by process, only ranks are kept here: a whole system has very many others. */
static void consider(struct selection *selection, const struct row *row)
{
	const struct filters *filters = selection->filters;
	const struct cluster_rank *rank = cluster_find_rank(
		selection->whole, selection->current->name, row_integer(row, COL_KEY));
	int64_t number = row_has(row, COL_RANK) ? row_integer(row, COL_RANK)
			 : rank			? rank->rank
						: CLUSTER_UNKNOWN;
	struct identity key = key_of(selection, row), pid = pid_of(selection, row);

	if (find_process(selection, row) || (!rank && !filters_are_by_process(filters)) ||
	    !number_ranges_meet(&filters->ranks, number, number) ||
	    !number_ranges_meet(&filters->pids, pid.number, pid.number))
		return;
	*(struct chosen *)interner_get(&selection->processes, &key, sizeof(key))->value =
		(struct chosen){ rank, NEVER };
	interner_get(&selection->pids, &pid, sizeof(pid));
	*selection->current->host_is_chosen = true;
}

/* A rank that could not be aligned goes by its own numbers. */
static int64_t step_of(const struct chosen *process, const struct row *row)
{
	bool is_aligned = process && process->rank && process->rank->step_shift != CLUSTER_UNKNOWN;

	return add(row_integer(row, COL_STEP), is_aligned ? process->rank->step_shift : 0);
}

static bool is_chosen_step(const struct selection *selection, const struct chosen *process,
			   const struct row *row)
{
	int64_t first = step_of(process, row);

	return number_ranges_meet(&selection->filters->steps, first,
				  add(first, MAX(row_integer(row, COL_STEPS), 1) - 1));
}

static void survey_step(struct selection *selection, const struct row *row)
{
	struct chosen *process = find_process(selection, row);
	int64_t start_ns = begun_at(selection, row);
	struct span step = { start_ns, add(start_ns, row_integer(row, COL_DURATION_NS)) };

	if (!process)
		return;
	selection->last_step = MAX(selection->last_step, step_of(process, row));
	if (!is_chosen_step(selection, process, row))
		return;
	process->steps = joined(process->steps, step);
	selection->current->steps = joined(selection->current->steps, step);
	selection->steps = joined(selection->steps, step);
}

void selection_survey(struct selection *selection, const struct row *row)
{
	if (row->kind == KIND_HEADER)
		enter(selection, row);

	struct surveyed *recording = selection->current;
	int64_t time_ns = written_at(selection, row);

	recording->whole = joined(recording->whole, (struct span){ time_ns, time_ns });
	recording->has_fabric |= row->kind == KIND_PORT && row_has(row, COL_NODE_TYPE);
	selection->run = joined(selection->run, recording->whole);
	if (row->kind == KIND_PROCESS || row->kind == KIND_STEP)
		consider(selection, row);
	if (row->kind == KIND_STEP && selection->filters->steps.count)
		survey_step(selection, row);
}

static int64_t time_of(const struct selection *selection, struct moment moment, int64_t otherwise)
{
	if (!moment.is_given)
		return otherwise;
	return add(moment.ns, moment.is_relative ? selection->run.start_ns : 0);
}

char *selection_settle(struct selection *selection)
{
	const struct filters *filters = selection->filters;
	char start[TIMESTAMP_SIZE];

	selection->times = (struct span){ time_of(selection, filters->since, INT64_MIN),
					  time_of(selection, filters->until, INT64_MAX) };
	if (filters_are_by_process(filters) && !selection->processes.count)
		return alloc_printf("no recorded process has that %s; 'report -f json' lists them "
				    "under \"processes\"",
				    !filters->pids.count   ? "rank"
				    : filters->ranks.count ? "rank and PID"
							   : "PID");
	if (filters->steps.count && selection->last_step < 0)
		return alloc_string(
			"no steps were recorded there; choose by time, with --since and --until");
	if (filters->steps.count && is_empty(selection->steps))
		return alloc_printf("none of those steps was recorded; the last is step %" PRId64,
				    selection->last_step);
	if (!filters->steps.count)
		selection->steps = ALWAYS;

	struct span chosen = shared(selection->times, selection->steps);

	if (length_of(chosen) && !is_empty(shared(chosen, selection->run)))
		return NULL;
	timestamp_format(start, selection->run.start_ns);
	return alloc_printf("nothing%s was recorded between --since and --until; the recordings "
			    "start at %s and last %s",
			    filters->steps.count ? " of those steps" : "", start,
			    words_duration(length_of(selection->run)).text);
}

/* What has no steps of its own goes by those of its recording, or else by those of all. */
static struct span window_of(const struct selection *selection, const struct surveyed *recording,
			     const struct chosen *process)
{
	struct span steps = is_empty(recording->steps) ? selection->steps : recording->steps;

	if (selection->filters->steps.count && process && process->rank &&
	    process->rank->step_count)
		steps = process->steps;
	return shared(steps, selection->times);
}

static bool is_always_kept(enum kind_id kind)
{
	return kind == KIND_HEADER || kind == KIND_END || kind == KIND_NODE || kind == KIND_SITE ||
	       kind == KIND_NOTE || kind == KIND_LOSS;
}

/* What they say holds until it is said anew, so those from before the window are needed. */
static bool is_description(enum kind_id kind)
{
	return kind == KIND_REGION || kind == KIND_THREAD || kind == KIND_RANGE_POLICY ||
	       kind == KIND_DEVICE_NODE;
}

static bool is_of_chosen_process(struct selection *selection, const struct chosen *process,
				 const struct row *row)
{
	struct identity pid = pid_of(selection, row);

	if (row_has(row, COL_KEY))
		return process;
	if (row_has(row, COL_PID))
		return interner_find(&selection->pids, &pid, sizeof(pid));
	if (!row_boolean(row, COL_OTHER))
		return *selection->current->host_is_chosen || row_has(row, COL_NODE_TYPE);
	selection->drops_unowned = true;
	return false;
}

/* Such as a file system, every 30 s. Its rates go by its own interval, and not by the job's. */
static bool is_seldom_read(const struct selection *selection, const struct row *row)
{
	return !row_has(row, COL_KEY) &&
	       row_integer(row, COL_INTERVAL_NS) >
		       add(selection->interval_ns, selection->interval_ns);
}

static bool is_of_chosen_time(struct selection *selection, const struct chosen *process,
			      const struct row *row)
{
	struct surveyed *recording = selection->current;
	struct span window = window_of(selection, recording, process);

	if (row->kind == KIND_PROCESS || row->kind == KIND_GROUP)
		return true;
	if (is_description(row->kind))
		return written_at(selection, row) <=
		       add(window_of(selection, recording, NULL).end_ns,
			   add(selection->interval_ns, selection->interval_ns));
	if (row_has(row, COL_STEP)) {
		if (!is_chosen_step(selection, process, row))
			return false;
		window = selection->times;
	} else if (row_has(row, COL_INTERVAL_NS) &&
		   length_of(shared(window, interval_of(selection, row)))) {
		if (is_seldom_read(selection, row))
			selection->keeps_seldom_read = true;
		else
			recording->covered =
				joined(recording->covered, interval_of(selection, row));
		return true;
	}
	if (row->kind == KIND_PENDING || row->kind == KIND_BLIND)
		return length_of(shared(window, (struct span){ begun_at(selection, row),
							       written_at(selection, row) }));
	if (row_has(row, COL_START_NS))
		return holds(window, begun_at(selection, row));
	return length_of(shared(window, interval_of(selection, row)));
}

bool selection_keeps(struct selection *selection, const struct row *row)
{
	const struct filters *filters = selection->filters;

	if (row->kind == KIND_HEADER)
		enter(selection, row);
	if (filters_are_by_process(filters) && !*selection->current->host_is_chosen &&
	    !selection->current->has_fabric)
		return false;
	if (is_always_kept(row->kind))
		return true;

	const struct chosen *process = find_process(selection, row);

	return (!filters_are_by_process(filters) ||
		is_of_chosen_process(selection, process, row)) &&
	       (!filters_are_by_time(filters) || is_of_chosen_time(selection, process, row));
}

/* Rates divide by a recording's duration, so that becomes the time of what was counted. */
static bool narrow(const struct selection *selection, struct recording_total *total)
{
	const char *name = row_text(&total->entry.row, COL_RECORDING);
	const struct interned *item = interner_find(&selection->recordings, name, strlen(name));

	if (!item)
		return false;

	const struct surveyed *recording = item->value;
	struct span window = shared(window_of(selection, recording, NULL), recording->whole);

	total->parts.is_narrowed = true;
	total->parts.narrowed_ns =
		length_of(is_empty(recording->covered) ? window : recording->covered);
	return total->parts.narrowed_ns > length_of(window);
}

void selection_explain(struct selection *selection, struct totals *totals)
{
	const struct filters *filters = selection->filters;
	bool is_wider = selection->keeps_seldom_read;

	for (struct entry *entry = totals->recordings.entries;
	     entry && filters_are_by_time(filters); entry = entry->hh.next)
		is_wider |= narrow(selection, (struct recording_total *)entry);

	char *named = filters_describe(filters);

	selection->words =
		alloc_printf("%s%s%s", named,
			     is_wider ? "; what is counted per interval covers the whole intervals "
					"that this touches"
				      : "",
			     selection->drops_unowned
				     ? "; rows that --max-keys folded across processes are left out"
				     : "");
	free(named);
	totals->selection = selection->words;
	totals->whole = selection->whole;
	totals->omits_end =
		filters->steps.count && filters->steps.items->last < selection->last_step;
	totals->omits_end |= selection->times.end_ns < selection->run.end_ns;
}
