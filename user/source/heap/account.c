/* Follows one process's blocks, and each thread's and site's share of them. */
#include "source/heap/account.h"

#include <stdlib.h>

#include "model/alloc.h"
#include "model/table.h"
#include "source/heap/block_table.h"

#define RESERVED_FROM_BYTES 4096
#define SHARE_COST 2	 /* in blocks, which is about the memory that it takes */
#define WEIGHT_DIGITS 11 /* of its 16 bits; the others say how far they are shifted */

struct thread {
	int tid;
	size_t shares;
	uint64_t latest; /* the block that it allocated last */
	struct block resizing;
	UT_hash_handle hh;
};

/*
 * What one thread holds from one site. If a peak has passed since it last changed, it held then
 * what it holds now; so a new peak need not visit it.
 */
struct share {
	struct allocator_call by;
	struct thread *thread;
	struct holding live, at_peak;
	uint64_t followed; /* blocks in the table */
	uint64_t peaks_seen;
	UT_hash_handle hh;
};

struct account {
	struct account_budget *budget;
	struct account_totals totals;
	uint64_t peaks;
	struct block_table blocks;
	struct share *shares;
	struct thread *threads;
};

static struct thread *find_thread(const struct account *account, int tid)
{
	struct thread *thread;

	HASH_FIND(hh, account->threads, &tid, sizeof(tid), thread);
	return thread;
}

static struct thread *thread_for(struct account *account, int tid)
{
	struct thread *thread = find_thread(account, tid);

	if (!thread) {
		thread = alloc_zeroed(1, sizeof(*thread));
		thread->tid = tid;
		HASH_ADD(hh, account->threads, tid, sizeof(tid), thread);
	}
	return thread;
}

static struct share *share_for(struct account *account, struct thread *thread,
			       struct allocator_call by)
{
	struct share *share;

	HASH_FIND(hh, account->shares, &by, sizeof(by), share);
	if (share)
		return share;
	share = alloc_zeroed(1, sizeof(*share));
	share->by = by;
	share->thread = thread;
	thread->shares++;
	account->budget->left -= SHARE_COST;
	HASH_ADD(hh, account->shares, by, sizeof(by), share);
	return share;
}

static unsigned int shift_of(uint64_t weight)
{
	return weight >> WEIGHT_DIGITS ? 64 - __builtin_clzll(weight) - WEIGHT_DIGITS : 0;
}

uint64_t account_round_weight(double weight, double chance)
{
	unsigned int shift = shift_of((uint64_t)weight);

	return (uint64_t)(weight / (double)(1ULL << shift) + chance) << shift;
}

static uint16_t pack_weight(uint64_t weight)
{
	return (uint16_t)(shift_of(weight) << WEIGHT_DIGITS | weight >> shift_of(weight));
}

static uint64_t weight_of(const struct block *block)
{
	uint64_t packed = block->resizes;

	return block->is_sample ? packed % (1 << WEIGHT_DIGITS) << (packed >> WEIGHT_DIGITS) : 1;
}

static void catch_up(const struct account *account, struct share *share)
{
	if (share->peaks_seen != account->peaks)
		share->at_peak = share->live;
	share->peaks_seen = account->peaks;
}

static void hold(struct account *account, const struct block *block)
{
	struct account_totals *totals = &account->totals;
	uint64_t weight = weight_of(block), bytes = weight * block->bytes;

	catch_up(account, block->share);
	block->share->live.blocks += weight;
	block->share->live.bytes += bytes;
	block->share->followed++;
	account->budget->left--;
	totals->live_bytes += bytes;
	if (totals->live_bytes > totals->recent_peak_bytes)
		totals->recent_peak_bytes = totals->live_bytes;
	if (totals->live_bytes > totals->peak_bytes) {
		totals->peak_bytes = totals->live_bytes;
		totals->peak_ns = block->born_ns;
		account->peaks++;
	}
}

static struct release let_go(struct account *account, struct block block, int64_t time_ns)
{
	if (!block.address)
		return (struct release){ 0 };

	uint64_t weight = weight_of(&block), bytes = weight * block.bytes;

	catch_up(account, block.share);
	block.share->live.blocks -= weight;
	block.share->live.bytes -= bytes;
	block.share->followed--;
	account->budget->left++;
	account->totals.live_bytes -= bytes;
	return (struct release){
		.known = true,
		.by = block.share->by,
		.bytes = block.bytes,
		.weight = block.is_sample ? weight : 0,
		.lifetime_ns = time_ns > block.born_ns ? time_ns - block.born_ns : 0,
	};
}

static struct release let_go_unseen(struct account *account, struct block block)
{
	struct release release = let_go(account, block, 0);

	account->totals.incomplete |= release.known;
	release.lifetime_ns = -1;
	return release;
}

