/*
 * A program with an MPI of its own, whose handles point to what stepscope cannot know. With
 * -DAS_OPEN_MPI or -DAS_MPICH it has the symbol by which that library is recognised.
 */
#include <string.h>

#include "workload.h"

#ifdef AS_OPEN_MPI
char ompi_mpi_comm_world[512] = "?";
#elif defined(AS_MPICH)
int MPIR_Dup_fn(void);
int MPIR_Dup_fn(void)
{
	return 0;
}
#endif

PROBED int PMPI_Comm_rank(const int *comm, int *rank);
PROBED int PMPI_Comm_size(const int *comm, int *size);
PROBED int PMPI_Allreduce(void *in, void *out, int count, void *type, void *op, void *comm);

int PMPI_Comm_rank(const int *comm, int *rank)
{
	*rank = comm[30];
	return 0;
}

int PMPI_Comm_size(const int *comm, int *size)
{
	*size = comm[20];
	return 0;
}

int PMPI_Allreduce(void *in, void *out, int count, void *type, void *op, void *comm)
{
	return in == out && count && type == op && !comm;
}

int main(void)
{
	static int object[256];

	for (size_t i = 0; i < LENGTH(object); i++)
		object[i] = (int)i;
	gate("ready");
	for (int i = 0; i < 3; i++)
		PMPI_Allreduce(object, object, 10, object, object, object);
	gate("done");
	return 0;
}
