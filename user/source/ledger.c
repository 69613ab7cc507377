/* Gathers what the sources saw in each step, and writes the step's row. */
#include "source/ledger.h"

#include <stdlib.h>

#include "model/alloc.h"
#include "source/device/host_side.h"
#include "source/overhead/governor.h"

#define IOCTL_THREADS 16

struct thread_time {
	int tid; /* 0 in a free place */
	uint64_t ns;
};

struct step {
	uint64_t identity; /* the process's key << 32 | the epoch */
	uint64_t counters[STEP_COUNTERS];
	bool counted[STEP_COUNTERS];
	struct thread_time ioctl_times[IOCTL_THREADS];
	struct step_span span;
	struct histogram *histogram;
	struct process *process; /* set when it closes; the tracker keeps that for longer */
	bool due;
	UT_hash_handle hh;
};

struct ledger {
	struct trace *trace;
	struct step *table, *latest;
	bool measured[STEP_COUNTERS];
};

static const enum column_id counter_columns[] = {
#define STEP_COLUMN(name) [STEP_##name] = COL_##name,
	STEP_COLUMNS(STEP_COLUMN)
#undef STEP_COLUMN
};

struct ledger *ledger_new(struct trace *trace)
{
	struct ledger *ledger = alloc_zeroed(1, sizeof(*ledger));

	ledger->trace = trace;
	return ledger;
}

static void drop(struct ledger *ledger, struct step *step)
{
	HASH_REMOVE(ledger->table, step);
	ledger->latest = NULL;
	free(step->histogram);
	free(step);
}

void ledger_free(struct ledger *ledger)
{
	while (ledger && ledger->table)
		drop(ledger, ledger->table);
	free(ledger);
}

void ledger_measure(struct ledger *ledger, enum step_counter counter)
{
	ledger->measured[counter] = true;
}

static struct step *step_of(struct ledger *ledger, const struct process *process, uint32_t epoch)
{
	uint64_t identity = (uint64_t)process->key << 32 | epoch;
	struct step *step = ledger->latest;

	if (step && step->identity == identity)
		return step;
	HASH_FIND(hh, ledger->table, &identity, sizeof(identity), step);
	if (!step) {
		step = alloc_zeroed(1, sizeof(*step));
		step->identity = identity;
		HASH_ADD(hh, ledger->table, identity, sizeof(identity), step);
	}
	ledger->latest = step;
	return step;
}

void ledger_count(struct ledger *ledger, struct process *process, uint32_t epoch,
		  enum step_counter counter, uint64_t amount)
{
	if (epoch <= process->written_epoch)
		return;

	struct step *step = step_of(ledger, process, epoch);

	step->counters[counter] += amount;
	step->counted[counter] = true;
}

/* The thread's place or a free one; NULL where other threads have taken all. */
static struct thread_time *ioctl_time_of(struct step *step, int tid)
{
	for (size_t i = 0; i < IOCTL_THREADS; i++)
		if (step->ioctl_times[i].tid == tid || !step->ioctl_times[i].tid)
			return &step->ioctl_times[i];
	return NULL;
}

void ledger_count_ioctl(struct ledger *ledger, struct process *process, uint32_t epoch, int tid,
			uint64_t duration_ns)
{
	if (epoch <= process->written_epoch)
		return;
	ledger_count(ledger, process, epoch, STEP_IOCTLS, 1);

	struct thread_time *time = ioctl_time_of(step_of(ledger, process, epoch), tid);

	if (time && tid)
		*time = (struct thread_time){ tid, time->ns + duration_ns };
}

void ledger_close(struct ledger *ledger, struct process *process, const struct step_span *span)
{
	struct step *step = step_of(ledger, process, span->epoch);

	step->process = process;
	step->span = *span;
	step->span.buckets = NULL;
	if (span->steps > 1 && span->buckets && !step->histogram) {
		step->histogram = alloc_zeroed(1, sizeof(*step->histogram));
		for (size_t i = 0; i < BUCKET_COUNT; i++)
			step->histogram->counts[i] = span->buckets[i];
	}
}

