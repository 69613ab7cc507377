/* The accounting of blocks, against a plain model that takes a snapshot at each peak. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

#include "source/heap/account.h"

#define SITES 7
#define ADDRESSES 3000

struct holdings {
	struct holding live[SITES], at_peak[SITES];
};

static void keep(void *context, struct allocator_call by, struct holding live,
		 struct holding at_peak)
{
	struct holdings *holdings = context;

	holdings->live[by.site.number] = live;
	holdings->at_peak[by.site.number] = at_peak;
}

static struct allocated allocate(struct account *account, int tid, uint64_t address, uint64_t bytes,
				 uint64_t previous)
{
	return account_allocate(account, &(struct allocation){ .by.tid = tid,
							       .address = address,
							       .bytes = bytes,
							       .previous = previous,
							       .time_ns = 100 });
}

static void shares_of_the_peak_equal_a_snapshot(void **state)
{
	struct account_budget budget = { .left = 1 << 20 };
	struct account *account = account_new(&budget);
	static struct allocation blocks[ADDRESSES];
	struct holdings model = { 0 };
	uint64_t live = 0, peak = 0;
	unsigned int seed = 1;

	(void)state;
	for (int i = 0; i < 200000; i++) {
		size_t place = (size_t)rand_r(&seed) % ADDRESSES;
		struct allocation *block = &blocks[place];
		bool is_draining = i / 20000 % 2;

		if (block->address) {
			assert_int_equal(account_release(account, block->address, i).lifetime_ns,
					 i - block->time_ns);
			model.live[block->by.site.number].blocks--;
			model.live[block->by.site.number].bytes -= block->bytes;
			live -= block->bytes;
			block->address = 0;
		} else if (!is_draining) {
			*block = (struct allocation){
				.by = { 1, { (uint32_t)rand_r(&seed) % SITES, 0 } },
				.address = 16 * (place + 1),
				.bytes = (uint64_t)rand_r(&seed) % 500,
				.time_ns = i
			};
			account_allocate(account, block);
			model.live[block->by.site.number].blocks++;
			model.live[block->by.site.number].bytes += block->bytes;
			live += block->bytes;
		}
		if (live > peak) {
			peak = live;
			memcpy(model.at_peak, model.live, sizeof(model.live));
		}
		if (i % 4999)
			continue;

		struct holdings got = { 0 };

		account_tidy(account);
		account_each(account, keep, &got);
		assert_memory_equal(&got, &model, sizeof(got));
		assert_int_equal(account_totals(account)->peak_bytes, peak);
	}
	assert_false(account_totals(account)->incomplete);
	account_free(account);
	assert_int_equal(budget.left, 1 << 20);
}

static void another_thread_gets_the_address_during_a_realloc(void **state)
{
	struct account *account = account_new(&(struct account_budget){ .left = 100 });

	(void)state;
	allocate(account, 1, 0x100, 10, 0);
	account_resizing(account, 1, 0x100);
	assert_false(allocate(account, 2, 0x100, 200, 0).displaced.known);
	account_tidy(account);

	struct allocated grown = allocate(account, 1, 0x900, 3000, 0x100);

	assert_int_equal(grown.replaced.bytes, 10);
	assert_int_equal(grown.resizes, 1);
	assert_int_equal(account_totals(account)->live_bytes, 3200);
	assert_int_equal(account_release(account, 0x100, 150).by.tid, 2);
	account_free(account);
}

static void a_failed_realloc_keeps_its_block(void **state)
{
	struct account *account = account_new(&(struct account_budget){ .left = 100 });

	(void)state;
	allocate(account, 1, 0x100, 10, 0);
	account_resizing(account, 2, 0x100);
	assert_false(account_not_resized(account, 2, 0x100, false, 120).known);
	assert_int_equal(account_release(account, 0x100, 150).lifetime_ns, 50);
	assert_false(account_release(account, 0x100, 160).known);
	account_free(account);
}

static void only_its_own_thread_ends_a_temporary(void **state)
{
	struct account *account = account_new(&(struct account_budget){ .left = 100 });

	(void)state;
	allocate(account, 1, 0x100, 1, 0);
	allocate(account, 1, 0x200, 1, 0);
	allocate(account, 2, 0x300, 1, 0);
	assert_true(account_release(account, 0x200, 150).temporary);
	assert_false(account_release(account, 0x100, 150).temporary);
	account_free(account);
}

static void a_reused_address_reveals_a_missed_free(void **state)
{
	struct account *account = account_new(&(struct account_budget){ .left = 100 });

	(void)state;
	allocate(account, 1, 0x100, 10, 0);

	struct release missed = allocate(account, 1, 0x100, 7, 0).displaced;

	assert_true(missed.known && missed.bytes == 10 && missed.lifetime_ns < 0);
	assert_int_equal(account_totals(account)->live_bytes, 7);
	assert_true(account_totals(account)->incomplete);
	account_free(account);
}

static void the_last_of_the_budget_is_for_large_blocks(void **state)
{
	struct account_budget budget = { .left = 40, .reserve = 10 };
	struct account *account = account_new(&budget);
	int small = 0, large = 0;

	(void)state;
	for (uint64_t i = 1; i <= 100; i++)
		small += allocate(account, 1, i, 8, 0).followed;
	for (uint64_t i = 101; i <= 200; i++)
		large += allocate(account, 1, i, 1 << 20, 0).followed;
	assert_in_range(small, 25, 30);
	assert_int_equal(large, 10);
	account_free(account);
	assert_int_equal(budget.left, 40);
}

static void a_rounded_weight_is_unbiased_and_comes_back_whole(void **state)
{
	static const double weights[] = { 1, 1.25, 2047.5, 4095.75, 123456.5, MAX_WEIGHT };
	struct account_budget budget = { .left = 10 };
	struct account *account = account_new(&budget);

	(void)state;
	for (size_t i = 0; i < sizeof(weights) / sizeof(*weights); i++) {
		uint64_t sum = 0;

		for (int chance = 0; chance < 1024; chance++) {
			uint64_t weight = account_round_weight(weights[i], chance / 1024.0);

			account_allocate(account, &(struct allocation){ .address = 16,
									.bytes = 3,
									.weight = weight });
			assert_int_equal(account_totals(account)->live_bytes, 3 * weight);
			assert_int_equal(account_release(account, 16, 0).weight, weight);
			sum += weight;
		}
		assert_int_equal(sum, (uint64_t)(weights[i] * 1024));
	}
	account_allocate(account, &(struct allocation){ .address = 16, .weight = 1000 });
	account_free(account);
	assert_int_equal(budget.left, 10);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(shares_of_the_peak_equal_a_snapshot),
		cmocka_unit_test(another_thread_gets_the_address_during_a_realloc),
		cmocka_unit_test(a_rounded_weight_is_unbiased_and_comes_back_whole),
		cmocka_unit_test(a_failed_realloc_keeps_its_block),
		cmocka_unit_test(only_its_own_thread_ends_a_temporary),
		cmocka_unit_test(a_reused_address_reveals_a_missed_free),
		cmocka_unit_test(the_last_of_the_budget_is_for_large_blocks),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
