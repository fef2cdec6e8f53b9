// A program whose only collectives on the world never synchronise its ranks. The test list reads the
// counters.
#include "support.h"

// Rank 0 comes last to each call, which is therefore complete at once.
static void check_host_moves_during_calls_that_never_wait(void) {
    enum { COUNT = 256 * KIB };
    int* values = allocate_zeroed(2 * COUNT, sizeof *values);
    MPI_Datatype spaced = strided_type(COUNT, 2, MPI_INT);
    MPI_Request message = MPI_REQUEST_NULL, call;
    if (rank == 0) MPI_Isend(values, 1, spaced, 1, 0, MPI_COMM_WORLD, &message);
    if (rank == 1) MPI_Irecv(values, 1, spaced, 0, 0, MPI_COMM_WORLD, &message);
    for (int anywhere = 0; !anywhere;) {
        int arrived = 0;
        if (rank == 0) sleep_microseconds(1000);
        if (rank == 1) MPI_Test(&message, &arrived, MPI_STATUS_IGNORE);
        MPI_Iallreduce(&arrived, &anywhere, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD, &call);
        MPI_Wait(&call, MPI_STATUS_IGNORE);
    }
    MPI_Wait(&message, MPI_STATUS_IGNORE);
    MPI_Type_free(&spaced);
    free(values);
}

int main(int argc, char** argv) {
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    int block = 0;
    MPI_Scatter((int[]){10, 11}, 1, MPI_INT, &block, 1, MPI_INT, 0, MPI_COMM_WORLD);
    CHECK_EQUAL(block, 10 + rank);
    check_host_moves_during_calls_that_never_wait();
    return MPI_Finalize();
}
