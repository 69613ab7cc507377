/* PyTorch: record_function's ranges, and the functions that tell a step's phases apart. */
#include <string.h>

#include "model/alloc.h"
#include "runtime/runtime.h"

#define ENTER "torch::autograd::profiler::record_function_enter_new"
#define EXIT "torch::autograd::profiler::record_function_exit_new"

/* Unpacks EXIT's argument. Unlike EXIT it is exported, and so is found in a stripped file. */
#define UNPACK                                                                              \
	"_ZNO3c106IValue13toCustomClassIN5torch8autograd8profiler20PythonRecordFunctionEEE" \
	"NS_13intrusive_ptrIT_NS_6detail34intrusive_target_default_null_typeIS7_EEEEv"

/*
 * Python's way into any operator. Version 1 has no symbol for those behind record_function. This
 * signature was gone before Python 3.12 was supported, which settles the offsets below.
 */
#define CALL_OPERATOR                                                                        \
	"_ZN5torch3jit37_get_operation_for_overload_or_packetERKSt6vectorISt10shared_ptrINS" \
	"0_8OperatorEESaIS4_EEN3c106SymbolEN8pybind114argsERKNSB_6kwargsEbNS9_8optionalINS9" \
	"_11DispatchKeyEEE"
#define TUPLE_FIRST_ITEM 24
#define STRING_STATE 32
#define STRING_COMPACT_ASCII 0x60
#define STRING_CHARACTERS 48

/* CALL_OPERATOR's values. The operator is known by its name, which also proves the way there. */
enum {
	OVERLOADS,
	OPERATOR,
	DEFINITION,
	OPERATOR_NAME,
	NAME_START, /* its first 8 bytes */
	NAME_END,   /* bytes 24 to 31 */
	NAME_TAIL,  /* bytes 29 to 32 */
	IS_OVERLOAD,
	TUPLE,
	STRING,
	STATE,
	CHARACTERS,
};
#define TAIL_OF_ENTER ('t' | 'e' << 8 | 'r' << 16)

/* A function's detail: what it needs of its file. */
enum {
	NEEDS_NOTHING,
	NEEDS_NO_EXIT,
	NEEDS_ENDS
};

/* The survey's results. */
enum {
	HAS_EXIT,
	LACKS_ENDS
};

static enum step_phase phase_of_range(const char *name)
{
	static const struct {
		const char *prefix;
		enum step_phase phase;
	} phases[] = {
		{ "enumerate(DataLoader)#", STEP_PHASE_DATA_LOADING },
		{ "DistributedDataParallel.forward", STEP_PHASE_FORWARD },
		{ "FullyShardedDataParallel.forward", STEP_PHASE_FORWARD },
		{ "DataParallel.forward", STEP_PHASE_FORWARD },
		{ "Optimizer.step#", STEP_PHASE_OPTIMIZER },
		{ "Optimizer.zero_grad#", STEP_PHASE_ZERO_GRAD },
	};

	for (size_t i = 0; name && i < ARRAY_SIZE(phases); i++)
		if (strncmp(name, phases[i].prefix, strlen(phases[i].prefix)) == 0)
			return phases[i].phase;
	return STEP_PHASE_NONE;
}

/* A memo: the process's libtorch_cpu has EXIT. */
static const char exit_is_probed;

static void decode_enter(struct subject *subject, const struct arguments *arguments,
			 struct call *call)
{
	if (arguments->layout[HAS_EXIT])
		subject_memo(subject, &exit_is_probed, 0, 1);
	if (arguments->layout[LACKS_ENDS])
		call->role = CALL_MARK;
	else
		call->phase = phase_of_range(call->name);
}

/* libtorch_python has a copy of UNPACK, which the loader may prefer, and knows nothing of EXIT. */
static void decode_unpack(struct subject *subject, const struct arguments *arguments,
			  struct call *call)
{
	(void)arguments;
	if (subject_memo(subject, &exit_is_probed, 0, 0))
		call->role = CALL_NONE;
}

static void decode_operator(struct subject *subject, const struct arguments *arguments,
			    struct call *call)
{
	const uint64_t *values = arguments->values;

	(void)subject;
	call->role = CALL_NONE;
	if (memcmp(&values[NAME_START], "profiler", 8) != 0)
		return;
	/* Version 2 ends its ranges through an overload, and EXIT sees those. */
	if (memcmp(&values[NAME_END], "on_exit", 8) == 0 && !values[IS_OVERLOAD])
		call->role = CALL_POP;
	if (memcmp(&values[NAME_END], "on_enter", 8) != 0 || values[NAME_TAIL] != TAIL_OF_ENTER)
		return;
	if ((values[STATE] & STRING_COMPACT_ASCII) != STRING_COMPACT_ASCII)
		call->name = NULL;
	call->role = CALL_PUSH;
	call->phase = phase_of_range(call->name);
}

