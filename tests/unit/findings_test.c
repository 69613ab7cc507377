/* The rule remote_memory, on cases that have the fault and on twins that do not. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "analysis/findings.h"
#include "rows.h"

/* Nodes 0 and 1 are ordinary, 2 has only memory and 3 only CPUs. */
static struct totals *new_host(void)
{
	struct totals *totals = totals_new();

	feed(totals, KIND_HEADER, "'recording':'a'");
	feed(totals, KIND_NODE, "'node':0,'cpus':'0','memory_bytes':1");
	feed(totals, KIND_NODE, "'node':1,'cpus':'1','memory_bytes':1");
	feed(totals, KIND_NODE, "'node':2,'cpus':'','memory_bytes':1");
	feed(totals, KIND_NODE, "'node':3,'cpus':'2','memory_bytes':0");
	return totals;
}

/* Thread 12 belongs to process 1 and touches region 12. */
static void touch(struct totals *totals, int tid, int cpu_node, int page_node, long long bytes)
{
	feed(totals, KIND_FIRST_TOUCH,
	     "'pid':%d,'key':%d,'tid':%d,'region':%d,'cpu_node':%d,'page_node':%d,"
	     "'pinned':true,'bytes':%lld",
	     tid / 10, tid / 10, tid, tid, cpu_node, page_node, bytes);
}

/* Frees `totals`. With NULL there must be no finding; else one that says so. */
static void expect(struct totals *totals, const char *words)
{
	struct findings findings = findings_of(totals);
	char text[1000];

	assert_int_equal(findings.count, words != NULL);
	if (words) {
		snprintf(text, sizeof(text), "%s %s %s", findings.items->summary,
			 findings.items->evidence, findings.items->advice);
		if (!strstr(text, words))
			fail_msg("no '%s' in: %s", words, text);
	}
	findings_clear(&findings);
	totals_free(totals);
}

static struct totals *one_thread(int cpu_node, int page_node, long long local, long long remote)
{
	struct totals *totals = new_host();

	touch(totals, 11, cpu_node, cpu_node, local);
	touch(totals, 11, cpu_node, page_node, remote);
	return totals;
}

static void it_needs_both_an_amount_and_a_share(void **state __attribute__((unused)))
{
	expect(new_host(), NULL);
	expect(one_thread(0, 1, 0, 16 * MIB - 1), NULL);
	expect(one_thread(0, 1, 0, 16 * MIB), "(100%)");
	expect(one_thread(0, 1, 401 * MIB, 100 * MIB), NULL);
	expect(one_thread(0, 1, 400 * MIB, 100 * MIB), "100 MiB of the 500 MiB");
}

static void only_first_touches_count(void **state __attribute__((unused)))
{
	struct totals *totals = new_host();

	feed(totals, KIND_MAPPED_EXISTING, "'key':1,'cpu_node':0,'page_node':1,'bytes':%lld",
	     99 * MIB);
	feed(totals, KIND_RESIDENT, "'key':1,'phase':'end','node':1,'bytes':%lld", 99 * MIB);
	expect(totals, NULL);
}

static void one_bad_rank_is_found_among_good_ones(void **state __attribute__((unused)))
{
	struct totals *totals = one_thread(0, 1, 9000 * MIB, 500 * MIB);

	feed(totals, KIND_PROCESS, "'pid':2,'key':2,'comm':'train','rank':5");
	feed(totals, KIND_REGION, "'key':2,'region':22,'name':'/dev/shm/batch'");
	touch(totals, 21, 0, 1, 10 * MIB);
	touch(totals, 22, 1, 0, 90 * MIB);
	expect(totals, "Worst thread: 22 of train (pid 2, rank 5), 90.0 MiB remote, chiefly from "
		       "CPU node 1 to node 0. Worst region: batch, 90.0 MiB remote.");
}

static void folded_rows_count_without_a_thread_to_name(void **state __attribute__((unused)))
{
	struct totals *totals = new_host();

	feed(totals, KIND_FIRST_TOUCH, "'other':true,'cpu_node':0,'page_node':1,'bytes':%lld",
	     32 * MIB);
	expect(totals, "Many small threads");
}

static void the_advice_fits_the_situation(void **state __attribute__((unused)))
{
	struct totals *unpinned = new_host();

	feed(unpinned, KIND_FIRST_TOUCH,
	     "'key':1,'tid':1,'cpu_node':0,'page_node':1,'pinned':false,'bytes':%lld", 32 * MIB);
	expect(unpinned, "not pinned");
	expect(one_thread(0, 1, 40 * MIB, 64 * MIB), "is pinned to node 0");
	expect(one_thread(0, 1, 65 * MIB, 64 * MIB), "evenly over 2 nodes");
	expect(one_thread(0, 2, 0, 64 * MIB), "Node 2 has memory but no CPUs");
	expect(one_thread(3, 0, 0, 64 * MIB), "Node 3 has CPUs but no memory");
}

static void two_threads_do_not_make_an_interleave(void **state __attribute__((unused)))
{
	struct totals *totals = one_thread(0, 1, 0, 64 * MIB);

	touch(totals, 12, 0, 0, 64 * MIB);
	expect(totals, "is pinned to node 0");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(it_needs_both_an_amount_and_a_share),
		cmocka_unit_test(only_first_touches_count),
		cmocka_unit_test(one_bad_rank_is_found_among_good_ones),
		cmocka_unit_test(folded_rows_count_without_a_thread_to_name),
		cmocka_unit_test(the_advice_fits_the_situation),
		cmocka_unit_test(two_threads_do_not_make_an_interleave),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
