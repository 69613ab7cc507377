/*
 * STREAM's triad in OpenMP. At each gate it allocates three arrays, initialises them, iterates,
 * and prints the time that all this took.
 *
 * usage: triad serial|parallel MIB_IN_ALL ITERATIONS [keep]
 *
 * With "keep" it plays once, and keeps the arrays up to a last gate.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "workload.h"

static void play(bool parallel, size_t count, long iterations, bool keep)
{
	uint64_t start = clock_ns(CLOCK_MONOTONIC);
	double *a = malloc(count * sizeof(*a)); /* allocates */
	double *b = malloc(count * sizeof(*b)); /* allocates */
	double *c = malloc(count * sizeof(*c)); /* allocates */

	REQUIRE(a && b && c);
#pragma omp parallel for schedule(static) if (parallel)
	for (size_t i = 0; i < count; i++)
		a[i] = b[i] = c[i] = 1; /* initialises */
	for (long turn = 0; turn < iterations; turn++) {
#pragma omp parallel for schedule(static)
		for (size_t i = 0; i < count; i++)
			a[i] = b[i] + 3 * c[i]; /* computes */
	}
	REQUIRE(a[count / 2] == 4);
	printf("{\"events\":1,\"ns_per_event\":[%lu]}\n", clock_ns(CLOCK_MONOTONIC) - start);
	fflush(stdout);
	if (keep)
		gate("done");
	free(a);
	free(b);
	free(c);
}

int main(int argc, char **argv)
{
	REQUIRE(argc == 4 || argc == 5);

	size_t count = (size_t)number(argv[2]) * MIB / 3 / sizeof(double);
	bool keep = argc == 5;

	while (gate("ready")) {
		play(strcmp(argv[1], "parallel") == 0, count, number(argv[3]), keep);
		if (keep)
			break;
	}
	return 0;
}
