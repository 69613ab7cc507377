/* Counters summed over all threads of one process. */
#include "source/counters/meter.h"

#include <dirent.h>
#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>

#include "model/alloc.h"

struct tids {
	pid_t *items;
	size_t count, capacity;
};

/* A thread that was there at the opening, with all that descend from it. */
struct lineage {
	struct perf_counter *counters[COUNTER_COUNT];
	uint64_t values[COUNTER_COUNT];
};

struct meter {
	pid_t pid;
	unsigned int counters;
	struct lineage *lineages;
	size_t count;
	struct tids doubtful;
	size_t *spare_descriptors;
};

static int compare_tids(const void *a, const void *b)
{
	return *(const pid_t *)a - *(const pid_t *)b;
}

static void tids_add(struct tids *tids, pid_t tid)
{
	*ARRAY_PUSH(tids->items, tids->count, tids->capacity) = tid;
}

/* Adds the threads that are not among the sorted `known`. Returns 0 or an errno. */
static int list_threads(pid_t pid, const struct tids *known, struct tids *found)
{
	char path[32];

	snprintf(path, sizeof(path), "/proc/%d/task", pid);

	DIR *tasks = opendir(path);

	if (!tasks)
		return errno == ENOENT ? ESRCH : errno;
	for (struct dirent *task; (task = readdir(tasks));) {
		pid_t tid = (pid_t)strtol(task->d_name, NULL, 10);

		if (tid > 0 && !(known && bsearch(&tid, known->items, known->count, sizeof(tid),
						  compare_tids)))
			tids_add(found, tid);
	}
	closedir(tasks);
	return 0;
}

static void close_counters(struct meter *meter, struct lineage *lineage, unsigned int counters)
{
	for (int i = 0; i < COUNTER_COUNT; i++) {
		if (!(counters >> i & 1) || !lineage->counters[i])
			continue;
		perf_counter_close(lineage->counters[i]);
		lineage->counters[i] = NULL;
		++*meter->spare_descriptors;
	}
}

static void give_up(struct meter *meter, unsigned int counters)
{
	meter->counters &= ~counters;
	for (size_t i = 0; i < meter->count; i++)
		close_counters(meter, &meter->lineages[i], counters);
}

/* Returns 0 or an errno. A thread that has ended meanwhile is left out. */
static int add_lineage(struct meter *meter, pid_t tid)
{
	struct lineage *lineage = &meter->lineages[meter->count];

	for (int i = 0; i < COUNTER_COUNT; i++) {
		if (!(meter->counters >> i & 1))
			continue;
		lineage->counters[i] = perf_counter_open(i, tid);
		if (!lineage->counters[i]) {
			int error = errno;

			close_counters(meter, lineage, meter->counters);
			return error == ESRCH ? 0 : error;
		}
		--*meter->spare_descriptors;
	}
	meter->count++;
	return 0;
}

static int add_lineages(struct meter *meter, struct tids *tids)
{
	int error = 0;

	if (!tids->count)
		return ESRCH;
	if (tids->count * (size_t)__builtin_popcount(meter->counters) > *meter->spare_descriptors)
		return EMFILE;
	qsort(tids->items, tids->count, sizeof(*tids->items), compare_tids);
	meter->lineages = alloc_zeroed(tids->count, sizeof(*meter->lineages));
	for (size_t i = 0; i < tids->count && !error; i++)
		if (i == 0 || tids->items[i] != tids->items[i - 1])
			error = add_lineage(meter, tids->items[i]);
	if (!error && !meter->count)
		return ESRCH;
	return error ? error : list_threads(meter->pid, tids, &meter->doubtful);
}

struct meter *meter_open(pid_t pid, unsigned int counters, size_t *spare_descriptors)
{
	struct meter *meter = alloc_zeroed(1, sizeof(*meter));
	struct tids tids = { 0 };
	int error = list_threads(pid, NULL, &tids);

	meter->pid = pid;
	meter->counters = counters;
	meter->spare_descriptors = spare_descriptors;
	if (!error)
		error = add_lineages(meter, &tids);
	free(tids.items);
	if (!error)
		return meter;
	meter_close(meter);
	errno = error;
	return NULL;
}

void meter_close(struct meter *meter)
{
	if (!meter)
		return;
	give_up(meter, meter->counters);
	free(meter->lineages);
	free(meter->doubtful.items);
	free(meter);
}

bool meter_is_whole(struct meter *meter)
{
	struct tids *doubtful = &meter->doubtful;

	/* Signal 0 only asks whether the thread exists. */
	while (doubtful->count && tgkill(meter->pid, doubtful->items[doubtful->count - 1], 0) < 0 &&
	       errno == ESRCH)
		doubtful->count--;
	return !doubtful->count;
}

/* Returns the counters that have failed, or missed something. */
static unsigned int read_lineage(struct lineage *lineage)
{
	unsigned int failed = 0;

	for (int i = 0; i < COUNTER_COUNT; i++) {
		struct perf_count count;

		if (!lineage->counters[i])
			continue;
		if (!perf_counter_read(lineage->counters[i], &count) ||
		    (PMU_COUNTERS >> i & 1 && count.uncounted_ns)) {
			failed |= 1U << i;
			continue;
		}
		/* Most threads of a large process sleep, and then nothing else has moved either. */
		if (i == COUNTER_TASK_CLOCK && count.value == lineage->values[i])
			break;
		lineage->values[i] = count.value;
	}
	return failed;
}

void meter_read(struct meter *meter, struct reading *reading)
{
	unsigned int failed = 0;

	*reading = (struct reading){ 0 };
	for (struct lineage *each = meter->lineages; each < meter->lineages + meter->count;
	     each++) {
		failed |= read_lineage(each);
		for (int i = 0; i < COUNTER_COUNT; i++)
			reading->values[i] += each->values[i];
	}
	if (failed)
		give_up(meter, failed & PMU_COUNTERS ? failed | PMU_COUNTERS : failed);
	reading->known = meter->counters;
}
