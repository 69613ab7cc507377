/* Reads function bounds, stack heights and landing pads from .eh_frame and .gcc_except_table. */
#pragma once

#include "probe/image.h"

/* A height is the number of bytes by which the stack pointer is lower than at the entry. */
#define HEIGHT_UNKNOWN INT32_MIN

struct unwind_entry {
	uint64_t start, record;
};

struct unwind_tables {
	struct image *image;
	uint64_t header;
	struct cursor index;	      /* the sorted table of .eh_frame_hdr */
	struct unwind_entry *entries; /* in its place, where the linker made none */
	size_t count, capacity;
};

/* An FDE, with what it inherits from its CIE. */
struct unwind_record {
	uint64_t start, end, lsda;
	uint64_t code_factor;
	int64_t data_factor;
	struct cursor common, program;
};

/* The canonical frame address is a register plus an offset. */
struct frame_rule {
	uint64_t start;
	uint64_t base, offset;
};

struct landing {
	uint64_t start, end; /* of the code whose exceptions land at `pad` */
	uint64_t pad;
};

/* Both arrays are sorted by address. */
struct unwind_details {
	struct frame_rule *rules;
	size_t rule_count, rule_capacity;
	struct landing *landings;
	size_t landing_count, landing_capacity;
};

void unwind_tables_init(struct unwind_tables *tables, struct image *image);
void unwind_tables_clear(struct unwind_tables *tables);
bool unwind_tables_find(struct unwind_tables *tables, uint64_t address,
			struct unwind_record *record);

/* False if the landing pads cannot be read. Clear the details in either case. */
bool unwind_details_read(struct unwind_details *details, struct image *image,
			 const struct unwind_record *record);
void unwind_details_clear(struct unwind_details *details);
/* HEIGHT_UNKNOWN where the frame is not described by the stack pointer. */
int32_t unwind_height(const struct unwind_details *details, uint64_t address);
const struct landing *unwind_landing(const struct unwind_details *details, uint64_t address);
