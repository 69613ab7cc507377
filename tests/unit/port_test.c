/* A port's arithmetic, from readings and from made-up folders of sysfs. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

#include "made_up_tree.h"
#include "model/alloc.h"
#include "model/clock.h"
#include "source/rdma/port_files.h"

#define ABSENT (-1)

static struct port port;
static struct row row;

static int set_up(void **state)
{
	port = (struct port){ 0 };
	tree_make(state);
	tree_put("state", "4: ACTIVE");
	tree_put("link_layer", "InfiniBand");
	tree_put("rate", "100 Gb/sec (4X EDR)");
	return 0;
}

/* Reads the folder as if this long after the last time. */
static int64_t read_after(int64_t elapsed_ns)
{
	struct port_reading reading;

	port_files_read(tree_root, &reading);
	reading.time_ns = port.time_ns + elapsed_ns;
	return port_advance(&port, &reading, &row);
}

static int64_t rise(const char *file, const char *text, enum column_id column)
{
	tree_put(file, "%s", text);
	read_after(NS_PER_S);
	return row_has(&row, column) ? row_integer(&row, column) : ABSENT;
}

static int64_t sent(const char *words)
{
	return rise("counters/port_xmit_data", words, COL_XMIT_BYTES);
}

static void rates_of_all_forms(void **state)
{
	static const struct {
		const char *text;
		bool infiniband;
		double advertised, carried; /* Gb/s */
	} rates[] = {
		{ "2.5 Gb/sec (1X SDR)", true, 2.5, 2 },
		{ "10 Gb/sec (4X)", true, 10, 8 },
		{ "20 Gb/sec (4X DDR)", true, 20, 16 },
		{ "40 Gb/sec (4X QDR)", true, 40, 32 },
		{ "40 Gb/sec (4X QDR)", false, 40, 40 },
		{ "40 Gb/sec (4X FDR10)", true, 40, 40 },
		{ "56 Gb/sec (4X FDR)", true, 56, 54.545 },
		{ "100 Gb/sec (2X HDR)", true, 100, 100 },
		{ "800 Gb/sec (4X XDR)", true, 800, 800 },
		{ "25 Gb/sec", false, 25, 25 },
		{ .text = "0 GB/sec" },
		{ .text = "-10 Gb/sec" },
		{ .text = "nan Gb/sec" },
		{ .text = "100" },
		{ .text = "" },
	};

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(rates); i++) {
		struct port_link link = port_link_parse(rates[i].text, rates[i].infiniband);

		assert_int_equal(link.bytes_per_s * 8, (int64_t)(rates[i].advertised * 1e9));
		assert_float_equal((link.bytes_per_s * link.efficiency * 8 / 1e9), rates[i].carried,
				   0.001);
	}
}

static void utilization_is_the_busier_direction_over_the_real_time(void **state)
{
	(void)state;
	tree_put("counters/port_xmit_data", "0");
	tree_put("counters/port_rcv_data", "0");
	assert_int_equal(read_after(NS_PER_S), 0);
	tree_put("counters/port_xmit_data", "1000");
	tree_put("counters/port_rcv_data", "6250000000");
	assert_int_equal(read_after(4 * NS_PER_S), NS_PER_S);
	assert_int_equal(row_integer(&row, COL_XMIT_BYTES), 4000);
	assert_int_equal(row_integer(&row, COL_RCV_BYTES), 25000000000);
	assert_float_equal(row_real(&row, COL_UTILIZATION), 0.5, 1e-6);

	assert_int_equal(sent("6250001000"), 25000000000); /* twice the link: loopback */
	assert_false(row_has(&row, COL_UTILIZATION));
	tree_put("rate", "200 Gb/sec (4X HDR)");
	assert_int_equal(sent("6250002000"), 4000);
	assert_false(row_has(&row, COL_UTILIZATION));
	read_after(NS_PER_MS);
	assert_false(row_has(&row, COL_UTILIZATION));
	read_after(NS_PER_S);
	assert_true(row_has(&row, COL_UTILIZATION));
}

static void falls_jumps_and_bad_text_are_absent(void **state)
{
	static const char *const bad[] = { "N/A (no PMA)", "", "-1", "12 words",
					   "99999999999999999999" };

	(void)state;
	sent("4294967000");
	assert_int_equal(sent("4294968000"), 4000);
	assert_int_equal(sent("7"), ABSENT);
	assert_int_equal(sent("9"), 8);
	assert_int_equal(sent("9000000000000"), ABSENT);
	assert_int_equal(sent("9000000000000"), 0);
	for (size_t i = 0; i < ARRAY_SIZE(bad); i++) {
		assert_int_equal(sent(bad[i]), ABSENT);
		assert_int_equal(sent("9000000000001"), ABSENT);
		assert_int_equal(sent("9000000000002"), 4);
	}
	rise("hw_counters/out_of_buffer", "4294967290", COL_OUT_OF_BUFFER);
	assert_int_equal(rise("hw_counters/out_of_buffer", "3", COL_OUT_OF_BUFFER), ABSENT);
}

static void stuck_counters_are_named_and_not_zero(void **state)
{
	(void)state;
	tree_put("counters/link_downed", "255");
	tree_put("counters/symbol_error", "65535");
	tree_put("counters/port_rcv_errors", "255");
	tree_put("counters/port_xmit_wait", "4294967295");
	sent("4294967000");
	for (int i = 0; i < 2; i++) {
		assert_int_equal(sent("4294967295"), ABSENT);
		assert_string_equal(row_text(&row, COL_SATURATED),
				    "xmit_bytes,xmit_wait,symbol_errors,link_downed");
		assert_false(row_has(&row, COL_XMIT_WAIT));
		assert_true(row_has(&row, COL_RCV_ERRORS));
	}
	assert_int_equal(sent("5"), ABSENT);
	assert_int_equal(sent("6"), 4);
}

static void a_drivers_counter_never_stands_in_for_an_unreadable_one(void **state)
{
	(void)state;
	rise("hw_counters/tx_bytes", "100", COL_XMIT_BYTES);
	assert_int_equal(rise("hw_counters/tx_bytes", "5000", COL_XMIT_BYTES), 4900);
	assert_int_equal(sent("N/A (no PMA)"), ABSENT);
}

static void a_port_that_is_down_has_no_rate(void **state)
{
	(void)state;
	rise("counters/link_downed", "1", COL_LINK_DOWNED);
	tree_put("state", "1: DOWN");
	assert_int_equal(rise("counters/link_downed", "2", COL_LINK_DOWNED), 1);
	assert_string_equal(row_text(&row, COL_STATE), "down");
	assert_false(row_has(&row, COL_LINK_BYTES_PER_S));
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tree_remove)

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(rates_of_all_forms),
		TEST(utilization_is_the_busier_direction_over_the_real_time),
		TEST(falls_jumps_and_bad_text_are_absent),
		TEST(stuck_counters_are_named_and_not_zero),
		TEST(a_drivers_counter_never_stands_in_for_an_unreadable_one),
		TEST(a_port_that_is_down_has_no_rate),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
