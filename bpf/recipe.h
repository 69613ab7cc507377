/* What the one uprobe program reads at a function's entry. A recipe is data, found by the cookie.
 */
#pragma once

#include <linux/types.h>

#define MAX_VALUES 18
#define MAX_RECIPES 8192
#define TEXT_BYTES 1024

enum fetch_source {
	FROM_NOWHERE,  /* ends the list, unless a later value follows */
	FROM_ARGUMENT, /* number `index`, from 1; those past the registers are words on the stack */
	FROM_VALUE,    /* an earlier value of the recipe, from 0 */
	FROM_FILE,     /* where the function's file has its address 0 */
	FROM_CALLER,   /* the return address, where the stack has it */
	FROM_POOL,     /* the object of the first pool whose handle is an earlier value */
	FROM_SECOND_POOL,
};

/*
 * Objects behind integer handles, as MPICH keeps them. A handle's top bits choose among two arrays
 * and a table of blocks, and an object starts with its handle. Addresses are the file's.
 */
struct handle_pool {
	__u32 builtin;	      /* of an array */
	__u32 direct, blocks; /* of pointers */
	__u32 object_bytes;
};

/* One value: its source plus `offset`, and with `indirect` what lies at that address. */
struct fetch {
	__u8 source, index;
	__u8 bytes; /* 1, 2, 4 or 8; zero-extended */
	__u8 indirect;
	__s32 offset;
};

enum opening {
	OPENS_NOTHING,
	OPENS_NESTED,
	OPENS_OVERLAPPING,
};

/* The part that a function has where the in-process library is a vendor's tool. */
enum marker {
	MARKER_NVTX = 1,
	MARKER_MSTX,
	MARKER_FAMILY = 3,
	MARKER_OF_VENDOR = 4,
	MARKER_OF_LIBRARY = 8, /* with neither, it only says that the library is the tool */
};

/* Fields that name a value hold its index plus 1, so that 0 is none. */
struct recipe {
	struct fetch values[MAX_VALUES];
	struct handle_pool pools[2];
	__u32 site; /* the probe's address in its file; filled in where a value needs it */
	__u32 text_if_equals;
	__u8 text;    /* this value points to a C string, and is replaced by its hash */
	__u8 text_if; /* but only if this value is `text_if_equals` */
	__u8 result;  /* this value points to a word that is read at the return */
	__u8 marker;  /* of enum marker */

	/* Filled in from the function's role. */
	__u8 value_count;
	__u8 reads_return; /* exits carry the return value, and the word of `result` */
	__u8 opens_range;  /* an enum opening: the text is a range's name, and may be the step
			      boundary */
	__u8 step_rank;
};
_Static_assert(sizeof(struct recipe) == 8 * MAX_VALUES + 48, "shared with BPF");

/* A string is hashed word by word, padded with zeroes after its NUL. */
#define TEXT_HASH_SEED 0x9e3779b97f4a7c15ULL

static inline __attribute__((always_inline)) __u64 text_hash_step(__u64 hash, __u64 word)
{
	hash = (hash ^ word) * 0xff51afd7ed558ccdULL;
	return hash ^ hash >> 29;
}
