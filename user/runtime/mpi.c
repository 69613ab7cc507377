/*
 * MPI's collectives, messages and waits.
 *
 * Only the PMPI names of C are probed. The MPI names are their aliases or a profiler's wrappers,
 * and each Fortran binding calls them with C's handles and constants, so every call counts once.
 */
#include "model/alloc.h"
#include "runtime/mpi_library.h"

/* Its calls are counted and timed, and the lower half of a handle tells groups apart. */
static const struct mpi_library unknown_library = {
	.name = "mpi", .handle_bytes = 4, .proc_null = INT32_MIN, .root = INT32_MIN
};

static const struct mpi_library *const libraries[] = { &unknown_library, &open_mpi_library,
						       &mpich_library };

enum pattern {
	AMONG_ALL,
	BETWEEN_TWO
};

static const struct mpi_library *library_of(const int64_t *layout)
{
	return libraries[layout[LAYOUT_LIBRARY]];
}

static struct group *group_of(struct subject *subject, const struct arguments *arguments)
{
	const struct mpi_library *library = library_of(arguments->layout);

	if (!argument_known(arguments, VALUE_COMM))
		return NULL;

	struct group *group = subject_group(subject, library->name, arguments->values[VALUE_COMM]);

	if (library->describe_group)
		library->describe_group(subject, arguments, group);
	return group;
}

static void read_amount(const struct arguments *arguments, unsigned int first, struct call *call)
{
	const struct mpi_library *library = library_of(arguments->layout);
	uint64_t word = arguments->values[first + AMOUNT_COUNT];
	bool is_large = arguments->function->recipe.values[first + AMOUNT_COUNT].bytes == 8;
	int64_t count = is_large ? (int64_t)word : (int32_t)word, bytes;

	if (!library->describe_type || !argument_known(arguments, first + AMOUNT_TYPE))
		return;

	int64_t element = library->describe_type(arguments, first, &call->datatype);

	if (argument_known(arguments, first + AMOUNT_COUNT) && count >= 0 && element >= 0 &&
	    !__builtin_mul_overflow(count, element, &bytes))
		call->bytes = bytes;
}

static void decode_transfer(struct subject *subject, const struct arguments *arguments,
			    struct call *call)
{
	const struct mpi_library *library = library_of(arguments->layout);
	int32_t peer = (int32_t)arguments->values[VALUE_PEER];

	call->group = group_of(subject, arguments);
	call->point_to_point = arguments->function->detail == BETWEEN_TWO;
	if (argument_known(arguments, VALUE_PEER) && peer >= 0)
		call->peer = peer;
	if (peer == library->proc_null)
		call->bytes = 0;
	else if (argument_known(arguments, VALUE_BUFFER) &&
		 (arguments->values[VALUE_BUFFER] == library->in_place || peer == library->root))
		read_amount(arguments, VALUE_ROOT_AMOUNT, call);
	else
		read_amount(arguments, VALUE_AMOUNT, call);
}

static void decode_free(struct subject *subject, const struct arguments *arguments,
			struct call *call)
{
	const struct mpi_library *library = library_of(arguments->layout);

	(void)call;
	subject_forget(subject, library->name, arguments->values[VALUE_COMM]);
	if (library->freed)
		library->freed(subject, arguments->values[VALUE_COMM]);
}

static void on_created(struct subject *subject, const struct arguments *arguments,
		       struct call *call)
{
	const struct group *parent = group_of(subject, arguments);

	(void)call;
	if (parent && arguments->has_result && !(uint32_t)arguments->return_value)
		library_of(arguments->layout)
			->created(subject, arguments, parent, (uint32_t)arguments->result);
}

/* clang-format off */
/* Arguments are numbered from 1, and 0 stands for one that the function lacks. */
#define OPTIONAL(number, width) { (number) ? FROM_ARGUMENT : FROM_NOWHERE, number, width, false, 0 }

