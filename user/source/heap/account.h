/*
 * Follows one process's blocks: who allocated each, how long it lived, and who held what at the
 * peak. It knows nothing of probes or rows. The events of one address must come in their true
 * order.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "source/stacks/stacks.h"

/* Who allocated a block. Fit to be hashed. */
struct allocator_call {
	int tid;
	struct site_label site;
};

/* How many more blocks all accounts together may follow. */
struct account_budget {
	int64_t left;
	int64_t reserve; /* the last of them are for blocks of a page or more */
};

struct allocation {
	uint64_t address, bytes;
	uint64_t previous; /* the block that it replaces, after account_resizing(); or 0 */
	int64_t time_ns;
	uint64_t weight; /* of a sample, from account_round_weight(); else 0 */
	struct allocator_call by;
	bool free_is_unseen;
};

/* A block that is gone. Without `known`, it was not being followed. */
struct release {
	bool known;
	bool temporary; /* freed before its thread allocated again */
	struct allocator_call by;
	uint64_t bytes, weight; /* as they were allocated */
	int64_t lifetime_ns;	/* negative where its end was not seen */
};

struct allocated {
	struct release replaced;
	struct release displaced; /* it had this address, so its free was missed */
	uint32_t resizes;	  /* of the block so far, this one included */
	bool followed;
};

struct holding {
	uint64_t blocks, bytes;
};

struct account_totals {
	uint64_t live_bytes, peak_bytes;
	uint64_t recent_peak_bytes; /* since account_tidy() */
	int64_t peak_ns;
	bool incomplete; /* a block was not followed, or its free was missed */
};

struct account;

struct account *account_new(struct account_budget *budget);
void account_free(struct account *account);

#define MAX_WEIGHT (1ULL << 40)

/*
 * A whole number that a block has room for, whose mean over all `chance` from 0 to 1 is `weight`.
 * That is from 1 to MAX_WEIGHT.
 */
uint64_t account_round_weight(double weight, double chance);

/* A sample counts `weight` times in all that is held. */
struct allocated account_allocate(struct account *account, const struct allocation *allocation);
struct release account_release(struct account *account, uint64_t address, int64_t time_ns);

/*
 * A thread begins to resize a block. That stays live, though others may get its address, until the
 * thread allocates with `previous` or calls account_not_resized().
 */
struct release account_resizing(struct account *account, int tid, uint64_t address);
/* The block stays as it was, unless `freed`. */
struct release account_not_resized(struct account *account, int tid, uint64_t address, bool freed,
				   int64_t time_ns);

/* Frees will be missed from now on, so no block is known to be live. The peak so far stays. */
void account_lose_track(struct account *account);

const struct account_totals *account_totals(const struct account *account);

/* Visits each thread and site that holds blocks now, or did at the peak. */
void account_each(struct account *account,
		  void (*visit)(void *context, struct allocator_call by, struct holding live,
				struct holding at_peak),
		  void *context);

/* Forgets threads and sites that hold nothing, and starts the recent peak anew. */
void account_tidy(struct account *account);
