/* Open MPI, whose handles are pointers. */
#include <inttypes.h>
#include <string.h>

#include "model/alloc.h"
#include "runtime/getters.h"
#include "runtime/mpi_library.h"

#define NAME_BYTES 64
#define EXTENDED_NAME_BEFORE_RANK 60
#define OBJECT_BYTES 16	 /* opal_object_t, except in a debug build */
#define GROUP_MEMBERS 32 /* ompi_group_t's grp_proc_pointers */
#define PROCESS_RANK 44	 /* opal_proc_t's proc_name.vpid */
#define COMM_INTER 1
#define COMM_NAME_SET 2
#define TYPE_PREDEFINED 0x200

enum {
	AT_TYPE_BYTES = LAYOUT_LIBRARY + 1,
	AT_RANK, /* the flags are after it */
	AT_GROUP,
	AT_NAME,     /* the context's number is after it */
	IS_EXTENDED, /* since version 5: the name is a pointer, and the context has two words */
	TYPE_IDS,    /* a byte for each of `types` */
};

enum {
	RANK_AND_FLAGS = VALUE_COMM + 1,
	CONTEXT,
	CONTEXT_BASE,
	GROUP,
	SIZE,
	NAME,
	MEMBERS,
	FIRST,
	FIRST_RANK
};
_Static_assert((int)FIRST_RANK < (int)VALUE_PEER, "they fit");

static const struct {
	const char *symbol, *name;
	int64_t bytes;
} types[] = {
	{ "ompi_mpi_int8_t", "int8", 1 },
	{ "ompi_mpi_uint8_t", "uint8", 1 },
	{ "ompi_mpi_int16_t", "int16", 2 },
	{ "ompi_mpi_uint16_t", "uint16", 2 },
	{ "ompi_mpi_int32_t", "int32", 4 },
	{ "ompi_mpi_uint32_t", "uint32", 4 },
	{ "ompi_mpi_int64_t", "int64", 8 },
	{ "ompi_mpi_uint64_t", "uint64", 8 },
	{ "ompi_mpi_long", "int64", 8 },
	{ "ompi_mpi_unsigned_long", "uint64", 8 },
	{ "ompi_mpi_float", "float32", 4 },
	{ "ompi_mpi_double", "float64", 8 },
	{ "ompi_mpi_c_float_complex", "complex64", 8 },
	{ "ompi_mpi_c_double_complex", "complex128", 16 },
	{ "ompi_mpi_c_bool", "bool", 1 },
};

/* The word before a type's size holds its flags, and then its number. */
static uint16_t type_id(uint64_t word)
{
	return (uint16_t)(word >> 16);
}

/* The predefined types show the place: a size, then two pairs of a lower and an upper bound. */
static bool survey_types(const struct runtime_file *file, int64_t *layout)
{
	uint8_t ids[ARRAY_SIZE(types)];
	size_t at = 1;

	for (size_t i = 0; i < ARRAY_SIZE(types); i++) {
		int64_t words[16], bytes = types[i].bytes, wanted[] = { bytes, 0, bytes, 0, bytes };
		size_t last = ARRAY_SIZE(words) - ARRAY_SIZE(wanted);

		if (!file->data(file, types[i].symbol, words, sizeof(words)))
			return false;
		while (!i && at < last && memcmp(words + at, wanted, sizeof(wanted)) != 0)
			at++;
		if (memcmp(words + at, wanted, sizeof(wanted)) != 0 ||
		    !(words[at - 1] & TYPE_PREDEFINED))
			return false;
		ids[i] = (uint8_t)type_id((uint64_t)words[at - 1]);
	}
	layout[AT_TYPE_BYTES] = (int64_t)at * 8;
	memcpy(layout + TYPE_IDS, ids, sizeof(ids));
	return true;
}

static bool survey_comms(const struct runtime_file *file, int64_t *layout)
{
	struct getter getter;
	int64_t group;

	getter_read(&getter, file, "PMPI_Comm_rank");

	int64_t rank = getter_field(&getter, NULL);

	getter_read(&getter, file, "PMPI_Comm_size");
	if (getter_field(&getter, &group) != OBJECT_BYTES || rank <= NAME_BYTES || group <= rank)
		return false;
	getter_read(&getter, file, "PMPI_Comm_get_name");
	if (getter_takes_address(&getter, rank - 4 - NAME_BYTES)) {
		layout[AT_NAME] = rank - 4 - NAME_BYTES;
	} else if (getter_loads_pointer(&getter, rank - EXTENDED_NAME_BEFORE_RANK)) {
		layout[AT_NAME] = rank - EXTENDED_NAME_BEFORE_RANK;
		layout[IS_EXTENDED] = true;
	} else {
		return false;
	}
	layout[AT_RANK] = rank;
	layout[AT_GROUP] = group;
	return true;
}

static bool survey(const struct runtime_file *file, int64_t *layout)
{
	if (!file->data(file, "ompi_mpi_comm_world", NULL, 0))
		return false;

	bool has_comms = survey_comms(file, layout);

	if (!survey_types(file, layout))
		file->note(file, "the layout of this Open MPI is unknown, so its calls lack bytes");
	else if (!has_comms)
		file->note(file, "the layout of this Open MPI is unknown, so its groups lack their "
				 "identity, size, rank and name");
	return true;
}

