/* The table of regions, against a model that keeps the owner of every page at every date. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

#include "seed.h"
#include "source/memory/blocks.h"

#define PAGE 4096ULL
#define BASE (1ULL << 32)
#define PAGES 64
#define DATES 400

static uint64_t at(unsigned int page)
{
	return BASE + page * PAGE;
}

static struct region *find(struct regions *regions, unsigned int page, uint64_t clock)
{
	uint64_t end;

	return regions_find(regions, at(page), clock, &end);
}

static void map(struct regions *regions, unsigned int first, unsigned int end, const char *name,
		uint64_t clock)
{
	regions_map(regions, &(struct area){ .start = at(first), .end = at(end), .name = name },
		    clock);
}

/* The model names each mapping after the date of its call; 0 is no mapping. */
static int owners[DATES][PAGES];

/* A call begins at the tick before. */
static uint64_t clock_of(int date)
{
	return 2 * (uint64_t)date;
}

static unsigned int below(unsigned int *seed, unsigned int limit)
{
	return (unsigned int)rand_r(seed) % limit;
}

static void own(int date, unsigned int first, unsigned int end, int owner)
{
	for (unsigned int page = first; page < end; page++)
		owners[date][page] = owner;
}

static int owner_of(const struct region *region)
{
	return region ? (int)strtol(region->name, NULL, 10) : 0;
}

/* As the kernel allows it: of one mapping's pages, in place over a hole or to other addresses. */
static void play_remap(struct regions *regions, int date, unsigned int first, unsigned int end,
		       unsigned int *seed)
{
	const int *before = owners[date - 1];
	unsigned int old_first = below(seed, 2) ? first : below(seed, PAGES), old_end = old_first;
	int owner = before[old_first];

	do
		old_end++;
	while (old_end < PAGES && before[old_end] == owner && below(seed, 8));
	if (!owner || (old_first != first && old_first < end && first < old_end))
		return;
	for (unsigned int page = old_end; old_first == first && page < end; page++)
		if (before[page])
			return;

	struct mapping_record call = { .entry_clock = clock_of(date) - 1,
				       .exit_clock = clock_of(date),
				       .old_start = at(old_first),
				       .old_end = at(old_end),
				       .start = at(first),
				       .end = at(end) };

	own(date, old_first, old_end, 0);
	own(date, first, end, owner);
	assert_true(regions_remap(regions, &call, (struct site_label){ 0 }));
}

static void play_call(struct regions *regions, int date, unsigned int *seed)
{
	unsigned int first = below(seed, PAGES), call = below(seed, 4);
	unsigned int end = first + 1 + below(seed, PAGES - first) / (1 + below(seed, 4));
	char name[16];

	memcpy(owners[date], owners[date - 1], sizeof(owners[date]));
	if (call == 0) {
		play_remap(regions, date, first, end, seed);
	} else if (call == 1) {
		own(date, first, end, 0);
		regions_unmap(regions, at(first), at(end), clock_of(date));
	} else {
		snprintf(name, sizeof(name), "%d", date);
		own(date, first, end, date);
		map(regions, first, end, name, clock_of(date));
	}
}

static void assert_as_at(struct regions *regions, uint64_t clock, int date)
{
	for (unsigned int page = 0; page < PAGES; page++) {
		uint64_t end;
		int owner = owner_of(regions_find(regions, at(page), clock, &end));

		assert_true(end > at(page));
		for (unsigned int same = page; same < PAGES && at(same) < end; same++)
			assert_int_equal(owner, owners[date][same]);
	}
}

static void note_piece(void *pages, struct region *region, uint64_t start, uint64_t end)
{
	for (; start < end; start += PAGE)
		((int *)pages)[(start - BASE) / PAGE] += owner_of(region);
}