static struct release let_go_freed(struct account *account, struct block block, int64_t time_ns)
{
	struct release release = let_go(account, block, time_ns);

	release.temporary = release.known && block.share->thread->latest == block.address;
	return release;
}

static struct block take_resizing(struct thread *thread, uint64_t address)
{
	struct block block = { 0 };

	if (thread && thread->resizing.address == address) {
		block = thread->resizing;
		thread->resizing = (struct block){ 0 };
	}
	return block;
}

static bool has_room(const struct account_budget *budget, uint64_t bytes)
{
	return budget->left > (bytes >= RESERVED_FROM_BYTES ? 0 : budget->reserve);
}

struct allocated account_allocate(struct account *account, const struct allocation *allocation)
{
	struct thread *thread = thread_for(account, allocation->by.tid);
	struct block previous = take_resizing(thread, allocation->previous);
	struct allocated result = {
		.resizes = allocation->previous
				   ? previous.resizes + (previous.resizes < MAX_RESIZES)
				   : 0,
		.replaced = let_go(account, previous, allocation->time_ns),
	};

	result.displaced =
		let_go_unseen(account, block_table_take(&account->blocks, allocation->address));
	result.followed =
		!allocation->free_is_unseen && has_room(account->budget, allocation->bytes);
	account->totals.incomplete |= !result.followed;
	thread->latest = allocation->address;
	if (!result.followed)
		return result;

	struct block block = {
		.address = allocation->address,
		.bytes = allocation->bytes,
		.is_sample = allocation->weight != 0,
		.resizes = allocation->weight ? pack_weight(allocation->weight) : result.resizes,
		.born_ns = allocation->time_ns,
		.share = share_for(account, thread, allocation->by),
	};

	block_table_add(&account->blocks, &block);
	hold(account, &block);
	return result;
}

struct release account_release(struct account *account, uint64_t address, int64_t time_ns)
{
	return let_go_freed(account, block_table_take(&account->blocks, address), time_ns);
}

struct release account_resizing(struct account *account, int tid, uint64_t address)
{
	struct thread *thread = thread_for(account, tid);
	struct release unfinished = let_go_unseen(account, thread->resizing);

	thread->resizing = block_table_take(&account->blocks, address);
	return unfinished;
}

struct release account_not_resized(struct account *account, int tid, uint64_t address, bool freed,
				   int64_t time_ns)
{
	struct block block = take_resizing(find_thread(account, tid), address);

	if (freed || !block.address)
		return let_go_freed(account, block, time_ns);

	struct release displaced =
		let_go_unseen(account, block_table_take(&account->blocks, address));

	block_table_add(&account->blocks, &block);
	return displaced;
}

void account_lose_track(struct account *account)
{
	for (struct share *share = account->shares; share; share = share->hh.next) {
		catch_up(account, share);
		account->budget->left += (int64_t)share->followed;
		share->followed = 0;
		share->live = (struct holding){ 0 };
	}
	for (struct thread *thread = account->threads; thread; thread = thread->hh.next)
		thread->resizing = (struct block){ 0 };
	block_table_clear(&account->blocks);
	account->blocks = (struct block_table){ 0 };
	account->totals.live_bytes = 0;
	account->totals.incomplete = true;
}

const struct account_totals *account_totals(const struct account *account)
{
	return &account->totals;
}

void account_each(struct account *account,
		  void (*visit)(void *context, struct allocator_call by, struct holding live,
				struct holding at_peak),
		  void *context)
{
	for (struct share *share = account->shares; share; share = share->hh.next) {
		catch_up(account, share);
		if (share->live.blocks || share->at_peak.blocks)
			visit(context, share->by, share->live, share->at_peak);
	}
}

static void forget(struct account *account, bool all)
{
	struct share *share, *next_share;
	struct thread *thread, *next_thread;

	HASH_ITER(hh, account->shares, share, next_share) {
		catch_up(account, share);
		if (!all && (share->live.blocks || share->at_peak.blocks))
			continue;
		account->budget->left += SHARE_COST + (int64_t)share->followed;
		share->thread->shares--;
		HASH_REMOVE(account->shares, share);
		free(share);
	}
	HASH_ITER(hh, account->threads, thread, next_thread) {
		if (!all && (thread->shares || thread->resizing.address))
			continue;
		HASH_REMOVE(account->threads, thread);
		free(thread);
	}
}

void account_tidy(struct account *account)
{
	forget(account, false);
	account->totals.recent_peak_bytes = account->totals.live_bytes;
}

struct account *account_new(struct account_budget *budget)
{
	struct account *account = alloc_zeroed(1, sizeof(*account));

	account->budget = budget;
	return account;
}

void account_free(struct account *account)
{
	if (!account)
		return;
	forget(account, true);
	block_table_clear(&account->blocks);
	free(account);
}
