/*
 * gloo's collectives, where they are carried out: under PyTorch, on a worker thread.
 *
 * Each takes a struct of options. Its size and number are reported only where the members that are
 * read agree with one another.
 */
#include "model/alloc.h"
#include "runtime/gloo_backend.h"
#include "runtime/runtime.h"

#define MAX_RANKS (1 << 20)
#define MAX_ELEMENT_BYTES 16
#define SEGMENT_BYTES (1 << 20) /* a default in the options of reductions */
#define BUFFER_BYTES_OFFSET 16

enum {
	CONTEXT,
	RANK_AND_SIZE,
	BUFFERS,
	BUFFER,
	BYTES,
	ELEMENT_BYTES,
	TAG,
	AFTER_TAG,
	ELEMENTS,
	ROOT,
};

/* The survey's result. */
enum {
	RANK_OFFSET
};

static const char runtime_name[] = "gloo";

/* Memos: by a ProcessGroupGloo, by a context, and one that says the process is PyTorch's. */
static const char backends, owners, in_pytorch;

static bool is_read(const struct arguments *arguments, unsigned int index)
{
	return arguments->function->recipe.values[index].source != FROM_NOWHERE;
}

static struct group *group_of(struct subject *subject, uint64_t context, uint64_t rank_and_size)
{
	const uint64_t *owner = subject_memo(subject, &owners, context, 0);
	const struct gloo_backend *backend =
		owner ? subject_memo(subject, &backends, *owner, 0) : NULL;
	struct group *group = subject_group(subject, runtime_name, context);
	int64_t rank = (uint32_t)rank_and_size, size = (int64_t)(rank_and_size >> 32);

	if (rank >= size || size > MAX_RANKS)
		return group;
	group->rank = rank;
	group->size = size;
	if (backend && backend->rank == rank && backend->size == size) {
		group->identity = backend->identity;
		group->name = backend->name;
	}
	return group;
}

static bool options_agree(const struct arguments *arguments, const struct group *group)
{
	const uint64_t *values = arguments->values;
	uint64_t element = values[ELEMENT_BYTES];

	for (unsigned int i = 0; i <= ROOT; i++)
		if (is_read(arguments, i) && !argument_known(arguments, i))
			return false;
	if (group->size < 0 || (int64_t)values[ROOT] >= group->size)
		return false;
	/* What follows the tag is that default, or else a timeout in milliseconds. */
	if (arguments->function->detail ? values[AFTER_TAG] != SEGMENT_BYTES
					: !values[AFTER_TAG] || values[AFTER_TAG] >> 40)
		return false;
	if (!is_read(arguments, BYTES))
		return true;
	if (!element || element > MAX_ELEMENT_BYTES || values[BYTES] % element)
		return false;
	return !is_read(arguments, ELEMENTS) || values[ELEMENTS] == values[BYTES] / element;
}

static void decode_collective(struct subject *subject, const struct arguments *arguments,
			      struct call *call)
{
	const uint64_t *values = arguments->values;

	call->group = group_of(subject, values[CONTEXT], values[RANK_AND_SIZE]);
	if (!options_agree(arguments, call->group)) {
		subject_note(subject, "gloo's options have an unknown layout, so the bytes and "
				      "sequence numbers of some collectives are absent");
		return;
	}
	call->bytes = (int64_t)values[BYTES];
	if (is_read(arguments, ROOT))
		call->peer = (int64_t)values[ROOT];
	/* PyTorch counts a group's collectives in the tag. Others leave it 0. */
	if (values[TAG] || subject_memo(subject, &in_pytorch, 0, 0))
		call->sequence = (int64_t)values[TAG];
}

static void decode_enqueue(struct subject *subject, const struct arguments *arguments,
			   struct call *call)
{
	uint64_t address = arguments->values[0];

	(void)call;
	subject_memo(subject, &in_pytorch, 0, 1);
	if (subject_memo(subject, &backends, address, 0))
		return;

	struct gloo_backend backend;

	if (!gloo_backend_read(subject, address, &arguments->values[1], &backend))
		backend = (struct gloo_backend){ 0 };
	*(struct gloo_backend *)subject_memo(subject, &backends, address, sizeof(backend)) =
		backend;
	for (size_t i = 0; i < backend.context_count; i++)
		*(uint64_t *)subject_memo(subject, &owners, backend.contexts[i], sizeof(address)) =
			address;
}

/* Another object may come to lie at the same address. */
static void decode_destructor(struct subject *subject, const struct arguments *arguments,
			      struct call *call)
{
	(void)call;
	subject_forget(subject, &backends, arguments->values[0]);
	subject_forget(subject, &owners, arguments->values[0]);
	subject_forget(subject, runtime_name, arguments->values[0]);
}

#define OPTION(offset, width) AT_ARGUMENT(1, offset, width)
#define TAG_AT(offset) [TAG] = OPTION(offset, 4), [AFTER_TAG] = OPTION(((offset) + 8) / 8 * 8, 8)
#define BUFFER_AT(offset, element)                                                        \
	[BUFFER] = OPTION(offset, 8), [BYTES] = AT_VALUE(BUFFER, BUFFER_BYTES_OFFSET, 8), \
	[ELEMENT_BYTES] = OPTION(element, 8)
