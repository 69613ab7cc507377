/* Unwind rules as the confined child sends them, applied to a stack that points into itself. */
#include "fuzz.h"
#include "stack/rules.h"

#define STACK 0x7ffc00000000ULL

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static const struct stack_record record = { .sp = STACK + 64,
						    .chunks = 3,
						    .unreadable = 2 };
	static uint64_t words[(size_t)3 * STACK_CHUNK_BYTES / sizeof(uint64_t)];
	struct packet packet = { .bytes = (char *)data, .size = size };
	struct registers callee, caller;
	struct rules rules = { 0 };

	for (size_t i = 0; !words[ARRAY_SIZE(words) - 1]; i++)
		words[i] = STACK + 24 * i;
	for (size_t i = 0; i < REGISTER_COUNT; i++)
		callee.values[i] = (struct stack_value){ .number = record.sp + 8 * i,
							 .state = i == 3 ? VALUE_INVALID : 0 };
	rules_get(&packet, &rules);
	rules_apply(&rules, &(struct stack_copy){ &record, (const char *)words }, &callee, &caller);
	free(rules.steps);
	return 0;
}
