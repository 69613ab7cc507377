/* C++'s replaceable operators new and delete, by their names in the Itanium ABI. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* X(symbol, the form that the standard has it call or else itself, traits) */
#define NEW_FORMS(X)                                                                   \
	X(_Znwm, _Znwm, 0)                                                             \
	X(_Znam, _Znwm, 0)                                                             \
	X(_ZnwmRKSt9nothrow_t, _Znwm, NOTHROW)                                         \
	X(_ZnamRKSt9nothrow_t, _Znam, NOTHROW)                                         \
	X(_ZnwmSt11align_val_t, _ZnwmSt11align_val_t, ALIGNED)                         \
	X(_ZnamSt11align_val_t, _ZnwmSt11align_val_t, ALIGNED)                         \
	X(_ZnwmSt11align_val_tRKSt9nothrow_t, _ZnwmSt11align_val_t, ALIGNED | NOTHROW) \
	X(_ZnamSt11align_val_tRKSt9nothrow_t, _ZnamSt11align_val_t, ALIGNED | NOTHROW)

#define DELETE_FORMS(X)                                                                  \
	X(_ZdlPv, _ZdlPv, 0)                                                             \
	X(_ZdaPv, _ZdlPv, 0)                                                             \
	X(_ZdlPvm, _ZdlPv, SIZED)                                                        \
	X(_ZdaPvm, _ZdaPv, SIZED)                                                        \
	X(_ZdlPvRKSt9nothrow_t, _ZdlPv, NOTHROW)                                         \
	X(_ZdaPvRKSt9nothrow_t, _ZdaPv, NOTHROW)                                         \
	X(_ZdlPvSt11align_val_t, _ZdlPvSt11align_val_t, ALIGNED)                         \
	X(_ZdaPvSt11align_val_t, _ZdlPvSt11align_val_t, ALIGNED)                         \
	X(_ZdlPvmSt11align_val_t, _ZdlPvSt11align_val_t, SIZED | ALIGNED)                \
	X(_ZdaPvmSt11align_val_t, _ZdaPvSt11align_val_t, SIZED | ALIGNED)                \
	X(_ZdlPvSt11align_val_tRKSt9nothrow_t, _ZdlPvSt11align_val_t, ALIGNED | NOTHROW) \
	X(_ZdaPvSt11align_val_tRKSt9nothrow_t, _ZdaPvSt11align_val_t, ALIGNED | NOTHROW)

#define AS_INDEX(symbol, base, traits) FORM##symbol,
enum {
	NEW_FORMS(AS_INDEX) DELETE_FORMS(AS_INDEX) FORM_COUNT
};

enum form_traits {
	SIZED = 1,
	ALIGNED = 2,
	NOTHROW = 4,
};

/* Every argument takes an integer register, so two types serve; those that a form lacks are junk.
 */
typedef void *new_function(size_t bytes, size_t second, size_t third);
typedef void delete_function(void *block, size_t second, size_t third);

/* A C++ runtime's definition, in whatever scope that was loaded; or NULL. */
new_function *runtime_find_new(const char *symbol);

/* Hides the library's definitions from code that is bound later: all of them, or else none. */
void operators_withdraw(const void *const functions[FORM_COUNT]);
