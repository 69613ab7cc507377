/* Finds the known runtimes' functions in a file, and adds them to its plan. */
#pragma once

#include "source/probing/plan.h"
#include "source/trace.h"

struct recogniser;

/* `warn` takes over the text. */
struct recogniser *recogniser_new(const struct trace *trace, struct inspector *inspector,
				  void (*warn)(void *context, char *text), void *context);
void recogniser_free(struct recogniser *recogniser);

/* Writes what to ask of each file, unless `queries` is NULL, and returns how many that is. */
size_t recogniser_queries(const struct recogniser *recogniser, struct query *queries);

/* Its queries began at number `first` of the inspection's. */
void recognise(struct recogniser *recogniser, const struct inspected_file *file,
	       const struct inspection *found, size_t first, struct plan *plan);
