/* A program or library, as unwinding and naming take it. */
#pragma once

#include "probe/inspector.h"

/* `file` stays open and unchanged for as long as the module is passed around. */
struct module {
	uint64_t number; /* from 1, and never used again */
	struct inspected_file file;
};

/* Addresses at which a part of a module is mapped as code. */
struct module_range {
	uint64_t start, end, offset;
	const struct module *module;
};

/* A process's code, in rising order. */
struct module_layout {
	uint64_t number; /* from 1; a layout that differs has another */
	const struct module_range *ranges;
	size_t count;
};
