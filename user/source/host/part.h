/* A part of the host source, and what all of them need to read the kernel's files. */
#pragma once

#include "source/host/mounts.h"
#include "source/trace.h"

/* One round over all parts. */
struct round {
	struct trace *trace;
	const char *root; /* what comes before /proc and /sys */
	const struct mounts *mounts;
	int64_t (*clock)(void);
	bool is_baseline; /* it writes no rows */
	bool is_full;	  /* it also writes what is idle or changes slowly */
	bool is_last;
};

/* `state` is `size` bytes that start as zeroes. */
struct host_part {
	size_t size;
	void (*read)(void *state, const struct round *round);
	void (*clear)(void *state); /* may be NULL */
};

extern const struct host_part host_cpus, host_memory, host_pressure, host_network, host_disks,
	host_nfs, host_filesystems;

/* The times of a file's last two readings. */
struct span {
	int64_t since_ns, until_ns;
};

/* Text to free(), or NULL. Moves `span` on in either case. */
char *round_read(const struct round *round, const char *path, struct span *span);

/* Writes the row, unless the round is the baseline. */
void round_put(const struct round *round, struct row *row, struct span span);

/* Reads up to `limit` decimal numbers with blanks between them, and returns how many. */
size_t parse_numbers(const char *text, uint64_t *numbers, size_t limit);

/* The number that follows the first `label` in `text`, which may be NULL. */
bool parse_labelled(const char *text, const char *label, uint64_t *number);

/* The number that a small file holds; 0 where there is none. */
uint64_t read_number(const char *path_format, ...) __attribute__((format(printf, 1, 2)));

/* Whether the kernel's ticks are fine enough to give a share of this time. */
bool span_gives_shares(struct span span);
