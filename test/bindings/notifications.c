// Intel MPI's notified puts, which need a window of the host's. conda-forge's package has no header for them.
#include "support.h"

int MPIX_Win_create_notify(MPI_Win win, int counters);
int MPIX_Win_free_notify(MPI_Win win);
int MPIX_Win_get_notify(MPI_Win win, int counter, MPI_Count* value);
int MPIX_Put_notify(const void* origin, int count, MPI_Datatype type, int target, MPI_Aint disp,
                    int target_count, MPI_Datatype target_type, int counter, MPI_Win win);

static void a_put_is_noticed(void) {
    int* received;
    MPI_Win win;
    MPI_Win_allocate(sizeof(int), 1, MPI_INFO_NULL, MPI_COMM_WORLD, &received, &win);
    MPIX_Win_create_notify(win, 1);
    MPI_Win_lock_all(0, win);
    MPI_Barrier(MPI_COMM_WORLD);
    MPIX_Put_notify(&rank, 1, MPI_INT, next_rank, 0, 1, MPI_INT, 0, win);
    MPI_Win_flush_all(win);
    for (MPI_Count puts = 0; puts == 0;) MPIX_Win_get_notify(win, 0, &puts);
    MPI_Win_unlock_all(win);
    CHECK_EQUAL(*received, previous_rank);
    MPIX_Win_free_notify(win);
    MPI_Win_free(&win);
}

int main(int argc, char** argv) {
    const Case cases[] = {CASE(a_put_is_noticed, ONCE, 2)};
    return run_cases(argc, argv, cases, LENGTH(cases));
}