#define TRANSFER(name, operation, timed, pattern, nesting, width,                                 \
		 comm, count, type, peer, buffer, root_count, root_type)                          \
	{ .symbol = "PMPI_" name, .api = "MPI_" name, .op = (operation), .role = CALL_COLLECTIVE, \
	  .phase = STEP_PHASE_COMMUNICATION, .timing = (timed), .detail = (pattern),              \
	  .layer = (nesting), .decode = decode_transfer, .recipe.values = {                       \
		[VALUE_COMM] = OPTIONAL(comm, 4),                                                 \
		[VALUE_PEER] = OPTIONAL(peer, 4),                                                 \
		[VALUE_AMOUNT + AMOUNT_COUNT] = OPTIONAL(count, width),                           \
		[VALUE_AMOUNT + AMOUNT_TYPE] = OPTIONAL(type, 4),                                 \
		[VALUE_BUFFER] = OPTIONAL(buffer, 8),                                             \
		[VALUE_ROOT_AMOUNT + AMOUNT_COUNT] = OPTIONAL(root_count, width),                 \
		[VALUE_ROOT_AMOUNT + AMOUNT_TYPE] = OPTIONAL(root_type, 4) } }

/* The suffix _c marks the form with large counts. A call that only posts is rarely worth timing. */
#define FORMS(blocking, posting, op, ...)                                        \
	TRANSFER(blocking, op, CALL_TIMED, __VA_ARGS__),                         \
	TRANSFER(posting, "i" op, CALL_TIMED_ON_REQUEST, __VA_ARGS__)
#define ALL_FORMS(blocking, posting, op, pattern, nesting, ...)                  \
	FORMS(blocking, posting, op, pattern, nesting, 4, __VA_ARGS__),          \
	FORMS(blocking "_c", posting "_c", op, pattern, nesting, 8, __VA_ARGS__)
#define COLLECTIVE(blocking, posting, op, ...) \
	ALL_FORMS(blocking, posting, op, AMONG_ALL, 0, __VA_ARGS__)
#define MESSAGE(blocking, posting, op, nesting, comm, peer) \
	ALL_FORMS(blocking, posting, op, BETWEEN_TWO, nesting, comm, 2, 3, peer, 0, 0, 0)

#define WAIT(name)                                                        \
	{ .symbol = "PMPI_" name, .api = "MPI_" name, .role = CALL_SYNC,  \
	  .phase = STEP_PHASE_COMMUNICATION, .timing = CALL_TIMED }
#define CREATE(name, color, new_comm)                                                          \
	{ .symbol = "PMPI_" name, .returned = on_created, .recipe = {                          \
		.values = { [VALUE_COMM] = ARGUMENT(1, 4), [VALUE_COLOR] = OPTIONAL(color, 4), \
			    [VALUE_NEW_COMM] = ARGUMENT(new_comm, 8) },                        \
		.result = VALUE(VALUE_NEW_COMM) } }
#define FREE(name) \
	{ .symbol = "PMPI_" name, .decode = decode_free, .recipe.values = { AT_ARGUMENT(1, 0, 4) } }