static void play_job(unsigned int *seed)
{
	struct regions *regions = regions_new(1, 1), *child = regions_new(2, 2);
	int fork_date = (int)below(seed, DATES), visited[PAGES] = { 0 };

	for (int date = 1; date < DATES; date++)
		play_call(regions, date, seed);
	for (int date = 0; date < DATES; date++)
		assert_as_at(regions, clock_of(date), date);
	regions_visit(regions, note_piece, visited);
	assert_memory_equal(visited, owners[DATES - 1], sizeof(visited));
	regions_inherit(child, regions, clock_of(fork_date), 0, UINT64_MAX);
	regions_free(regions);
	assert_as_at(child, 0, fork_date);
	regions_free(child);
}

static void every_page_at_every_date(void **state)
{
	unsigned int seed = test_seed();

	(void)state;
	for (int job = 0; job < 50; job++)
		play_job(&seed);
}

static void late_munmap_spares_a_newer_mapping(void **state)
{
	struct regions *regions = regions_new(1, 1);

	(void)state;
	map(regions, 0, 4, "old", 1);
	map(regions, 0, 4, "new", 3);
	regions_unmap(regions, at(0), at(4), 2);
	assert_string_equal(find(regions, 1, 1)->name, "old");
	assert_string_equal(find(regions, 1, 4)->name, "new");
	regions_free(regions);
}

static void populated_pages_find_the_mapping_that_follows(void **state)
{
	struct regions *regions = regions_new(1, 1);
	uint64_t end;

	(void)state;
	map(regions, 0, 4, "before", 1);
	assert_null(regions_find_next(regions, at(0), 2, &end));
	map(regions, 0, 4, "populated", 3);
	map(regions, 0, 4, "after", 5);
	assert_string_equal(regions_find_next(regions, at(0), 2, &end)->name, "populated");
	regions_free(regions);
}

static void remap_grows_in_place_or_moves(void **state)
{
	struct regions *regions = regions_new(1, 1);
	struct mapping_record grow = { .entry_clock = 2,
				       .exit_clock = 3,
				       .old_start = at(0),
				       .old_end = at(2),
				       .start = at(0),
				       .end = at(4) };
	struct mapping_record move = { .entry_clock = 4,
				       .exit_clock = 5,
				       .old_start = at(0),
				       .old_end = at(4),
				       .start = at(10),
				       .end = at(20) };

	(void)state;
	map(regions, 0, 2, "buffer", 1);
	assert_true(regions_remap(regions, &grow, (struct site_label){ 0 }));
	assert_true(regions_remap(regions, &move, (struct site_label){ 0 }));

	struct region *first = find(regions, 0, 1), *moved = find(regions, 19, 5);

	assert_ptr_equal(find(regions, 3, 3), first);
	assert_null(find(regions, 3, 1));
	assert_null(find(regions, 0, 5));
	assert_int_equal(first->end, at(4));
	assert_ptr_equal(moved->moved_from, first);
	assert_string_equal(moved->name, "buffer");
	move.entry_clock = 6;
	assert_false(regions_remap(regions, &move, (struct site_label){ 0 }));
	regions_free(regions);
}

static void child_has_its_own_copy_of_a_split_region(void **state)
{
	struct regions *parent = regions_new(1, 10), *child = regions_new(2, 20);

	(void)state;
	map(parent, 0, 8, "split", 1);
	regions_unmap(parent, at(3), at(5), 2);
	map(parent, 0, 8, "after the fork", 3);
	regions_inherit(child, parent, 2, at(0), at(1));
	assert_null(find(child, 7, 0));
	regions_inherit(child, parent, 2, 0, UINT64_MAX);
	regions_free(parent);
	assert_ptr_equal(find(child, 0, 0), find(child, 7, 0));
	assert_int_equal(find(child, 0, 0)->pid, 20);
	assert_string_equal(find(child, 0, 0)->name, "split");
	assert_null(find(child, 4, 0));
	regions_free(child);
}

static void count_piece(void *context, struct region *region, uint64_t start, uint64_t end)
{
	(void)region;
	(void)start;
	(void)end;
	++*(size_t *)context;
}

static size_t pieces_of(const struct regions *regions)
{
	size_t count = 0;

	regions_visit(regions, count_piece, &count);
	return count;
}

