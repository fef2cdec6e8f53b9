// Puts a number, and says who served the window. Also built as a library, to be loaded late.
#include <mpi.h>
#include <stdio.h>

int main(void) {
    const int sent = 42;
    int *received, rank, length, served;
    MPI_Win win;
    MPI_Info info;
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Win_allocate(sizeof(int), 1, MPI_INFO_NULL, MPI_COMM_WORLD, &received, &win);
    MPI_Win_get_info(win, &info);
    MPI_Info_get_valuelen(info, "sidewire_version", &length, &served);
    MPI_Info_free(&info);
    MPI_Win_fence(0, win);
    if (rank == 0) MPI_Put(&sent, 1, MPI_INT, 0, 0, 1, MPI_INT, win);
    MPI_Win_fence(0, win);
    if (rank == 0) printf("%d by %s\n", *received, served ? "Sidewire" : "the host");
    MPI_Win_free(&win);
    return MPI_Finalize();
}