static const struct runtime_function functions[] = {
	/* Communicator, count, type, root, buffer, and the count and type for MPI_IN_PLACE. */
	FORMS("Barrier", "Ibarrier", "barrier", AMONG_ALL, 0, 4,    1, 0, 0, 0, 0, 0, 0),
	COLLECTIVE("Bcast", "Ibcast", "broadcast",                  5, 2, 3, 4, 0, 0, 0),
	COLLECTIVE("Reduce", "Ireduce", "reduce",                   7, 3, 4, 6, 0, 0, 0),
	COLLECTIVE("Allreduce", "Iallreduce", "allreduce",          6, 3, 4, 0, 0, 0, 0),
	COLLECTIVE("Scan", "Iscan", "scan",                         6, 3, 4, 0, 0, 0, 0),
	COLLECTIVE("Exscan", "Iexscan", "exscan",                   6, 3, 4, 0, 0, 0, 0),
	COLLECTIVE("Gather", "Igather", "gather",                   8, 2, 3, 7, 1, 5, 6),
	COLLECTIVE("Gatherv", "Igatherv", "gatherv",                9, 2, 3, 8, 1, 0, 7),
	COLLECTIVE("Scatter", "Iscatter", "scatter",                8, 5, 6, 7, 4, 2, 3),
	COLLECTIVE("Scatterv", "Iscatterv", "scatterv",             9, 6, 7, 8, 5, 0, 4),
	COLLECTIVE("Allgather", "Iallgather", "allgather",          7, 2, 3, 0, 1, 5, 6),
	COLLECTIVE("Allgatherv", "Iallgatherv", "allgatherv",       8, 2, 3, 0, 1, 0, 7),
	COLLECTIVE("Alltoall", "Ialltoall", "alltoall",             7, 2, 3, 0, 1, 5, 6),
	COLLECTIVE("Alltoallv", "Ialltoallv", "alltoallv",          9, 0, 8, 0, 0, 0, 0),
	COLLECTIVE("Alltoallw", "Ialltoallw", "alltoallw",          9, 0, 0, 0, 0, 0, 0),
	COLLECTIVE("Reduce_scatter", "Ireduce_scatter", "reduce_scatter",
								    6, 0, 4, 0, 0, 0, 0),
	COLLECTIVE("Reduce_scatter_block", "Ireduce_scatter_block", "reduce_scatter",
								    6, 3, 4, 0, 0, 0, 0),
	COLLECTIVE("Neighbor_allgather", "Ineighbor_allgather", "neighbor_allgather",
								    7, 2, 3, 0, 0, 0, 0),
	COLLECTIVE("Neighbor_allgatherv", "Ineighbor_allgatherv", "neighbor_allgatherv",
								    8, 2, 3, 0, 0, 0, 0),
	COLLECTIVE("Neighbor_alltoall", "Ineighbor_alltoall", "neighbor_alltoall",
								    7, 2, 3, 0, 0, 0, 0),
	COLLECTIVE("Neighbor_alltoallv", "Ineighbor_alltoallv", "neighbor_alltoallv",
								    9, 0, 4, 0, 0, 0, 0),
	COLLECTIVE("Neighbor_alltoallw", "Ineighbor_alltoallw", "neighbor_alltoallw",
								    9, 0, 0, 0, 0, 0, 0),

	/* Layer, communicator and peer. Open MPI's Sendrecv_replace may call Sendrecv. */
	MESSAGE("Send", "Isend", "send", 0, 6, 4),
	MESSAGE("Ssend", "Issend", "send", 0, 6, 4),
	MESSAGE("Bsend", "Ibsend", "send", 0, 6, 4),
	MESSAGE("Rsend", "Irsend", "send", 0, 6, 4),
	MESSAGE("Recv", "Irecv", "recv", 0, 6, 4),
	MESSAGE("Mrecv", "Imrecv", "recv", 0, 0, 0),
	MESSAGE("Sendrecv", "Isendrecv", "sendrecv", 0, 11, 4),
	TRANSFER("Sendrecv_replace", "sendrecv", CALL_TIMED, BETWEEN_TWO, -1, 4, 8, 2, 3, 4, 0, 0, 0),

	WAIT("Wait"), WAIT("Waitall"), WAIT("Waitany"), WAIT("Waitsome"),
	WAIT("Probe"), WAIT("Mprobe"),

	CREATE("Comm_split", 2, 4), CREATE("Comm_dup", 0, 2), CREATE("Comm_dup_with_info", 0, 3),
	CREATE("Cart_create", 0, 6),
	FREE("Comm_free"), FREE("Comm_disconnect"),
};
/* clang-format on */

static bool survey(const struct runtime_file *file, int64_t layout[LAYOUT_WORDS])
{
	for (size_t i = 1; i < ARRAY_SIZE(libraries); i++) {
		if (libraries[i]->survey(file, layout)) {
			layout[LAYOUT_LIBRARY] = (int64_t)i;
			return true;
		}
	}
	file->note(file, "this MPI library is unknown, so its calls lack bytes, and its groups "
			 "their identity, size, rank and name");
	return true;
}

static bool fit(const int64_t *layout, const struct runtime_function *function,
		struct recipe *recipe)
{
	static const uint8_t amounts[] = { VALUE_AMOUNT, VALUE_ROOT_AMOUNT };
	const struct mpi_library *library = library_of(layout);
	struct fetch *comm = &recipe->values[VALUE_COMM];

	comm->bytes = library->handle_bytes;
	if (function->returned && !library->created)
		return false;
	if (library == &unknown_library)
		return true;
	if (comm->source && !comm->indirect)
		library->fit_comm(layout, recipe);
	for (size_t i = 0; i < ARRAY_SIZE(amounts); i++)
		if (recipe->values[amounts[i] + AMOUNT_TYPE].source)
			library->fit_amount(layout, recipe, amounts[i]);
	return true;
}

const struct runtime runtime_mpi = {
	.name = "mpi",
	.functions = functions,
	.function_count = ARRAY_SIZE(functions),
	.survey = survey,
	.fit = fit,
};