static void child_copies_only_what_its_calls_touch(void **state)
{
	struct regions *parent = regions_new(1, 10), *child = regions_new(2, 20);
	struct mapping_record unmap = { .op = OP_MUNMAP, .old_start = at(8), .old_end = at(9) };
	struct mapping_record grow = { .op = OP_BRK, .old_start = at(4) - 16, .old_end = at(6) };

	(void)state;
	regions_move_break(parent, at(0), at(4), 0, 1);
	for (unsigned int i = 0; i < 1000; i++)
		map(parent, 8 + 2 * i, 10 + 2 * i, "many", 1);
	regions_inherit_for(child, parent, 1, &unmap);
	regions_unmap(child, at(8), at(9), 1);
	regions_inherit_for(child, parent, 1, &grow);
	regions_move_break(child, at(4), at(6), 2, 3);
	assert_int_equal(pieces_of(child), 3);
	assert_ptr_equal(find(child, 0, 3), find(child, 5, 3));

	regions_inherit(child, parent, 1, 0, UINT64_MAX);
	assert_int_equal(pieces_of(child), 1002);
	assert_null(find(child, 8, 3));
	assert_ptr_equal(find(child, 8, 0), find(child, 9, 3));
	regions_free(child);
	regions_free(parent);
}

/* Against a twin that copied everything at the fork, while the parent goes on. */
static void play_family(unsigned int *seed)
{
	struct regions *parent = regions_new(1, 1), *child = regions_new(2, 2),
		       *twin = regions_new(3, 3);
	const int fork_date = DATES - 20;
	uint64_t forked = clock_of(fork_date), clock = 0;

	for (int date = 1; date <= fork_date; date++)
		play_call(parent, date, seed);
	regions_inherit(twin, parent, forked, 0, UINT64_MAX);
	for (int date = fork_date + 1; date < DATES; date++) {
		unsigned int first = below(seed, PAGES - 4), end = first + 1 + below(seed, 4);
		struct mapping_record call = { .op = below(seed, 2) ? OP_MMAP : OP_MUNMAP };

		play_call(parent, date, seed);
		*(call.op == OP_MMAP ? &call.start : &call.old_start) = at(first);
		*(call.op == OP_MMAP ? &call.end : &call.old_end) = at(end);
		regions_inherit_for(child, parent, forked, &call);
		clock++;
		if (call.op == OP_MMAP) {
			map(child, first, end, "-1", clock);
			map(twin, first, end, "-1", clock);
		} else {
			regions_unmap(child, at(first), at(end), clock);
			regions_unmap(twin, at(first), at(end), clock);
		}
	}
	regions_inherit(child, parent, forked, 0, UINT64_MAX);
	for (uint64_t date = 0; date <= clock; date++)
		for (unsigned int page = 0; page < PAGES; page++)
			assert_int_equal(owner_of(find(child, page, date)),
					 owner_of(find(twin, page, date)));
	regions_free(parent);
	regions_free(child);
	regions_free(twin);
}

static void child_that_copies_late_has_the_same_regions(void **state)
{
	unsigned int seed = test_seed();

	(void)state;
	for (int family = 0; family < 50; family++)
		play_family(&seed);
}

static void heap_and_stack_stay_one_region_each(void **state)
{
	struct regions *regions = regions_new(1, 1);

	(void)state;
	regions_fill(regions, &(struct area){ .start = at(60), .end = at(64), .name = STACK_NAME });
	regions_move_break(regions, at(0), at(4), 1, 2);
	regions_move_break(regions, at(4), at(0), 3, 4);
	regions_move_break(regions, at(0), at(8), 5, 6);
	assert_ptr_equal(find(regions, 1, 2), find(regions, 7, 6));
	assert_string_equal(find(regions, 7, 6)->name, HEAP_NAME);
	assert_string_equal(find(regions, 50, 6)->name, STACK_NAME);
	assert_int_equal(find(regions, 63, 6)->start, at(50));
	regions_free(regions);
}

static void past_is_kept_for_two_sweeps(void **state)
{
	struct regions *regions = regions_new(1, 1);

	(void)state;
	map(regions, 0, 1, "brief", 1);
	regions_unmap(regions, at(0), at(1), 2);
	regions_age(regions);
	regions_age(regions);
	assert_non_null(find(regions, 0, 1));
	regions_age(regions);
	assert_null(find(regions, 0, 1));
	regions_free(regions);
}

