/* NVTX's tool: every module that has NVTX compiled in calls these through its own tables. */
#include "inject/markers/handles.h"
#include "inject/markers/nvtx_abi.h"

/* Static thread-local space is scarce for a library that is loaded by dlopen. */
#define DOMAINS_WITH_DEPTH 32

static MARKERS_PER_THREAD int depths[DOMAINS_WITH_DEPTH];

static const char *name_of(const struct nvtx_attributes *event, char buffer[NAME_BYTES])
{
	if (!event)
		return NULL;
	/* Programs that never fill in the size are common. */
	if (event->size && event->size < sizeof(*event))
		return NULL;
	switch (event->message_type) {
	case NVTX_ASCII:
		return event->message;
	case NVTX_WIDE:
		return marker_narrow(event->message, buffer);
	case NVTX_REGISTERED:
		return marker_string(event->message);
	default:
		return NULL;
	}
}

static void domain_mark(const void *domain, const struct nvtx_attributes *event)
{
	char buffer[NAME_BYTES];

	stepscope_nvtx_mark(name_of(event, buffer), marker_domain(domain));
}

static void mark_ex(const struct nvtx_attributes *event)
{
	domain_mark(NULL, event);
}

static void mark_a(const char *name)
{
	stepscope_nvtx_mark(name, marker_domain(NULL));
}

static void mark_w(const wchar_t *name)
{
	char buffer[NAME_BYTES];

	mark_a(marker_narrow(name, buffer));
}

static uint64_t start(const void *domain, const char *name)
{
	uint64_t id = marker_range_id();

	stepscope_nvtx_start(name, marker_domain(domain), id);
	return id;
}

static uint64_t domain_start(const void *domain, const struct nvtx_attributes *event)
{
	char buffer[NAME_BYTES];

	return start(domain, name_of(event, buffer));
}

static uint64_t start_ex(const struct nvtx_attributes *event)
{
	return domain_start(NULL, event);
}

static uint64_t start_a(const char *name)
{
	return start(NULL, name);
}

static uint64_t start_w(const wchar_t *name)
{
	char buffer[NAME_BYTES];

	return start(NULL, marker_narrow(name, buffer));
}

static void domain_end(const void *domain, uint64_t id)
{
	(void)domain;
	stepscope_nvtx_stop(id);
}

static void end(uint64_t id)
{
	stepscope_nvtx_stop(id);
}

/* A push and its pop return the range's level, from 0. */
static int push(const void *domain, const char *name)
{
	size_t number = marker_domain_number(domain);

	stepscope_nvtx_push(name, marker_domains[number]);
	if (number >= DOMAINS_WITH_DEPTH || depths[number] == INT32_MAX)
		return NVTX_DEPTH_UNKNOWN;
	return depths[number]++;
}

static int domain_push(const void *domain, const struct nvtx_attributes *event)
{
	char buffer[NAME_BYTES];

	return push(domain, name_of(event, buffer));
}

static int push_ex(const struct nvtx_attributes *event)
{
	return domain_push(NULL, event);
}

static int push_a(const char *name)
{
	return push(NULL, name);
}

static int push_w(const wchar_t *name)
{
	char buffer[NAME_BYTES];

	return push(NULL, marker_narrow(name, buffer));
}

static int domain_pop(const void *domain)
{
	size_t number = marker_domain_number(domain);

	stepscope_nvtx_pop(marker_domains[number]);
	if (number >= DOMAINS_WITH_DEPTH)
		return NVTX_DEPTH_UNKNOWN;
	return depths[number] ? --depths[number] : NVTX_UNBALANCED;
}

static int pop(void)
{
	return domain_pop(NULL);
}

static const void *register_a(const void *domain, const char *text)
{
	(void)domain;
	return marker_string_register(text);
}

static const void *register_w(const void *domain, const wchar_t *text)
{
	char buffer[NAME_BYTES];

	return register_a(domain, marker_narrow(text, buffer));
}

static const void *create_w(const wchar_t *name)
{
	char buffer[NAME_BYTES];

	return marker_domain_create(marker_narrow(name, buffer));
}

/* NVTX makes no-ops of those that are left out. */
static const marker_function core_functions[] = {
	[NVTX_MARK_EX] = (marker_function)mark_ex, [NVTX_MARK_A] = (marker_function)mark_a,
	[NVTX_MARK_W] = (marker_function)mark_w,   [NVTX_START_EX] = (marker_function)start_ex,
	[NVTX_START_A] = (marker_function)start_a, [NVTX_START_W] = (marker_function)start_w,
	[NVTX_END] = (marker_function)end,	   [NVTX_PUSH_EX] = (marker_function)push_ex,
	[NVTX_PUSH_A] = (marker_function)push_a,   [NVTX_PUSH_W] = (marker_function)push_w,
	[NVTX_POP] = (marker_function)pop,
};

static const marker_function domain_functions[] = {
	[NVTX_DOMAIN_MARK] = (marker_function)domain_mark,
	[NVTX_DOMAIN_START] = (marker_function)domain_start,
	[NVTX_DOMAIN_END] = (marker_function)domain_end,
	[NVTX_DOMAIN_PUSH] = (marker_function)domain_push,
	[NVTX_DOMAIN_POP] = (marker_function)domain_pop,
	[NVTX_REGISTER_A] = (marker_function)register_a,
	[NVTX_REGISTER_W] = (marker_function)register_w,
	[NVTX_CREATE_A] = (marker_function)marker_domain_create,
	[NVTX_CREATE_W] = (marker_function)create_w,
};

static bool fill(const struct nvtx_callbacks *callbacks, int module,
		 const marker_function *functions, size_t count)
{
	marker_function **table = NULL;
	unsigned int size = 0;

	if (!callbacks->get_table(module, &table, &size) || !table)
		return false;
	marker_table_fill(table, size, functions, count);
	return true;
}

INJECT_EXPORT int InitializeInjectionNvtx2(const void *(*get_export)(uint32_t id));

/* Returns 0 for a failure. */
int InitializeInjectionNvtx2(const void *(*get_export)(uint32_t id))
{
	const struct nvtx_callbacks *callbacks =
		get_export ? get_export(NVTX_EXPORT_CALLBACKS) : NULL;

	if (!callbacks || callbacks->size < sizeof(*callbacks) || !callbacks->get_table ||
	    !fill(callbacks, NVTX_MODULE_CORE, core_functions,
		  sizeof(core_functions) / sizeof(*core_functions)))
		return 0;
	fill(callbacks, NVTX_MODULE_DOMAINS, domain_functions,
	     sizeof(domain_functions) / sizeof(*domain_functions));
	stepscope_nvtx_served();
	return 1;
}