static void add_estimate(struct ledger *ledger, struct step *step, struct row *row)
{
	struct step_estimate estimate =
		governor_estimate(ledger->trace->governor, step->process->key, step->span.start_ns,
				  step->span.end_ns);

	for (int i = STEP_DATA_LOADING_NS; estimate.lacks_phases && i <= STEP_OTHER_NS; i++)
		step->counted[i] = step->counted[STEP_FORWARD_INFERRED] = false;
	if (estimate.observed_share == 1)
		return;
	step->counters[STEP_LAUNCHES] += estimate.launches;
	step->counters[STEP_ALLOCATIONS] += estimate.allocations;
	step->counters[STEP_ALLOCATED_BYTES] += estimate.allocated_bytes;
	row_set_boolean(row, COL_ESTIMATED, true);
	row_set_real(row, COL_OBSERVED_SHARE, estimate.observed_share);
	if (estimate.at_least)
		row_set_boolean(row, COL_AT_LEAST, true);
}

/* A step without a sample has an estimate too, of 0. */
static void mark_sampled_heap(struct step *step, struct row *row)
{
	if (!step->process->heap_is_sampled)
		return;
	step->counted[STEP_ALLOCATIONS] = step->counted[STEP_ALLOCATED_BYTES] = true;
	row_set_boolean(row, COL_HEAP_ESTIMATED, true);
}

static void add_stepping_thread(const struct ledger *ledger, struct step *step, struct row *row)
{
	const struct thread_time *time = ioctl_time_of(step, step->span.tid);

	if (!step->span.tid)
		return;
	row_set_integer(row, COL_TID, step->span.tid);
	if (time && ledger->measured[STEP_IOCTLS])
		row_set_integer(row, COL_IOCTL_NS, (int64_t)time->ns);
}

static void put(struct ledger *ledger, struct step *step)
{
	const struct step_span *span = &step->span;
	struct row row;

	row_init(&row, KIND_STEP);
	row_set_process(&row, trace_label(ledger->trace, step->process));
	row_set_known(&row, COL_RANK, step->process->identity.rank);
	row_set_integer(&row, COL_STEP, (int64_t)span->first_step);
	row_set_integer(&row, COL_STEPS, (int64_t)span->steps);
	row_set_text(&row, COL_BOUNDARY, span->boundary);
	row_set_integer(&row, COL_START_NS, span->start_ns - ledger->trace->origin_ns);
	row_set_integer(&row, COL_DURATION_NS, span->end_ns - span->start_ns);
	row_set_boolean(&row, COL_PARTIAL, span->partial);
	if (step->histogram && span->max_ns) {
		row_set_integer(&row, COL_MIN_NS, (int64_t)span->min_ns);
		row_set_integer(&row, COL_MAX_NS, (int64_t)span->max_ns);
		row_set_histogram(&row, COL_HISTOGRAM, step->histogram);
	}
	add_estimate(ledger, step, &row);
	mark_sampled_heap(step, &row);
	add_stepping_thread(ledger, step, &row);
	row_set_known(&row, COL_FAULTS, span->faults);
	if (step->counters[STEP_RETURNS] == span->steps)
		row_set_integer(&row, COL_BUSY_NS, (int64_t)step->counters[STEP_BUSY_NS]);
	for (size_t i = 0; i < ARRAY_SIZE(counter_columns); i++)
		if (ledger->measured[i] || step->counted[i])
			row_set_integer(&row, counter_columns[i], (int64_t)step->counters[i]);
	if (step->counted[STEP_FORWARD_INFERRED])
		row_set_boolean(&row, COL_FORWARD_INFERRED, true);
	device_times_fill(ledger->trace->device_times, step->process, span, &row);
	trace_put_at(ledger->trace, &row, span->end_ns);
	step->process->written_epoch = span->epoch;
}

static int earlier_first(const struct step *a, const struct step *b)
{
	return (a->span.start_ns > b->span.start_ns) - (a->span.start_ns < b->span.start_ns);
}

void ledger_tick(struct ledger *ledger)
{
	struct step *step, *next;

	HASH_SRT(hh, ledger->table, earlier_first);
	HASH_ITER(hh, ledger->table, step, next) {
		if (step->due) {
			if (device_times_are_due(ledger->trace->device_times, step->process,
						 &step->span))
				continue;
			put(ledger, step);
			drop(ledger, step);
		} else if (step->process) {
			step->due = true;
		} else if (!tracker_find(ledger->trace->tracker,
					 (uint32_t)(step->identity >> 32))) {
			drop(ledger, step);
		}
	}
}
