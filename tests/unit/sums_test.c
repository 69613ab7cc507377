/* Folding keys bounds the rows and loses no count. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "source/sums.h"

struct seen {
	uint64_t rows, total, folded, largest_key;
};

static void fold(void *key, int times)
{
	*(uint64_t *)key = times == 1 ? *(uint64_t *)key % 100 : 0;
}

static void put(void *context, const void *key, const void *value, bool folded)
{
	struct seen *seen = context;

	if (!seen->rows++)
		seen->largest_key = *(const uint64_t *)key;
	seen->total += *(const uint64_t *)value;
	seen->folded += folded;
}

static const struct sums_type type = {
	.key_size = sizeof(uint64_t),
	.value_size = sizeof(uint64_t),
	.folds = 2,
	.fold = fold,
	.put = put,
};

static struct seen sum_keys(uint64_t keys, size_t max_keys)
{
	struct sums *sums = sums_new(&type, max_keys);
	struct seen seen = { 0 }, again = { 0 };

	for (uint64_t key = 1; key <= keys; key++)
		*(uint64_t *)sums_value(sums, &key) += key == 7 ? 1000001 : 1;
	sums_flush(sums, &seen);
	sums_flush(sums, &again);
	assert_int_equal(again.rows, 0);
	assert_int_equal(seen.total, keys + 1000000);
	assert_int_equal(seen.largest_key, 7);
	sums_free(sums);
	return seen;
}

static void keys_within_the_limit_stay_apart(void **state)
{
	struct seen seen = sum_keys(10, 10);

	(void)state;
	assert_int_equal(seen.rows, 10);
	assert_int_equal(seen.folded, 0);
}

static void keys_beyond_it_fold(void **state)
{
	struct seen seen = sum_keys(100000, 10);

	(void)state;
	assert_int_equal(seen.rows, 10 + 10 + 1);
	assert_int_equal(seen.folded, 10 + 1);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(keys_within_the_limit_stay_apart),
		cmocka_unit_test(keys_beyond_it_fold),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
