/* Puts a rank's rows in order, drops copies, and joins those that an interval's end cut apart. */
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "analysis/cluster/model.h"
#include "model/alloc.h"

#define LARGEST_SUM (1LL << 58)
#define ROW_SIZE (BATCH_ROW_WIDTH * sizeof(int64_t))

/* Of two rows with one number, the complete one comes first. */
static int by_number(const void *left, const void *right)
{
	const int64_t *a = *(const int64_t *const *)left, *b = *(const int64_t *const *)right;

	return COMPARE(a[STEP_AT_NUMBER], b[STEP_AT_NUMBER])
		       ?: COMPARE(b[STEP_AT_DURATION], a[STEP_AT_DURATION]);
}

static bool steps_are_in_order(const struct series *steps)
{
	int64_t previous = UNKNOWN;

	for (size_t i = 0; i < steps->count; i++) {
		int64_t number = series_at(steps, i)[STEP_AT_NUMBER];

		if (number <= previous)
			return false;
		previous = number;
	}
	return true;
}

static const int64_t **point_at(const int64_t *records, size_t count, size_t width)
{
	const int64_t **order = alloc_zeroed(count + 1, sizeof(*order));

	for (size_t i = 0; i < count; i++)
		order[i] = records + i * width;
	return order;
}

static void sort_steps(struct series *steps)
{
	size_t count = steps->count;
	int64_t *records = series_unpack(steps);
	const int64_t **order = point_at(records, count, steps->width);

	qsort(order, count, sizeof(*order), by_number);
	series_clear(steps);
	for (size_t i = 0; i < count; i++)
		if (!i || order[i][STEP_AT_NUMBER] != order[i - 1][STEP_AT_NUMBER])
			series_append(steps, order[i]);
	free(order);
	free(records);
}

static int compare_by(const int64_t *a, const int64_t *b, const enum batch_value *values,
		      size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (a[values[i]] != b[values[i]])
			return COMPARE(a[values[i]], b[values[i]]);
	return 0;
}

/* The first of them make a row's key in the recorder. */
#define KEY_LENGTH 4
static const enum batch_value joining_order[] = { BATCH_IS_ON_DEVICE, BATCH_STEP, BATCH_GROUP,
						  BATCH_SHAPE,	      BATCH_SEEN, BATCH_SEQUENCE,
						  BATCH_FLAGS };
static const enum batch_value final_order[] = { BATCH_GROUP, BATCH_SEQUENCE };

static int for_joining(const void *left, const void *right)
{
	return compare_by(*(const int64_t *const *)left, *(const int64_t *const *)right,
			  joining_order, ARRAY_SIZE(joining_order));
}

static int by_sequence(const void *left, const void *right)
{
	return compare_by(*(const int64_t *const *)left, *(const int64_t *const *)right,
			  final_order, ARRAY_SIZE(final_order));
}

static int64_t sum_of(int64_t a, int64_t b)
{
	return a == UNKNOWN || b == UNKNOWN ? UNKNOWN : MIN(a + b, LARGEST_SUM);
}

static void join(int64_t *into, const int64_t *row)
{
	int64_t shorter_ns = MIN(into[BATCH_LONGEST], row[BATCH_LONGEST]);

	if (row[BATCH_CALLS])
		into[BATCH_BYTES] = sum_of(into[BATCH_BYTES], row[BATCH_BYTES]);
	into[BATCH_CALLS] = sum_of(into[BATCH_CALLS], row[BATCH_CALLS]);
	into[BATCH_RETURNS] = sum_of(into[BATCH_RETURNS], row[BATCH_RETURNS]);
	into[BATCH_REST] = sum_of(into[BATCH_REST], row[BATCH_REST] + MAX(shorter_ns, 0));
	into[BATCH_LONGEST] = MAX(into[BATCH_LONGEST], row[BATCH_LONGEST]);
}

/*
 * A call is counted in the interval of its entry, and timed in that of its return. The rows of a
 * step are joined; without steps, only late returns are. Returns how many rows are left.
 */
static size_t join_rows(int64_t **order, size_t count)
{
	int64_t previous[BATCH_ROW_WIDTH] = { 0 }, *open = NULL, unreturned = 0;
	size_t kept = 0;

	for (size_t i = 0; i < count; i++) {
		int64_t *row = order[i];

		if (i && !memcmp(previous, row, ROW_SIZE))
			continue;
		memcpy(previous, row, ROW_SIZE);
		if (row[BATCH_FLAGS] & BATCH_IS_EVENT) {
			row[BATCH_FLAGS] |= BATCH_IS_TIMED;
			order[kept++] = row;
			continue;
		}
		if (open && compare_by(open, row, joining_order, KEY_LENGTH)) {
			open = NULL;
			unreturned = 0;
		}
		if (open && (row[BATCH_STEP] != UNKNOWN || !row[BATCH_CALLS])) {
			join(open, row);
		} else if (row[BATCH_CALLS]) {
			open = order[kept++] = row;
			row[BATCH_FLAGS] |= unreturned ? 0 : BATCH_IS_TIMED;
		}
		unreturned =
			MAX(sum_of(unreturned, previous[BATCH_CALLS] - previous[BATCH_RETURNS]), 0);
	}
	return kept;
}

