/* The names behind the handles by which a process launches its kernels. */
#pragma once

#include "runtime/runtime.h"

/* NULL where it is unknown. A handle that was never announced is taken for a host stub. */
const char *kernel_name(struct subject *subject, uint64_t handle);

/* The kernel for which the compiler wrote the stub that holds this address, or NULL. */
const char *kernel_name_of_stub(struct subject *subject, uint64_t address);

/* Each replaces what was known of the handle. `symbol` may be NULL. */
void kernel_set_name(struct subject *subject, uint64_t handle, const char *symbol);
void kernel_set_alias(struct subject *subject, uint64_t handle, uint64_t original);
void kernel_register(struct subject *subject, uint64_t stub, uint64_t symbol_address);
