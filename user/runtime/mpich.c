/* MPICH and the libraries with its ABI, whose handles are integers. */
#include <string.h>

#include "model/alloc.h"
#include "runtime/getters.h"
#include "runtime/mpi_library.h"

#define COMM_WORLD 0x44000000
#define BUILTIN_TYPES 0x4c00 /* a handle's upper half; its second byte is the size */
#define LAST_PAIR_TYPE 0x8c000004
#define TYPE_BYTES 8 /* MPIR_Datatype's size */
#define NAME_BYTES 128
#define NAME_AFTER_SIZE 28 /* in MPIR_Comm, before version 5 */
#define POOL_BLOCKS 16	   /* MPIR_Object_alloc_t's indirect */
#define NEARBY 24	   /* bytes of code between an index's product and its array's address */

enum {
	COMM_POOL,
	TYPE_POOL
};
enum object_kind {
	OBJECT_COMM = 1,
	OBJECT_TYPE = 3
};

enum {
	AT_RANK = LAYOUT_LIBRARY + 1,
	AT_SIZE,
	AT_NAME,
	POOLS, /* two words each */
};

enum {
	RANK = VALUE_COMM + 1,
	SIZE,
	CONTEXTS,
	WIDE_CONTEXT,
	WORLD_SIZE,
	NAME
};

/* How a communicator came about, if that was seen. */
struct origin {
	const char *parent;
	int32_t color;
};

static const char origins;

static const struct {
	const char *name;
	uint16_t handles[6];
} types[] = {
	{ "int8", { 0x101, 0x118, 0x11a, 0x12d, 0x137 } },
	{ "uint8", { 0x102, 0x10d, 0x10f, 0x13b } },
	{ "int16", { 0x203, 0x22f, 0x238 } },
	{ "uint16", { 0x204, 0x23c } },
	{ "int32", { 0x405, 0x41b, 0x41d, 0x430, 0x439 } },
	{ "uint32", { 0x406, 0x43d } },
	{ "int64", { 0x807, 0x809, 0x831, 0x83a, 0x843, 0x845 } },
	{ "uint64", { 0x808, 0x819, 0x83e } },
	{ "float32", { 0x40a, 0x41c, 0x427 } },
	{ "float64", { 0x80b, 0x81f, 0x829 } },
	{ "complex64", { 0x81e, 0x828, 0x834, 0x840 } },
	{ "complex128", { 0x1022, 0x102a, 0x1035, 0x1041 } },
	{ "bool", { 0x133, 0x13f } },
};

/* A pool starts with zeroes, then has its kind, its objects' size, an array and its length. */
static bool read_pool(const struct runtime_file *file, uint64_t address, enum object_kind kind,
		      struct handle_pool *pool)
{
	uint32_t words[16];
	size_t at = 0;

	if (!address || address > INT32_MAX || !file->bytes(file, address, words, sizeof(words)))
		return false;
	while (at < 10 && !words[at])
		at++;

	size_t direct = (at + 3) & ~1UL;

	if (at < 7 || words[at] != kind || words[at + 1] < 64 || words[at + 1] > 65536 ||
	    words[at + 1] % 8 || words[direct + 2] > 4096)
		return false;
	*pool = (struct handle_pool){ .direct = (uint32_t)(address + direct * 4),
				      .blocks = (uint32_t)address + POOL_BLOCKS,
				      .object_bytes = words[at + 1] };
	return true;
}

static bool find_pool(const struct getter *getter, enum object_kind kind, struct handle_pool *pool)
{
	for (size_t i = 0; i < getter->size; i++)
		if (read_pool(getter->file, getter_variable(getter, i), kind, pool))
			return true;
	return false;
}

/* The getter indexes two arrays of objects, of which the pool names one. */
static uint32_t find_builtin(const struct getter *getter, const struct handle_pool *pool)
{
	uint64_t direct = 0;

	getter->file->bytes(getter->file, pool->direct, &direct, sizeof(direct));
	for (size_t i = NEARBY; direct && i < getter->size; i++) {
		if (!getter_multiplies(getter, i, pool->object_bytes))
			continue;
		for (size_t step = 1; step < 2 * (size_t)NEARBY; step++) {
			uint64_t array =
				getter_variable(getter, step % 2 ? i + step / 2 : i - step / 2);

			if (array == direct)
				break;
			if (array && array <= INT32_MAX)
				return (uint32_t)array;
		}
	}
	return 0;
}

