/* The rules refault, growth and tiny_allocations, on jobs played second by second. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "analysis/findings.h"
#include "rows.h"

#define SECOND 1000000000LL
#define SECONDS 60
#define BASE 0x10000000000LL

struct job {
	struct totals *totals;
	long long second; /* that the rows end */
};

static void put_timed(void *context, const struct row *row)
{
	struct job *job = context;
	struct row timed = *row;

	timed.timestamp_ns = job->second * SECOND;
	timed.host = "a";
	if (row->kind != KIND_HEADER && row->kind != KIND_REGION && row->kind != KIND_STEP)
		row_set_integer(&timed, COL_INTERVAL_NS, SECOND);
	totals_add(job->totals, &timed);
}

#define play(job, ...) feed_sink((struct row_sink){ put_timed, job }, __VA_ARGS__)

static struct job new_job(void)
{
	struct job job = { totals_new(), 0 };

	play(&job, KIND_HEADER, "'recording':'a'");
	feed(job.totals, KIND_SITE,
	     "'site':1,'frame':0,'frames':[{'function':'f','file':'a.f90','line':7}]");
	feed(job.totals, KIND_NOTE,
	     "'source':'heap','message':'times include its probes, about 8.0 us a malloc'");
	play(&job, KIND_MEMORY, "'available_bytes':%lld", 3600 * MIB);
	return job;
}

static void step(struct job *job, long long touched, long long allocations)
{
	play(job, KIND_STEP,
	     "'key':1,'step':%lld,'steps':1,'boundary':'b','start_ns':%lld,'duration_ns':%lld,"
	     "'first_touch_bytes':%lld,'allocations':%lld",
	     job->second - 1, (job->second - 1) * SECOND, SECOND, touched, allocations);
}

static void map(struct job *job, long long offset, long long bytes)
{
	play(job, KIND_REGION,
	     "'key':1,'region':%lld,'start':'0x%llx','end':'0x%llx','backing':'anon'", job->second,
	     BASE + offset, BASE + offset + bytes);
	play(job, KIND_MAPPING, "'key':1,'op':'mmap','calls':1,'bytes':%lld", bytes);
}

static void touch(struct job *job, long long region, long long bytes)
{
	play(job, KIND_FIRST_TOUCH,
	     "'key':1,'tid':1,'region':%lld,'cpu_node':0,'page_node':0,'backing':'anon',"
	     "'page_size':4096,'site':1,'bytes':%lld",
	     region, bytes);
}

/* Ends the job. Returns that figure of the rule's finding, or -1 where there is none. */
static long long found(struct job *job, const char *rule, const char *detail)
{
	long long value = -1;

	totals_finish(job->totals);

	struct findings findings = findings_of(job->totals);

	for (const struct finding *it = findings.items; it && it < findings.items + findings.count;
	     it++)
		if (!strcmp(it->rule, rule))
			value = detail ? json_integer_value(json_object_get(it->details, detail))
				       : (long long)it->cost_ns;
	findings_clear(&findings);
	totals_free(job->totals);
	return value;
}

static long long refault(long long bytes, int until, bool same_place, bool has_steps)
{
	struct job job = new_job();

	while (job.second++ < SECONDS) {
		map(&job, same_place ? 0 : job.second * bytes, bytes);
		touch(&job, job.second, job.second <= until ? bytes : 4096);
		if (has_steps)
			step(&job, job.second <= until ? bytes : 4096, 0);
	}
	return found(&job, "refault", has_steps ? "bytes_per_step" : "bytes_per_s");
}

static void refault_needs_the_same_addresses_all_along(void **state __attribute__((unused)))
{
	for (int has_steps = 0; has_steps < 2; has_steps++) {
		assert_in_range(refault(200 * MIB, SECONDS, true, has_steps), 196 * MIB, 200 * MIB);
		assert_int_equal(refault(200 * MIB, SECONDS, false, has_steps), -1);
		assert_int_equal(refault(2000 * MIB, 20, true, has_steps), -1);
		assert_int_equal(refault(20 * MIB, SECONDS, true, has_steps), -1);
	}
}

/* What the job holds after each second. */
static long long leak(long long second)
{
	return second * MIB;
}

