/* The bodies of the probed functions. */
#include "inject/markers/hooks.h"

#ifdef __clang__
#define HOOK __attribute__((noinline))
#else
#define HOOK __attribute__((noipa))
#endif

/*
 * The kernel emulates a probed nop, which saves a second trap. The line's number keeps a linker
 * from folding two of the functions into one.
 */
#define TAKE(...)                                                   \
	do {                                                        \
		__asm__ volatile("nop" : : __VA_ARGS__ : "memory"); \
		__asm__ volatile("" : : "r"(__LINE__));             \
	} while (0)

/* clang-format off */
HOOK void stepscope_nvtx_served(void) { TAKE(); }
HOOK void stepscope_nvtx_mark(const char *name, const char *domain) { TAKE("r"(name), "r"(domain)); }
HOOK void stepscope_nvtx_push(const char *name, const char *domain) { TAKE("r"(name), "r"(domain)); }
HOOK void stepscope_nvtx_pop(const char *domain) { TAKE("r"(domain)); }
HOOK void stepscope_nvtx_start(const char *name, const char *domain, uint64_t id) { TAKE("r"(name), "r"(domain), "r"(id)); }
HOOK void stepscope_nvtx_stop(uint64_t id) { TAKE("r"(id)); }

HOOK void stepscope_mstx_served(void) { TAKE(); }
HOOK void stepscope_mstx_mark(const char *name, const char *domain) { TAKE("r"(name), "r"(domain)); }
HOOK void stepscope_mstx_start(const char *name, const char *domain, uint64_t id) { TAKE("r"(name), "r"(domain), "r"(id)); }
HOOK void stepscope_mstx_stop(uint64_t id) { TAKE("r"(id)); }

HOOK void stepscope_opencl_kernel(const char *name, const void *kernel) { TAKE("r"(name), "r"(kernel)); }

HOOK void stepscope_library_step(void) { TAKE(); }
HOOK void stepscope_library_mark(const char *name) { TAKE("r"(name)); }
HOOK void stepscope_library_push(const char *name, uint64_t id) { TAKE("r"(name), "r"(id)); }
HOOK void stepscope_library_pop(uint64_t id) { TAKE("r"(id)); }
/* clang-format on */
