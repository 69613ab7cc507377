/* Makes one list of a stack's native and Python frames. */
#pragma once

#include "stack/modules.h"
#include "stack/python_frames.h"
#include "stack/unwinder.h"

/* Native frames are named later, and Python's at once, while their code objects are there. */
struct strand {
	const struct module *module; /* held; NULL for Python and for unknown code */
	uint64_t offset;
	bool python; /* the next of the stack's Python frames */
};

struct woven_stack {
	struct strand *strands; /* innermost first */
	size_t count;
	struct frames python;
	uint64_t hash; /* the same for the same frames in any process */
	bool truncated;
};

/* The interpreter's own native frames are left out, but for those within the innermost call. */
void weave(struct woven_stack *woven, const struct stack_record *record,
	   const struct native_stack *native, const struct module_layout *layout,
	   struct python_frames *python);
void woven_stack_clear(struct woven_stack *woven);
