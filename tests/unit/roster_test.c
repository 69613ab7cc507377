/* The known processes stay within their bound, with a kernel that is played on a plain array. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "target/roster.h"

#define SLOTS 8
#define TICKS_KEPT 3

struct played {
	struct roster roster;
	struct traced_process slots[SLOTS];
	uint32_t happened;
	size_t lost, began, ended, forgotten;
};

static void on_began(void *context, struct process *process)
{
	(void)process;
	((struct played *)context)->began++;
}

static void on_ended(void *context, struct process *process)
{
	(void)process;
	((struct played *)context)->ended++;
}

static void on_forgotten(void *context, struct process *process)
{
	assert_true(process->ended);
	((struct played *)context)->forgotten++;
}

static void begin(struct played *played)
{
	*played = (struct played){ .roster.listener = { played, on_began, on_ended, on_forgotten,
							NULL } };
}

/* Short processes, each of which has ended when its news is read; then a sweep and a tick. */
static size_t play_tick(struct played *played, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		struct traced_process *slot = played->slots;

		played->happened++;
		while (slot < played->slots + SLOTS && slot->state != PROCESS_FREE)
			slot++;
		if (slot == played->slots + SLOTS) {
			played->lost++;
			continue;
		}
		*slot = (struct traced_process){ .state = PROCESS_ENDED, .key = played->happened };
		roster_visit(&played->roster, slot, true);
	}
	for (size_t i = 0; i < SLOTS; i++)
		roster_visit(&played->roster, &played->slots[i], false);

	size_t known = HASH_COUNT(played->roster.processes);

	roster_tick(&played->roster);
	return known;
}

static void a_small_table_serves_many_processes_in_turn(void **state)
{
	struct played played;

	(void)state;
	begin(&played);
	for (int tick = 0; tick < 10; tick++)
		play_tick(&played, MAX_ENDED_WITHOUT_SLOT / TICKS_KEPT);
	assert_int_equal(played.lost, 0);
	assert_int_equal(played.began, played.happened);
	roster_forget_all(&played.roster);
}

static void a_storm_fills_the_table_and_no_more(void **state)
{
	struct played played;

	(void)state;
	begin(&played);
	for (int tick = 0; tick < 10; tick++)
		assert_int_equal(play_tick(&played, 50000), MAX_ENDED_WITHOUT_SLOT + SLOTS);
	for (int tick = 0; tick < TICKS_KEPT; tick++)
		play_tick(&played, 0);
	assert_int_equal(played.began + played.lost, played.happened);
	assert_int_equal(played.ended, played.began);
	assert_int_equal(played.forgotten, played.began);

	size_t lost = played.lost;

	play_tick(&played, MAX_ENDED_WITHOUT_SLOT + SLOTS);
	assert_int_equal(played.lost, lost);
	roster_forget_all(&played.roster);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_small_table_serves_many_processes_in_turn),
		cmocka_unit_test(a_storm_fills_the_table_and_no_more),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
