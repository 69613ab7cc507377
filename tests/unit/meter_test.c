/* The meter on this process's real threads, with a stand-in for perf events so as to have a PMU. */
#include <errno.h>
#include <pthread.h>
#include <semaphore.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <unistd.h>

#include <cmocka.h>

#include "source/counters/meter.h"

#define ALL_COUNTERS (SOFTWARE_COUNTERS | PMU_COUNTERS)

struct perf_counter {
	struct perf_count count;
	int open, reads;
};

static struct perf_counter events[COUNTER_COUNT];
static enum counter refused;
static bool starts_thread;
static pthread_t thread;
static sem_t release;

static void *await_release(void *unused)
{
	sem_wait(&release);
	return unused;
}

struct perf_counter *perf_counter_open(enum counter counter, pid_t tid)
{
	(void)tid;
	if (starts_thread)
		assert_int_equal(pthread_create(&thread, NULL, await_release, NULL), 0);
	starts_thread = false;
	errno = EACCES;
	if (counter == refused)
		return NULL;
	events[counter].open++;
	return &events[counter];
}

void perf_counter_close(struct perf_counter *counter)
{
	counter->open--;
}

bool perf_counter_read(struct perf_counter *counter, struct perf_count *count)
{
	counter->reads++;
	*count = counter->count;
	return true;
}

static int reset(void **state)
{
	(void)state;
	for (int i = 0; i < COUNTER_COUNT; i++)
		events[i] = (struct perf_counter){ .count.value = 100 + (uint64_t)i };
	refused = COUNTER_COUNT;
	return sem_init(&release, 0, 0);
}

static void one_multiplexed_counter_frees_all_of_the_pmu(void **state)
{
	size_t spare = 10;
	struct meter *meter = meter_open(getpid(), ALL_COUNTERS, &spare);
	struct reading reading;

	(void)state;
	meter_read(meter, &reading);
	assert_int_equal(reading.known, ALL_COUNTERS);
	assert_int_equal(reading.values[COUNTER_CYCLES], 100 + COUNTER_CYCLES);
	events[COUNTER_TASK_CLOCK].count.value++;
	events[COUNTER_INSTRUCTIONS].count.uncounted_ns = 1;
	meter_read(meter, &reading);
	assert_int_equal(reading.known, SOFTWARE_COUNTERS);
	for (int i = 0; i < COUNTER_COUNT; i++)
		assert_int_equal(events[i].open, SOFTWARE_COUNTERS >> i & 1);
	assert_int_equal(spare, 7);
	meter_close(meter);
	assert_int_equal(spare, 10);
}

static void a_thread_that_has_not_run_costs_one_read(void **state)
{
	size_t spare = 10;
	struct meter *meter = meter_open(getpid(), ALL_COUNTERS, &spare);
	struct reading first, second;

	(void)state;
	meter_read(meter, &first);
	meter_read(meter, &second);
	assert_memory_equal(first.values, second.values, sizeof(first.values));
	assert_int_equal(events[COUNTER_CYCLES].reads, 1);
	meter_close(meter);
}

static void a_failed_opening_leaves_nothing_open(void **state)
{
	size_t spare = COUNTER_COUNT - 1;

	(void)state;
	assert_null(meter_open(getpid(), ALL_COUNTERS, &spare));
	assert_int_equal(errno, EMFILE);
	spare = COUNTER_COUNT;
	refused = COUNTER_NODE_MISSES;
	assert_null(meter_open(getpid(), ALL_COUNTERS, &spare));
	assert_int_equal(errno, EACCES);
	assert_int_equal(spare, COUNTER_COUNT);
	for (int i = 0; i < COUNTER_COUNT; i++)
		assert_int_equal(events[i].open, 0);
}

static void a_thread_born_during_the_opening_is_in_doubt_until_it_ends(void **state)
{
	size_t spare = 10;

	(void)state;
	starts_thread = true;

	struct meter *meter = meter_open(getpid(), SOFTWARE_COUNTERS, &spare);

	assert_false(meter_is_whole(meter));
	sem_post(&release);
	pthread_join(thread, NULL);
	/* A thread can be joined a moment before it is gone. */
	for (int i = 0; i < 10000 && !meter_is_whole(meter); i++)
		usleep(1000);
	assert_true(meter_is_whole(meter));
	meter_close(meter);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_setup(one_multiplexed_counter_frees_all_of_the_pmu, reset),
		cmocka_unit_test_setup(a_thread_that_has_not_run_costs_one_read, reset),
		cmocka_unit_test_setup(a_failed_opening_leaves_nothing_open, reset),
		cmocka_unit_test_setup(a_thread_born_during_the_opening_is_in_doubt_until_it_ends,
				       reset),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
