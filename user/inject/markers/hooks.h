/*
 * The functions in which markers end, and on which a tracer has its probes. They do nothing.
 * user/runtime/hooks.h has their recipes. Jobs are built against the last four: never change those.
 */
#pragma once

#include <stdint.h>

#include "inject/inject.h"
#include "inject/markers/domain.h"

/*
 * `name` may be NULL, and the default domain is empty. The first of each set says that the vendor's
 * functions lead here from now on.
 */
INJECT_EXPORT void stepscope_nvtx_served(void);
INJECT_EXPORT void stepscope_nvtx_mark(const char *name, const char *domain);
INJECT_EXPORT void stepscope_nvtx_push(const char *name, const char *domain);
INJECT_EXPORT void stepscope_nvtx_pop(const char *domain);
INJECT_EXPORT void stepscope_nvtx_start(const char *name, const char *domain, uint64_t id);
INJECT_EXPORT void stepscope_nvtx_stop(uint64_t id);

INJECT_EXPORT void stepscope_mstx_served(void);
INJECT_EXPORT void stepscope_mstx_mark(const char *name, const char *domain);
INJECT_EXPORT void stepscope_mstx_start(const char *name, const char *domain, uint64_t id);
INJECT_EXPORT void stepscope_mstx_stop(uint64_t id);

/* The OpenCL layer has made this kernel. */
INJECT_EXPORT void stepscope_opencl_kernel(const char *name, const void *kernel);

/* A pop ends its thread's latest open push with the same id. */
INJECT_EXPORT void stepscope_library_step(void);
INJECT_EXPORT void stepscope_library_mark(const char *name);
INJECT_EXPORT void stepscope_library_push(const char *name, uint64_t id);
INJECT_EXPORT void stepscope_library_pop(uint64_t id);
