/* The NUMA rules, on cases that have the fault and on twins that do not. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "analysis/findings.h"
#include "one_finding.h"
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

/* Frees `totals`. `rules` has each finding's rule, with a space after it. */
static void expect_rules(struct totals *totals, const char *rules)
{
	struct findings findings = findings_of(totals);
	char text[200] = "";

	for (size_t i = 0, used = 0; i < findings.count; i++)
		used += (size_t)snprintf(text + used, sizeof(text) - used, "%s ",
					 findings.items[i].rule);
	assert_string_equal(text, rules);
	findings_clear(&findings);
	totals_free(totals);
}

/* Thread 10 is the main one of process 1. */
static void thread(struct totals *totals, int tid, const char *name, const char *nodes)
{
	feed(totals, KIND_THREAD, "'pid':%d,'key':%d,'tid':%d,'name':'%s','cpu_nodes':'%s'",
	     tid / 10 * 10, tid / 10, tid, name, nodes);
}

static void fill(struct totals *totals, int tid, int region, int node, bool pinned, long long bytes)
{
	feed(totals, KIND_FIRST_TOUCH,
	     "'pid':%d,'key':%d,'tid':%d,'region':%d,'cpu_node':%d,'page_node':%d,'pinned':%s,"
	     "'bytes':%lld",
	     tid / 10 * 10, tid / 10, tid, region, node, node, pinned ? "true" : "false", bytes);
}

static void use(struct totals *totals, int tid, int cpu_node, int page_node, int samples)
{
	feed(totals, KIND_ACCESS,
	     "'pid':10,'key':1,'tid':%d,'region':1,'cpu_node':%d,'page_node':%d,'method':'pmu',"
	     "'samples':%d",
	     tid, cpu_node, page_node, samples);
}

static void run(struct totals *totals, int tid, int milliseconds)
{
	feed(totals, KIND_CPU_SAMPLE, "'pid':10,'key':1,'tid':%d,'cpu_ns':%d000000", tid,
	     milliseconds);
}

/* The main thread fills region 1 on node 0. There is one more thread. */
static struct totals *serial(long long bytes, const char *name, const char *nodes)
{
	struct totals *totals = new_host();

	thread(totals, 10, "solve", "0");
	thread(totals, 11, name, nodes);
	fill(totals, 10, 1, 0, true, bytes);
	fill(totals, 11, 2, strcmp(nodes, "0") != 0, !strchr(nodes, '-'), 8192);
	return totals;
}

static void serial_needs_workers_on_another_node(void **state __attribute__((unused)))
{
	expect(serial(64 * MIB, "solve", "1"), "inferred from their affinities");
	expect(serial(15 * MIB, "solve", "1"), NULL);
	expect(serial(64 * MIB, "solve", "0"), NULL);
	expect(serial(64 * MIB, "proxy", "1"), NULL);
	expect(serial(64 * MIB, "solve", "0-1"), NULL);
}

static void cpu_samples_tell_workers_from_helpers(void **state __attribute__((unused)))
{
	struct totals *idle = serial(64 * MIB, "solve", "1"),
		      *busy = serial(64 * MIB, "pool", "0-1");

	run(idle, 10, 1000);
	run(idle, 11, 20);
	expect(idle, NULL);
	run(busy, 10, 1000);
	run(busy, 11, 900);
	expect(busy, "and pin them");
}

static void accesses_confirm_or_refute(void **state __attribute__((unused)))
{
	struct totals *shared = serial(64 * MIB, "pool", "0-1"),
		      *own = serial(64 * MIB, "solve", "1");

	use(shared, 10, 0, 0, 100);
	use(shared, 11, 1, 0, 100);
	expect_rules(shared, "serial_first_touch remote_memory ");
	use(own, 10, 0, 0, 100);
	expect(own, NULL);
}

static void private_or_placed_memory_is_not_serial(void **state __attribute__((unused)))
{
	struct totals *private = serial(64 * MIB, "solve", "1"),
		      *bound = serial(64 * MIB, "solve", "1");
	struct totals *interleaved = serial(64 * MIB, "solve", "1");

	fill(private, 11, 3, 1, true, 60 * MIB);
	expect(private, NULL);
	feed(bound, KIND_THREAD, "'key':1,'tid':10,'policy':'bind','policy_nodes':'0'");
	expect(bound, NULL);
	feed(interleaved, KIND_FIRST_TOUCH,
	     "'key':1,'tid':10,'region':1,'cpu_node':0,'page_node':1,'bytes':%lld", 64 * MIB);
	expect_rules(interleaved, "remote_memory ");
}

static struct totals *wanderer(bool pinned, long long here, long long there)
{
	struct totals *totals = new_host();

	fill(totals, 10, 1, 0, pinned, here);
	fill(totals, 10, 1, 1, pinned, there);
	return totals;
}

