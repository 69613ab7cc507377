/* The five port rules, on cases that have the fault and on twins that do not. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "analysis/findings.h"
#include "made_up_ports.h"

/* Ends the case. That rule must give `count` findings, and one of them must say `words`. */
static void expect(const char *rule, size_t count, const char *words)
{
	finish_ports();

	struct findings findings = findings_of(feeder.totals);
	char text[8000] = "";
	size_t found = 0;

	for (size_t i = 0; i < findings.count; i++) {
		const struct finding *finding = &findings.items[i];

		if (strcmp(finding->rule, rule) != 0)
			continue;
		found++;
		snprintf(text + strlen(text), sizeof(text) - strlen(text), "%s %s %s\n",
			 finding->summary, finding->evidence, finding->advice);
	}
	findings_clear(&findings);
	if (found != count || !strstr(text, words))
		fail_msg("not %zu of %s with '%s', but: %s", count, rule, words, text);
	forget_ports(NULL);
}

static void a_hot_phase_in_a_long_recording_is_found_and_blips_are_not(void **state)
{
	(void)state;
	begin_recording("n1", "a");
	for (int second = 1; second <= 3000; second++)
		reading(UPLINK, second, second > 600 && second <= 604 ? 0.9 : 0.1, 0, "");
	expect("hot_port", 1, "08:10:00 to 08:10:04 UTC");

	begin_recording("n1", "a");
	for (int second = 1; second <= 100; second++)
		reading(UPLINK, second, second % 20 ? 0.84 : 1, 0, "");
	expect("hot_port", 0, "");
}

static void bursts_that_keep_coming_are_hot(void **state)
{
	(void)state;
	begin_recording("n1", "a");
	for (int second = 30; second; second--)
		reading(LOCAL("mlx5_0"), second, 0, second % 3 ? 0 : 0.95, "");
	expect("hot_port", 1, "n1 mlx5_0/1 received at 95% of the link's rate for 10.0 s");
}

static void both_ends_of_a_hot_cable_are_one_finding(void **state)
{
	(void)state;
	begin_recording("n1", "a");
	for (int second = 1; second <= 5; second++) {
		reading(UPLINK, second, 0, 0.91, "");
		reading(DOWNLINK, second, 0.9, 0, "");
	}
	expect("hot_port", 1, "spine1/3 sent to leaf/17 at 90%");
}

static void uplinks_and_adapters_are_siblings_but_host_ports_are_not(void **state)
{
	(void)state;
	begin_recording("n1", "a");
	readings(HOST_DOWN, 1, 5, 0, "");
	readings(UPLINK, 1, 5, 0.95, "");
	readings(OTHER_UPLINK, 1, 5, 0.2, "");
	expect("port_imbalance", 1, "at 95% while leaf/19 sent at 20%");

	begin_recording("n1", "a");
	readings(LOCAL("mlx5_0"), 1, 5, 0.95, "");
	readings(LOCAL("mlx5_1"), 1, 5, 0, "");
	expect("port_imbalance", 1, "while n1 mlx5_1/1 sent at 0%");

	begin_recording("n1", "a");
	readings(HOST_DOWN, 1, 5, 0.95, "");
	readings(OTHER_HOST_DOWN, 1, 5, 0, "");
	readings(UPLINK, 1, 5, 0.95, "");
	readings(OTHER_UPLINK, 1, 5, 0.31, "");
	readings(DOWNLINK, 1, 5, 0.95, "");
	readings(LINKED("switch", "spine1", c1, 5, "leaf2", b2, 17), 1, 5, 0, "");
	readings(LINKED("switch", "leaf2", b2, 1, "n3 mlx5_0", a3, 1), 1, 5, 0, "");
	expect("port_imbalance", 0, "");

	begin_recording("n1", "a");
	readings(LOCAL("mlx5_0"), 1, 5, 0.95, ",'link_layer':'InfiniBand'");
	readings(LOCAL("mlx5_1"), 1, 5, 0, ",'link_layer':'Ethernet'");
	begin_recording("n2", "b");
	readings(LOCAL("mlx5_0"), 1, 5, 0, "");
	expect("port_imbalance", 0, "");
}

