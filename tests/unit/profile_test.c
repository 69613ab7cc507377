/* Stacks, the profile and what is made of them, where order, size or overflow matter. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "analysis/findings.h"
#include "analysis/footprints.h"
#include "analysis/top_sites.h"
#include "one_finding.h"
#include "rows.h"

static struct totals *new_recording(void)
{
	struct totals *totals = totals_new();

	feed(totals, KIND_HEADER, "'recording':'a'");
	return totals;
}

static void define_site(struct totals *totals, int site, int line, int caller)
{
	feed(totals, KIND_SITE,
	     "'site':%d,'frame':0,'frames':[{'function':'f','file':'a.c','line':%d},"
	     "{'function':'main','file':'a.c','line':%d}]",
	     site, line, caller);
}

static void sample(struct totals *totals, int site, int tid, int cpu_ns)
{
	feed(totals, KIND_CPU_SAMPLE, "'pid':1,'key':1,'tid':%d,'site':%d,'cpu_ns':%d", tid, site,
	     cpu_ns);
}

static void a_number_means_a_stack_only_in_its_recording(void **state __attribute__((unused)))
{
	struct totals *totals = new_recording();

	sample(totals, 1, 1, 5);
	feed(totals, KIND_HEADER, "'recording':'b'");
	define_site(totals, 1, 20, 1);
	sample(totals, 1, 1, 7);
	assert_int_equal(profile_coverage(&totals->profile, MEASURE_CPU).without_site, 5);

	/* The next file of the first recording. */
	feed(totals, KIND_HEADER, "'recording':'a'");
	define_site(totals, 1, 10, 1);

	struct top_sites top = top_sites_of(&totals->profile, MEASURE_CPU, 9);

	assert_int_equal(top.count, 2);
	assert_int_equal(top.items[1].label->line, 10);
	assert_int_equal(top.items[1].amount, 5);
	free(top.items);
	totals_free(totals);
}

static void many_ranks_fit_a_small_table_and_lose_only_labels(void **state __attribute__((unused)))
{
	struct totals *totals = totals_new();

	totals->profile.limit = 64;
	for (int rank = 0; rank < 1024; rank++) {
		feed(totals, KIND_HEADER, "'recording':'%d'", rank);
		for (int line = 1; line <= 8; line++)
			sample(totals, rank + line, 1, line);
		for (int line = 1; line <= 8; line++)
			define_site(totals, rank + line, line, 99);
		assert_in_range(totals->profile.samples.count, 1, 64);
	}

	struct top_sites top = top_sites_of(&totals->profile, MEASURE_CPU, 1);

	assert_int_equal(top.all, 8);
	assert_int_equal(top.items->amount, 8 * 1024);
	assert_int_equal(top.items->stacks, 1);
	assert_int_equal(top.items->threads, 0);
	assert_int_equal(top.coverage.without_site, 0);
	free(top.items);
	totals_free(totals);
}

static void stacks_beyond_the_limit_count_as_having_no_site(void **state __attribute__((unused)))
{
	struct totals *totals = new_recording();

	totals->profile.limit = 64;
	for (int site = 1; site <= 1000; site++) {
		define_site(totals, site, site, 1);
		sample(totals, site, 1, 1);
	}
	assert_int_equal(totals->profile.samples.count, 64 + 1);
	assert_int_equal(totals->profile.refused, 1000 - 64);
	assert_int_equal(profile_coverage(&totals->profile, MEASURE_CPU).without_site, 1000 - 64);
	totals_free(totals);
}

static void sums_stop_at_the_largest_integer(void **state __attribute__((unused)))
{
	struct totals *totals = new_recording();

	for (int i = 0; i < 3; i++)
		feed(totals, KIND_HEAP, "'bytes':9223372036854775807");
	assert_int_equal(totals->profile.total.values[MEASURE_HEAP_BYTES], INT64_MAX);
	totals_free(totals);
}

static void touch(struct totals *totals, int region, int site, int tid, long long bytes)
{
	feed(totals, KIND_FIRST_TOUCH,
	     "'key':1,'region':%d,'site':%d,'tid':%d,'cpu_node':0,'page_node':0,'bytes':%lld",
	     region, site, tid, bytes);
}

