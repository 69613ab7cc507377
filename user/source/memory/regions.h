/*
 * A process's address space as regions, with its recent past.
 *
 * A region is what one mapping call created, whatever the kernel merges or splits. Changes and
 * touches are dated by the process's layout clock, and may be passed in late: a touch finds the
 * region that held its address at its date, also if that has been unmapped or replaced since.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <unistd.h>

#include "bpf/memory.h"
#include "source/stacks/stacks.h"

struct region {
	uint64_t start, end; /* all that it has ever covered */
	enum backing backing;
	char *name;		   /* or NULL */
	struct region *moved_from; /* or NULL */
	struct site_label site;
	unsigned int references, moves;
	uint64_t first_cut; /* the earliest date at which it lost addresses; its reader resets it */

	struct region *whole; /* from which it was carved, or NULL */
	bool named_once;      /* by a block that filled it */
	int thread;	      /* whose stack it is, or 0 */

	/* For the data of a program or library; see globals.h. */
	const struct catalog_entry *owner;
	uint64_t origin;
	struct region **parts; /* by variable; NULL until it is needed */
	size_t part_count;
	const char *module; /* of such a part */

	/* For the writer of rows. */
	uint32_t key;
	int pid;
	uint64_t number; /* 0 until its row is written */
	bool changed;	 /* since then */
};

/* What is mapped. */
struct area {
	uint64_t start, end;
	enum backing backing;
	const char *name;
	struct site_label site;
};

/* The caller holds the result. */
struct region *region_new(uint32_t key, int pid, const struct area *area);
struct region *region_hold(struct region *region);
void region_release(struct region *region);
/* Holds or releases a region, which may be NULL, as the key of a sum. */
void region_keep(struct region *region, bool held);

static inline uint64_t page_round_down(uint64_t address)
{
	return address & -(uint64_t)getpagesize();
}

static inline uint64_t page_round_up(uint64_t address)
{
	return page_round_down(address + (uint64_t)getpagesize() - 1);
}

#define HEAP_NAME "[heap]"
#define STACK_NAME "[stack]"

struct regions;

struct regions *regions_new(uint32_t key, int pid);
void regions_free(struct regions *regions);

/* The date of the latest change. */
uint64_t regions_date(const struct regions *regions);

/*
 * Gives a forked child its own copy of what its parent had at that date, in the pieces that overlap
 * `start` to `end`. It must come before any change to those addresses in the child. An `end` of
 * UINT64_MAX takes all the rest, and is for the last call.
 */
void regions_inherit(struct regions *regions, const struct regions *parent, uint64_t date,
		     uint64_t start, uint64_t end);
/* The same, for all that a call of the child's is about to read or change. */
void regions_inherit_for(struct regions *regions, const struct regions *parent, uint64_t date,
			 const struct mapping_record *call);

void regions_map(struct regions *regions, const struct area *area, uint64_t clock);
void regions_unmap(struct regions *regions, uint64_t start, uint64_t end, uint64_t clock);

/* Makes a region of mapped addresses, until they are unmapped or given back. */
void regions_carve(struct regions *regions, const struct area *area, uint64_t clock);
void regions_give_back(struct regions *regions, struct region *carved, uint64_t clock);

/* mremap, from the old addresses as they were at `entry_clock`. False if those are unknown. */
bool regions_remap(struct regions *regions, const struct mapping_record *call,
		   struct site_label site);

/* The break has moved, between two page boundaries. */
void regions_move_break(struct regions *regions, uint64_t from, uint64_t to, uint64_t entry_clock,
			uint64_t exit_clock);

/* Adds the parts of an area that no region covers, as if they had always been there. */
void regions_fill(struct regions *regions, const struct area *area);

/*
 * The region at an address at that date, or NULL. `end` receives the address up to which the answer
 * holds. An address just below the stack is its growth.
 */
struct region *regions_find(struct regions *regions, uint64_t address, uint64_t clock,
			    uint64_t *end);

/* Likewise for the first region that was put there after that date. */
struct region *regions_find_next(struct regions *regions, uint64_t address, uint64_t clock,
				 uint64_t *end);

/* Visits the pieces that are mapped now, in rising order. */
void regions_visit(const struct regions *regions,
		   void (*visit)(void *context, struct region *region, uint64_t start,
				 uint64_t end),
		   void *context);

/* To be called at each sweep. Forgets what was unmapped before the call before the last. */
void regions_age(struct regions *regions);
