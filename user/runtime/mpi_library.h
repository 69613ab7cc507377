/* What differs between MPI libraries: constants, and what lies behind a handle. */
#pragma once

#include "runtime/runtime.h"

/* An amount of data. The table names the arguments of the first two; fit() adds the rest. */
enum {
	AMOUNT_COUNT,
	AMOUNT_TYPE,
	AMOUNT_TYPE_BYTES,
	AMOUNT_VALUES
};

/* A recipe's values. Those between the communicator and the peer are the library's own. */
enum {
	VALUE_COMM,
	VALUE_PEER = 10,
	VALUE_AMOUNT,
	VALUE_BUFFER = VALUE_AMOUNT + AMOUNT_VALUES, /* may be MPI_IN_PLACE */
	VALUE_ROOT_AMOUNT,			     /* stands in where the other is ignored */
	VALUE_COLOR = VALUE_PEER,
	VALUE_NEW_COMM = VALUE_AMOUNT,
};
_Static_assert(VALUE_ROOT_AMOUNT + AMOUNT_VALUES <= MAX_VALUES, "a recipe holds them");

/* A layout's first word chooses the library. The others are its own, and 0 where unknown. */
#define LAYOUT_LIBRARY 0

struct mpi_library {
	const char *name;
	uint8_t handle_bytes;
	uint64_t in_place;
	int32_t proc_null, root;

	/* False if the file is another library's. Notes what it cannot derive. */
	bool (*survey)(const struct runtime_file *file, int64_t *layout);
	void (*fit_comm)(const int64_t *layout, struct recipe *recipe);
	void (*fit_amount)(const int64_t *layout, struct recipe *recipe, uint8_t first);

	void (*describe_group)(struct subject *subject, const struct arguments *arguments,
			       struct group *group);
	/* Returns the size of an element, or -1. */
	int64_t (*describe_type)(const struct arguments *arguments, unsigned int first,
				 const char **name);
	/* Optional: a communicator was split off `parent`, or duplicated from it. */
	void (*created)(struct subject *subject, const struct arguments *arguments,
			const struct group *parent, uint32_t handle);
	void (*freed)(struct subject *subject, uint64_t handle);
};

extern const struct mpi_library open_mpi_library, mpich_library;
