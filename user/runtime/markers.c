/* The marks and ranges that programs set through NVTX, mstx and roctx. */
#include <inttypes.h>

#include "runtime/hooks.h"

enum slot {
	SLOT_TEXT,
	SLOT_ID = SLOT_TEXT,
	SLOT_DOMAIN,
	SLOT_TEXT_TYPE,
	SLOT_STRING
};

/* nvtxMessageType_t */
enum {
	MESSAGE_ASCII = 1,
	MESSAGE_REGISTERED = 3
};

/* The detail of an NVTX function; that of its initialiser is its role. */
#define INITIALISES_ITSELF (-1)

static const char domains, strings, initialisations, first_calls;

static void remember(struct subject *subject, const void *table, const struct arguments *arguments)
{
	const char **text = subject_memo(subject, table, arguments->return_value, sizeof(*text));

	*text = arguments->text;
}

/* Without a tool there are no handles, and what stands for one is not positive. */
static bool is_handle(uint64_t handle)
{
	return (int64_t)handle > 0;
}

static void domain_created(struct subject *subject, const struct arguments *arguments,
			   struct call *call)
{
	(void)call;
	if (is_handle(arguments->return_value))
		remember(subject, &domains, arguments);
	else
		subject_note(subject, "markers' domains have handles only while a profiler is "
				      "loaded, so all markers count as the default domain's");
}

static void string_registered(struct subject *subject, const struct arguments *arguments,
			      struct call *call)
{
	(void)call;
	if (is_handle(arguments->return_value))
		remember(subject, &strings, arguments);
}

static const char *domain_name(struct subject *subject, uint64_t handle)
{
	const char **name = subject_memo(subject, &domains, handle, sizeof(*name));

	if (!*name)
		*name = subject_printf(subject, "0x%" PRIx64, handle);
	return *name;
}

static const char *registered_string(struct subject *subject, uint64_t handle)
{
	const char **text = subject_memo(subject, &strings, handle, 0);

	if (text && *text)
		return *text;
	subject_note(subject, "some markers have no name, since their strings were registered "
			      "before the attach, or while no profiler was loaded");
	return NULL;
}

/*
 * A module's first NVTX call goes to an initialiser, which then makes that call again. These are
 * the repetitions to come.
 */
static int *repetitions(struct subject *subject, int role)
{
	return subject_memo(subject, &initialisations, (uint64_t)role, sizeof(int));
}

static void initialising(struct subject *subject, const struct arguments *arguments,
			 struct call *call)
{
	(void)call;
	++*repetitions(subject, arguments->function->detail);
}

static void initialised(struct subject *subject, const struct arguments *arguments,
			struct call *call)
{
	(void)call;
	*repetitions(subject, arguments->function->detail) = 0;
}

/*
 * A stripped library's initialiser cannot be probed. It shows as a process's first two calls
 * opening the same range.
 */
static bool repeats_first_call(struct subject *subject, const struct arguments *arguments)
{
	struct {
		const struct runtime_function *function;
		const char *text;
		int calls;
	} *first = subject_memo(subject, &first_calls, 0, sizeof(*first));
	const struct runtime_function *function = arguments->function;

	if (first->calls == 2)
		return false;
	if (first->calls++)
		return function == first->function && arguments->text == first->text;
	if (function->detail == INITIALISES_ITSELF && function->role != CALL_MARK)
		first->function = function;
	first->text = arguments->text;
	return false;
}

static void decode(struct subject *subject, const struct arguments *arguments, struct call *call)
{
	const uint64_t *values = arguments->values;
	int *expected = repetitions(subject, (int)call->role);

	if (repeats_first_call(subject, arguments) || *expected) {
		*expected -= *expected > 0;
		call->role = CALL_NONE;
		return;
	}
	if (is_handle(values[SLOT_DOMAIN]))
		call->domain = domain_name(subject, values[SLOT_DOMAIN]);
	if (values[SLOT_TEXT_TYPE] == MESSAGE_REGISTERED)
		call->name = registered_string(subject, values[SLOT_STRING]);
	if (call->role == CALL_STOP)
		call->id = values[SLOT_ID];
}

static void started(struct subject *subject, const struct arguments *arguments, struct call *call)
{
	(void)subject;
	call->id = arguments->return_value;
}

/* clang-format off */

/* Each table defines FAMILY. */
#define VENDORS .decode = decode, .recipe.marker = FAMILY ? FAMILY | MARKER_OF_VENDOR : 0
#define MARK .role = CALL_MARK, VENDORS
#define PUSH .role = CALL_PUSH, VENDORS
#define POP .role = CALL_POP, VENDORS
#define START .role = CALL_START, VENDORS, .returned = started
#define STOP(number) .role = CALL_STOP, VENDORS, .recipe.values[SLOT_ID] = ARGUMENT(number, 8)

#define IN_DOMAIN .recipe.values[SLOT_DOMAIN] = ARGUMENT(1, 8)
#define TEXT(number) .recipe.values[SLOT_TEXT] = ARGUMENT(number, 8), .recipe.text = VALUE(SLOT_TEXT)

/* nvtxEventAttributes_t, whose versions agree on these. */
#define ATTRIBUTES(number) \
	.recipe.values[SLOT_TEXT] = AT_ARGUMENT(number, 40, 8), \
	.recipe.values[SLOT_TEXT_TYPE] = AT_ARGUMENT(number, 32, 4), \
	.recipe.values[SLOT_STRING] = AT_ARGUMENT(number, 40, 8), \
	.recipe.text = VALUE(SLOT_TEXT), \
	.recipe.text_if = VALUE(SLOT_TEXT_TYPE), .recipe.text_if_equals = MESSAGE_ASCII

