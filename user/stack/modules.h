/* Keeps the files that stacks lead through open, once each, for as long as anything needs them. */
#pragma once

#include "stack/module.h"
#include "target/code.h"

struct modules;

struct modules *modules_new(void);
/* After every layout has been cleared, and every hold released. */
void modules_free(struct modules *modules);

/*
 * Brings a layout, which starts from zeroes, up to date with a listing. Code that has been unmapped
 * stays until something else is in its place, since a stack may be older than the listing.
 * Returns whether it has changed.
 */
bool modules_update(struct modules *modules, struct module_layout *layout,
		    const struct code_files *files);
/* Removes the ranges that have any of these addresses. */
void modules_drop(struct modules *modules, struct module_layout *layout, uint64_t start,
		  uint64_t end);
void modules_copy(struct module_layout *layout, const struct module_layout *from);
void modules_clear(struct module_layout *layout);

/* The module at an address, and the offset in its file; or NULL. */
const struct module *modules_at(const struct module_layout *layout, uint64_t address,
				uint64_t *offset);

/* Any thread may call these three. */
void module_hold(const struct module *module);
void module_release(const struct module *module);
bool module_is_unchanged(const struct module *module);

/* Closes the files that nothing holds. */
void modules_prune(struct modules *modules);