/* The bins are 32 s long. One adapter is busy for 10 s, and the other idle for 10 s. */
static void feed_phases(int idle_from)
{
	begin_recording("n1", "a");
	for (int second = 1; second <= 3000; second++) {
		reading(LOCAL("mlx5_0"), second, second > 640 && second <= 650 ? 1 : 0.5, 0, "");
		reading(LOCAL("mlx5_1"), second,
			second > idle_from && second <= idle_from + 10 ? 0 : 0.5, 0, "");
	}
}

static void an_imbalance_needs_both_at_the_same_time(void **state)
{
	(void)state;
	feed_phases(640);
	expect("port_imbalance", 1, "for 10.0 s");
	feed_phases(650);
	expect("port_imbalance", 0, "");
}

static void waits_and_roce_signals_are_congestion(void **state)
{
	(void)state;
	begin_recording("n1", "a");
	readings(HOST_DOWN, 1, 5, 0.2, ",'xmit_wait':100001");
	readings(UPLINK, 1, 5, 0.2, ",'xmit_wait':100000");
	expect("port_congestion", 1, "The host takes data more slowly");

	begin_recording("n1", "a");
	readings(LOCAL("mlx5_0"), 1, 5, 0.2, ",'ecn_marked_packets':5000,'cnp_sent':4000");
	readings(LOCAL("mlx5_1"), 1, 5, 0.2, ",'cnp_handled':900");
	expect("port_congestion", 1, "to n1 mlx5_0/1 was held up: 5,000 congestion signals");
}

static void errors_of_both_ends_are_one_finding(void **state)
{
	(void)state;
	begin_recording("n1", "a");
	readings(UPLINK, 1, 1, 0, ",'symbol_errors':3,'link_downed':1");
	readings(DOWNLINK, 1, 1, 0, ",'rcv_errors':1,'link_downed':1");
	readings(HOST_UP, 1, 1, 0,
		 ",'rcv_remote_errors':9,'saturated':'xmit_wait,rcv_remote_errors'");
	assert_int_equal(finish_ports()->hot_spots[0].value, 5);
	expect("port_errors", 1, "symbol_errors 3; at the other end link_downed 1, rcv_errors 1");
}

static void a_link_that_was_lost_differs_from_one_that_came_up(void **state)
{
	(void)state;
	begin_recording("n1", "a");
	without_counters(LOCAL("mlx5_0"), 3, "down");
	readings(LOCAL("mlx5_0"), 1, 2, 0, "");
	expect("port_errors", 1, "link lost");

	begin_recording("n1", "a");
	readings(LOCAL("mlx5_0"), 1, 2, 0, "");
	without_counters(LOCAL("mlx5_0"), 3, "init");
	readings(LOCAL("mlx5_0"), 4, 5, 0, "");
	expect("port_errors", 1, "link down for a time");

	begin_recording("n1", "a");
	without_counters(LOCAL("unplugged"), 1, "down");
	without_counters(LOCAL("late"), 1, "down");
	readings(LOCAL("late"), 2, 3, 0, "");
	without_counters(LOCAL("late"), 4, "hung");
	readings(LOCAL("late"), 5, 9, 0, "");
	expect("port_errors", 0, "");
}

static void a_link_is_degraded_only_below_what_both_ends_support(void **state)
{
	(void)state;
	begin_recording("n1", "a");
	readings(UPLINK, 1, 3, 0,
		 ",'link_width':2,'link_speed':'HDR','best_link_width':4,'best_link_speed':'NDR'");
	readings(HOST_UP, 1, 3, 0,
		 ",'link_width':2,'link_speed':'EDR','best_link_width':2,'best_link_speed':'EDR'");
	readings(OTHER_UPLINK, 1, 3, 0, ",'link_width':1,'link_speed':'SDR'");
	expect("degraded_link", 1, "2xHDR, not 4xNDR: 25% of its rate");
}