static int64_t read_field(struct getter *getter, const struct runtime_file *file,
			  const char *symbol)
{
	getter_read(getter, file, symbol);

	int64_t offset = getter_callee_field(getter);

	return offset >= 0 ? offset : getter_field(getter, NULL);
}

static bool survey_comms(const struct runtime_file *file, int64_t *layout, struct handle_pool *pool)
{
	struct getter getter;
	int64_t size = read_field(&getter, file, "PMPI_Comm_size");
	int64_t rank = read_field(&getter, file, "PMPI_Comm_rank");

	/* Before version 5, a pointer lies between them. */
	if (rank < 16 || (size != rank + 4 && size != ((rank + 11) & ~7) + 8) ||
	    !find_pool(&getter, OBJECT_COMM, pool))
		return false;
	layout[AT_RANK] = rank;
	layout[AT_SIZE] = size;
	pool->builtin = find_builtin(&getter, pool);
	getter_read(&getter, file, "PMPI_Comm_get_name");

	int64_t name = getter_callee_array(&getter, NAME_BYTES);

	if (name < 0 && getter_takes_address(&getter, size + NAME_AFTER_SIZE))
		name = size + NAME_AFTER_SIZE;
	if (name > size && name + NAME_BYTES <= pool->object_bytes)
		layout[AT_NAME] = name;
	return pool->builtin && layout[AT_NAME];
}

static bool survey_types(const struct runtime_file *file, struct handle_pool *pool)
{
	struct getter getter;
	char version[2];
	bool is_known = file->data(file, "MPII_Version_string", version, sizeof(version)) &&
			version[0] >= '3' && version[0] <= '4' && version[1] == '.';

	/* Later versions hide that variable. */
	getter_read(&getter, file, "PMPI_Type_size");
	if (!is_known && !getter_callee_loads_element(&getter, TYPE_BYTES))
		return false;
	getter_read(&getter, file, "PMPI_Type_commit");
	return find_pool(&getter, OBJECT_TYPE, pool);
}

static bool survey(const struct runtime_file *file, int64_t *layout)
{
	struct handle_pool pools[2] = { 0 };

	/* The ABI's mpi.h names this function. */
	if (!file->site(file, "MPIR_Dup_fn"))
		return false;

	bool has_comms = survey_comms(file, layout, &pools[COMM_POOL]);

	if (!survey_types(file, &pools[TYPE_POOL]) || !has_comms)
		file->note(file, "the layout of this MPICH is not wholly known, so its groups may "
				 "lack fields, and calls with derived types their bytes");
	memcpy(layout + POOLS, pools, sizeof(pools));
	return true;
}

static void fit_comm(const int64_t *layout, struct recipe *recipe)
{
	struct fetch *values = recipe->values;
	int32_t rank = (int32_t)layout[AT_RANK], size = (int32_t)layout[AT_SIZE];

	memcpy(recipe->pools, layout + POOLS, sizeof(recipe->pools));
	if (!rank)
		return;
	values[RANK] = (struct fetch)AT_HANDLE(COMM_POOL, VALUE_COMM, rank, 4);
	values[SIZE] = (struct fetch)AT_HANDLE(COMM_POOL, VALUE_COMM, size, 4);
	values[CONTEXTS] = (struct fetch)AT_HANDLE(COMM_POOL, VALUE_COMM, rank - 8, 8);
	values[WIDE_CONTEXT] = (struct fetch)AT_HANDLE(COMM_POOL, VALUE_COMM, rank - 12, 4);
	if (recipe->pools[COMM_POOL].builtin)
		values[WORLD_SIZE] =
			(struct fetch)AT_FILE(recipe->pools[COMM_POOL].builtin + size, 4);
	if (!layout[AT_NAME])
		return;
	values[NAME] = (struct fetch)AT_HANDLE(COMM_POOL, VALUE_COMM, layout[AT_NAME], 8);
	values[NAME].indirect = false;
	recipe->text = VALUE(NAME);
}

