/* The tool of Ascend's mstx, after its mstx_types.h. Ranges are timed on the host, not a stream. */
#include "inject/markers/handles.h"

enum {
	MSTX_SUCCESS,
	MSTX_FAIL
};

enum mstx_module {
	MSTX_MODULE_CORE = 1,
	MSTX_MODULE_DOMAINS,
};

enum mstx_core_function {
	MSTX_MARK = 1,
	MSTX_START,
	MSTX_END,
};

enum mstx_domain_function {
	MSTX_DOMAIN_CREATE = 1,
	MSTX_DOMAIN_MARK = 3,
	MSTX_DOMAIN_START,
	MSTX_DOMAIN_END,
};

typedef int (*mstx_get_table)(int module, marker_function ***table, unsigned int *size);

static void domain_mark(const void *domain, const char *name, void *stream)
{
	(void)stream;
	stepscope_mstx_mark(name, marker_domain(domain));
}

static void mark(const char *name, void *stream)
{
	domain_mark(NULL, name, stream);
}

static uint64_t domain_start(const void *domain, const char *name, void *stream)
{
	uint64_t id = marker_range_id();

	(void)stream;
	stepscope_mstx_start(name, marker_domain(domain), id);
	return id;
}

static uint64_t start(const char *name, void *stream)
{
	return domain_start(NULL, name, stream);
}

static void domain_end(const void *domain, uint64_t id)
{
	(void)domain;
	stepscope_mstx_stop(id);
}

static void end(uint64_t id)
{
	stepscope_mstx_stop(id);
}

static const marker_function core_functions[] = {
	[MSTX_MARK] = (marker_function)mark,
	[MSTX_START] = (marker_function)start,
	[MSTX_END] = (marker_function)end,
};

static const marker_function domain_functions[] = {
	[MSTX_DOMAIN_CREATE] = (marker_function)marker_domain_create,
	[MSTX_DOMAIN_MARK] = (marker_function)domain_mark,
	[MSTX_DOMAIN_START] = (marker_function)domain_start,
	[MSTX_DOMAIN_END] = (marker_function)domain_end,
};

static bool fill(mstx_get_table get_table, int module, const marker_function *functions,
		 size_t count)
{
	marker_function **table = NULL;
	unsigned int size = 0;

	if (get_table(module, &table, &size) != MSTX_SUCCESS || !table)
		return false;
	marker_table_fill(table, size, functions, count);
	return true;
}

INJECT_EXPORT int InitInjectionMstx(mstx_get_table get_table);

int InitInjectionMstx(mstx_get_table get_table)
{
	if (!get_table || !fill(get_table, MSTX_MODULE_CORE, core_functions,
				sizeof(core_functions) / sizeof(*core_functions)))
		return MSTX_FAIL;
	fill(get_table, MSTX_MODULE_DOMAINS, domain_functions,
	     sizeof(domain_functions) / sizeof(*domain_functions));
	stepscope_mstx_served();
	return MSTX_SUCCESS;
}
