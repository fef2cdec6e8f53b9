// Calls MPI-4's large-count forms on a host that lacks them, which only a library can be linked to do.
#include <assert.h>
#include <mpi.h>
#include <stdio.h>

#define BUFFER void*, MPI_Count, MPI_Datatype
#define TARGET int, MPI_Aint, MPI_Count, MPI_Datatype
#if MPI_VERSION < 4
int MPI_Win_allocate_shared_c(MPI_Aint, MPI_Aint, MPI_Info, MPI_Comm, void*, MPI_Win*);
int MPI_Win_shared_query_c(MPI_Win, int, MPI_Aint*, MPI_Aint*, void*);
int MPI_Put_c(BUFFER, TARGET, MPI_Win);
int MPI_Get_accumulate_c(BUFFER, BUFFER, TARGET, MPI_Op, MPI_Win);
int MPI_Allreduce_c(void*, BUFFER, MPI_Op, MPI_Comm);
int MPI_Scatter_c(BUFFER, BUFFER, int, MPI_Comm);
#endif

int main(void) {
    const MPI_Count huge = ((MPI_Count)1 << 32) + 1;  // Cut to 32 bits, it would be 1.
    int *own, *queried, rank, length, served, parts[] = {20, 1}, part, sum, before;
    MPI_Aint size, unit = -1;
    MPI_Win win;
    MPI_Info info;
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Scatter_c(parts, 1, MPI_INT, &part, 1, MPI_INT, 0, MPI_COMM_WORLD);
    MPI_Allreduce_c(&part, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    MPI_Win_allocate_shared_c(sizeof *own, sizeof *own, MPI_INFO_NULL, MPI_COMM_WORLD, &own, &win);
    MPI_Win_shared_query_c(win, rank, &size, &unit, &queried);
    assert(unit == sizeof *own && queried == own);

    MPI_Win_lock(MPI_LOCK_EXCLUSIVE, rank, 0, win);
    MPI_Put_c(&sum, 1, MPI_INT, rank, 0, 1, MPI_INT, win);
    MPI_Win_flush(rank, win);
    MPI_Get_accumulate_c(&sum, 1, MPI_INT, &before, 1, MPI_INT, rank, 0, 1, MPI_INT, MPI_SUM, win);
    MPI_Win_set_errhandler(win, MPI_ERRORS_RETURN);
    assert(MPI_Put_c(&sum, 1, MPI_INT, rank, 0, huge, MPI_INT, win) == MPI_ERR_COUNT);
    MPI_Win_unlock(rank, win);
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
    assert(MPI_Allreduce_c(&part, &sum, huge, MPI_INT, MPI_SUM, MPI_COMM_WORLD) == MPI_ERR_COUNT);

    MPI_Win_get_info(win, &info);
    MPI_Info_get_valuelen(info, "sidewire_version", &length, &served);
    MPI_Info_free(&info);
    if (rank == 0) printf("%d by %s\n", *own, served ? "Sidewire" : "the host");
    MPI_Win_free(&win);
    return MPI_Finalize();
}
