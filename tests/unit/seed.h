/* The seed of a random test: TEST_SEED, or else always the same one. Include cmocka.h first. */
#pragma once

#include <stdlib.h>

static inline unsigned int test_seed(void)
{
	const char *text = getenv("TEST_SEED") ?: "1";
	char *end;
	unsigned int seed = (unsigned int)strtoul(text, &end, 10);

	if (end == text || *end)
		fail_msg("TEST_SEED must be a number, not '%s'", text);
	print_message("# TEST_SEED=%u\n", seed);
	return seed;
}
