/*
 * Reads a job's ELF files in a child that has no privileges and is under limits, so that a corrupt
 * or hostile file costs one warning.
 */
#pragma once

#include "probe/sites.h"
#include "probe/symbols.h"

struct inspector;

struct inspected_file {
	int fd;		  /* a regular file */
	int root_fd;	  /* the root folder of the process that mapped it, or -1 */
	const char *path; /* as that process knew it */
};

struct query {
	const char *symbol;
	bool with_exits;
};

struct match {
	size_t query;
	char *name; /* demangled, without parameters */
	struct function_sites sites;
};

struct inspection {
	struct match *matches; /* in the order of the queries */
	size_t count, capacity;
	bool *indirect; /* per query: an IFUNC of that name was left out */
	char *warning;	/* or NULL; one sentence that names the file, the cause and the effect */
};

/* For one thread at a time. The child is started when it is needed, and again after a failure. */
struct inspector *inspector_new(void);
void inspector_free(struct inspector *inspector);

/* A file that is no program or library of this machine gives no match and no warning. */
void inspector_find(struct inspector *inspector, const struct inspected_file *file,
		    const struct query *queries, size_t count, struct inspection *result);
void inspection_clear(struct inspection *inspection);

/* As symbols_near(). */
void inspector_near(struct inspector *inspector, const struct inspected_file *file,
		    const char *name, struct near_names *near);

/* The child: `stepscope INSPECTOR_VERB`. */
#define INSPECTOR_VERB "__inspect"
int inspector_main(int argc, char **argv);
