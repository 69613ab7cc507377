/* The functions of glibc, jemalloc, tcmalloc and their like, and the probes that each needs. */
#include "source/heap/allocators.h"

#include <stdlib.h>
#include <string.h>

#include "bpf/heap.h"
#include "model/alloc.h"
#include "model/code_rank.h"
#include "source/probing/plan_cache.h"

struct allocator_function {
	const char *symbol;
	enum heap_form form;
};

/* clang-format off */
#define STANDARD(prefix) \
	{ prefix "malloc", FORM_MALLOC }, { prefix "calloc", FORM_CALLOC }, \
	{ prefix "realloc", FORM_REALLOC }, { prefix "memalign", FORM_MEMALIGN }, \
	{ prefix "aligned_alloc", FORM_MEMALIGN }, { prefix "posix_memalign", FORM_POSIX_MEMALIGN }, \
	{ prefix "valloc", FORM_MALLOC }, { prefix "pvalloc", FORM_MALLOC }, \
	{ prefix "free", FORM_FREE }, { prefix "free_sized", FORM_FREE }, \
	{ prefix "free_aligned_sized", FORM_FREE }
#define JEMALLOC(prefix) STANDARD(prefix), \
	{ prefix "mallocx", FORM_MALLOC }, { prefix "rallocx", FORM_REALLOC }, \
	{ prefix "xallocx", FORM_XALLOCX }, { prefix "dallocx", FORM_FREE }, \
	{ prefix "sdallocx", FORM_FREE }
#define NEW(rest) { "=_Znwm" rest, FORM_NEW }, { "=_Znam" rest, FORM_NEW }
#define DELETE(rest) { "=_ZdlPv" rest, FORM_FREE }, { "=_ZdaPv" rest, FORM_FREE }
#define ALIGNED "St11align_val_t"
#define NOTHROW "RKSt9nothrow_t"

static const struct allocator_function functions[] = {
	JEMALLOC("="), JEMALLOC("=je_"), JEMALLOC("=_rjem_"), STANDARD("=tc_"),
	{ "=reallocarray", FORM_REALLOCARRAY },
	{ "=cfree", FORM_FREE },
	{ "=tc_malloc_skip_new_handler", FORM_MALLOC },
	NEW(""), NEW(NOTHROW), NEW(ALIGNED), NEW(ALIGNED NOTHROW),
	DELETE(""), DELETE(NOTHROW), DELETE(ALIGNED), DELETE(ALIGNED NOTHROW),
	DELETE("m"), DELETE("m" ALIGNED),
	/* tcmalloc reaches its slow paths through the PLT. */
	{ "tcmalloc::allocate_full_malloc_oom", FORM_SEQUEL },
	{ "tcmalloc::allocate_full_cpp_throw_oom", FORM_SEQUEL },
	{ "tcmalloc::allocate_full_cpp_nothrow_oom", FORM_SEQUEL },
	{ "tcmalloc::ThreadCache::FetchFromCentralCache", FORM_SEQUEL },
};
/* clang-format on */

struct allocators {
	struct prober *prober;
	struct plan_cache cache;
	struct query queries[ARRAY_SIZE(functions)];
	bool found;
};

static bool is_operator(const struct match *match)
{
	return strncmp(functions[match->query].symbol, "=_Z", 3) == 0;
}

/* Where a file lacks one, its operators new and delete only lead to another file's. */
static bool has_allocator(const struct inspection *found)
{
	for (size_t i = 0; i < found->count; i++)
		if (!is_operator(&found->matches[i]) &&
		    functions[found->matches[i].query].form != FORM_FREE)
			return true;
	return false;
}

static const char *refusal_of(const struct match *match, enum heap_form form)
{
	if (match->sites.entry_misread || match->sites.stack_bytes >= MAX_STACK_BYTES)
		return "its first instruction is unfit for a probe";
	if (form == FORM_FREE || match_has_exits(match))
		return NULL;
	return sites_refusal_text(match->sites.refusal);
}

