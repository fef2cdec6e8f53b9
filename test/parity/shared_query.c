// MPI_Win_shared_query of MPI_PROC_NULL speaks of the lowest rank that has memory, whether it is mapped or
// not.
#include "support.h"

static void check_null_is_like(int lowest) {
    Window window =
        open_untouched_window(MPI_COMM_WORLD, rank < lowest ? 0 : 64 + 8 * rank, 1, MPI_INFO_NULL);
    MPI_Aint sizes[2];
    int unit;
    void* bases[2];
    MPI_Win_shared_query(window.win, lowest, &sizes[0], &unit, &bases[0]);
    MPI_Win_shared_query(window.win, MPI_PROC_NULL, &sizes[1], &unit, &bases[1]);
    CHECK_EQUAL(sizes[1], sizes[0]);
    CHECK(sizes[0] == 0 || bases[0] == bases[1], "the addresses differ");
    close_window(&window);
}

static void null_is_the_lowest_rank_with_memory(void) {
    check_null_is_like(0);
    check_null_is_like(1);
}

int main(int argc, char** argv) {
    const Case cases[] = {CASE(null_is_the_lowest_rank_with_memory, ANY_FIXED, 2)};
    return run_cases(argc, argv, cases, LENGTH(cases));
}
