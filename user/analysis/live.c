/* Turns the rows of a running trace into a picture of its latest interval. */
#include "analysis/live.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "analysis/heap_totals.h"
#include "analysis/live_devices.h"
#include "analysis/words.h"
#include "model/alloc.h"
#include "model/clock.h"
#include "model/table.h"

/* A step that has lasted this many times as long as those before it replaces their rate. */
#define OVERDUE_FACTOR 2
/* Processes may come and go by the million within a long interval. */
#define MAX_WATCHED 65536

static const struct counter {
	enum kind_id kind;
	enum column_id column;
	enum live_value rate;
	/* With it, no row means 0. Without one, a process may simply have no such probe. */
	const char *source;
} counters[] = {
	{ KIND_FIRST_TOUCH, COL_BYTES, LIVE_TOUCH_RATE, "memory" },
	{ KIND_IOCTL, COL_CALLS, LIVE_IOCTL_RATE, "ioctl" },
	{ KIND_LAUNCH, COL_CALLS, LIVE_LAUNCH_RATE, NULL },
	{ KIND_COLLECTIVE, COL_CALLS, LIVE_COLLECTIVE_RATE, NULL },
	{ KIND_HEAP, COL_ALLOCATIONS, LIVE_ALLOCATION_RATE, NULL },
};

#define COUNTERS ARRAY_SIZE(counters)

/* A part of the steps may lack a counter, so each has its own time. */
struct ratio {
	double amount, duration_ns;
};

struct watched {
	uint32_t key;
	struct live_item item;
	struct {
		double counts[COUNTERS];
		struct ratio steps, faults, cpu, device;
		bool is_kept;
	} interval;
	bool has_counted[COUNTERS];
	double touched_bytes, remote_bytes;
	double usual_step_ns; /* 0 before the first */
	int64_t stepped_ns;   /* the end of the latest */
	UT_hash_handle hh;
};

struct live {
	struct live_picture next; /* without its tables */
	int64_t origin_ns;
	bool is_counted[COUNTERS];
	struct ratio cpu;
	struct watched *processes;
	struct live_device *devices;
};

void live_item_clear(struct live_item *item)
{
	*item = (struct live_item){ 0 };
	for (size_t i = 0; i < LIVE_VALUES; i++)
		item->values[i] = NAN;
}

static void copy_text(char *to, size_t size, const char *text)
{
	snprintf(to, size, "%s", text ? text : "");
}

void live_item_set_text(struct live_item *item, enum live_text which, const char *text)
{
	copy_text(item->texts[which], LIVE_TEXT_BYTES, text);
}

static void begin_interval(struct live *live)
{
	struct live_picture *next = &live->next;

	next->has_lost = next->is_thinned = next->is_folded = false;
	next->memory_total = next->memory_available = next->overhead_share = NAN;
	live->cpu = (struct ratio){ 0 };
}

struct live *live_new(void)
{
	struct live *live = alloc_zeroed(1, sizeof(*live));

	begin_interval(live);
	return live;
}

static void forget(struct live *live, struct watched *process)
{
	HASH_REMOVE(live->processes, process);
	free(process);
}

void live_free(struct live *live)
{
	if (!live)
		return;
	while (live->processes)
		forget(live, live->processes);
	live_devices_clear(&live->devices);
	free(live);
}

static struct watched *process_of(struct live *live, uint32_t key)
{
	struct watched *process;

	HASH_FIND(hh, live->processes, &key, sizeof(key), process);
	if (!process) {
		process = alloc_zeroed(1, sizeof(*process));
		process->key = key;
		live_item_clear(&process->item);
		HASH_ADD(hh, live->processes, key, sizeof(key), process);
	}
	return process;
}

/* NULL where the row cannot be credited to one. */
static struct watched *process_in(struct live *live, const struct row *row)
{
	uint32_t key = (uint32_t)row_integer(row, COL_KEY);
	struct watched *process;

	HASH_FIND(hh, live->processes, &key, sizeof(key), process);
	if (!process && row_has(row, COL_KEY) && HASH_COUNT(live->processes) < MAX_WATCHED)
		process = process_of(live, key);
	live->next.is_folded |= !process;
	return process;
}

static void add_header(struct live *live, const struct row *row)
{
	const json_t *sources = row_array(row, COL_SOURCES);

	live->origin_ns = row->timestamp_ns;
	copy_text(live->next.host, sizeof(live->next.host), row->host);
	copy_text(live->next.target, sizeof(live->next.target), row_text(row, COL_TARGET));
	for (size_t i = 0; i < json_array_size(sources); i++) {
		const json_t *source = json_array_get(sources, i);
		const char *name = json_string_value(json_object_get(source, "name"));

		for (size_t c = 0; name && c < COUNTERS; c++)
			if (counters[c].source && !strcmp(name, counters[c].source))
				live->is_counted[c] = !json_object_get(source, "off");
	}
}

