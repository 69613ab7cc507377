/* Widths and speeds that ibsim cannot show, from PortInfo laid out by hand. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "model/alloc.h"
#include "source/fabric/library.h"
#include "source/fabric/link.h"

#define EXTENDED 0x4000
#define SECOND_MASK 0x8000
#define EXTENDED2 0x0800

static struct ib_library ib;

static int load(void **state)
{
	(void)state;
	return ib_library_load(&ib) != NULL;
}

static void test_each_speed_has_its_data_rate(void **state)
{
	static const struct {
		const char *name;
		uint8_t speed, extended, extended2, vendor;
		double data_gigabits; /* of four lanes */
	} cases[] = {
		{ "SDR", 1, 0, 0, 0, 8 },      { "DDR", 2, 0, 0, 0, 16 },
		{ "QDR", 4, 0, 0, 0, 32 },     { "FDR10", 4, 0, 0, 1, 40 },
		{ "FDR", 4, 1, 0, 0, 54.545 }, { "EDR", 4, 2, 0, 0, 100 },
		{ "HDR", 4, 4, 0, 0, 200 },    { "NDR", 4, 8, 0, 0, 400 },
		{ "XDR", 4, 8, 2, 0, 800 },
	};

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct link_end end = {
			.info = { [31] = 2,
				  [35] = cases[i].speed << 4,
				  [56] = cases[i].extended2 << 5,
				  [62] = cases[i].extended << 4 },
			.vendor_info[15] = cases[i].vendor,
			.capabilities = EXTENDED | SECOND_MASK,
			.capabilities2 = EXTENDED2,
		};
		struct link_rate rate = link_active(&ib, &end);
		struct port_link link = link_capacity(rate);

		assert_string_equal(link_speed_name(rate.speed), cases[i].name);
		assert_float_equal((double)link.bytes_per_s * link.efficiency * 8e-9,
				   cases[i].data_gigabits, 0.001);
	}
}

static void test_fields_count_only_with_their_capability(void **state)
{
	struct link_end end = { .info = { [31] = 16, [35] = 0x40, [56] = 0x40, [62] = 0x80 } };

	(void)state;
	assert_int_equal(link_active(&ib, &end).width, 2);
	assert_int_equal(link_active(&ib, &end).speed, LINK_QDR);
	end.capabilities = EXTENDED | SECOND_MASK;
	assert_int_equal(link_active(&ib, &end).speed, LINK_NDR);
}

static void test_an_unknown_width_or_speed_gives_no_rate(void **state)
{
	(void)state;
	assert_int_equal(link_capacity((struct link_rate){ 0, LINK_EDR }).bytes_per_s, 0);
	assert_int_equal(link_capacity((struct link_rate){ 4, LINK_UNKNOWN }).bytes_per_s, 0);
}

static void test_the_best_rate_needs_both_ends(void **state)
{
	/* 1X, 2X and 4X up to NDR, all enabled; and 1X and 2X up to HDR, held to 1X EDR. */
	struct link_end fast = { .info = { [29] = 19, [30] = 19, [62] = 0x0f, [63] = 0x0f },
				 .capabilities = EXTENDED };
	struct link_end slow = { .info = { [29] = 1, [30] = 17, [62] = 0x07, [63] = 0x02 },
				 .capabilities = EXTENDED };

	(void)state;
	assert_int_equal(link_best(&ib, &fast, &fast).width, 4);
	assert_int_equal(link_best(&ib, &fast, &slow).width, 2);
	assert_int_equal(link_best(&ib, &slow, &fast).speed, LINK_HDR);
	assert_int_equal(link_best(&ib, &slow, &slow).width, 1);
	assert_int_equal(link_best(&ib, &slow, &slow).speed, LINK_EDR);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_each_speed_has_its_data_rate),
		cmocka_unit_test(test_fields_count_only_with_their_capability),
		cmocka_unit_test(test_an_unknown_width_or_speed_gives_no_rate),
		cmocka_unit_test(test_the_best_rate_needs_both_ends),
	};

	return cmocka_run_group_tests(tests, load, NULL);
}
