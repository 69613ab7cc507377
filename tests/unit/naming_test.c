/* Sites on their way to the recording wait in bounded memory, and never keep the loop for good. */
#include <pthread.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "model/alloc.h"
#include "model/clock.h"
#include "source/stacks/naming.h"

#define DEPTH 64
#define SITES 20000
#define WAITING 8
#define ROOM 16 /* sites, by the size of their frames alone */

static const struct naming_limits limits = { WAITING, ROOM * sizeof(struct frame[DEPTH]) };

struct scene {
	struct naming *naming;
	_Atomic uint32_t added;
	uint32_t taken, wanted;
	bool seen[SITES];
};

static void add(struct scene *scene)
{
	struct woven_stack woven = { .strands = alloc_zeroed(DEPTH, sizeof(struct strand)),
				     .count = DEPTH };

	naming_add(scene->naming, scene->added, &woven);
	scene->added++;
}

static void *add_all(void *context)
{
	struct scene *scene = context;

	while (scene->added < SITES)
		add(scene);
	return NULL;
}

static bool named_within(struct scene *scene, int64_t limit_ns)
{
	return naming_wait(scene->naming, monotonic_ns() + limit_ns);
}

static bool take(void *context, const struct named_site *site)
{
	struct scene *scene = context;

	assert_int_equal(site->frames.count, DEPTH);
	assert_false(scene->seen[site->number]);
	scene->seen[site->number] = true;
	return ++scene->taken != scene->wanted;
}

static bool take_and_add(void *context, const struct named_site *site)
{
	take(context, site);
	add(context);
	assert_true(named_within(context, 60 * NS_PER_S));
	return ((struct scene *)context)->added < SITES;
}

static void a_slow_writer_holds_the_unwinder_back_and_gets_every_site(void **state)
{
	struct scene scene = { .naming = naming_new(limits) };
	pthread_t unwinder;

	(void)state;
	assert_int_equal(pthread_create(&unwinder, NULL, add_all, &scene), 0);
	while (scene.taken < SITES) {
		/* Each of the two threads may have one in hand as the room runs out. */
		assert_true(scene.added <= scene.taken + ROOM + WAITING + 2);
		if (scene.taken < 100)
			sleep_ns(NS_PER_MS);
		scene.wanted = scene.taken + 1;
		naming_hand_over(scene.naming, take, &scene);
	}
	pthread_join(unwinder, NULL);
	naming_free(scene.naming);
}

static void at_the_end_nothing_waits_for_the_writer(void **state)
{
	struct scene scene = { .naming = naming_new(limits) };
	pthread_t unwinder;

	(void)state;
	assert_int_equal(pthread_create(&unwinder, NULL, add_all, &scene), 0);
	while (!naming_is_half_full(scene.naming))
		sleep_ns(NS_PER_MS);
	naming_expect_end(scene.naming);
	pthread_join(unwinder, NULL);
	for (bool done = false; !done;) {
		done = named_within(&scene, NS_PER_MS);
		naming_hand_over(scene.naming, take, &scene);
	}
	assert_int_equal(scene.taken, SITES);
	naming_free(scene.naming);
}

static void sites_named_as_fast_as_they_are_written_wait_for_the_next_turn(void **state)
{
	struct scene scene = { .naming = naming_new(limits) };

	(void)state;
	while (scene.added < 5)
		add(&scene);
	assert_true(named_within(&scene, 60 * NS_PER_S));
	naming_hand_over(scene.naming, take_and_add, &scene);
	assert_int_equal(scene.taken, 5);

	scene.wanted = 7;
	naming_hand_over(scene.naming, take, &scene);
	assert_int_equal(scene.taken, 7);
	naming_free(scene.naming);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_slow_writer_holds_the_unwinder_back_and_gets_every_site),
		cmocka_unit_test(at_the_end_nothing_waits_for_the_writer),
		cmocka_unit_test(sites_named_as_fast_as_they_are_written_wait_for_the_next_turn),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
