/* The call stacks of a measure as one tree of bounded size, for a flame graph. */
#pragma once

#include "analysis/profile.h"

enum flame_kind {
	FLAME_OWN,
	FLAME_LIBRARY,
	FLAME_RUNTIME,
	FLAME_UNKNOWN,	 /* stands for the stacks that are not known */
	FLAME_TRUNCATED, /* for the outermost frames of those that were cut */
	FLAME_MERGED,	 /* for callees that are too small to keep */
};

/* The user's own frames differ by their lines, others only by their functions. */
struct flame_frame {
	struct site_frame code;
	enum flame_kind kind;
};

struct flame_node {
	const struct interned *frame; /* its key is a struct flame_frame */
	size_t depth;		      /* 0 is the outermost */
	uint64_t amount, estimated;   /* with its callees; and the part whose stack was inferred */
};

struct flame {
	struct flame_node *nodes; /* to free(); each is followed by its callees */
	size_t count, capacity;
	uint64_t least; /* frames with less were merged; 0 where none was */
};

/* What the trees of one profile share. It must outlive them. */
struct flames {
	const struct profile *profile;
	struct sample *samples;
	struct interner frames, seen;
};

void flames_init(struct flames *flames, const struct profile *profile);
void flames_clear(struct flames *flames);

/* Has at most `limit` nodes, which is at least 1. Merging keeps every amount. */
struct flame flame_of(struct flames *flames, enum measure_id measure, size_t limit);
