// Errors that Sidewire must explain on stderr. The test list checks what it prints.
#include "support.h"

static void a_put_outside_the_window_ends_the_job(void) {
    const int64_t value = 1;
    Window window = open_locked_window(4 * KIB);
    MPI_Win_set_name(window.win, "ledger");
    if (rank == 0) MPI_Put(&value, 1, MPI_INT64_T, next_rank, 5000, 1, MPI_INT64_T, window.win);
    close_locked_window(&window);
}

static void one_ranks_impossible_size_fails_on_all(void) {
    const MPI_Aint sizes[] = {(MPI_Aint)1 << 45, INT64_MAX};
    MPI_Comm comm;
    MPI_Comm_dup(MPI_COMM_WORLD, &comm);
    MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
    for (int i = 0; i < LENGTH(sizes); i++) {
        const MPI_Aint bytes = rank == ranks - 1 ? sizes[i] : 8;
        MPI_Win win;
        void* base;
        const int code = (flavour == SHARED ? MPI_Win_allocate_shared : MPI_Win_allocate)(
            bytes, 1, MPI_INFO_NULL, comm, &base, &win);
        CHECK(code != MPI_SUCCESS, "a window of %ld bytes was made", (long)sizes[i]);
    }
    Window window = open_window_on(comm, 8);
    close_window(&window);
    MPI_Comm_free(&comm);
}

int main(int argc, char** argv) {
    const Case cases[] = {
        CASE(a_put_outside_the_window_ends_the_job, ONCE, 2),
        CASE(one_ranks_impossible_size_fails_on_all, ALLOCATE | SHARED, 1),
    };
    return run_cases(argc, argv, cases, LENGTH(cases));
}