#define PHASE(function, which)                                                                     \
	{                                                                                          \
		.symbol = (function), .phase = (which), .timing = CALL_TIMED, .detail = NEEDS_ENDS \
	}

static const struct runtime_function functions[] = {
	/* Either layout of std::string begins with the address of its characters. */
	{ .symbol = ENTER,
	  .api = "record_function",
	  .role = CALL_PUSH,
	  .recipe = { .values = { AT_ARGUMENT(PAST_RESULT(1), 0, 8) }, .text = VALUE(0) },
	  .decode = decode_enter },
	{ .symbol = EXIT, .role = CALL_POP },
	{ .symbol = UNPACK, .role = CALL_POP, .detail = NEEDS_NO_EXIT, .decode = decode_unpack },
	{ .symbol = CALL_OPERATOR,
	  .api = "record_function",
	  .role = CALL_PUSH,
	  .recipe = { .values = { [OVERLOADS] = AT_ARGUMENT(PAST_RESULT(1), 0, 8),
				  [OPERATOR] = AT_VALUE(OVERLOADS, 0, 8),
				  [DEFINITION] = AT_VALUE(OPERATOR, 0, 8),
				  [OPERATOR_NAME] = AT_VALUE(DEFINITION, 0, 8),
				  [NAME_START] = AT_VALUE(OPERATOR_NAME, 0, 8),
				  [NAME_END] = AT_VALUE(OPERATOR_NAME, 24, 8),
				  [NAME_TAIL] = AT_VALUE(OPERATOR_NAME, 29, 4),
				  [IS_OVERLOAD] = ARGUMENT(PAST_RESULT(5), 1),
				  [TUPLE] = AT_ARGUMENT(PAST_RESULT(3), 0, 8),
				  [STRING] = AT_VALUE(TUPLE, TUPLE_FIRST_ITEM, 8),
				  [STATE] = AT_VALUE(STRING, STRING_STATE, 1),
				  [CHARACTERS] = PAST_VALUE(STRING, STRING_CHARACTERS) },
		      .text = VALUE(CHARACTERS),
		      .text_if = VALUE(NAME_TAIL),
		      .text_if_equals = TAIL_OF_ENTER },
	  .decode = decode_operator },

	PHASE("torch::autograd::Engine::execute", STEP_PHASE_BACKWARD),
	/* Where DDP waits for its buckets, and copies them back into the gradients. */
	PHASE("c10d::Reducer::finalize_backward", STEP_PHASE_COMMUNICATION),
	PHASE("c10d::Work::wait", STEP_PHASE_COMMUNICATION),
	PHASE("c10d::ProcessGroupGloo::SendWork::wait", STEP_PHASE_COMMUNICATION),
	PHASE("c10d::ProcessGroupGloo::RecvWork::wait", STEP_PHASE_COMMUNICATION),
};

static bool has_function(const struct runtime_file *file, const char *symbol)
{
	char first;

	return file->code(file, symbol, &first, 1);
}

static bool survey(const struct runtime_file *file, int64_t layout[LAYOUT_WORDS])
{
	layout[HAS_EXIT] = has_function(file, EXIT);
	layout[LACKS_ENDS] =
		!layout[HAS_EXIT] && has_function(file, ENTER) && !has_function(file, UNPACK);
	if (layout[LACKS_ENDS])
		file->note(file, "no symbol shows where PyTorch's ranges end, so they are counted "
				 "as marks, and steps have no phases");
	return true;
}

/* Without the other phases, all that precedes a backward pass would be taken for a forward one. */
static bool fit(const int64_t *layout, const struct runtime_function *function,
		struct recipe *recipe)
{
	(void)recipe;
	return !(function->detail == NEEDS_NO_EXIT && layout[HAS_EXIT]) &&
	       !(function->detail == NEEDS_ENDS && layout[LACKS_ENDS]);
}

/* torch.compile drops an optimizer's own range, but zero_grad is called outside of it. */
static const struct step_prefix step_prefixes[] = {
	{ "Optimizer.step#", RANK_TRAINING },
	{ "Optimizer.zero_grad#LBFG", RANK_NEVER }, /* its closure runs many times a step */
	{ "Optimizer.zero_grad#", RANK_FALLBACK },
	{ NULL, RANK_NONE },
};

const struct runtime runtime_pytorch = {
	.name = "pytorch",
	.functions = functions,
	.function_count = ARRAY_SIZE(functions),
	.step_prefixes = step_prefixes,
	.step_hint = "torch::autograd::Engine::execute",
	.survey = survey,
	.fit = fit,
};