#define NVTX(name, its_role, ...) { .symbol = name, .detail = INITIALISES_ITSELF, __VA_ARGS__ }, \
	{ .symbol = name "_impl_init_v3", .detail = its_role, .decode = initialising, .returned = initialised }

/* The library's share a table with the vendor's, so that either can end a range of the other. */
#define LIBRARYS(its_role) .role = (its_role), .decode = hook_decode, .recipe.marker = FAMILY | MARKER_OF_LIBRARY
#define HOOKS(prefix) \
	{ .symbol = "stepscope_" prefix "_served", .recipe.marker = FAMILY }, \
	{ .symbol = "stepscope_" prefix "_mark", .api = prefix "Mark", LIBRARYS(CALL_MARK), HOOK_NAME(1), HOOK_IN_DOMAIN(2) }, \
	{ .symbol = "stepscope_" prefix "_start", .api = prefix "RangeStart", LIBRARYS(CALL_START), HOOK_NAME(1), HOOK_IN_DOMAIN(2), HOOK_RANGE_ID(3) }, \
	{ .symbol = "stepscope_" prefix "_stop", LIBRARYS(CALL_STOP), HOOK_RANGE_ID(1) }

#define FUNCTIONS(table) .functions = (table), .function_count = sizeof(table) / sizeof((table)[0])

#define FAMILY MARKER_NVTX
/* Wide strings are not read, but their ranges must be seen for the pops to match. */
static const struct runtime_function nvtx_functions[] = {
	NVTX("nvtxMarkA", CALL_MARK, MARK, TEXT(1)),
	NVTX("nvtxMarkW", CALL_MARK, MARK),
	NVTX("nvtxMarkEx", CALL_MARK, MARK, ATTRIBUTES(1)),
	NVTX("nvtxDomainMarkEx", CALL_MARK, MARK, IN_DOMAIN, ATTRIBUTES(2)),
	NVTX("nvtxRangePushA", CALL_PUSH, PUSH, TEXT(1)),
	NVTX("nvtxRangePushW", CALL_PUSH, PUSH),
	NVTX("nvtxRangePushEx", CALL_PUSH, PUSH, ATTRIBUTES(1)),
	NVTX("nvtxDomainRangePushEx", CALL_PUSH, PUSH, IN_DOMAIN, ATTRIBUTES(2)),
	{ .symbol = "nvtxRangePop", POP },
	{ .symbol = "nvtxDomainRangePop", POP, IN_DOMAIN },
	NVTX("nvtxRangeStartA", CALL_START, START, TEXT(1)),
	NVTX("nvtxRangeStartW", CALL_START, START),
	NVTX("nvtxRangeStartEx", CALL_START, START, ATTRIBUTES(1)),
	NVTX("nvtxDomainRangeStartEx", CALL_START, START, IN_DOMAIN, ATTRIBUTES(2)),
	{ .symbol = "nvtxRangeEnd", STOP(1) },
	{ .symbol = "nvtxDomainRangeEnd", STOP(2) },
	{ .symbol = "nvtxDomainCreateA", TEXT(1), .returned = domain_created },
	{ .symbol = "nvtxDomainRegisterStringA", TEXT(2), .returned = string_registered },
	{ .symbol = "stepscope_nvtx_push", .api = "nvtxRangePush", LIBRARYS(CALL_PUSH), HOOK_NAME(1), HOOK_IN_DOMAIN(2) },
	{ .symbol = "stepscope_nvtx_pop", LIBRARYS(CALL_POP), HOOK_IN_DOMAIN(1) },
	HOOKS("nvtx"),
};
#undef FAMILY

#define FAMILY MARKER_MSTX
static const struct runtime_function mstx_functions[] = {
	{ .symbol = "mstxMarkA", MARK, TEXT(1) },
	{ .symbol = "mstxDomainMarkA", MARK, IN_DOMAIN, TEXT(2) },
	{ .symbol = "mstxRangeStartA", START, TEXT(1) },
	{ .symbol = "mstxDomainRangeStartA", START, IN_DOMAIN, TEXT(2) },
	{ .symbol = "mstxRangeEnd", STOP(1) },
	{ .symbol = "mstxDomainRangeEnd", STOP(2) },
	{ .symbol = "mstxDomainCreateA", TEXT(1), .returned = domain_created },
	HOOKS("mstx"),
};
#undef FAMILY

#define FAMILY 0
static const struct runtime_function roctx_functions[] = {
	{ .symbol = "roctxMarkA", MARK, TEXT(1) },
	{ .symbol = "roctxRangePushA", PUSH, TEXT(1) },
	{ .symbol = "roctxRangePop", POP },
	{ .symbol = "roctxRangeStartA", START, TEXT(1) },
	{ .symbol = "roctxRangeStop", STOP(1) },
};

/* clang-format on */

const struct runtime runtime_nvtx = { .name = "nvtx", FUNCTIONS(nvtx_functions) };
const struct runtime runtime_mstx = { .name = "mstx", FUNCTIONS(mstx_functions) };
const struct runtime runtime_roctx = { .name = "roctx", FUNCTIONS(roctx_functions) };