#define COLLECTIVE(function, operation, reduces, ...)                                       \
	{                                                                                   \
		.symbol = (function), .api = "gloo::" operation, .role = CALL_COLLECTIVE,   \
		.op = (operation), .phase = STEP_PHASE_COMMUNICATION, .timing = CALL_TIMED, \
		.detail = (reduces),                                                        \
		.recipe.values = { [CONTEXT] = OPTION(0, 8),                                \
				   [RANK_AND_SIZE] = AT_VALUE(CONTEXT, 0, 8),               \
				   __VA_ARGS__ },                                           \
		.decode = decode_collective                                                 \
	}
#define WITNESS(number) AT_ARGUMENT(1, WITNESS_OFFSET + 8 * (number), 8)

/*
 * The buffer that is measured is the one that every rank has: what it sends, or else receives. The
 * symbols are exact, since a private namesake does the work of gloo::allreduce.
 */
static const struct runtime_function functions[] = {
	COLLECTIVE("=_ZN4gloo9allreduceERKNS_16AllreduceOptionsE", "allreduce",
		   true, [BUFFERS] = OPTION(56, 8), [BUFFER] = AT_VALUE(BUFFERS, 0, 8),
		   [BYTES] = AT_VALUE(BUFFER, BUFFER_BYTES_OFFSET, 8), [ELEMENTS] = OPTION(80, 8),
		   [ELEMENT_BYTES] = OPTION(88, 8), TAG_AT(128)),
	COLLECTIVE("=_ZN4gloo6reduceERNS_13ReduceOptionsE", "reduce", true,
		   BUFFER_AT(24, 40), [ELEMENTS] = OPTION(32, 8), [ROOT] = OPTION(48, 4),
		   TAG_AT(88)),
	COLLECTIVE("=_ZN4gloo9broadcastERNS_16BroadcastOptionsE", "broadcast", false,
		   BUFFER_AT(24, 40), [ELEMENTS] = OPTION(32, 8), [ROOT] = OPTION(48, 4),
		   TAG_AT(52)),
	COLLECTIVE("=_ZN4gloo9allgatherERNS_16AllgatherOptionsE", "allgather", false,
		   BUFFER_AT(16, 32), TAG_AT(40)),
	COLLECTIVE("=_ZN4gloo10allgathervERNS_17AllgathervOptionsE", "allgatherv", false,
		   BUFFER_AT(16, 56), TAG_AT(64)),
	COLLECTIVE("=_ZN4gloo6gatherERNS_13GatherOptionsE", "gather", false,
		   BUFFER_AT(16, 32), [ROOT] = OPTION(40, 4), TAG_AT(44)),
	COLLECTIVE("=_ZN4gloo7scatterERNS_14ScatterOptionsE", "scatter", false,
		   BUFFER_AT(40, 48), [ROOT] = OPTION(56, 4), TAG_AT(60)),
	COLLECTIVE("=_ZN4gloo8alltoallERNS_15AlltoallOptionsE", "alltoall", false,
		   BUFFER_AT(16, 32), TAG_AT(40)),
	COLLECTIVE("=_ZN4gloo9alltoallvERNS_16AlltoallvOptionsE", "alltoallv", false,
		   BUFFER_AT(16, 128), TAG_AT(136)),
	COLLECTIVE("=_ZN4gloo7barrierERNS_14BarrierOptionsE", "barrier", false, TAG_AT(24)),

	{ .symbol = "c10d::ProcessGroupGloo::enqueue",
	  .recipe.values = { ARGUMENT(1, 8), WITNESS(0), WITNESS(1), WITNESS(2), WITNESS(3),
			     WITNESS(4), WITNESS(5) },
	  .decode = decode_enqueue },
	{ .symbol = "c10d::ProcessGroupGloo::~ProcessGroupGloo",
	  .recipe.values = { ARGUMENT(1, 8) },
	  .decode = decode_destructor },
	{ .symbol = "gloo::Context::~Context",
	  .recipe.values = { ARGUMENT(1, 8) },
	  .decode = decode_destructor },
};

/* Rank and size come first in a context, after the address of its virtual functions if it has any.
 */
static bool survey(const struct runtime_file *file, int64_t layout[LAYOUT_WORDS])
{
	layout[RANK_OFFSET] = file->data(file, "_ZTVN4gloo7ContextE", NULL, 0) ? 8 : 0;
	return true;
}

static bool fit(const int64_t *layout, const struct runtime_function *function,
		struct recipe *recipe)
{
	if (function->role == CALL_COLLECTIVE)
		recipe->values[RANK_AND_SIZE].offset = (int32_t)layout[RANK_OFFSET];
	return true;
}

const struct runtime runtime_gloo = {
	.name = runtime_name,
	.functions = functions,
	.function_count = ARRAY_SIZE(functions),
	.survey = survey,
	.fit = fit,
};
