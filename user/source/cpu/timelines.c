/* Says in which step a process was at a recent moment, and whether that moment is recorded. */
#include "source/cpu/timelines.h"

#include <stdlib.h>
#include <string.h>

#include "bpf/steps.h"
#include "model/alloc.h"

/* `step` holds from here to the next mark. */
struct mark {
	int64_t time_ns, step;
};

struct timeline {
	uint32_t key;
	uint32_t epoch; /* the latest that is known to have begun */
	struct mark *marks;
	size_t count, capacity;
	UT_hash_handle hh;
};

struct timelines {
	const struct trace_settings *settings;
	struct timeline *table;
	struct timeline others; /* of all processes without steps: whether any window is open */
	size_t open_windows;
};

struct timelines *timelines_new(const struct trace_settings *settings)
{
	struct timelines *timelines = alloc_zeroed(1, sizeof(*timelines));

	timelines->settings = settings;
	return timelines;
}

static struct timeline *find(const struct timelines *timelines, uint32_t key)
{
	struct timeline *line;

	HASH_FIND(hh, timelines->table, &key, sizeof(key), line);
	return line;
}

void timelines_forget(struct timelines *timelines, uint32_t key)
{
	struct timeline *line = find(timelines, key);

	if (!line)
		return;
	HASH_REMOVE(timelines->table, line);
	free(line->marks);
	free(line);
}

void timelines_free(struct timelines *timelines)
{
	if (!timelines)
		return;
	while (timelines->table)
		timelines_forget(timelines, timelines->table->key);
	free(timelines->others.marks);
	free(timelines);
}

/* One that is not later than the last mark replaces that. */
static void append(struct timeline *line, int64_t time_ns, int64_t step)
{
	if (line->count && line->marks[line->count - 1].time_ns >= time_ns)
		line->marks[line->count - 1].step = step;
	else
		*ARRAY_PUSH(line->marks, line->count, line->capacity) =
			(struct mark){ time_ns, step };
}

static bool is_open(const struct timeline *line)
{
	return line->count && line->marks[line->count - 1].step != UNRECORDED;
}

static void mark(struct timelines *timelines, struct timeline *line, int64_t time_ns, int64_t step)
{
	bool was_open = is_open(line);

	append(line, time_ns, step);
	if (!timelines->settings->windowed || was_open == is_open(line))
		return;
	if (was_open ? !--timelines->open_windows : !timelines->open_windows++)
		append(&timelines->others, time_ns, was_open ? UNRECORDED : STEPLESS);
}

static void add_group(struct timelines *timelines, struct timeline *line,
		      const struct step_group *group)
{
	const struct trace_settings *settings = timelines->settings;
	uint64_t next = group->first_step + group->steps;
	bool closes = settings->steps && next >= settings->first_step + settings->steps;

	mark(timelines, line, (int64_t)group->start_ns, (int64_t)group->first_step);
	mark(timelines, line, (int64_t)group->end_ns, closes ? UNRECORDED : (int64_t)next);
	line->epoch = group->epoch + 1;
}

void timelines_add(struct timelines *timelines, const struct record *record)
{
	const struct boundary_record *boundary = (const struct boundary_record *)record;
	struct timeline *line = find(timelines, record->key);

	if (!line) {
		line = alloc_zeroed(1, sizeof(*line));
		line->key = record->key;
		HASH_ADD(hh, timelines->table, key, sizeof(line->key), line);
	}
	if (record->type == RECORD_STEP) {
		add_group(timelines, line, &((const struct step_record *)record)->group);
	} else if (boundary->epoch > line->epoch) {
		/* No step's end has announced it, so it is the first. */
		mark(timelines, line, (int64_t)boundary->time_ns,
		     boundary->tentative ? STEPLESS : (int64_t)timelines->settings->first_step);
		line->epoch = boundary->epoch;
	}
}

void timelines_end(struct timelines *timelines, uint32_t key, int64_t end_ns)
{
	struct timeline *line = find(timelines, key);

	if (line && timelines->settings->windowed)
		mark(timelines, line, end_ns, UNRECORDED);
}

static size_t marks_up_to(const struct timeline *line, int64_t time_ns)
{
	size_t low = 0, high = line->count;

	while (low < high) {
		size_t middle = (low + high) / 2;

		if (line->marks[middle].time_ns <= time_ns)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

struct stretch timelines_at(const struct timelines *timelines, uint32_t key, int64_t time_ns)
{
	const struct timeline *own = find(timelines, key), *line = own ? own : &timelines->others;
	int64_t at_first = timelines->settings->windowed ? UNRECORDED : STEPLESS;
	size_t passed = marks_up_to(line, time_ns);

	return (struct stretch){ passed ? line->marks[passed - 1].step : at_first,
				 passed < line->count ? line->marks[passed].time_ns : INT64_MAX };
}

void timelines_trim(struct timelines *timelines, int64_t time_ns)
{
	for (struct timeline *line = timelines->table; line; line = line->hh.next) {
		size_t passed = marks_up_to(line, time_ns);

		/* The first mark stays, as the start of the window. */
		if (passed <= 2)
			continue;
		line->marks[0].step = STEPLESS;
		memmove(&line->marks[1], &line->marks[passed - 1],
			(line->count - passed + 1) * sizeof(*line->marks));
		line->count -= passed - 2;
	}
}
