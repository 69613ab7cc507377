/*
 * Reads a job's ELF files in a child that has no privileges and is under limits, so that a corrupt
 * or hostile file costs one warning.
 */
#pragma once

#include <sys/types.h>

#include "probe/sites.h"
#include "probe/symbols.h"
#include "probe/variables.h"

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
	char *soname;	/* or NULL */
	char *warning;	/* or NULL; one sentence that names the file, the cause and the effect */
	bool timed_out; /* so the file may well have the functions */
};

/* In a process, it is at: start of the first segment + address - load_address. */
struct data_symbol {
	uint64_t address, size;		    /* as linked; chosen by the job, so check the size */
	uint64_t load_address, load_offset; /* of the first PT_LOAD, as linked and in the file */
};

/* For one thread at a time. The child is started when it is needed, and again after a failure. */
struct inspector *inspector_new(void);
void inspector_free(struct inspector *inspector);

/* For each request; 10 s unless set. */
void inspector_set_time_limit(struct inspector *inspector, int64_t limit_ns);
/* The child's, or 0 while there is none. */
pid_t inspector_pid(const struct inspector *inspector);

/* A file that is no program or library of this machine gives no match and no warning. */
void inspector_find(struct inspector *inspector, const struct inspected_file *file,
		    const struct query *queries, size_t count, struct inspection *result);
void inspection_clear(struct inspection *inspection);

/* As symbols_near(). */
void inspector_near(struct inspector *inspector, const struct inspected_file *file,
		    const char *name, struct near_names *near);

/*
 * The name with parameters, to free(), of the function that starts at or contains a file offset;
 * or NULL. The last few files stay indexed.
 */
char *inspector_name_at(struct inspector *inspector, const struct inspected_file *file,
			uint64_t offset);

/* As sites_allow_return(). */
bool inspector_allows_return(struct inspector *inspector, const struct inspected_file *file,
			     uint64_t offset);

/* Returns whether the file defines a variable of exactly that name. */
bool inspector_data_symbol(struct inspector *inspector, const struct inspected_file *file,
			   const char *name, struct data_symbol *symbol);

/* As variables_find(). Returns NULL, or a warning to free(). */
char *inspector_variables(struct inspector *inspector, const struct inspected_file *file,
			  uint64_t min_size, struct variables *variables);

/* The name with parameters, to free(); a copy of `symbol` if it cannot be demangled. */
char *inspector_demangle(struct inspector *inspector, const char *symbol);

/* The child is this same program, whose main() must call this when argv[1] is INSPECTOR_VERB. */
#define INSPECTOR_VERB "__inspect"
int inspector_main(int argc, char **argv);
