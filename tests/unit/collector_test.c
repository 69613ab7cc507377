/* How the library joins device work to launches, and what it calls settled, on a made-up clock. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "inject/activity/collector.c" /* NOLINT(bugprone-suspicious-include) */

#define SECOND 1000000000LL
#define WALL_NS (1000 * SECOND)

static struct {
	int64_t now_ns, settled_ns, last_launch_ns;
	size_t works, joined, drops, name_length;
	uint64_t first, count;
	bool reads_launches;
} world;

static struct collector collector;

union inject_page inject_page;

uint32_t inject_start(void)
{
	return 1 << TOPIC_DEVICE;
}

int64_t inject_now_ns(void)
{
	return world.now_ns;
}

void inject_note(enum inject_topic topic, const char *text)
{
	fail_msg("topic %d has a note: %s", topic, text);
}

void inject_count_drops(enum inject_topic topic, uint64_t count)
{
	assert_int_equal(topic, TOPIC_DEVICE);
	world.drops += count;
}

bool inject_put(enum inject_topic topic, enum inject_record_type type, const void *record,
		size_t size, const char *text)
{
	const struct device_work *work = record;

	assert_int_equal(topic, TOPIC_DEVICE);
	if (type == RECORD_DEVICE_SETTLED) {
		world.settled_ns = ((const struct device_settled *)record)->until_ns;
		return true;
	}
	assert_int_equal(size, sizeof(*work));
	assert_true(!work->tid || (uint64_t)work->tid == work->correlation);
	world.works++;
	world.joined += work->tid != 0;
	world.last_launch_ns = work->launch_ns;
	world.name_length = strlen(text);
	return true;
}

static int64_t wall_now_ns(void)
{
	return world.now_ns + WALL_NS;
}

static void read_made_up(uint8_t *buffer, size_t size)
{
	static char name[3000];

	assert_true(buffer && size);
	memset(name, 'k', sizeof(name) - 1);
	for (uint64_t id = world.first; id < world.first + world.count; id++) {
		struct device_work work = { .correlation = id,
					    .start_ns = wall_now_ns(),
					    .end_ns = wall_now_ns() };

		if (!world.reads_launches) {
			collector_add_work(&collector, &work, name);
			continue;
		}
		collector_add_launch(&collector, id, id, WALL_NS + 9);
		collector_add_launch(&collector, id, id, WALL_NS + 5);
		collector_add_launch(&collector, id, id, WALL_NS + 7);
	}
}

static void deliver(bool launches, uint64_t first, uint64_t count)
{
	world.reads_launches = launches;
	world.first = first;
	world.count = count;
	collector_take_back(&collector, collector_lend(&collector, &(size_t){ 0 }), 1);
}

static void settle_at(int64_t seconds)
{
	world.now_ns = seconds * SECOND;
	collector_settle(&collector, world.now_ns, false);
}

static int open_collector(void **state)
{
	(void)state;
	memset(&world, 0, sizeof(world));
	world.now_ns = SECOND;
	collector = (struct collector){ .buffer_size = 8,
					.buffer_count = 2,
					.vendor_now_ns = wall_now_ns,
					.read = read_made_up };
	assert_true(collector_open(&collector));
	collector_begin(&collector);
	return 0;
}

static int close_collector(void **state)
{
	(void)state;
	collector_close(&collector);
	return 0;
}

static void launches_come_before_or_after(void **state)
{
	(void)state;
	deliver(true, 1, 10);
	deliver(false, 1, 20);
	assert_int_equal(world.works, 10);
	deliver(true, 11, 10);
	assert_int_equal(world.joined, 20);
	assert_int_equal(world.last_launch_ns, 5);
	assert_int_equal(world.name_length, 1023);
}

static void no_work_is_lost_or_wrongly_joined_when_tables_overflow(void **state)
{
	(void)state;
	deliver(true, 1 + LAUNCH_LIMIT, 10000);
	deliver(false, 1, 10000);
	deliver(true, 9001, 1000);
	collector_settle(&collector, world.now_ns, true);
	assert_int_equal(world.works, 10000);
	assert_int_equal(world.joined, 1000);
	assert_int_equal(world.drops, 0);
}

static void nothing_is_settled_while_it_is_lent_or_waits(void **state)
{
	(void)state;
	settle_at(2);

	uint8_t *kept = collector_lend(&collector, &(size_t){ 0 });

	settle_at(3);
	assert_int_equal(world.settled_ns, 2 * SECOND);
	collector_take_back(&collector, kept, 0);
	deliver(false, 1, 1);
	settle_at(4);
	assert_int_equal(world.settled_ns, 3 * SECOND);
	assert_int_equal(world.works, 0);
	settle_at(6);
	assert_int_equal(world.settled_ns, 6 * SECOND);
	assert_int_equal(world.works, 1);
}

static void a_buffer_of_another_client_is_left_alone(void **state)
{
	uint8_t *foreign = calloc(1, 8);

	(void)state;
	world.count = 1;
	collector_take_back(&collector, foreign, 8);
	assert_int_equal(world.works, 0);
	free(foreign); /* NOLINT(clang-analyzer-unix.Malloc): it cannot see that this one is not
			  lent */
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, open_collector, close_collector)

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(launches_come_before_or_after),
		TEST(no_work_is_lost_or_wrongly_joined_when_tables_overflow),
		TEST(nothing_is_settled_while_it_is_lent_or_waits),
		TEST(a_buffer_of_another_client_is_left_alone),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