static void add_count(struct live *live, const struct row *row, size_t index)
{
	struct watched *process = process_in(live, row);

	if (!process)
		return;

	double amount = (double)row_integer(row, counters[index].column);
	char *mark = &process->item.marks[counters[index].rate];

	process->interval.counts[index] += amount;
	process->has_counted[index] = true;
	if (row_boolean(row, COL_AT_LEAST))
		*mark = '>';
	else if (row_boolean(row, COL_ESTIMATED) && !*mark)
		*mark = '~';
	if (row->kind != KIND_FIRST_TOUCH)
		return;
	process->touched_bytes += amount;
	if (row_integer(row, COL_CPU_NODE) != row_integer(row, COL_PAGE_NODE))
		process->remote_bytes += amount;
}

static void add_ratio(struct ratio *ratio, const struct row *row, enum column_id column)
{
	if (!row_has(row, column))
		return;
	ratio->amount += (double)row_integer(row, column);
	ratio->duration_ns += (double)row_integer(row, COL_DURATION_NS);
}

static double per_ns(struct ratio ratio)
{
	return ratio.duration_ns > 0 ? ratio.amount / ratio.duration_ns : NAN;
}

static void add_step(struct watched *process, const struct row *row)
{
	if (!process || row_boolean(row, COL_PARTIAL))
		return;
	add_ratio(&process->interval.steps, row, COL_STEPS);
	add_ratio(&process->interval.faults, row, COL_FAULTS);
	add_ratio(&process->interval.cpu, row, COL_TASK_CLOCK_NS);
	add_ratio(&process->interval.device, row, COL_DEVICE_BUSY_NS);
	process->item.values[LIVE_STEP] =
		(double)(row_integer(row, COL_STEP) + row_integer(row, COL_STEPS) - 1);
	process->stepped_ns = row_integer(row, COL_START_NS) + row_integer(row, COL_DURATION_NS);
}

static void add_pending(struct watched *process, const struct row *row)
{
	if (!process)
		return;

	struct live_item *item = &process->item;
	double duration_ns = (double)row_integer(row, COL_DURATION_NS);
	enum column_id name = row_has(row, COL_OP) ? COL_OP : COL_API;

	if (duration_ns <= item->values[LIVE_PENDING_NS])
		return;
	item->values[LIVE_PENDING_NS] = duration_ns;
	item->marks[LIVE_PENDING_NS] = row_boolean(row, COL_BEFORE_ATTACH) ? '>' : 0;
	item->is_troubled = true;
	live_item_set_text(item, LIVE_STATE,
			   row_text(row, row_has(row, name) ? name : COL_CATEGORY));
}

/* Nodes may differ in their number of CPUs, so each weighs as much as its time. */
static void add_cpu(struct live *live, const struct row *row)
{
	static const enum column_id times[] = { COL_USER_NS,	COL_NICE_NS,   COL_SYSTEM_NS,
						COL_IDLE_NS,	COL_IOWAIT_NS, COL_IRQ_NS,
						COL_SOFTIRQ_NS, COL_STEAL_NS };

	for (size_t i = 0; row_has(row, COL_UTILIZATION) && i < ARRAY_SIZE(times); i++) {
		double time_ns = (double)row_integer(row, times[i]);

		live->cpu.amount += time_ns * row_real(row, COL_UTILIZATION);
		live->cpu.duration_ns += time_ns;
	}
}

