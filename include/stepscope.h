/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Marks a program's own steps and ranges for stepscope. For C and C++; there is nothing to link.
 * Compiled by itself (cc -c -x c stepscope.h), it gives an object for Fortran to call.
 *
 *	for (...) {
 *		stepscope_step();
 *		stepscope_push("solve");
 *		...
 *		stepscope_pop();
 *	}
 *
 * Each call ends in an empty function on which a tracer puts its probe: libstepscope.so's where
 * that is loaded, and otherwise one from here, whose symbol `strip` takes out of an executable.
 */
#ifndef STEPSCOPE_H
#define STEPSCOPE_H

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Ends the process's step and begins the next. */
void stepscope_step(void);
/* Opens a range, which this thread's matching stepscope_pop() ends. The name need not last. */
void stepscope_push(const char *name);
void stepscope_pop(void);
/* Notes a moment. */
void stepscope_mark(const char *name);

/* The rest is not for use, but for the class at the end. */

#define STEPSCOPE_OUTSIDE __attribute__((weak, visibility("default")))
#if defined(__GNUC__) && __GNUC__ >= 8 && !defined(__clang__) && !defined(__NVCOMPILER)
#define STEPSCOPE_PROBED STEPSCOPE_OUTSIDE __attribute__((used, noipa))
#else
#define STEPSCOPE_PROBED STEPSCOPE_OUTSIDE __attribute__((used, noinline))
#endif

STEPSCOPE_OUTSIDE void stepscope_library_step(void);
STEPSCOPE_OUTSIDE void stepscope_library_mark(const char *name);
STEPSCOPE_OUTSIDE void stepscope_library_push(const char *name, uint64_t id);
STEPSCOPE_OUTSIDE void stepscope_library_pop(uint64_t id);

STEPSCOPE_PROBED void stepscope_own_step(void);
STEPSCOPE_PROBED void stepscope_own_mark(const char *name);
STEPSCOPE_PROBED void stepscope_own_push(const char *name, uint64_t id);
STEPSCOPE_PROBED void stepscope_own_pop(uint64_t id);

/* The bodies differ, so that no linker folds them into one. */
void stepscope_own_step(void)
{
	__asm__ __volatile__("nop" : : : "memory");
}

void stepscope_own_mark(const char *name)
{
	__asm__ __volatile__("nop; nop" : : "r"(name) : "memory");
}

void stepscope_own_push(const char *name, uint64_t id)
{
	__asm__ __volatile__("nop; nop; nop" : : "r"(name), "r"(id) : "memory");
}

void stepscope_own_pop(uint64_t id)
{
	__asm__ __volatile__("nop; nop; nop; nop" : : "r"(id) : "memory");
}

/* In an executable without PIC, the linker makes an absent symbol 0 unless the GOT is named. */
#if defined(__x86_64__) && defined(__LP64__) && !defined(__PIC__) && !defined(__NVCOMPILER)
#define STEPSCOPE_FIND(symbol, found)                                        \
	__asm__(".weak " #symbol "\n\t{movq " #symbol "@GOTPCREL(%%rip), %0" \
		"|mov %0, QWORD PTR [rip + " #symbol "@GOTPCREL]}"           \
		: "=r"(found))
#else
#define STEPSCOPE_FIND(symbol, found) ((found) = (symbol))
#endif

#define STEPSCOPE_CALL(name, arguments)                           \
	do {                                                      \
		__typeof__(&stepscope_own_##name) found;          \
		STEPSCOPE_FIND(stepscope_library_##name, found);  \
		(found ? found : stepscope_own_##name) arguments; \
	} while (0)

__attribute__((weak)) void stepscope_step(void)
{
	STEPSCOPE_CALL(step, ());
}

__attribute__((weak)) void stepscope_mark(const char *name)
{
	STEPSCOPE_CALL(mark, (name));
}

__attribute__((weak)) void stepscope_push(const char *name)
{
	STEPSCOPE_CALL(push, (name, 0));
}

__attribute__((weak)) void stepscope_pop(void)
{
	STEPSCOPE_CALL(pop, (0));
}

#undef STEPSCOPE_CALL
#undef STEPSCOPE_FIND
#undef STEPSCOPE_OUTSIDE
#undef STEPSCOPE_PROBED

#ifdef __cplusplus
}

namespace stepscope
{
/* A range that ends with its scope. */
class range
{
      public:
	explicit range(const char *name)
	{
		stepscope_push(name);
	}
	~range()
	{
		stepscope_pop();
	}
	range(const range &) = delete;
	range &operator=(const range &) = delete;
};
} // namespace stepscope
#endif

#endif
