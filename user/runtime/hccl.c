/* HCCL, Ascend's collectives. Its communicators are opaque, so only calls tell of them. */
#include "model/alloc.h"
#include "runtime/device_collectives.h"

#define CONFIG_NAME 32 /* HcclCommConfig's hcclCommName; the structure starts with its size */
#define NAME_BYTES 128

enum {
	NEW_COMM,
	NEW_SIZE,
	NEW_RANK,
	NEW_CONFIG,
	NEW_CONFIG_BYTES,
	NEW_NAME
};
enum {
	ASKED_COMM,
	ASKED_ANSWER
};
enum question {
	ASKS_SIZE,
	ASKS_RANK
};

static const char hccl[] = "hccl";

static const struct element_type types[] = {
	{ "int8", 1 },	      { "int16", 2 },		{ "int32", 4 },	      { "float16", 2 },
	{ "float32", 4 },     { "int64", 8 },		{ "uint64", 8 },      { "uint8", 1 },
	{ "uint16", 2 },      { "uint32", 4 },		{ "float64", 8 },     { "bfloat16", 2 },
	{ "int128", 16 },     [14] = { "hifloat8", 1 }, { "float8_e4m3", 1 }, { "float8_e5m2", 1 },
	{ "float8_e8m0", 1 },
};

static void decode(struct subject *subject, const struct arguments *arguments, struct call *call)
{
	decode_queued(subject, arguments, call, hccl, types, ARRAY_SIZE(types));
	if (call->group && call->group->rank < 0)
		subject_note(subject, "HCCL's groups that were made before the attach lack their "
				      "identity and name, and their size and rank until the job "
				      "asks for them");
}

static bool succeeded(const struct arguments *arguments)
{
	return arguments->has_result && !(uint32_t)arguments->return_value;
}

static void on_created(struct subject *subject, const struct arguments *arguments,
		       struct call *call)
{
	const uint64_t *values = arguments->values;

	(void)call;
	if (!succeeded(arguments))
		return;
	subject_forget(subject, hccl, arguments->result);

	struct group *group = subject_group(subject, hccl, arguments->result);

	group->rank = (int64_t)values[NEW_RANK];
	if (argument_known(arguments, NEW_SIZE))
		group->size = (int64_t)values[NEW_SIZE];
	/* HCCL itself identifies a communicator by its name. */
	if (values[NEW_CONFIG_BYTES] >= CONFIG_NAME + NAME_BYTES && arguments->text &&
	    *arguments->text)
		group->identity = group->name = arguments->text;
}

static void on_answered(struct subject *subject, const struct arguments *arguments,
			struct call *call)
{
	(void)call;
	if (!succeeded(arguments))
		return;

	struct group *group = subject_group(subject, hccl, arguments->values[ASKED_COMM]);

	*(arguments->function->detail == ASKS_SIZE ? &group->size : &group->rank) =
		(uint32_t)arguments->result;
}

static void decode_destroy(struct subject *subject, const struct arguments *arguments,
			   struct call *call)
{
	(void)call;
	subject_forget(subject, hccl, arguments->values[0]);
}

/* clang-format off */
#define COLLECTIVE(name, op, ...) QUEUED(decode, name, op, QUEUED_AMONG_ALL, 0, __VA_ARGS__)
#define MESSAGE(name, op, ...) QUEUED(decode, name, op, QUEUED_BETWEEN_TWO, 0, __VA_ARGS__)
#define CREATE(name, comm, size, rank, config)                                               \
	{ .symbol = (name), .returned = on_created, .recipe = {                              \
		.values = { ARGUMENT(comm, 8), IF_PRESENT(size, 4), ARGUMENT(rank, 4),       \
			    IF_PRESENT(config, 8), AT_VALUE(NEW_CONFIG, 0, 8),               \
			    PAST_VALUE(NEW_CONFIG, CONFIG_NAME) },                           \
		.text = VALUE(NEW_NAME), .result = VALUE(NEW_COMM) } }
#define ASK(name, question)                                                 \
	{ .symbol = (name), .returned = on_answered, .detail = (question),  \
	  .recipe = { .values = { ARGUMENT(1, 8), ARGUMENT(2, 8) }, .result = VALUE(ASKED_ANSWER) } }

static const struct runtime_function functions[] = {
	/* Communicator, count, type, and root or peer. */
	COLLECTIVE("HcclAllReduce", "allreduce",            6, 3, 4, 0),
	COLLECTIVE("HcclReduceScatter", "reduce_scatter",   6, 3, 4, 0),
	COLLECTIVE("HcclReduceScatterV", "reduce_scatterv", 8, 5, 6, 0),
	COLLECTIVE("HcclAllGather", "allgather",            5, 3, 4, 0),
	COLLECTIVE("HcclAllGatherV", "allgatherv",          7, 2, 6, 0),
	COLLECTIVE("HcclAlltoAll", "alltoall",              7, 2, 3, 0),
	COLLECTIVE("HcclAlltoAllV", "alltoallv",            9, 0, 4, 0),
	COLLECTIVE("HcclAlltoAllVC", "alltoallv",           6, 0, 3, 0),
	COLLECTIVE("HcclReduce", "reduce",                  7, 3, 4, 6),
	COLLECTIVE("HcclBroadcast", "broadcast",            5, 2, 3, 4),
	COLLECTIVE("HcclScatter", "scatter",                6, 3, 4, 5),
	COLLECTIVE("HcclBarrier", "barrier",                1, 0, 0, 0),
	MESSAGE("HcclSend", "send",                         5, 2, 3, 4),
	MESSAGE("HcclRecv", "recv",                         5, 2, 3, 4),
	MESSAGE("HcclBatchSendRecv", "batch_sendrecv",      3, 0, 0, 0),
	GROUP_END("HcclGroupEnd"),

	/* The new communicator, its size, the rank and the configuration. */
	CREATE("HcclCommInitRootInfo",          4, 1, 3, 0),
	CREATE("HcclCommInitRootInfoConfig",    5, 1, 3, 4),
	CREATE("HcclCommInitClusterInfo",       3, 0, 2, 0),
	CREATE("HcclCommInitClusterInfoConfig", 4, 0, 2, 3),
	CREATE("HcclCreateSubCommConfig",       7, 2, 5, 6),
	ASK("HcclGetRankSize", ASKS_SIZE),
	ASK("HcclGetRankId", ASKS_RANK),
	{ .symbol = "HcclCommDestroy", .decode = decode_destroy, .recipe.values = { ARGUMENT(1, 8) } },
};
/* clang-format on */

const struct runtime runtime_hccl = {
	.name = hccl,
	.functions = functions,
	.function_count = ARRAY_SIZE(functions),
};
