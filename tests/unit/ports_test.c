/* Each port once, whoever watched it; the network that the ports make; their time series. */
#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "made_up_ports.h"

#define assert_near(a, b) assert_true(fabs((a) - (b)) < 1e-4)

static void a_port_that_two_sources_and_two_hosts_saw_counts_once(void **state)
{
	(void)state;
	begin_recording("n1.example.org", "a");
	readings(LOCAL("mlx5_0"), 1, 10, 0.5, ",'symbol_errors':1");
	readings(HOST_UP, 1, 10, 0.5, ",'symbol_errors':1");
	begin_recording("n2", "b");
	readings(HOST_UP, 3, 8, 0.5, ",'symbol_errors':1");

	const struct ports *ports = finish_ports();

	assert_int_equal(ports->count, 1);
	assert_string_equal(ports->items[0]->name, "n1 mlx5_0/1");
	assert_int_equal(ports->items[0]->sums[PORT_SUM_XMIT_BYTES].amount, 5 * LINK_BYTES);
	assert_int_equal(ports->items[0]->errors, 10);
	assert_false(ports->items[0]->sums[PORT_SUM_XMIT_WAIT].known);
	assert_near(ports_sample(ports, ports->items[0], 5).utilization[PORT_XMIT], 0.5);
	assert_near(ports_sample(ports, ports->items[0], 5).errors_per_s, 1);
	assert_int_equal(ports->configuration.hosts, 1);
	assert_int_equal(ports->configuration.links, 1);
}

static void successive_recordings_add_up_in_any_order(void **state)
{
	(void)state;
	begin_recording("n1", "late");
	readings(HOST_UP, 21, 30, 0.2, "");
	begin_recording("n2", "early");
	readings(HOST_UP, 1, 10, 0.6, "");
	begin_recording("n1", "middle");
	readings(HOST_UP, 11, 20, 0.4, "");

	const struct port_total *port = finish_ports()->items[0];

	assert_int_equal(port->sums[PORT_SUM_XMIT_BYTES].amount, 12 * LINK_BYTES);
	assert_near(port->ways[PORT_XMIT].mean, 0.4);
	assert_near(port->ways[PORT_XMIT].peak, 0.6);
	assert_near(port->ways[PORT_RCV].peak, 0);
}

static void namesakes_stay_apart(void **state)
{
	(void)state;
	begin_recording("localhost", "a");
	readings(LINKED("adapter", "localhost mlx5_0", a1, 1, "leaf", b1, 1), 1, 1, 0, "");
	readings(LINKED("adapter", "localhost mlx5_0", a2, 1, "leaf", b1, 2), 1, 1, 0, "");
	readings(LINKED("adapter", "n3.east mlx5_0", a3, 1, "leaf", b1, 3), 1, 1, 0, "");
	begin_recording("n3.west", "b");
	readings(LOCAL("mlx5_0"), 1, 1, 0, "");

	const struct ports *ports = finish_ports();

	assert_int_equal(ports->count, 4);
	assert_string_equal(ports->items[1]->name, "localhost mlx5_0 0x00000000000000a2/1");
	assert_null(ports->items[1]->node->host);
}

static void a_guid_finds_an_adapter_whatever_its_description(void **state)
{
	(void)state;
	begin_recording("n3", "a");
	readings(LOCAL("mlx5_4") ",'guid':'0xa1'", 1, 10, 0.5, "");
	readings(LOCAL("mlx5_5") ",'guid':'0xa2'", 1, 10, 0.5, "");
	readings(LINKED("adapter", "n3 HCA-1", a1, 1, "leaf", b1, 1), 1, 10, 0.5, "");
	readings(LINKED("adapter", "MT4123 ConnectX6", a2, 1, "leaf", b1, 2), 1, 10, 0.5, "");

	const struct ports *ports = finish_ports();

	assert_int_equal(ports->count, 2);
	assert_int_equal(ports->configuration.hosts, 1);
	assert_string_equal(ports->items[0]->node->host, "n3");
	assert_string_equal(ports->items[0]->node->adapter, "mlx5_5");
	assert_string_equal(ports->items[1]->name, "n3 HCA-1/1");
	assert_string_equal(ports->items[1]->node->adapter, "mlx5_4");
	assert_int_equal(ports->items[1]->sums[PORT_SUM_XMIT_BYTES].amount, 5 * LINK_BYTES);
}

static void a_port_that_was_merged_away_ends_no_cable(void **state)
{
	(void)state;
	begin_recording("n1", "a");
	readings(LOCAL("mlx5_0") ",'peer_guid':'0xb1','peer_port':1", 1, 1, 0.5, "");
	readings(HOST_UP, 1, 1, 0.5, "");

	const struct ports *ports = finish_ports();

	assert_int_equal(ports->cable_count, 1);
	assert_ptr_equal(ports->cables[0].ends[0], ports->items[0]);
}

