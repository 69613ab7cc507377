/* NCCL, and RCCL, which has its interface. */
#include <inttypes.h>

#include "model/alloc.h"
#include "runtime/device_collectives.h"
#include "runtime/getters.h"

/* The versions in which ncclComm is known to have its hash just before the rank. */
#define FIRST_HASH_VERSION 21800
#define LAST_HASH_VERSION 23299
#define FIRST_NAME_VERSION 22700
#define CONFIG_VERSION 12 /* in ncclConfig_t, as is the next */
#define CONFIG_NAME 48
#define IN_PROGRESS 7

enum {
	AT_RANK,
	AT_HASH
}; /* 0 where unknown; the size follows the rank */

enum {
	RANK_AND_SIZE = QUEUED_VALUES,
	HASH
};
enum {
	NEW_COMM,
	NEW_SIZE,
	NEW_RANK,
	NEW_VERSION,
	NEW_NAME,
	NEW_ID,
	NEW_VALUES = NEW_ID + 3
};

static const char nccl[] = "nccl";

static const struct element_type types[] = {
	{ "int8", 1 },	  { "uint8", 1 },    { "int32", 4 },	   { "uint32", 4 },
	{ "int64", 8 },	  { "uint64", 8 },   { "float16", 2 },	   { "float32", 4 },
	{ "float64", 8 }, { "bfloat16", 2 }, { "float8_e4m3", 1 }, { "float8_e5m2", 1 },
};

static void decode(struct subject *subject, const struct arguments *arguments, struct call *call)
{
	const uint64_t *values = arguments->values;
	uint32_t rank = (uint32_t)values[RANK_AND_SIZE];
	int32_t size = (int32_t)(values[RANK_AND_SIZE] >> 32);

	decode_queued(subject, arguments, call, nccl, types, ARRAY_SIZE(types));
	if (!call->group || (int64_t)rank >= size)
		return;
	call->group->rank = rank;
	call->group->size = size;
	if (values[HASH] && !call->group->identity)
		call->group->identity = subject_printf(subject, "0x%" PRIx64, values[HASH]);
}

/* The unique ID admits a process to the job, so only a digest of its start is recorded. */
static const char *identity_by_id(struct subject *subject, const struct arguments *arguments)
{
	uint64_t hash = TEXT_HASH_SEED;

	for (unsigned int i = NEW_ID; i < NEW_VALUES; i++) {
		if (!argument_known(arguments, i))
			return NULL;
		hash = text_hash_step(hash, arguments->values[i]);
	}
	return subject_printf(subject, "id-%08" PRIx64, hash >> 32);
}

static void on_created(struct subject *subject, const struct arguments *arguments,
		       struct call *call)
{
	const uint64_t *values = arguments->values;
	uint32_t status = (uint32_t)arguments->return_value;

	(void)call;
	if (!arguments->has_result || !arguments->result || (status && status != IN_PROGRESS))
		return;
	subject_forget(subject, nccl, arguments->result);

	struct group *group = subject_group(subject, nccl, arguments->result);

	if (argument_known(arguments, NEW_SIZE)) {
		group->size = (int32_t)values[NEW_SIZE];
		group->rank = (int32_t)values[NEW_RANK];
	}
	if (values[NEW_VERSION] >= FIRST_NAME_VERSION && arguments->text && *arguments->text)
		group->name = arguments->text;
	/* The hash, where it can be read, is the same whether or not this call was seen. */
	if (!arguments->layout[AT_HASH])
		group->identity = identity_by_id(subject, arguments);
}

static void decode_destroy(struct subject *subject, const struct arguments *arguments,
			   struct call *call)
{
	(void)call;
	subject_forget(subject, nccl, arguments->values[0]);
}

/* clang-format off */
#define COLLECTIVE(name, op, ...) QUEUED(decode, name, op, QUEUED_AMONG_ALL, 1, __VA_ARGS__)
#define CONFIGURABLE(name, ...) COLLECTIVE(name, __VA_ARGS__), COLLECTIVE(name "Config", __VA_ARGS__)
#define MESSAGE(name, op) QUEUED(decode, name, op, QUEUED_BETWEEN_TWO, MESSAGE_LAYER, 5, 2, 3, 4)
/* These may call another spelling of themselves. */
#define ALIAS(name, op, ...) QUEUED(decode, name, op, QUEUED_AMONG_ALL, 0, __VA_ARGS__)

#define CREATE(name, comm, size, rank, config, ...)                                            \
	{ .symbol = (name), .returned = on_created, .recipe = {                                \
		.values = { ARGUMENT(comm, 8), IF_PRESENT(size, 4), IF_PRESENT(rank, 4),       \
			{ (config) ? FROM_ARGUMENT : FROM_NOWHERE, config, 4, true, CONFIG_VERSION }, \
			{ (config) ? FROM_ARGUMENT : FROM_NOWHERE, config, 8, true, CONFIG_NAME }, \
			__VA_ARGS__ },                                                         \
		.text = VALUE(NEW_NAME), .result = VALUE(NEW_COMM) } }
