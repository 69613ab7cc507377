/* llama.cpp: each decode of a batch is a step. */
#include "model/alloc.h"
#include "runtime/runtime.h"

#define MAX_TOKENS (1 << 24)

/*
 * The batch is passed by value. Its later members have changed, but it has always begun with these
 * three. x86-64 copies it to the stack, and arm64 passes the address of a copy.
 */
enum {
	COUNT,
	TOKENS,
	EMBEDDINGS
};

#ifdef __x86_64__
#define BATCH_WORD(number, width) ARGUMENT(7 + (number), width)
#else
#define BATCH_WORD(number, width) AT_ARGUMENT(2, 8 * (number), width)
#endif

static void decode_batch(struct subject *subject, const struct arguments *arguments,
			 struct call *call)
{
	const uint64_t *values = arguments->values;

	if (argument_known(arguments, EMBEDDINGS) && !values[COUNT])
		call->tokens = 0;
	else if (values[COUNT] <= MAX_TOKENS && (values[TOKENS] || values[EMBEDDINGS]) &&
		 (values[TOKENS] | values[EMBEDDINGS]) % sizeof(int32_t) == 0)
		call->tokens = (int64_t)values[COUNT];
	else
		subject_note(subject, "llama_decode was given a batch of an unknown layout, so its "
				      "tokens are not counted");
}

static const struct runtime_function functions[] = {
	{ .symbol = "llama_decode",
	  .role = CALL_STEP,
	  .step_rank = RANK_SERVING,
	  .timing = CALL_TIMED,
	  .recipe.values = { BATCH_WORD(COUNT, 4), BATCH_WORD(TOKENS, 8),
			     BATCH_WORD(EMBEDDINGS, 8) },
	  .decode = decode_batch },
};

const struct runtime runtime_llama = {
	.name = "llama.cpp",
	.functions = functions,
	.function_count = ARRAY_SIZE(functions),
};
