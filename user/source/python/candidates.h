/* Tallies the functions on sampled stacks, to suggest some as steps. */
#pragma once

#include "python/objects.h"

#define MAX_CANDIDATES 128

struct candidate {
	struct python_code code;
	unsigned int samples, last_sample, callers;
	bool installed;	  /* in the standard library or a package, rather than the job's own */
	bool lacks_class; /* 3.10's frames do not have it */
};

/* Start from zeroes. */
struct candidates {
	struct candidate items[MAX_CANDIDATES];
	size_t count;
	unsigned int samples;
};

/* Returns whether candidates_qualify() has work to do. */
bool candidates_sample(struct candidates *candidates, const struct objects *objects);
/* Walks all objects. */
void candidates_qualify(struct candidates *candidates, const struct objects *objects);

/* The best few as a list of SPECs, to free(); or NULL. */
char *candidates_list(struct candidates *candidates);
