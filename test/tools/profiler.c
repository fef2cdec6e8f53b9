// A PMPI profiler of one call.
#include <mpi.h>
#include <stdio.h>

int MPI_Put(const void* origin, int count, MPI_Datatype type, int rank, MPI_Aint disp, int target_count,
            MPI_Datatype target_type, MPI_Win win) {
    puts("the profiler saw a put");
    return PMPI_Put(origin, count, type, rank, disp, target_count, target_type, win);
}