static void fit_comm(const int64_t *layout, struct recipe *recipe)
{
	struct fetch *values = recipe->values;

	if (!layout[AT_RANK])
		return;
	values[RANK_AND_FLAGS] = (struct fetch)AT_VALUE(VALUE_COMM, layout[AT_RANK], 8);
	values[CONTEXT] = (struct fetch)AT_VALUE(VALUE_COMM, layout[AT_RANK] - 4, 4);
	values[GROUP] = (struct fetch)AT_VALUE(VALUE_COMM, layout[AT_GROUP], 8);
	values[SIZE] = (struct fetch)AT_VALUE(GROUP, OBJECT_BYTES, 8);
	values[NAME] = (struct fetch)PAST_VALUE(VALUE_COMM, layout[AT_NAME]);
	recipe->text = VALUE(NAME);
	if (layout[IS_EXTENDED]) {
		values[NAME].indirect = true;
		values[CONTEXT_BASE] = (struct fetch)AT_VALUE(VALUE_COMM, layout[AT_NAME] + 8, 8);
		values[CONTEXT] = (struct fetch)AT_VALUE(VALUE_COMM, layout[AT_NAME] + 16, 8);
	}
	values[MEMBERS] = (struct fetch)AT_VALUE(GROUP, GROUP_MEMBERS, 8);
	values[FIRST] = (struct fetch)AT_VALUE(MEMBERS, 0, 8);
	values[FIRST_RANK] = (struct fetch)AT_VALUE(FIRST, PROCESS_RANK, 4);
}

static void fit_amount(const int64_t *layout, struct recipe *recipe, uint8_t first)
{
	struct fetch *values = recipe->values + first;
	uint8_t type = values[AMOUNT_TYPE].index;

	if (!layout[AT_TYPE_BYTES])
		return;
	values[AMOUNT_TYPE] = (struct fetch)AT_ARGUMENT(type, layout[AT_TYPE_BYTES] - 8, 8);
	values[AMOUNT_TYPE_BYTES] = (struct fetch)AT_ARGUMENT(type, layout[AT_TYPE_BYTES], 8);
}

/* The parts of a split share a context; the world rank of the first member tells them apart. */
static const char *identity_of(struct subject *subject, const struct arguments *arguments)
{
	const uint64_t *values = arguments->values;
	/* A member that was never contacted is its name with the lowest bit set, not a pointer. */
	bool is_name = values[FIRST] & 1;
	uint64_t first = is_name ? values[FIRST] >> 32 : values[FIRST_RANK];

	if (!values[CONTEXT] && !values[CONTEXT_BASE])
		return "world";
	if (!is_name && !argument_known(arguments, FIRST_RANK))
		return NULL;
	if (values[CONTEXT_BASE])
		return subject_printf(subject, "context-%" PRIu64 ".%" PRIu64 "/first-%" PRIu64,
				      values[CONTEXT_BASE], values[CONTEXT], first);
	return subject_printf(subject, "context-%" PRIu64 "/first-%" PRIu64, values[CONTEXT],
			      first);
}

static void describe_group(struct subject *subject, const struct arguments *arguments,
			   struct group *group)
{
	const uint64_t *values = arguments->values;
	uint32_t rank = (uint32_t)values[RANK_AND_FLAGS], flags = values[RANK_AND_FLAGS] >> 32;
	int32_t size = (int32_t)values[SIZE];

	/* The group has the rank too, after its size. */
	if (!argument_known(arguments, SIZE) || values[SIZE] >> 32 != rank || (int64_t)rank >= size)
		return;
	group->size = size;
	group->rank = rank;
	group->name = flags & COMM_NAME_SET && arguments->text && *arguments->text ? arguments->text
										   : NULL;
	if (!group->identity && !(flags & COMM_INTER))
		group->identity = identity_of(subject, arguments);
}

static int64_t describe_type(const struct arguments *arguments, unsigned int first,
			     const char **name)
{
	uint64_t word = arguments->values[first + AMOUNT_TYPE];
	int64_t bytes = (int64_t)arguments->values[first + AMOUNT_TYPE_BYTES];
	const uint8_t *ids = (const uint8_t *)(arguments->layout + TYPE_IDS);

	if (!argument_known(arguments, first + AMOUNT_TYPE_BYTES))
		return -1;
	*name = word & TYPE_PREDEFINED ? NULL : "derived";
	for (size_t i = 0; i < ARRAY_SIZE(types) && !*name; i++)
		if (ids[i] == type_id(word) && types[i].bytes == bytes)
			*name = types[i].name;
	return bytes;
}

const struct mpi_library open_mpi_library = {
	.name = "openmpi",
	.handle_bytes = 8,
	.in_place = 1,
	.proc_null = -2,
	.root = -4,
	.survey = survey,
	.fit_comm = fit_comm,
	.fit_amount = fit_amount,
	.describe_group = describe_group,
	.describe_type = describe_type,
};