static struct site_label site(uint32_t number)
{
	return (struct site_label){ .number = number };
}

static void block_has_its_whole_pages_while_it_lives(void **state)
{
	struct regions *regions = regions_new(1, 1), *child = regions_new(2, 2);

	(void)state;
	regions_move_break(regions, at(0), at(60), 1, 2);

	struct region *heap = find(regions, 0, 2);

	blocks_add(regions, at(3) + 16, 40 * PAGE, site(7), 4);
	regions_inherit(child, regions, 4, 0, UINT64_MAX);
	blocks_remove(regions, at(3) + 16, 40 * PAGE, 6);
	blocks_add(regions, at(3) + 16, 35 * PAGE, site(8), 8);
	assert_ptr_equal(find(regions, 4, 3), heap);
	assert_ptr_equal(find(regions, 3, 5), heap);
	assert_int_equal(find(regions, 4, 5)->site.number, 7);
	assert_int_equal(find(regions, 42, 5)->site.number, 7);
	assert_ptr_equal(find(regions, 43, 5), heap);
	assert_ptr_equal(find(regions, 4, 7), heap);
	assert_int_equal(find(regions, 4, 9)->site.number, 8);
	assert_ptr_equal(find(regions, 42, 9), heap);
	blocks_remove_all(regions, 10);
	assert_ptr_equal(find(regions, 4, 10), heap);

	assert_int_equal(find(child, 4, 1)->site.number, 7);
	blocks_remove(child, at(3) + 16, 40 * PAGE, 2);
	assert_ptr_equal(find(child, 4, 2), find(child, 0, 2));
	regions_free(child);
	regions_free(regions);
}

static void first_block_that_fills_a_mapping_is_that_region(void **state)
{
	struct regions *regions = regions_new(1, 1);

	(void)state;
	map(regions, 0, 41, NULL, 1);

	struct region *mapping = find(regions, 0, 1);

	blocks_add(regions, at(0) + 16, 40 * PAGE, site(7), 2);
	assert_ptr_equal(find(regions, 5, 2), mapping);
	blocks_remove(regions, at(0) + 16, 40 * PAGE, 3);
	blocks_add(regions, at(0) + 16, 40 * PAGE, site(8), 4);
	assert_int_equal(mapping->site.number, 7);
	assert_int_equal(find(regions, 5, 4)->site.number, 8);
	regions_free(regions);
}

static void stack_is_named_for_each_thread_that_gets_it(void **state)
{
	struct regions *regions = regions_new(1, 1);

	(void)state;
	map(regions, 0, 60, NULL, 1);
	blocks_name_stack(regions, 10, at(8), at(9), 2);
	assert_null(find(regions, 8, 2)->name);
	blocks_name_stack(regions, 11, at(58), at(59), 3);
	blocks_name_stack(regions, 12, at(58), at(59), 5);
	assert_string_equal(find(regions, 8, 4)->name, "[stack of thread 11]");
	assert_string_equal(find(regions, 8, 5)->name, "[stack of thread 12]");
	regions_free(regions);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_page_at_every_date),
		cmocka_unit_test(late_munmap_spares_a_newer_mapping),
		cmocka_unit_test(populated_pages_find_the_mapping_that_follows),
		cmocka_unit_test(remap_grows_in_place_or_moves),
		cmocka_unit_test(child_has_its_own_copy_of_a_split_region),
		cmocka_unit_test(child_copies_only_what_its_calls_touch),
		cmocka_unit_test(child_that_copies_late_has_the_same_regions),
		cmocka_unit_test(heap_and_stack_stay_one_region_each),
		cmocka_unit_test(past_is_kept_for_two_sweeps),
		cmocka_unit_test(block_has_its_whole_pages_while_it_lives),
		cmocka_unit_test(first_block_that_fills_a_mapping_is_that_region),
		cmocka_unit_test(stack_is_named_for_each_thread_that_gets_it),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