#define DESTROY(name) \
	{ .symbol = (name), .decode = decode_destroy, .recipe.values = { ARGUMENT(1, 8) } }

/*
 * RCCL, which is for x86-64, makes some collectives of messages. Elsewhere no return is seen, and a
 * message after a collective would be taken for a part of it.
 */
#ifdef __x86_64__
#define MESSAGE_LAYER 2
#else
#define MESSAGE_LAYER 1
#endif

#define NO_ID IF_PRESENT(0, 8)
#define ID_AT(number) AT_ARGUMENT(number, 0, 8), AT_ARGUMENT(number, 8, 8), AT_ARGUMENT(number, 16, 8)
/* An ID that is passed by value takes no register on x86-64, and one for its address on arm64. */
#ifdef __x86_64__
#define AFTER_ID 3
#define ID_BY_VALUE ARGUMENT(7, 8), ARGUMENT(8, 8), ARGUMENT(9, 8)
#else
#define AFTER_ID 4
#define ID_BY_VALUE ID_AT(3)
#endif

static const struct runtime_function functions[] = {
	/* Communicator, count, type and root. */
	CONFIGURABLE("ncclAllReduce", "allreduce",          6, 3, 4, 0),
	CONFIGURABLE("ncclReduceScatter", "reduce_scatter", 6, 3, 4, 0),
	CONFIGURABLE("ncclAllGather", "allgather",          5, 3, 4, 0),
	CONFIGURABLE("ncclAlltoAll", "alltoall",            5, 3, 4, 0),
	CONFIGURABLE("ncclReduce", "reduce",                7, 3, 4, 6),
	CONFIGURABLE("ncclBroadcast", "broadcast",          6, 3, 4, 5),
	CONFIGURABLE("ncclGather", "gather",                6, 3, 4, 5),
	CONFIGURABLE("ncclScatter", "scatter",              6, 3, 4, 5),
	COLLECTIVE("ncclAlltoAllv", "alltoallv",            8, 0, 7, 0),
	ALIAS("ncclBcast", "broadcast",                     5, 2, 3, 4),
	ALIAS("ncclAllToAll", "alltoall",                   5, 3, 4, 0),
	ALIAS("ncclAllToAllv", "alltoallv",                 8, 0, 7, 0),
	MESSAGE("ncclSend", "send"),
	MESSAGE("ncclRecv", "recv"),
	GROUP_END("ncclGroupEnd"),

	/* The new communicator, its size, the rank and the configuration. */
	CREATE("ncclCommInitRank",         1, 2, AFTER_ID, 0, ID_BY_VALUE),
	CREATE("ncclCommInitRankConfig",   1, 2, AFTER_ID, AFTER_ID + 1, ID_BY_VALUE),
	CREATE("ncclCommInitRankScalable", 1, 2, 3, 6, ID_AT(5)),
	CREATE("ncclCommSplit",            4, 0, 0, 5, NO_ID),
	CREATE("ncclCommShrink",           4, 0, 0, 5, NO_ID),
	DESTROY("ncclCommDestroy"),
	DESTROY("ncclCommAbort"),
};
/* clang-format on */

static bool survey(const struct runtime_file *file, int64_t layout[LAYOUT_WORDS])
{
	struct getter getter;

	getter_read(&getter, file, "ncclCommUserRank");

	int64_t rank = getter_field(&getter, NULL);

	getter_read(&getter, file, "ncclCommCount");
	if (rank > 8 && getter_field(&getter, NULL) == rank + 4)
		layout[AT_RANK] = rank;
	getter_read(&getter, file, "ncclGetVersion");

	int64_t version = getter_constant(&getter);

	if (layout[AT_RANK] && version >= FIRST_HASH_VERSION && version <= LAST_HASH_VERSION)
		layout[AT_HASH] = rank - 8;
	else
		file->note(file, "the layout of this NCCL is not wholly known, so groups that were "
				 "made before the attach or by a split lack fields");
	return true;
}

static bool fit(const int64_t *layout, const struct runtime_function *function,
		struct recipe *recipe)
{
	if (function->role == CALL_COLLECTIVE && layout[AT_RANK])
		recipe->values[RANK_AND_SIZE] =
			(struct fetch)AT_VALUE(QUEUED_COMM, layout[AT_RANK], 8);
	if (function->role == CALL_COLLECTIVE && layout[AT_HASH])
		recipe->values[HASH] = (struct fetch)AT_VALUE(QUEUED_COMM, layout[AT_HASH], 8);
	return true;
}

const struct runtime runtime_nccl = {
	.name = nccl,
	.functions = functions,
	.function_count = ARRAY_SIZE(functions),
	.survey = survey,
	.fit = fit,
};
