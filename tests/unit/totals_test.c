/* Totals of rows whose sums are known by construction. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "analysis/steps.h"
#include "rows.h"

static struct totals *new_totals(void)
{
	struct totals *totals = totals_new();

	feed(totals, KIND_HEADER, "'recording':'a'");
	return totals;
}

static void touch(struct totals *totals, int region, long long bytes)
{
	feed(totals, KIND_FIRST_TOUCH,
	     "'key':1,'region':%d,'cpu_node':0,'page_node':1,'bytes':%lld", region, bytes);
}

static const struct region_total *top_region(const struct totals *totals)
{
	const struct entry **regions = tally_by_weight(&totals->placement.regions), *top = *regions;

	free(regions);
	return (const struct region_total *)top;
}

static void summarised_steps_count_but_partial_ones_do_not(void **state __attribute__((unused)))
{
	struct totals *totals = new_totals();
	double mean;

	feed(totals, KIND_STEP, "'boundary':'f','steps':1,'duration_ns':5000,'faults':2");
	feed(totals, KIND_STEP,
	     "'boundary':'f','steps':1,'duration_ns':99999,'partial':true,'faults':999");
	feed(totals, KIND_STEP,
	     "'boundary':'f','steps':9,'duration_ns':9270,'faults':28,'min_ns':1030,'max_ns':1030,"
	     "'histogram':[{'low_ns':1024,'high_ns':1152,'count':9}]");

	const struct step_total *steps = (const struct step_total *)totals->steps.entries;
	struct percentiles percentiles = durations_percentiles(&steps->durations);

	assert_int_equal(steps->complete, 10);
	assert_int_equal(steps->partial, 1);
	assert_true(steps->durations.approximate);
	assert_in_range(percentiles.p50_ns, 1030, 1030 + 1030 / 16);
	assert_int_equal(percentiles.max_ns, 5000);
	assert_true(step_mean(steps, COL_FAULTS, &mean));
	assert_float_equal(mean, 3, 0);
	assert_false(step_mean(steps, COL_IOCTLS, &mean));
	totals_free(totals);
}

static void regions_are_numbered_within_their_recording(void **state __attribute__((unused)))
{
	struct totals *totals = new_totals();

	touch(totals, 1, 100);
	feed(totals, KIND_HEADER, "'recording':'b'");
	touch(totals, 1, 30);
	feed(totals, KIND_HEADER, "'recording':'a'");
	touch(totals, 1, 5);
	assert_int_equal(top_region(totals)->entry.weight, 105);
	assert_int_equal(totals->placement.first_touch_bytes, 135);
	totals_free(totals);
}

static void a_region_keeps_its_totals_as_it_grows_and_moves(void **state __attribute__((unused)))
{
	struct totals *totals = new_totals();

	feed(totals, KIND_REGION, "'region':1,'start':'0x1000','end':'0x2000'");
	touch(totals, 1, 100);
	feed(totals, KIND_REGION, "'region':1,'start':'0x1000','end':'0x4000'");
	feed(totals, KIND_REGION, "'region':2,'start':'0x5000','end':'0x9000','moved_from':1");
	touch(totals, 1, 20);
	touch(totals, 2, 3);
	feed(totals, KIND_REGION, "'region':3,'start':'0xa000','end':'0xb000','moved_from':2");
	assert_int_equal(row_integer(&top_region(totals)->entry.row, COL_REGION), 2);
	assert_int_equal(entry_amount(&top_region(totals)->entry, COL_REMOTE_BYTES), 123);
	totals_free(totals);
}

static void resident_memory_adds_up_within_a_phase_only(void **state __attribute__((unused)))
{
	struct totals *totals = new_totals();

	feed(totals, KIND_RESIDENT, "'region':1,'phase':'attach','node':0,'bytes':10");
	feed(totals, KIND_RESIDENT, "'region':1,'phase':'end','node':0,'bytes':30");
	feed(totals, KIND_RESIDENT, "'other':true,'phase':'end','node':0,'bytes':4");
	assert_int_equal(
		entry_amount(placement_resident(&totals->placement, PHASE_ATTACH, 0), COL_BYTES),
		10);
	assert_int_equal(
		entry_amount(placement_resident(&totals->placement, PHASE_END, 0), COL_BYTES), 34);
	assert_int_equal(top_region(totals)->entry.weight, 30);
	totals_free(totals);
}

static void endless_small_regions_neither_grow_it_nor_push_out_a_large_one(void **state
									   __attribute__((unused)))
{
	struct totals *totals = new_totals();

	feed(totals, KIND_REGION, "'region':0,'name':'[heap]'");
	touch(totals, 0, MIB);
	for (int region = 1; region <= 30000; region++)
		touch(totals, region, 4096);
	assert_in_range(tally_count(&totals->placement.regions), 1, 8192);
	assert_true(totals_overview(totals).truncated);
	assert_string_equal(row_text(&top_region(totals)->entry.row, COL_NAME), "[heap]");
	assert_int_equal(totals->placement.first_touch_bytes, MIB + 30000LL * 4096);
	totals_free(totals);
}

static void long_names_group_by_their_last_byte(void **state __attribute__((unused)))
{
	struct tally tally = { TALLY_LABELS(COL_NAME, COL_API), .limit = 10 };
	static const char *const ends[] = { "a", "\xff", "a", "\\xff", "b" };
	char name[2000];
	struct row row;

	row_init(&row, KIND_LAUNCH);
	row_set_text(&row, COL_NAME, name);
	row_set_text(&row, COL_API, name);
	for (size_t i = 0; i < sizeof(ends) / sizeof(*ends); i++) {
		snprintf(name, sizeof(name), "%1500d%s", 0, ends[i]);
		tally_get(&tally, &row)->weight++;
	}

	const struct entry **entries = tally_by_label(&tally);

	/* A byte that is no UTF-8 is one with its spelling in a recording. */
	assert_int_equal(tally_count(&tally), 3);
	assert_int_equal(entries[0]->weight, 2);
	assert_int_equal(entries[1]->weight, 2);
	assert_int_equal(entries[2]->weight, 1);
	free(entries);
	tally_clear(&tally);
}