static const struct region_total *largest_region(const struct totals *totals)
{
	const struct entry **regions = tally_by_weight(&totals->placement.regions);
	const struct entry *largest = *regions;

	free(regions);
	return (const struct region_total *)largest;
}

static void a_moved_region_keeps_its_largest_line_among_many(void **state __attribute__((unused)))
{
	struct totals *totals = new_recording();

	feed(totals, KIND_REGION, "'key':1,'region':1,'start':'0x1000','end':'0x2000'");
	for (int site = 1; site <= 200; site++) {
		define_site(totals, site, site % 2 ? 1000 : site, site);
		touch(totals, 1, site, site, site % 2 ? 10 : 1);
	}
	feed(totals, KIND_REGION,
	     "'key':1,'region':2,'start':'0x8000','end':'0xa000','moved_from':1");

	struct region_lines lines = region_lines_ranked(&largest_region(totals)->touches, false);

	assert_int_equal(lines.amount, 1100);
	assert_int_equal(lines.count, REGION_LINES_KEPT);
	assert_int_equal(site_of(lines.items->ref)->label->line, 1000);
	assert_int_equal(lines.items->amount, 1000);
	assert_true(lines.items->more_threads);
	region_lines_clear(&lines);
	totals_free(totals);
}

static void another_line_at_the_same_address_is_another_region(void **state __attribute__((unused)))
{
	struct totals *totals = new_recording();

	for (int region = 1; region <= 3; region++) {
		feed(totals, KIND_REGION,
		     "'key':1,'region':%d,'start':'0x1000','end':'0x2000','site':%d", region,
		     region == 1 ? 1 : 2);
		touch(totals, region, 9, 1, 4096);
	}
	assert_int_equal(row_integer(&largest_region(totals)->entry.row, COL_SITE), 2);
	assert_int_equal(largest_region(totals)->remapped, 1);
	totals_free(totals);
}

/* Lines 1, 2 and 3 allocate, initialise and use a region that lands locally. */
static struct totals *triad(long long bytes, int threads, int local, int remote)
{
	struct totals *totals = new_recording();

	for (int site = 1; site <= 3; site++)
		define_site(totals, site, site, 9);
	feed(totals, KIND_REGION, "'key':1,'region':1,'site':1");
	feed(totals, KIND_RESIDENT, "'key':1,'region':1,'phase':'end','node':0,'bytes':%lld",
	     bytes);
	for (int tid = 1; tid <= threads; tid++)
		touch(totals, 1, 2, tid, bytes / threads);
	for (int tid = 1; tid <= 2; tid++)
		feed(totals, KIND_ACCESS,
		     "'key':1,'region':1,'site':3,'tid':%d,'cpu_node':%d,'page_node':0,'method':'"
		     "pmu','samples':%d",
		     tid, tid - 1, tid == 1 ? local : remote);
	return totals;
}

static void serial_initialisation_is_found_by_its_accesses(void **state __attribute__((unused)))
{
	expect(triad(16 * MIB, 1, 50, 50),
	       "Allocated at a.c:1 f. First touched at a.c:2 f by thread 1 (100% of it). Used at "
	       "a.c:3 f by 2 threads (50% remote). One thread initialised it");
	expect(triad(16 * MIB, 2, 50, 50), "Let each thread");
	expect(triad(16 * MIB, 0, 50, 50), "filled before the trace");
	expect(triad(16 * MIB, 1, 128, 32), "32 of the 160 sampled accesses");
	expect(triad(16 * MIB, 1, 129, 32), NULL);
	expect(triad(16 * MIB, 1, 0, 31), NULL);
	expect(triad(16 * MIB - 1, 1, 50, 50), NULL);
}

static void hinting_faults_are_not_added_to_the_pmus_samples(void **state __attribute__((unused)))
{
	struct totals *totals = triad(16 * MIB, 1, 50, 50);

	feed(totals, KIND_ACCESS,
	     "'key':1,'region':1,'cpu_node':0,'page_node':0,'method':'hinting_faults','samples':"
	     "999");
	expect(totals, "(~50%, by the PMU)");
}

