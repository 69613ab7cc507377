/*
 * The handles and ids that NVTX and mstx get from their tool. A handle is the address of its text,
 * the same for the same text, and lasts as long as the process. Nothing here takes a lock.
 */
#pragma once

#include <stddef.h>
#include <stdint.h>
#include <wchar.h>

#include "inject/markers/hooks.h"

#define NAME_BYTES 1024 /* as much as a tracer reads */
#define MAX_DOMAINS 1024
#define STRING_BYTES (4 << 20)

#define MARKERS_PER_THREAD _Thread_local __attribute__((tls_model("initial-exec")))

/* The first is the default domain. */
extern __attribute__((visibility("hidden"))) char marker_domains[MAX_DOMAINS][DOMAIN_BYTES];
extern __attribute__((visibility("hidden"))) char marker_strings[STRING_BYTES];

const char *marker_domain_create(const char *name);
/* NULL once too many are registered. */
const char *marker_string_register(const char *text);

/* What is not one of our handles is never followed. */
static inline size_t marker_domain_number(const void *handle)
{
	size_t number = ((uintptr_t)handle - (uintptr_t)marker_domains) / DOMAIN_BYTES;

	return number < MAX_DOMAINS ? number : 0;
}

static inline const char *marker_domain(const void *handle)
{
	return marker_domains[marker_domain_number(handle)];
}

static inline const char *marker_string(const void *handle)
{
	return (uintptr_t)handle - (uintptr_t)marker_strings < STRING_BYTES ? handle : NULL;
}

/* Never 0, and never the same twice in a process. */
uint64_t marker_range_id(void);

/* As UTF-8, whatever the locale. Returns `buffer`, or NULL for NULL. */
const char *marker_narrow(const wchar_t *wide, char buffer[NAME_BYTES]);

/* A vendor's table holds the places of its function pointers. Older ones are shorter. */
typedef void (*marker_function)(void);
void marker_table_fill(marker_function *const *table, unsigned int size,
		       const marker_function *functions, size_t count);
