/*
 * Operators new and delete. What each does depends on its next definition:
 *
 * - The allocator's own, as in jemalloc and tcmalloc, bypasses malloc, so it is counted here.
 * - Any other, such as libstdc++'s, is jumped to, and seen as the malloc that it calls.
 * - A C program has none, but may load C++ later, in a scope that comes after the library and may
 *   have operators of its own. So the library withdraws its definitions. For code that is bound to
 *   them nonetheless, it does as the standard says, and leaves only failures to that code's
 * runtime.
 *
 * No state is held while a new runs, since it may throw, or run the job's new_handler.
 */
#include "inject/heap/operators.h"

#include <dlfcn.h>
#include <stdlib.h>

#include "inject/heap/next.h"
#include "inject/heap/thread.h"

#define AS_FORM(symbol, base, traits) { #symbol, FORM##base, traits },
static const struct form {
	const char *symbol;
	int base, traits;
} forms[FORM_COUNT] = { NEW_FORMS(AS_FORM) DELETE_FORMS(AS_FORM) };

static struct route {
	void *next;
	void *replacement; /* the job's own of the form that this one calls, where `next` is NULL */
	bool is_counted;
} routes[FORM_COUNT];
static bool has_routes;

static void *find_replacement(int form)
{
	Dl_info its, ours;

	while (forms[form].base != form) {
		form = forms[form].base;

		void *first = next_lookup(RTLD_DEFAULT, forms[form].symbol);

		if (first && dladdr(first, &its) && dladdr(routes, &ours) &&
		    its.dli_fbase != ours.dli_fbase)
			return first;
	}
	return NULL;
}

/* All at once, so that a block's new and delete agree whatever is loaded between them. */
static void find_routes(void)
{
	if (__atomic_load_n(&has_routes, __ATOMIC_ACQUIRE))
		return;

	bool was_inside = this_thread.is_inside;

	this_thread.is_inside = true;
	for (int form = 0; form < FORM_COUNT; form++) {
		void *function = next_lookup(RTLD_NEXT, forms[form].symbol);

		routes[form].is_counted = function && next_is_allocators(function);
		routes[form].replacement = function ? NULL : find_replacement(form);
		__atomic_store_n(&routes[form].next, function, __ATOMIC_RELEASE);
	}
	__atomic_store_n(&has_routes, true, __ATOMIC_RELEASE);
	this_thread.is_inside = was_inside;
}

static __attribute__((noinline)) void *runtimes_new(size_t bytes, size_t second, size_t third,
						    int form)
{
	bool was_inside = this_thread.is_inside;

	this_thread.is_inside = true;

	new_function *function = runtime_find_new(forms[form].symbol);

	this_thread.is_inside = was_inside;
	if (function)
		return function(bytes, second, third);
	/* Nothing in the process can throw. */
	if (!(forms[form].traits & NOTHROW))
		abort();
	return NULL;
}

INLINE void *standard_new(size_t bytes, size_t second, size_t third, int form)
{
	new_function *replacement = routes[form].replacement;
	void *block = NULL;

	/* Only a runtime can catch what the replacement throws. */
	if (replacement && forms[form].traits & NOTHROW)
		return runtimes_new(bytes, second, third, form);
	if (replacement)
		return replacement(bytes, second, third);

	if (!(forms[form].traits & ALIGNED))
		block = malloc(bytes ? bytes : 1);
	else if (posix_memalign(&block, second < sizeof(void *) ? sizeof(void *) : second,
				bytes ? bytes : 1) != 0)
		block = NULL;
	return block ? block : runtimes_new(bytes, second, third, form);
}

static __attribute__((noinline)) void *slow_new(size_t bytes, size_t second, size_t third, int form,
						const void *caller)
{
	if (UNLIKELY(!__atomic_load_n(&has_routes, __ATOMIC_ACQUIRE)))
		find_routes();

	new_function *function = routes[form].next;

	if (!function)
		return standard_new(bytes, second, third, form);
	if (!routes[form].is_counted)
		return function(bytes, second, third);

	this_thread.last_block = NULL;
	this_thread.has_failed = false;

	void *block = function(bytes, second, third);
	bool is_counted_within = block ? block == this_thread.last_block : this_thread.has_failed;

	if (!is_counted_within && !heap_is_idle() && thread_enter()) {
		thread_count_allocation(block, bytes, 0, caller);
		thread_leave();
	}
	return block;
}

static __attribute__((noinline)) void slow_delete(void *block, size_t second, size_t third,
						  int form)
{
	if (UNLIKELY(!__atomic_load_n(&has_routes, __ATOMIC_ACQUIRE)))
		find_routes();

	delete_function *function = routes[form].next;
	delete_function *replacement = routes[form].replacement;

	if (replacement) {
		replacement(block, forms[form].traits & SIZED ? third : second, 0);
	} else if (!function) {
		free(block);
	} else if (routes[form].is_counted && block && !heap_is_idle() && thread_enter()) {
		thread_count_free(block);
		function(block, second, third);
		thread_leave();
	} else {
		function(block, second, third);
	}
}

INLINE bool is_jump(const void *function, int form)
{
	return LIKELY(function) && (!routes[form].is_counted || heap_is_idle());
}

#define DEFINE_NEW(symbol, base, traits)                                               \
	new_function symbol;                                                           \
	INJECT_EXPORT void *symbol(size_t bytes, size_t second, size_t third)          \
	{                                                                              \
		new_function *function =                                               \
			__atomic_load_n(&routes[FORM##symbol].next, __ATOMIC_ACQUIRE); \
                                                                                       \
		if (is_jump(function, FORM##symbol))                                   \
			return function(bytes, second, third);                         \
		return slow_new(bytes, second, third, FORM##symbol, CALLER);           \
	}

#define DEFINE_DELETE(symbol, base, traits)                                            \
	delete_function symbol;                                                        \
	INJECT_EXPORT void symbol(void *block, size_t second, size_t third)            \
	{                                                                              \
		delete_function *function =                                            \
			__atomic_load_n(&routes[FORM##symbol].next, __ATOMIC_ACQUIRE); \
                                                                                       \
		if (is_jump(function, FORM##symbol))                                   \
			function(block, second, third);                                \
		else                                                                   \
			slow_delete(block, second, third, FORM##symbol);               \
	}

NEW_FORMS(DEFINE_NEW)
DELETE_FORMS(DEFINE_DELETE)

/* The address of an exported name would be that of the first definition, which may be the job's. */
#define AS_ALIAS(symbol, base, traits) \
	static __typeof__(symbol) own##symbol __attribute__((alias(#symbol)));
#define AS_ADDRESS(symbol, base, traits) own##symbol,
NEW_FORMS(AS_ALIAS)
DELETE_FORMS(AS_ALIAS)

static const void *const own[FORM_COUNT] = { NEW_FORMS(AS_ADDRESS) DELETE_FORMS(AS_ADDRESS) };

__attribute__((constructor)) static void start_operators(void)
{
	/* By an earlier constructor. The deletes that it has yet to bind must match its news. */
	bool is_needed = __atomic_load_n(&has_routes, __ATOMIC_ACQUIRE);

	find_routes();
	for (int form = 0; form < FORM_COUNT; form++)
		is_needed |= routes[form].next || routes[form].replacement;
	if (!is_needed)
		operators_withdraw(own);
}
