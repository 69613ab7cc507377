/* The steps, ranges and marks that programs set through stepscope's own header and module. */
#include "runtime/hooks.h"

#include <string.h>

#include "inject/markers/domain.h"

_Static_assert(DOMAIN_BYTES == 8 * sizeof(uint64_t), "HOOK_IN_DOMAIN reads eight words");

bool hook_is_of_library(const struct runtime_function *function)
{
	return strstr(function->symbol, "stepscope_") == function->symbol &&
	       !strstr(function->symbol, "stepscope_own_");
}

void hook_decode(struct subject *subject, const struct arguments *arguments, struct call *call)
{
	char domain[DOMAIN_BYTES + 1] = "";

	memcpy(domain, arguments->values + HOOK_DOMAIN, DOMAIN_BYTES);
	if (*domain)
		call->domain = subject_keep(subject, domain);
	call->id = arguments->values[HOOK_ID];
}

/* clang-format off */

/* A call ends in the library's function or in the header's own, never in both. */
#define BOTH(name, ...) \
	{ .symbol = "stepscope_library_" name, .api = "stepscope_" name, __VA_ARGS__ }, \
	{ .symbol = "stepscope_own_" name, .api = "stepscope_" name, __VA_ARGS__ }

static const struct runtime_function functions[] = {
	BOTH("step", .role = CALL_STEP, .step_rank = RANK_MARKED),
	BOTH("mark", .role = CALL_MARK, HOOK_NAME(1)),
	BOTH("push", .role = CALL_PUSH, .decode = hook_decode, HOOK_NAME(1), HOOK_RANGE_ID(2)),
	BOTH("pop", .role = CALL_POP, .decode = hook_decode, HOOK_RANGE_ID(1)),
};

/* clang-format on */

const struct runtime runtime_stepscope = {
	.name = "stepscope",
	.functions = functions,
	.function_count = sizeof(functions) / sizeof(functions[0]),
};