static void unpinned_threads_must_move_and_suffer(void **state __attribute__((unused)))
{
	struct totals *local = wanderer(false, 60 * MIB, 40 * MIB),
		      *gone = wanderer(false, 64 * MIB, 0);
	struct totals *followed = wanderer(false, 64 * MIB, 0);

	expect(wanderer(false, 60 * MIB, 40 * MIB), "numactl --cpunodebind=0 ");
	expect(wanderer(true, 60 * MIB, 40 * MIB), NULL);
	expect(wanderer(false, 15 * MIB, 15 * MIB), NULL);
	expect(wanderer(false, 900 * MIB, 100 * MIB), NULL);
	use(local, 10, 0, 0, 100);
	use(local, 10, 1, 1, 100);
	expect(local, NULL);
	use(gone, 10, 1, 0, 100);
	expect_rules(gone, "unpinned_threads remote_memory ");
	use(followed, 10, 1, 1, 100);
	feed(followed, KIND_MIGRATION, "'key':1,'to_node':1,'cause':'balancing','bytes':%lld",
	     64 * MIB);
	expect(followed, "balancing moved 64.0 MiB");
}

static void open_device(struct totals *totals, int key, const char *path, int node)
{
	feed(totals, KIND_DEVICE_NODE,
	     "'pid':%d,'key':%d,'device':'/dev/%s','name':'mlx5_%d','node':%d", key * 10, key, path,
	     node, node);
}

/* A process with its memory on node 0, and a device open. */
static struct totals *device_user(const char *nodes, long long bytes, const char *path, int node)
{
	struct totals *totals = new_host();

	thread(totals, 10, "train", nodes);
	fill(totals, 10, 1, 0, !strchr(nodes, '-'), bytes);
	open_device(totals, 1, path, node);
	return totals;
}

static void a_device_is_far_from_threads_or_memory(void **state __attribute__((unused)))
{
	expect(device_user("0", 64 * MIB, "nvidia1", 1), "--cpunodebind=1 --membind=1");
	expect(device_user("0-1", 64 * MIB, "nvidia1", 1), "has its memory elsewhere");
	expect(device_user("0", 64 * MIB, "nvidia0", 0), NULL);
	expect(device_user("0", 15 * MIB, "nvidia1", 1), NULL);
	expect(device_user("0", 64 * MIB, "nvidia1", 2), NULL);
	expect(device_user("0", 64 * MIB, "nvidia1", -1), NULL);
	expect(device_user("0", 64 * MIB, "nvidia1", 1 << 30), NULL);
}

static void of_all_open_gpus_only_those_in_use_count(void **state __attribute__((unused)))
{
	for (int used = -1; used <= 1; used++) {
		struct totals *totals = device_user("0", 64 * MIB, "nvidia0", 0);

		open_device(totals, 1, "nvidia1", 1);
		feed(totals, KIND_GPU_PROCESS, "'device':'nvidia%d','pid':10", used);
		expect(totals, used == 1 ? "It uses /dev/nvidia1." : NULL);
	}
}

static void ranks_may_have_to_share_an_adapter(void **state __attribute__((unused)))
{
	struct totals *rank = device_user("0", 64 * MIB, "infiniband/uverbs1", 1);

	expect(device_user("0", 64 * MIB, "infiniband/uverbs1", 1), "The adapter mlx5_1");
	feed(rank, KIND_PROCESS, "'pid':10,'key':1,'local_rank':3");
	expect(rank, NULL);
	for (int adapters = 1; adapters <= 2; adapters++) {
		struct totals *totals = device_user("0", 64 * MIB, "infiniband/uverbs1", 1);

		thread(totals, 20, "train", "1");
		open_device(totals, 2, "infiniband/uverbs1", 1);
		if (adapters == 2)
			open_device(totals, 2, "infiniband/uverbs0", 0);
		expect(totals, adapters == 2 ? "UCX_NET_DEVICES=mlx5_0:1" : NULL);
	}
}

static void thresholds_can_be_set(void **state __attribute__((unused)))
{
	struct totals *small = one_thread(0, 1, 0, MIB), *large = serial(64 * MIB, "solve", "1");

	small->thresholds.values[THRESHOLD_REMOTE_BYTES] = MIB;
	expect(small, "(100%)");
	large->thresholds.values[THRESHOLD_SERIAL_BYTES] = 65 * MIB;
	expect(large, NULL);
}

/* All remote for 10 s, at 25% more time, is 8 s of work. */
static void the_cost_follows_the_model(void **state __attribute__((unused)))
{
	struct totals *totals = one_thread(0, 1, 0, 64 * MIB);
	struct row later;

	row_init(&later, KIND_MAPPING);
	row_set_integer(&later, COL_KEY, 1);
	later.timestamp_ns = 10000000000;
	totals_add(totals, &later);

	struct findings findings = findings_of(totals);

	assert_int_equal(findings.items->cost_ns, 2000000000);
	findings_clear(&findings);
	totals_free(totals);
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
		cmocka_unit_test(serial_needs_workers_on_another_node),
		cmocka_unit_test(cpu_samples_tell_workers_from_helpers),
		cmocka_unit_test(accesses_confirm_or_refute),
		cmocka_unit_test(private_or_placed_memory_is_not_serial),
		cmocka_unit_test(unpinned_threads_must_move_and_suffer),
		cmocka_unit_test(a_device_is_far_from_threads_or_memory),
		cmocka_unit_test(of_all_open_gpus_only_those_in_use_count),
		cmocka_unit_test(ranks_may_have_to_share_an_adapter),
		cmocka_unit_test(thresholds_can_be_set),
		cmocka_unit_test(the_cost_follows_the_model),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