void live_add(struct live *live, const struct row *row)
{
	struct live_picture *next = &live->next;

	switch (row->kind) {
	case KIND_HEADER:
		add_header(live, row);
		break;
	case KIND_STEP:
		add_step(process_in(live, row), row);
		break;
	case KIND_PENDING:
		add_pending(process_in(live, row), row);
		break;
	case KIND_GPU:
	case KIND_PORT:
		live_devices_add(&live->devices, row);
		break;
	case KIND_CPU:
		add_cpu(live, row);
		break;
	case KIND_MEMORY:
		if (row_has(row, COL_NODE) || !row_has(row, COL_AVAILABLE_BYTES))
			break;
		next->memory_total = (double)row_integer(row, COL_MEMORY_TOTAL_BYTES);
		next->memory_available = (double)row_integer(row, COL_AVAILABLE_BYTES);
		break;
	case KIND_OVERHEAD:
		next->overhead_share =
			fmax(next->overhead_share, 0) + row_real(row, COL_OVERHEAD_RATIO);
		break;
	case KIND_THINNED:
		next->is_thinned = true;
		break;
	case KIND_LOSS:
		next->lossy_intervals += !next->has_lost;
		next->has_lost = true;
		snprintf(next->latest_loss, sizeof(next->latest_loss), "%s %s, %s",
			 words_count((uint64_t)row_integer(row, COL_COUNT_LOST)).text,
			 row_text(row, COL_UNIT), row_text(row, COL_CAUSE));
		break;
	default:
		for (size_t i = 0; i < COUNTERS; i++)
			if (kind_counted_as(row) == counters[i].kind)
				add_count(live, row, i);
	}
}

void live_keep(struct live *live, const struct live_process *process)
{
	struct watched *watched = process_of(live, process->key);

	watched->interval.is_kept = true;
	watched->item.values[LIVE_PID] = process->pid;
	watched->item.values[LIVE_RANK] = process->rank < 0 ? NAN : (double)process->rank;
	live_item_set_text(&watched->item, LIVE_NAME, process->name);
	live_item_set_text(&watched->item, LIVE_DETAIL, process->job);
}

/*
 * Steps are divided by their own time, so that slow ones have a rate in every interval. Their rows
 * come one sweep late: only those that ended before `known_ns` are sure to be here.
 */
static void rate_steps(struct watched *process, int64_t known_ns)
{
	struct live_item *item = &process->item;
	double step_ns = (double)(known_ns - process->stepped_ns);
	bool is_overdue = false;

	if (per_ns(process->interval.steps) > 0)
		step_ns = process->usual_step_ns = 1 / per_ns(process->interval.steps);
	else if (process->usual_step_ns && step_ns > OVERDUE_FACTOR * process->usual_step_ns)
		is_overdue = true;
	else
		return;
	item->values[LIVE_STEP_NS] = step_ns;
	item->values[LIVE_STEP_RATE] = NS_PER_S / step_ns;
	item->marks[LIVE_STEP_NS] = is_overdue ? '>' : 0;
	item->marks[LIVE_STEP_RATE] = is_overdue ? '<' : 0;
	item->values[LIVE_FAULT_RATE] = per_ns(process->interval.faults) * NS_PER_S;
	item->values[LIVE_CPU_SHARE] = per_ns(process->interval.cpu);
	item->values[LIVE_DEVICE_SHARE] = per_ns(process->interval.device);
}

static void turn_process(struct live *live, struct watched *process, struct live_picture *picture)
{
	struct live_table *table = &picture->tables[LIVE_PROCESSES];
	struct live_item *item = &process->item;

	rate_steps(process, picture->elapsed_ns - picture->interval_ns);
	for (size_t i = 0; i < COUNTERS; i++)
		if (live->is_counted[i] || process->has_counted[i])
			item->values[counters[i].rate] = process->interval.counts[i] * NS_PER_S /
							 (double)picture->interval_ns;
	if (process->touched_bytes)
		item->values[LIVE_REMOTE_SHARE] = process->remote_bytes / process->touched_bytes;
	*ARRAY_PUSH(table->items, table->count, table->capacity) = *item;

	memset(&process->interval, 0, sizeof(process->interval));
	for (size_t i = 0; i < COUNTERS; i++)
		item->marks[counters[i].rate] = 0;
	item->values[LIVE_PENDING_NS] = NAN;
	item->is_troubled = false;
	live_item_set_text(item, LIVE_STATE, NULL);
}

struct live_picture *live_turn(struct live *live, int64_t end_ns, int64_t interval_ns)
{
	struct live_picture *picture = alloc_zeroed(1, sizeof(*picture));
	struct watched *process, *next;

	*picture = live->next;
	picture->time_ns = live->origin_ns + end_ns;
	picture->elapsed_ns = end_ns;
	picture->interval_ns = interval_ns > 0 ? interval_ns : 1;
	picture->cpu_share = per_ns(live->cpu);
	HASH_ITER(hh, live->processes, process, next) {
		if (process->interval.is_kept)
			turn_process(live, process, picture);
		else
			forget(live, process);
	}
	live_devices_turn(&live->devices, picture);
	begin_interval(live);
	return picture;
}

void live_picture_free(struct live_picture *picture)
{
	for (size_t i = 0; picture && i < LIVE_TABLES; i++)
		free(picture->tables[i].items);
	free(picture);
}
