/* A worker whose reading hangs until the test lets it go. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <semaphore.h>

#include "model/clock.h"
#include "source/node/worker.h"

#define FOR_EVER_NS (1000 * NS_PER_S)

static sem_t let_go, released;

static void hang(void *data)
{
	sem_wait(&let_go);
	++*(int *)data;
}

static void release(void *data)
{
	(void)data;
	sem_post(&released);
}

static void readings_do_not_pile_up_and_outlive_their_worker(void **state)
{
	int readings = 0;
	struct worker *worker = worker_new(hang, release, &readings);

	(void)state;
	sem_init(&let_go, 0, 0);
	sem_init(&released, 0, 0);
	assert_true(worker_start(worker));
	assert_false(worker_wait(worker, NS_PER_MS));
	assert_false(worker_start(worker));
	sem_post(&let_go);
	assert_true(worker_wait(worker, FOR_EVER_NS));
	assert_int_equal(readings, 1);

	assert_true(worker_start(worker));
	worker_free(worker);
	assert_int_equal(sem_trywait(&released), -1);
	sem_post(&let_go);
	sem_wait(&released);
	assert_int_equal(readings, 2);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(readings_do_not_pile_up_and_outlive_their_worker),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
