/*
 * Asks the kernel where the target's pages lie now.
 *
 * Reading numa_maps would hold up the job's mmap calls for 11 ms a GiB. move_pages() takes that
 * lock for 16 pages at a time, and here it is called in short batches with a pause after each.
 * Most of a job's address space has no pages, which pagemap tells at a small part of that price.
 */
#include "source/memory/survey.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "model/alloc.h"
#include "model/clock.h"
#include "source/memory/globals.h"
#include "target/threads.h"

#define MIN_PAGES_A_PIECE 16
#define BATCH_PAGES 512
#define PAGEMAP_PRESENT_OR_SWAPPED \
	(3ULL << 62) /* a page on its way to another node is the latter */
#define WORK_NS NS_PER_MS
#define PAUSE_NS (NS_PER_MS / 4)

struct piece {
	uint32_t key;
	struct region *region;
	uint64_t start, pages;
};

struct survey {
	struct trace *trace;
	struct survey_plan plan;
	struct piece *pieces;
	size_t count, capacity;
	uint64_t page_size;
	uint64_t random;
	int64_t paused_ns;
	uint32_t pagemap_key;
	int pagemap_fd; /* of that process, or -1 */
};

static void add_piece(struct survey *survey, struct region *region, uint64_t start, uint64_t end)
{
	struct piece *last = survey->count ? &survey->pieces[survey->count - 1] : NULL;
	uint64_t pages = (end - start) / survey->page_size;

	if (last && last->region == region &&
	    last->start + last->pages * survey->page_size == start)
		last->pages += pages;
	else
		*ARRAY_PUSH(survey->pieces, survey->count, survey->capacity) =
			(struct piece){ region->key, region_hold(region), start, pages };
}

static void add_variables(void *context, struct region *region, uint64_t start, uint64_t end)
{
	struct survey *survey = context;

	for (uint64_t part_end; start < end; start = part_end) {
		part_end = end;

		struct region *part = globals_find(region, start, &part_end);

		if (!survey->plan.wants || survey->plan.wants(survey->plan.context, part))
			add_piece(survey, part, start, part_end);
	}
}

/* How many pages of each piece can be asked for, so that all together stay within the budget. */
static uint64_t pages_a_piece(const struct survey *survey)
{
	uint64_t limit = survey->plan.pages_a_piece;

	for (; limit > MIN_PAGES_A_PIECE; limit /= 2) {
		uint64_t total = 0;

		for (size_t i = 0; i < survey->count; i++)
			total += survey->pieces[i].pages < limit ? survey->pieces[i].pages : limit;
		if (total <= survey->plan.pages_in_all)
			break;
	}
	return limit;
}

static uint64_t next_random(struct survey *survey)
{
	survey->random = survey->random * 6364136223846793005ULL + 1442695040888963407ULL;
	return survey->random >> 24;
}

struct question {
	size_t count;
	void **pages;
	int *nodes;
	long error;
};

/* A thread that has exited has no memory to ask about. */
static bool ask(void *context, pid_t tid)
{
	struct question *question = context;
	bool failed = syscall(SYS_move_pages, tid, question->count, question->pages, NULL,
			      question->nodes, 0) < 0;

	question->error = failed ? -errno : 0;
	return question->error != -EINVAL && question->error != -ESRCH;
}

static void pace(struct survey *survey)
{
	if (monotonic_ns() - survey->paused_ns < WORK_NS)
		return;
	tracker_drain(survey->trace->tracker);
	sleep_ns(PAUSE_NS);
	survey->paused_ns = monotonic_ns();
}

/* Leaves the entries alone where they cannot be read, as after the main thread has exited. */
static void read_pagemap(struct survey *survey, const struct process *process, uint64_t address,
			 uint64_t *entries, size_t count)
{
	if (survey->pagemap_key != process->key) {
		char path[32];

		if (survey->pagemap_fd >= 0)
			close(survey->pagemap_fd);
		snprintf(path, sizeof(path), "/proc/%d/pagemap", process->pid);
		survey->pagemap_fd = open(path, O_RDONLY | O_CLOEXEC);
		survey->pagemap_key = process->key;
	}
	if (survey->pagemap_fd >= 0 &&
	    pread(survey->pagemap_fd, entries, count * sizeof(*entries),
		  (off_t)(address / survey->page_size * sizeof(*entries))) < 0)
		memset(entries, 0xff, count * sizeof(*entries));
}

/* Cuts the piece into `strata` equal parts, and lets one page at random stand for each. */
static long survey_piece(struct survey *survey, const struct piece *piece, uint64_t strata)
{
	for (uint64_t first = 0; first < strata; first += BATCH_PAGES) {
		size_t batch = strata - first < BATCH_PAGES ? strata - first : BATCH_PAGES,
		       count = 0;
		struct process *process = tracker_find(survey->trace->tracker, piece->key);
		uint64_t weights[BATCH_PAGES], entries[BATCH_PAGES];
		void *pages[BATCH_PAGES];
		int nodes[BATCH_PAGES] = { 0 };

		if (!process || process->ended)
			return 0;
		memset(entries, 0xff, batch * sizeof(*entries));
		if (strata == piece->pages)
			read_pagemap(survey, process, piece->start + first * survey->page_size,
				     entries, batch);
		for (size_t i = 0; i < batch; i++) {
			if (!(entries[i] & PAGEMAP_PRESENT_OR_SWAPPED))
				continue;

			uint64_t low = (first + i) * piece->pages / strata;

			weights[count] = (first + i + 1) * piece->pages / strata - low;
			low += next_random(survey) % weights[count];
			pages[count++] =
				(void *)(uintptr_t)(piece->start + low * survey->page_size);
		}
		if (!count) {
			pace(survey);
			continue;
		}

		struct question question = { count, pages, nodes, 0 };

		if (!threads_try(process->pid, ask, &question) ||
		    process->shared->state != PROCESS_LIVE)
			return 0;
		if (question.error)
			return question.error;
		for (size_t i = 0; i < count; i++)
			if (nodes[i] >= 0)
				survey->plan.found(
					survey->plan.context,
					&(struct surveyed){ process, piece->region, nodes[i],
							    weights[i] * survey->page_size,
							    strata < piece->pages });
		pace(survey);
	}
	return 0;
}

long survey_run(struct trace *trace, struct spaces *spaces, struct survey_plan plan)
{
	struct survey survey = {
		.trace = trace,
		.plan = plan,
		.page_size = (uint64_t)getpagesize(),
		.paused_ns = monotonic_ns(),
		.pagemap_fd = -1,
	};
	long failure = 0;

	for (struct process *each = tracker_processes(trace->tracker); each; each = each->hh.next)
		if (!each->ended)
			regions_visit(spaces_regions(spaces, each), add_variables, &survey);

	uint64_t limit = pages_a_piece(&survey);

	for (size_t i = 0; i < survey.count; i++) {
		const struct piece *piece = &survey.pieces[i];
		long error =
			survey_piece(&survey, piece, piece->pages < limit ? piece->pages : limit);

		failure = error ? error : failure;
	}
	for (size_t i = 0; i < survey.count; i++)
		region_release(survey.pieces[i].region);
	if (survey.pagemap_fd >= 0)
		close(survey.pagemap_fd);
	free(survey.pieces);
	return failure;
}