static long long plateau(long long second)
{
	return (second < 40 ? second : 40) * 4 * MIB;
}

static long long sawtooth(long long second)
{
	return second % 25 * 4 * MIB;
}

static long long jump(long long second)
{
	return second < 30 ? 0 : 500 * MIB;
}

static long long slowing(long long second)
{
	return 1000 * MIB * second / (second + 30);
}

static long long flat(long long second __attribute__((unused)))
{
	return 100 * MIB;
}

static struct job on_heap(long long (*live)(long long), long long (*resident)(long long),
			  int unfollowed)
{
	struct job job = new_job();

	while (job.second++ < SECONDS) {
		long long change = live(job.second) - live(job.second - 1);

		play(&job, KIND_HEAP,
		     "'key':1,'site':1,'allocations':1,'bytes':%lld,'freed_bytes':%lld,"
		     "'unfollowed':%d",
		     change > 0 ? change : 0, change < 0 ? -change : 0, unfollowed);
		play(&job, KIND_FOOTPRINT, "'key':1,'resident_bytes':%lld", resident(job.second));
		step(&job, 0, 1);
	}
	return job;
}

static struct job in_pages(long long (*live)(long long), int seconds)
{
	struct job job = new_job();

	while (job.second++ < seconds) {
		long long before = live(job.second - 1), change = live(job.second) - before;

		if (change > 0)
			map(&job, before, change);
		else
			play(&job, KIND_MAPPING, "'key':1,'op':'munmap','bytes':%lld", -change);
		touch(&job, job.second, change > 0 ? change : 0);
	}
	return job;
}

static long long growth(struct job job, const char *detail)
{
	return found(&job, "growth", detail);
}

static void only_steady_growth_is_named(void **state __attribute__((unused)))
{
	long long (*const harmless[])(long long) = { plateau, sawtooth, jump, slowing };

	assert_in_range(growth(on_heap(leak, leak, 0), "bytes_per_step"), MIB * 0.98, MIB * 1.02);
	assert_in_range(growth(in_pages(leak, SECONDS), "bytes_per_s"), MIB * 0.98, MIB * 1.02);
	assert_in_range(growth(on_heap(leak, leak, 0), "exhausted_in_s"), 3500, 3700);
	assert_int_equal(growth(in_pages(leak, 28), NULL), -1);
	for (size_t i = 0; i < sizeof(harmless) / sizeof(*harmless); i++) {
		assert_int_equal(growth(on_heap(harmless[i], harmless[i], 0), NULL), -1);
		assert_int_equal(growth(in_pages(harmless[i], SECONDS), NULL), -1);
	}
}

static void blocks_whose_frees_are_unseen_are_no_growth(void **state __attribute__((unused)))
{
	assert_int_equal(growth(on_heap(leak, flat, 0), NULL), -1);
	assert_int_equal(growth(on_heap(leak, leak, 1), NULL), -1);
}

static long long tiny(long long blocks, long long size, bool temporary, const char *detail)
{
	struct job job = new_job();

	while (job.second++ < SECONDS) {
		play(&job, KIND_HEAP,
		     "'key':1,'tid':1,'site':1,'allocations':%lld,'bytes':%lld,'temporaries':%lld",
		     blocks, blocks * size, temporary ? blocks : 0);
		step(&job, 0, blocks);
	}
	return found(&job, "tiny_allocations", detail);
}

static void the_probes_time_is_not_the_jobs(void **state __attribute__((unused)))
{
	/* The probes take 0.8 s of each second. */
	assert_in_range(tiny(100000, 24, true, "untraced_per_s"), 499000, 501000);
	assert_in_range(tiny(100000, 24, true, NULL), 119000000, 121000000);
	assert_int_equal(tiny(30000, 24, true, NULL), -1);
	assert_int_equal(tiny(100000, 4096, true, NULL), -1);
	assert_int_equal(tiny(100000, 24, false, NULL), -1);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(refault_needs_the_same_addresses_all_along),
		cmocka_unit_test(only_steady_growth_is_named),
		cmocka_unit_test(blocks_whose_frees_are_unseen_are_no_growth),
		cmocka_unit_test(the_probes_time_is_not_the_jobs),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
