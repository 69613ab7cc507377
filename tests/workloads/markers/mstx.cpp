/*
 * Stands in for a module that has mstx's header inlined: it loads the tool and calls it through
 * tables of the same layout. With an argument it is an old one, with a mark and nothing else.
 */
#include <cstdlib>
#include <dlfcn.h>

#include "../devices/stopwatch.h"

static bool is_old;
static void (*mark)(const char *, void *);
static uint64_t (*start)(const char *, void *);
static void (*end)(uint64_t);
static void *(*create)(const char *);
static void (*destroy)(void *), (*newer)();
static void (*domain_mark)(void *, const char *, void *);
static uint64_t (*domain_start)(void *, const char *, void *);
static void (*domain_end)(void *, uint64_t);

static int get_table(int module, void ***table, unsigned int *size)
{
	static void *core[] = { nullptr, &mark, &start, &end, &newer, nullptr };
	static void *domains[] = { nullptr,	  &create,     &destroy, &domain_mark,
				   &domain_start, &domain_end, nullptr };

	if (module != 1 && (module != 2 || is_old))
		return 1;
	*table = module == 1 ? core : domains;
	*size = is_old ? 2 : (module == 1 ? LENGTH(core) : LENGTH(domains)) - 1;
	return 0;
}

int main(int argc, char **)
{
	void *tool = dlopen(getenv("MSTX_INJECTION_PATH"), RTLD_LAZY | RTLD_LOCAL);
	auto initialise = (int (*)(decltype(get_table) *))dlsym(tool, "InitInjectionMstx");

	is_old = argc > 1;
	REQUIRE(initialise && initialise(nullptr) == 1 && initialise(get_table) == 0);
	REQUIRE(mark && !newer && !start == is_old && !create == is_old);
	if (is_old)
		return 0;

	void *domain = create("communication");
	uint64_t first, second;
	stopwatch one, two;

	gate("ready");
	mark("plain", nullptr);
	domain_mark(domain, "moment", nullptr);
	expect("mark", "mstxMark", text("name", "plain"));
	expect("mark", "mstxMark", text("name", "moment") + text("domain", "communication"));
	BEGIN(one, first = start("first", nullptr));
	BEGIN(two, second = domain_start(domain, "second", nullptr));
	END(one, "first", nullptr, end(first));
	END(two, "second", "communication", domain_end(domain, second));
	gate("done");
}
