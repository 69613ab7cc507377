/* Reduces buffers that are allocated and freed in each round, which MPI's memory hooks watch. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

#include "workload.h"

#define ROUNDS 5
#define COUNT 300001

int main(int argc, char **argv)
{
	long total = 0;
	int rank;

	MPI_Init(&argc, &argv);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	for (int round = 0; round < ROUNDS; round++) {
		long *values = calloc(COUNT, sizeof(*values));

		REQUIRE(values);
		values[COUNT - 1] = rank + round;
		MPI_Allreduce(MPI_IN_PLACE, values, COUNT, MPI_LONG, MPI_SUM, MPI_COMM_WORLD);
		total += values[COUNT - 1];
		free(values);
	}
	if (rank == 0)
		printf("%ld\n", total);
	return MPI_Finalize();
}