static void long_names_fill_a_table_sooner(void **state __attribute__((unused)))
{
	static char name[1 << 18];
	struct tally tally = { TALLY_LABELS(COL_NAME), .limit = 1024 };
	struct row row;

	memset(name, 'n', sizeof(name) - 1);
	row_init(&row, KIND_LAUNCH);
	row_set_text(&row, COL_NAME, name);
	for (size_t i = 0; i < 80; i++) {
		name[i] = 'x';
		tally_get(&tally, &row);
		assert_int_equal(tally.dropped > 0, i * sizeof(name) >= 16 * MIB);
		assert_true(tally_count(&tally) * sizeof(name) <= 16 * MIB);
	}
	tally_clear(&tally);
}

/* Numbers this far apart each take a page of their own. */
static void sites_beyond_their_memory_are_left_out(void **state __attribute__((unused)))
{
	struct site_table *sites = site_table_new();
	int64_t kept = 0;
	struct row row;

	row_init(&row, KIND_HEAP);
	do {
		assert_false(site_table_overflowed(sites));
		row_set_integer(&row, COL_SITE, kept * 64);
	} while (site_table_refer(sites, &row) && ++kept < 1000000);
	assert_true(site_table_overflowed(sites));
	assert_in_range(kept * 64, 4000000, 64 * MIB / sizeof(void *));
	site_table_free(sites);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(summarised_steps_count_but_partial_ones_do_not),
		cmocka_unit_test(long_names_group_by_their_last_byte),
		cmocka_unit_test(long_names_fill_a_table_sooner),
		cmocka_unit_test(sites_beyond_their_memory_are_left_out),
		cmocka_unit_test(regions_are_numbered_within_their_recording),
		cmocka_unit_test(a_region_keeps_its_totals_as_it_grows_and_moves),
		cmocka_unit_test(resident_memory_adds_up_within_a_phase_only),
		cmocka_unit_test(endless_small_regions_neither_grow_it_nor_push_out_a_large_one),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