static struct totals *one_region(void)
{
	struct totals *totals = new_recording();

	feed(totals, KIND_RESIDENT, "'key':1,'region':1,'phase':'end','node':0,'bytes':%lld",
	     16 * MIB);
	return totals;
}

static void hint(struct totals *totals, int interval, int cpu_node, int page_node, int samples)
{
	struct row row;

	row_init(&row, KIND_ACCESS);
	row.timestamp_ns = interval + 1;
	row_set_integer(&row, COL_KEY, 1);
	row_set_integer(&row, COL_REGION, 1);
	row_set_integer(&row, COL_SAMPLES, samples);
	row_set_text(&row, COL_METHOD, "hinting_faults");
	row_set_integer(&row, COL_CPU_NODE, cpu_node);
	row_set_integer(&row, COL_PAGE_NODE, page_node);
	totals_add(totals, &row);
}

/* Each scan sees 50 pages from either thread; the second thread's move after `remote_scans`. */
static struct totals *scanned(int remote_scans)
{
	struct totals *totals = one_region();

	for (int scan = 0; scan < 20; scan++)
		for (int node = 2; node--;)
			hint(totals, scan, node, scan < remote_scans ? 0 : node, 50);
	return totals;
}

static void the_slower_threads_part_of_a_scan_is_no_fall(void **state __attribute__((unused)))
{
	struct totals *totals = one_region();

	hint(totals, 0, 1, 0, 50);
	hint(totals, 0, 0, 0, 20);
	hint(totals, 1, 0, 0, 30);
	expect(totals, "50 of the 100 sampled accesses to 1 large region came from a remote node "
		       "(~50%, by hinting faults).");
}

static void scans_after_balancing_do_not_hide_the_fault(void **state __attribute__((unused)))
{
	expect(scanned(2), "100 of the 200 sampled accesses to 1 large region came from a remote "
			   "node (~50%, by hinting faults), until balancing");
	expect(scanned(20), "(~50%, by hinting faults).");
	expect(scanned(0), NULL);
}

static void a_long_footprint_keeps_its_spike_in_place(void **state __attribute__((unused)))
{
	struct footprint_span spans[4];
	struct tally footprints;
	struct row row;

	footprints_init(&footprints);
	row_init(&row, KIND_FOOTPRINT);
	for (int64_t second = 1; second <= 10000; second++) {
		row.timestamp_ns = second * 1000000000;
		row_set_integer(&row, COL_REQUESTED_BYTES, second);
		row_set_integer(&row, COL_PEAK_REQUESTED_BYTES, second == 4000 ? 77777 : second);
		footprints_add(&footprints, &row, 0);
	}
	assert_int_equal(footprint_series((struct footprint_total *)footprints.entries, spans, 4),
			 4);
	assert_int_equal(spans[0].bytes[FOOTPRINT_REQUESTED], spans[0].end_ns / 1000000000);
	assert_int_equal(spans[1].bytes[FOOTPRINT_REQUESTED], 77777);
	assert_int_equal(spans[3].bytes[FOOTPRINT_REQUESTED], 10000);
	assert_false(spans[3].known[FOOTPRINT_RESIDENT]);
	tally_clear(&footprints);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_number_means_a_stack_only_in_its_recording),
		cmocka_unit_test(many_ranks_fit_a_small_table_and_lose_only_labels),
		cmocka_unit_test(stacks_beyond_the_limit_count_as_having_no_site),
		cmocka_unit_test(sums_stop_at_the_largest_integer),
		cmocka_unit_test(a_moved_region_keeps_its_largest_line_among_many),
		cmocka_unit_test(another_line_at_the_same_address_is_another_region),
		cmocka_unit_test(serial_initialisation_is_found_by_its_accesses),
		cmocka_unit_test(hinting_faults_are_not_added_to_the_pmus_samples),
		cmocka_unit_test(the_slower_threads_part_of_a_scan_is_no_fall),
		cmocka_unit_test(scans_after_balancing_do_not_hide_the_fault),
		cmocka_unit_test(a_long_footprint_keeps_its_spike_in_place),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
