// Under the default error handler a bad call ends the job; the test list checks what it prints.
#include "support.h"

static void a_put_outside_the_window_ends_the_job(void) {
    const int64_t value = 1;
    Window window = open_locked_window(4 * KIB);
    MPI_Win_set_name(window.win, "ledger");
    if (rank == 0) MPI_Put(&value, 1, MPI_INT64_T, next_rank, 5000, 1, MPI_INT64_T, window.win);
    close_locked_window(&window);
}

int main(int argc, char** argv) {
    const Case cases[] = {CASE(a_put_outside_the_window_ends_the_job, ONCE, 2)};
    return run_cases(argc, argv, cases, LENGTH(cases));
}
