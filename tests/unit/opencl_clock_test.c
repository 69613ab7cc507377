/* The mapping of a device's clock, against simulated clocks whose true offset is known. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include <stdlib.h>

#include "inject/opencl/clock.h"

#define EPOCH_NS 1700000000000000000LL
#define CALL_NS 4000

struct simulation {
	int64_t now_ns, epoch_ns, parts_per_million;
	bool lacks_queued;
	struct device_clock clock;
};

static int64_t device_ns(const struct simulation *simulation, int64_t host_ns)
{
	return simulation->epoch_ns + host_ns + host_ns * simulation->parts_per_million / 1000000;
}

/* Runs a command, checks that its mapped start is within the stated error, and returns that. */
static int64_t run(struct simulation *simulation, int64_t call_ns)
{
	int64_t called = simulation->now_ns, queued = called + random() % CALL_NS;
	int64_t start = queued + random() % 100000, end = start + 50000;
	struct command_times times = {
		.called_ns = called,
		.returned_ns = called + call_ns,
		.seen_ended_ns = end + call_ns,
		.queued_ns = simulation->lacks_queued ? 0 : device_ns(simulation, queued),
		.start_ns = device_ns(simulation, start),
		.end_ns = device_ns(simulation, end),
	};
	int64_t error = device_clock_align(&simulation->clock, &times);

	assert_in_range(llabs(times.start_ns + simulation->clock.offset_ns - start), 0, error + 1);
	simulation->now_ns = times.seen_ended_ns;
	return error;
}

static void drifting_clocks_stay_within_the_error(void **state __attribute__((unused)))
{
	for (int drift = -150; drift <= 150; drift += 150) {
		struct simulation simulation = { .epoch_ns = EPOCH_NS, .parts_per_million = drift };

		for (int i = 0; i < 20000; i++)
			assert_in_range(run(&simulation, CALL_NS), 0, CALL_NS + 100);
	}
}

static void a_blocking_call_gains_from_a_short_one(void **state __attribute__((unused)))
{
	struct simulation simulation = { .epoch_ns = EPOCH_NS };

	run(&simulation, CALL_NS);
	assert_in_range(run(&simulation, 1000000), 0, 2 * CALL_NS);
}

static void a_jump_is_followed_at_once(void **state __attribute__((unused)))
{
	struct simulation simulation = { .epoch_ns = EPOCH_NS };

	for (int i = 0; i < 10; i++) {
		simulation.epoch_ns += i % 2 ? 1000000000 : -3000000000;
		assert_in_range(run(&simulation, CALL_NS), 0, CALL_NS + 100);
	}
}

static void start_and_end_do_without_a_queued_stamp(void **state __attribute__((unused)))
{
	struct simulation simulation = { .epoch_ns = EPOCH_NS, .lacks_queued = true };

	for (int i = 0; i < 1000; i++)
		assert_in_range(run(&simulation, CALL_NS), 0, 110000);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(drifting_clocks_stay_within_the_error),
		cmocka_unit_test(a_blocking_call_gains_from_a_short_one),
		cmocka_unit_test(a_jump_is_followed_at_once),
		cmocka_unit_test(start_and_end_do_without_a_queued_stamp),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