static void thousands_of_cases_are_the_worst_few_and_a_count(void **state)
{
	char place[100];

	(void)state;
	begin_recording("n1", "a");
	for (int i = 0; i < 4000; i++) {
		snprintf(place, sizeof(place),
			 "'node_type':'switch','device':'s%d','guid':'0x%x','port':%d", i / 40,
			 i / 40 + 1, i % 40 + 1);
		reading(place, 1, i == 2345 ? 0.99 : 0.9, 0, "");
	}
	assert_int_equal(finish_ports()->hot_spot_count, 4000);
	assert_string_equal(finish_ports()->hot_spots[0].port->name, "s58/26");
	expect("hot_port", 5, "3,996 more links");
}

/* A rank of three that calls allreduce in seconds 1 to 6, and broadcast much later. */
static void feed_rank(int rank, const char *adapter)
{
	feeder.second = 0;
	stamp(KIND_PROCESS, "'pid':%d,'key':%d,'comm':'train','rank':%d,'world_size':3", 10 + rank,
	      rank, rank);
	stamp(KIND_DEVICE_NODE, "'pid':%d,'key':%d,'device':'/dev/infiniband/uverbs0','name':'%s'",
	      10 + rank, rank, adapter);
	stamp(KIND_GROUP, "'key':%d,'group':%d,'runtime':'nccl','size':3,'own_rank':%d", rank, rank,
	      rank);
	for (int call = 0; call < 7; call++) {
		feeder.second = call < 6 ? call + 1 : 60;
		stamp(KIND_COLLECTIVE,
		      "'key':%d,'group':%d,'op':'%s','interval_ns':1000000000,'calls':1,"
		      "'bytes':1048576,'first_sequence':%d,'sequence':%d,"
		      "'sequence_origin':'runtime','start_ns':%.0f",
		      rank, rank, call < 6 ? "allreduce" : "broadcast", call, call,
		      (feeder.second - 0.5) * NS_PER_S);
	}
}

static void feed_job(void)
{
	begin_recording("n9", "b");
	feed_rank(2, "mlx5_0");
	begin_recording("n1.example.org", "a");
	feed_rank(0, "mlx5_0");
	feed_rank(1, "mlx5_1");
}

static void the_ranks_and_collectives_near_a_link_are_named(void **state)
{
	(void)state;
	feed_job();
	readings(HOST_UP, 2, 5, 0.9, "");
	expect("hot_port", 1, "Active then on n1: rank 0, in allreduce (4 calls, 4.00 MiB).");

	feed_job();
	readings(HOST_DOWN, 2, 5, 0, "");
	readings(UPLINK, 2, 5, 0.9, "");
	expect("hot_port", 1, "below leaf: ranks 0-1, in allreduce (8 calls, 8.00 MiB).");

	feed_job();
	readings(HOST_UP, 101, 105, 0.9, "");
	expect("hot_port", 1, "UTC. mlx5_0 is open in train (pid 10 on n1.example.org, rank 0).");
}

int main(void)
{
#define TEST(name) cmocka_unit_test_teardown(name, forget_ports)
	const struct CMUnitTest tests[] = {
		TEST(a_hot_phase_in_a_long_recording_is_found_and_blips_are_not),
		TEST(bursts_that_keep_coming_are_hot),
		TEST(both_ends_of_a_hot_cable_are_one_finding),
		TEST(uplinks_and_adapters_are_siblings_but_host_ports_are_not),
		TEST(an_imbalance_needs_both_at_the_same_time),
		TEST(waits_and_roce_signals_are_congestion),
		TEST(errors_of_both_ends_are_one_finding),
		TEST(a_link_that_was_lost_differs_from_one_that_came_up),
		TEST(a_link_is_degraded_only_below_what_both_ends_support),
		TEST(thousands_of_cases_are_the_worst_few_and_a_count),
		TEST(the_ranks_and_collectives_near_a_link_are_named),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
