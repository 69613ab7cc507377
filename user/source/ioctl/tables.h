/* The tables of command names, one file for each family of drivers. */
#pragma once

#include <stdint.h>

/* A table ends with a NULL name. Names lack the prefix that their whole table shares. */
struct command {
	uint32_t number;
	const char *name;
};

struct drm_driver {
	const char *name; /* as in sysfs */
	const char *prefix;
	const struct command *commands;
};

extern const struct command drm_commands[];
extern const struct drm_driver drm_drivers[];
extern const struct command kfd_commands[];
extern const struct command nvidia_escapes[], nvidia_controls[], nvidia_classes[];
extern const struct command uvm_commands[];
extern const struct command uverbs_methods[]; /* by object << 16 | method */
extern const struct command uverbs_write_commands[];