/* Functions share exits, so those say nothing of the function. */
static void add_function(struct plan *plan, const struct match *match, enum heap_form form)
{
	const struct function_sites *sites = &match->sites;
	struct site entry = { .cookie = { .probe = form,
					  .action = form == FORM_FREE ? ACTION_CALL
								      : ACTION_ENTER } };

	plan_add(plan, match, entry, false);
	for (size_t i = 0; i < sites->exit_count; i++) {
		enum exit_kind kind = sites->exits[i].kind;
		struct site exit = {
			.offset = sites->exits[i].offset,
			.cookie.action = kind == EXIT_RETURN ? ACTION_RETURN : ACTION_LEAVE,
		};

		if (kind == EXIT_RETURN || kind == EXIT_LEAVE)
			plan_add_site(plan, &exit);
	}
}

static void make_plan(struct allocators *allocators, const struct inspected_file *file,
		      struct plan *plan)
{
	struct inspection found;
	bool has_warned = false;

	inspector_find(prober_inspector(allocators->prober), file, allocators->queries,
		       ARRAY_SIZE(functions), &found);
	if (found.warning)
		prober_warn(allocators->prober, alloc_string(found.warning));
	for (size_t i = 0, count = has_allocator(&found) ? found.count : 0; i < count; i++) {
		const struct match *match = &found.matches[i];
		enum heap_form form = functions[match->query].form;
		const char *refusal = refusal_of(match, form);

		allocators->found = true;
		if (!refusal)
			add_function(plan, match, form);
		else if (!has_warned)
			prober_warn(
				allocators->prober,
				alloc_printf("cannot follow %s in %s to its return (%s), so the "
					     "heap rows lack its calls; try another allocator",
					     match->name, file->path, refusal));
		has_warned |= refusal != NULL;
	}
	inspection_clear(&found);
	plan_finish(plan);
}

static void make_library_plan(struct allocators *allocators, const struct inspected_file *file,
			      struct plan *plan)
{
	/* Releases first, so that no sample is seen whose release is not. */
	static const struct query queries[] = { { "=stepscope_heap_released", false },
						{ "=stepscope_heap_sampled", false } };
	struct inspection found;

	inspector_find(prober_inspector(allocators->prober), file, queries, ARRAY_SIZE(queries),
		       &found);
	if (found.warning)
		prober_warn(allocators->prober, alloc_string(found.warning));
	for (size_t query = 0; query < ARRAY_SIZE(queries); query++) {
		struct site entry = { .cookie = { .probe = query ? FORM_SAMPLED : FORM_RELEASED,
						  .action = ACTION_CALL } };

		for (size_t i = 0; i < found.count; i++)
			if (found.matches[i].query == query)
				plan_add(plan, &found.matches[i], entry, false);
	}
	allocators->found |= plan->count > 0;
	inspection_clear(&found);
}

const struct plan *allocators_plan(struct allocators *allocators, const struct code_file *file,
				   int root_fd)
{
	bool is_new;
	struct plan *plan = plan_cache_get(&allocators->cache, file, 0, &is_new);
	struct inspected_file inspected = { file->fd, root_fd, file->path };

	if (is_new && code_is_stepscope(file->path))
		make_library_plan(allocators, &inspected, plan);
	else if (is_new)
		make_plan(allocators, &inspected, plan);
	return plan;
}

bool allocators_were_found(const struct allocators *allocators)
{
	return allocators->found;
}

struct allocators *allocators_new(struct prober *prober)
{
	struct allocators *allocators = alloc_zeroed(1, sizeof(*allocators));

	allocators->prober = prober;
	for (size_t i = 0; i < ARRAY_SIZE(functions); i++)
		allocators->queries[i] =
			(struct query){ functions[i].symbol, functions[i].form != FORM_FREE };
	return allocators;
}

void allocators_free(struct allocators *allocators)
{
	if (allocators)
		plan_cache_clear(&allocators->cache);
	free(allocators);
}