/* A summarised row begins at another step in each rank, so its calls have no step in common. */
static bool is_summarised(const struct rank *rank, int64_t step)
{
	size_t index;

	if (step == UNKNOWN || !series_find(&rank->steps, step, &index))
		return false;

	const int64_t *values = series_at(&rank->steps, index);

	return values[STEP_AT_STEPS] > 1 && step < values[STEP_AT_NUMBER] + values[STEP_AT_STEPS];
}

/* A row of device times tells only when it was written, which may be many steps later. */
static void date_by_step(const struct rank *rank, int64_t *row)
{
	size_t index;

	if (row[BATCH_STEP] != UNKNOWN && series_find(&rank->steps, row[BATCH_STEP], &index))
		row[BATCH_START] = series_at(&rank->steps, index)[STEP_AT_START];
}

static void hand_out(struct rank *rank, int64_t *row)
{
	struct member *member = (struct member *)cluster_find_member(&rank->is, row[BATCH_GROUP]);
	bool is_event = row[BATCH_FLAGS] & BATCH_IS_EVENT;
	bool is_on_device = row[BATCH_IS_ON_DEVICE];
	struct series *all[2][2] = { { &member->batches, &member->events },
				     { &member->device_batches, &member->device_events } };
	int64_t *next_sequence = &member->next_sequence[is_on_device][is_event];

	member->is.has_device_times |= is_on_device;
	if (member->is.has_runtime_sequence && !is_event && !is_on_device &&
	    !(row[BATCH_FLAGS] & BATCH_HAS_RUNTIME_SEQUENCE))
		return;
	if (row[BATCH_CALLS] != row[BATCH_RETURNS] || row[BATCH_LONGEST] == UNKNOWN)
		row[BATCH_FLAGS] &= ~BATCH_IS_TIMED;
	if (is_on_device && !is_event)
		date_by_step(rank, row);
	if (is_summarised(rank, row[BATCH_STEP]))
		row[BATCH_STEP] = UNKNOWN;
	if (is_event && !is_on_device && row[BATCH_SEQUENCE] == member->is.last.sequence)
		member->is.last.start_ns = row[BATCH_START];
	if (row[BATCH_SEQUENCE] >= *next_sequence)
		series_append(all[is_on_device][is_event], row);
	*next_sequence = row[BATCH_SEQUENCE] + 1;
}

static void settle_calls(struct rank *rank)
{
	size_t count = rank->rows.count;
	int64_t *records = series_unpack(&rank->rows);
	int64_t **order = (int64_t **)point_at(records, count, BATCH_ROW_WIDTH);

	series_clear(&rank->rows);
	qsort(order, count, sizeof(*order), for_joining);
	count = join_rows(order, count);
	qsort(order, count, sizeof(*order), by_sequence);
	for (size_t i = 0; i < count; i++)
		hand_out(rank, order[i]);
	free(order);
	free(records);
}

/* What says which job it belongs to, where its environment does not. */
static void identify(struct rank *rank)
{
	const struct member *largest = NULL;

	for (size_t i = 0; i < rank->is.member_count; i++) {
		const struct member *member = rank_member(rank, i);

		if (!member->identity)
			continue;
		if (!largest || member->size > largest->size ||
		    (member->size == largest->size &&
		     strcmp(member->identity, largest->identity) < 0))
			largest = member;
		if (strcmp(member->identity, "world") != 0)
			continue;
		if (rank->is.rank == UNKNOWN)
			rank->is.rank = member->is.own_rank;
		if (rank->is.world_size == UNKNOWN)
			rank->is.world_size = member->size;
	}
	rank->signature = largest ? largest->identity : NULL;
	rank->place = rank->is.rank == UNKNOWN && largest ? largest->is.own_rank : rank->is.rank;
}

void rank_settle(struct rank *rank)
{
	if (!steps_are_in_order(&rank->steps))
		sort_steps(&rank->steps);
	rank->is.step_count = rank->steps.count;
	settle_calls(rank);
	identify(rank);
	if (rank->is.is_silent) {
		rank->first_ns = rank->joined_ns;
		rank->last_ns = rank->recording->end_ns;
	}
}
