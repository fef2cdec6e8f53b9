// A PMPI profiler of one call.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <mpi.h>
#include <stdio.h>

int MPI_Put(const void* origin, int count, MPI_Datatype type, int rank, MPI_Aint disp, int target_count,
            MPI_Datatype target_type, MPI_Win win) {
    puts("the profiler saw a put");
#ifdef BY_HAND
    __typeof__(MPI_Put)* next = dlsym(RTLD_NEXT, "MPI_Put");
#else
    __typeof__(MPI_Put)* next = PMPI_Put;
#endif
    return next(origin, count, type, rank, disp, target_count, target_type, win);
}
