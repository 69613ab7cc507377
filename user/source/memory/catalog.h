/* The large variables of the target's files, each file read once, in the background. */
#pragma once

#include <stdatomic.h>

#include "model/table.h"
#include "probe/variables.h"
#include "source/trace.h"
#include "target/code.h"

/* Lives as long as the catalog. */
struct catalog_entry {
	struct code_file file;
	int root_fd;
	atomic_bool ready; /* until then, the next two are the reader's */
	struct variables variables;
	char *warning;
	struct catalog_entry *next_unread;
	UT_hash_handle hh;
};

struct catalog;

struct catalog *catalog_new(struct trace *trace);
void catalog_free(struct catalog *catalog);

/* Does not wait. Returns NULL where the catalog has no room, or cannot read in the background. */
const struct catalog_entry *catalog_request(struct catalog *catalog, const struct code_file *file,
					    int root_fd);

/* Drains the ring until all entries are ready, or for `limit_ns`; records their warnings. */
void catalog_wait(struct catalog *catalog, int64_t limit_ns);