static void fit_amount(const int64_t *layout, struct recipe *recipe, uint8_t first)
{
	memcpy(recipe->pools, layout + POOLS, sizeof(recipe->pools));
	if (recipe->pools[TYPE_POOL].object_bytes)
		recipe->values[first + AMOUNT_TYPE_BYTES] =
			(struct fetch)AT_HANDLE(TYPE_POOL, first + AMOUNT_TYPE, TYPE_BYTES, 8);
}

/*
 * Before the rank lie the contexts for sending and receiving, of 16 bits or in later versions 32,
 * and before version 5 the remote size. Where they disagree with each other or the size, as between
 * two groups or in an unknown layout, this gives 0.
 */
static uint32_t context_of(const struct arguments *arguments)
{
	const uint64_t *values = arguments->values;
	uint32_t last = (uint32_t)values[CONTEXTS];

	if (arguments->layout[AT_SIZE] == arguments->layout[AT_RANK] + 4)
		return values[CONTEXTS] >> 32 == last ? last : 0;
	if (values[CONTEXTS] >> 32 != values[SIZE])
		return 0;
	if (last == values[WIDE_CONTEXT])
		return last;
	return last >> 16 == (last & 0xffff) ? last >> 16 : 0;
}

/* The parts of a split share a context, and nothing that is read later tells them apart. */
static const char *identity_of(struct subject *subject, const struct arguments *arguments)
{
	const uint64_t *values = arguments->values;
	const struct origin *origin = subject_memo(subject, &origins, values[VALUE_COMM], 0);
	uint32_t context = context_of(arguments);

	if (!context)
		return NULL;
	if (values[SIZE] == values[WORLD_SIZE])
		return subject_printf(subject, "context-%u", context);
	if (!origin || !origin->parent)
		return NULL;
	return subject_printf(subject, "%s/context-%u/color-%d", origin->parent, context,
			      origin->color);
}

static void describe_group(struct subject *subject, const struct arguments *arguments,
			   struct group *group)
{
	const uint64_t *values = arguments->values;

	if (values[VALUE_COMM] == COMM_WORLD)
		group->identity = "world";
	if (!argument_known(arguments, RANK) || values[RANK] >= values[SIZE])
		return;
	group->size = (int64_t)values[SIZE];
	group->rank = (int64_t)values[RANK];
	group->name = arguments->text && *arguments->text ? arguments->text : NULL;
	if (!group->identity)
		group->identity = identity_of(subject, arguments);
}

static int64_t describe_type(const struct arguments *arguments, unsigned int first,
			     const char **name)
{
	uint64_t handle = arguments->values[first + AMOUNT_TYPE];
	uint8_t bytes = (uint8_t)(handle >> 8);

	if (handle >> 16 == BUILTIN_TYPES) {
		for (size_t i = 0; bytes && i < ARRAY_SIZE(types); i++)
			for (size_t j = 0; j < ARRAY_SIZE(types[i].handles); j++)
				if (types[i].handles[j] == (uint16_t)handle)
					*name = types[i].name;
		return bytes;
	}
	if (handle > LAST_PAIR_TYPE)
		*name = "derived";
	if (!argument_known(arguments, first + AMOUNT_TYPE_BYTES))
		return -1;
	return (int64_t)arguments->values[first + AMOUNT_TYPE_BYTES];
}

static void created(struct subject *subject, const struct arguments *arguments,
		    const struct group *parent, uint32_t handle)
{
	struct origin *origin = subject_memo(subject, &origins, handle, sizeof(*origin));

	*origin = (struct origin){ parent->identity, (int32_t)arguments->values[VALUE_COLOR] };
}

static void freed(struct subject *subject, uint64_t handle)
{
	subject_forget(subject, &origins, handle);
}

const struct mpi_library mpich_library = {
	.name = "mpich",
	.handle_bytes = 4,
	.in_place = UINT64_MAX,
	.proc_null = -1,
	.root = -3,
	.survey = survey,
	.fit_comm = fit_comm,
	.fit_amount = fit_amount,
	.describe_group = describe_group,
	.describe_type = describe_type,
	.created = created,
	.freed = freed,
};
