/* Sorts what goes on a timeline: runs in memory, which are then merged from a file. */
#include "output/perfetto/sorter.h"

#include <errno.h>
#include <fcntl.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>
#include <unistd.h>

#include "model/alloc.h"

#define READ_SIZE 65536

struct run {
	off_t next, end; /* in the file */
	char *buffer;
	size_t at, filled, capacity;
};

struct sorter {
	const char *folder;
	size_t limit, bytes;
	struct piece **pieces;
	size_t count, capacity;
	uint64_t arrivals;
	FILE *file;
	struct run *runs;
	size_t run_count, run_capacity;
	int error;
};

struct sorter *sorter_new(const char *folder, size_t memory_bytes)
{
	struct sorter *sorter = alloc_zeroed(1, sizeof(*sorter));

	sorter->folder = folder;
	sorter->limit = memory_bytes;
	return sorter;
}

static void forget_pieces(struct sorter *sorter)
{
	while (sorter->count)
		free(sorter->pieces[--sorter->count]);
	sorter->bytes = 0;
}

void sorter_free(struct sorter *sorter)
{
	forget_pieces(sorter);
	for (size_t i = 0; i < sorter->run_count; i++)
		free(sorter->runs[i].buffer);
	if (sorter->file)
		fclose(sorter->file);
	free(sorter->runs);
	free(sorter->pieces);
	free(sorter);
}

static size_t piece_bytes(const struct piece *piece)
{
	return sizeof(*piece) + roundup(piece->size, _Alignof(struct piece));
}

static int compare(const struct piece *a, const struct piece *b)
{
	if (a->start_ns != b->start_ns)
		return a->start_ns < b->start_ns ? -1 : 1;
	if (a->end_ns != b->end_ns)
		return a->end_ns > b->end_ns ? -1 : 1;
	return (a->arrival < b->arrival) - (a->arrival > b->arrival);
}

static int compare_pointers(const void *a, const void *b)
{
	return compare(*(struct piece *const *)a, *(struct piece *const *)b);
}

static void sort_pieces(struct sorter *sorter)
{
	if (sorter->count)
		qsort(sorter->pieces, sorter->count, sizeof(struct piece *), compare_pointers);
}

static int open_file(struct sorter *sorter)
{
	char *path = alloc_printf("%s/stepscope-XXXXXX", sorter->folder);
	int fd = mkostemp(path, O_CLOEXEC);

	sorter->file = fd < 0 ? NULL : fdopen(fd, "w");

	int error = sorter->file ? 0 : -errno;

	if (fd >= 0)
		unlink(path);
	if (fd >= 0 && error)
		close(fd);
	free(path);
	return error;
}

static int write_run(struct sorter *sorter)
{
	off_t start = ftello(sorter->file);

	sort_pieces(sorter);
	for (size_t i = 0; i < sorter->count; i++)
		if (!fwrite(sorter->pieces[i], piece_bytes(sorter->pieces[i]), 1, sorter->file))
			return -errno;
	if (fflush(sorter->file))
		return -errno;
	*ARRAY_PUSH(sorter->runs, sorter->run_count, sorter->run_capacity) =
		(struct run){ .next = start, .end = ftello(sorter->file) };
	return 0;
}

static void spill(struct sorter *sorter)
{
	if (!sorter->error && !sorter->file)
		sorter->error = open_file(sorter);
	if (!sorter->error)
		sorter->error = write_run(sorter);
	forget_pieces(sorter);
}

void *sorter_add(struct sorter *sorter, struct piece piece)
{
	if (sorter->bytes > sorter->limit)
		spill(sorter);

	struct piece *copy = alloc_zeroed(1, piece_bytes(&piece));

	*copy = piece;
	copy->arrival = sorter->arrivals++;
	sorter->bytes += piece_bytes(copy);
	sorter->pieces = alloc_grow(sorter->pieces, sorter->count, &sorter->capacity,
				    sizeof(struct piece *));
	sorter->pieces[sorter->count++] = copy;
	return copy + 1;
}

static const struct piece *head(const struct run *run)
{
	return (const struct piece *)(run->buffer + run->at);
}

/* Whether the run's buffer holds, or can be made to hold, its next `size` bytes. */
static bool has_bytes(struct sorter *sorter, struct run *run, size_t size)
{
	size_t kept = run->filled - run->at;

	if (kept >= size)
		return true;
	run->next -= (off_t)kept;
	run->at = run->filled = 0;
	if (run->capacity < size) {
		free(run->buffer);
		run->capacity = MAX(size, READ_SIZE);
		run->buffer = alloc_zeroed(run->capacity, 1);
	}

	size_t wanted = MIN(run->capacity, (size_t)(run->end - run->next));
	ssize_t count = pread(fileno(sorter->file), run->buffer, wanted, run->next);

	if (count != (ssize_t)wanted) {
		sorter->error = count < 0 ? -errno : -EIO;
		return false;
	}
	run->next += count;
	run->filled = wanted;
	return wanted >= size;
}

static bool has_piece(struct sorter *sorter, struct run *run)
{
	return has_bytes(sorter, run, sizeof(struct piece)) &&
	       has_bytes(sorter, run, piece_bytes(head(run)));
}

int sorter_drain(struct sorter *sorter, void (*take)(void *context, const struct piece *piece),
		 void *context)
{
	if (!sorter->file && !sorter->error) {
		sort_pieces(sorter);
		for (size_t i = 0; i < sorter->count; i++)
			take(context, sorter->pieces[i]);
		return 0;
	}
	spill(sorter);
	/* There are 16 runs to a GiB, so a heap would gain little. */
	while (!sorter->error) {
		struct run *first = NULL;

		for (struct run *run = sorter->runs; run < sorter->runs + sorter->run_count; run++)
			if (has_piece(sorter, run) &&
			    (!first || compare(head(run), head(first)) < 0))
				first = run;
		if (!first)
			break;
		take(context, head(first));
		first->at += piece_bytes(head(first));
	}
	return sorter->error;
}