static void hosts_whose_adapters_share_a_guid_stay_apart(void **state)
{
	(void)state;
	begin_recording("n1", "a");
	readings(LOCAL("rxe0") ",'guid':'0xa1'", 1, 1, 0.5, "");
	begin_recording("n2", "b");
	readings(LOCAL("rxe0") ",'guid':'0xa1'", 1, 1, 0.5, "");
	assert_int_equal(finish_ports()->count, 2);
}

static void an_aggregation_node_does_not_make_a_spine_a_leaf(void **state)
{
	(void)state;
	begin_recording("n1", "a");
	readings(HOST_DOWN, 1, 10, 0, "");
	readings(UPLINK, 1, 10, 0.95, "");
	readings(OTHER_UPLINK, 1, 10, 0.1, "");
	readings(LINKED("adapter", "Mellanox Technologies Aggregation Node", d1, 1, "spine1", c1,
			41),
		 1, 10, 0, "");

	const struct ports *ports = finish_ports();

	assert_int_equal(ports->configuration.adapters, 1);
	assert_int_equal(ports->hot_spots[0].rule, HOT_SPOT_IMBALANCE);
	assert_int_equal(ports->hot_spots[0].port->peer->node->tier, 2);
	assert_string_equal(ports->hot_spots[0].sibling->name, "leaf/19");
}

static void each_cable_is_one_link_between_tiers(void **state)
{
	(void)state;
	begin_recording("n1", "a");
	reading(DOWNLINK, 1, 0.1, 0.6, "");
	reading(UPLINK, 1, 0.6, 0.1, "");
	reading(HOST_DOWN, 1, 0, 0.2, "");

	const struct ports *ports = finish_ports();

	assert_int_equal(ports->node_count, 3);
	for (int tier = 0; tier < 3; tier++)
		assert_int_equal(ports->nodes[tier]->tier, tier);
	assert_int_equal(ports->cable_count, 2);
	assert_string_equal(ports->cables[0].ends[0]->name, "n1 mlx5_0/1");
	assert_false(ports->cables[0].ends[0]->observed);
	assert_near(ports->cables[0].ways[0].mean, 0.2);
	assert_near(ports->cables[1].ways[1].mean, 0.1);
	assert_near(ports->mean_utilization, 0.4);
}

static void a_long_series_is_coarser_and_keeps_its_gaps(void **state)
{
	(void)state;
	begin_recording("n1", "a");
	readings(HOST_UP, 2001, 3000, 0, "");
	readings(HOST_UP, 1, 1000, 0.8, ",'xmit_wait':7");

	const struct ports *ports = finish_ports();
	struct port_sample early = ports_sample(ports, ports->items[0], 0);
	struct port_sample gap = ports_sample(ports, ports->items[0], ports->bin_count / 2);
	struct port_sample late = ports_sample(ports, ports->items[0], ports->bin_count - 1);

	assert_int_equal(ports->bin_ns, 32 * NS_PER_S);
	assert_int_equal(ports->start_ns, EPOCH_NS);
	assert_int_equal(ports->bin_count, 94);
	assert_near(early.utilization[PORT_XMIT], 0.8);
	assert_near(early.wait_per_s, 7);
	assert_true(isnan(gap.utilization[PORT_XMIT]));
	assert_near(late.utilization[PORT_XMIT], 0);
	assert_true(isnan(late.wait_per_s));
}

static void wild_values_give_no_wild_figures(void **state)
{
	(void)state;
	begin_recording("n1", "a");
	for (int i = 0; i < 3; i++) {
		feeder.second = (i - 1) * 5e9;
		stamp(KIND_PORT,
		      LINKED("switch", "", b1, 0, "", b1,
			     0) ",'interval_ns':%lld,"
				"'utilization':1e300,'xmit_bytes':%lld,'symbol_errors':%lld",
		      (long long)INT64_MAX, (long long)INT64_MAX, (long long)INT64_MAX);
	}

	const struct ports *ports = finish_ports();

	assert_int_equal(ports->cable_count, 0);
	assert_int_equal(ports->items[0]->errors, INT64_MAX);
	assert_false(ports->items[0]->sums[PORT_SUM_RCV_BYTES].known);
	assert_near(ports->items[0]->load.peak, 1);
	assert_in_range(ports->bin_count, 1, PORT_BINS);
}

int main(void)
{
#define TEST(name) cmocka_unit_test_teardown(name, forget_ports)
	const struct CMUnitTest tests[] = {
		TEST(a_port_that_two_sources_and_two_hosts_saw_counts_once),
		TEST(successive_recordings_add_up_in_any_order),
		TEST(namesakes_stay_apart),
		TEST(a_guid_finds_an_adapter_whatever_its_description),
		TEST(a_port_that_was_merged_away_ends_no_cable),
		TEST(hosts_whose_adapters_share_a_guid_stay_apart),
		TEST(an_aggregation_node_does_not_make_a_spine_a_leaf),
		TEST(each_cable_is_one_link_between_tiers),
		TEST(a_long_series_is_coarser_and_keeps_its_gaps),
		TEST(wild_values_give_no_wild_figures),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
