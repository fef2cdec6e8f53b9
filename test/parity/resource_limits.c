// A window that one rank's limits keep Sidewire from serving goes to the host, and later ones are served
// again.
#include <sys/resource.h>

#include "support.h"

static bool is_served(MPI_Win win) {
    char value[32];
    int found;
    MPI_Info info;
    MPI_Win_get_info(win, &info);
    MPI_Info_get(info, "sidewire_version", sizeof value - 1, value, &found);
    MPI_Info_free(&info);
    return found;
}

// Hosts make a window's file on the node's first rank, so only the second has the limit.
static void a_limit_on_file_size_leaves_large_windows_to_the_host(void) {
    struct rlimit limit;
    getrlimit(RLIMIT_FSIZE, &limit);
    limit.rlim_cur = 24 * MIB;
    if (rank == 1) CHECK_EQUAL(setrlimit(RLIMIT_FSIZE, &limit), 0);
    for (int round = 0; round < 6; round++) {
        const MPI_Aint bytes = round % 2 ? 20 * MIB : 12 * MIB;
        int64_t *words, value = round + rank;
        MPI_Win win;
        MPI_Win_allocate(bytes, 8, MPI_INFO_NULL, MPI_COMM_WORLD, &words, &win);
        CHECK_EQUAL(is_served(win), round % 2 == 0);
        MPI_Win_fence(0, win);
        MPI_Put(&value, 1, MPI_INT64_T, next_rank, bytes / 8 - 1, 1, MPI_INT64_T, win);
        MPI_Win_fence(MPI_MODE_NOSUCCEED, win);
        CHECK_EQUAL(words[bytes / 8 - 1], round + previous_rank);
        MPI_Win_free(&win);
    }
}

int main(int argc, char** argv) {
    const Case cases[] = {CASE(a_limit_on_file_size_leaves_large_windows_to_the_host, ONCE, 2)};
    return run_cases(argc, argv, cases, LENGTH(cases));
}
