// Calls that are looked up in the host's own library, as foreign-function interfaces do, among direct ones.
#include <dlfcn.h>

#include "support.h"

#define LOOK_UP(name) ((__typeof__(name)*)dlsym(host, #name))

static void* host;
static __typeof__(MPI_Win_flush)* flush_from_before_init;

static void a_window_passes_between_them(void) {
    const int64_t sent = 7;
    Window window = open_locked_window(8);
    LOOK_UP(MPI_Put)(&sent, 1, MPI_INT64_T, next_rank, 0, 1, MPI_INT64_T, window.win);
    flush_from_before_init(next_rank, window.win);
    settle(&window);
    CHECK_EQUAL(window.words[0], sent);
    close_locked_window(&window);
}

static void they_meet_in_a_collective(void) {
    int sum = 1;
    MPI_Request request;
    (rank == 0 ? LOOK_UP(PMPI_Barrier) : MPI_Barrier)(MPI_COMM_WORLD);
    MPI_Iallreduce(MPI_IN_PLACE, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD, &request);
    LOOK_UP(MPI_Wait)(&request, MPI_STATUS_IGNORE);
    CHECK_EQUAL(sum, ranks);
}

int main(int argc, char** argv) {
    const Case cases[] = {
        CASE(a_window_passes_between_them, ONCE, 1),
        CASE(they_meet_in_a_collective, ONCE, 2),
    };
    Dl_info library;
    dladdr(dlsym(RTLD_NEXT, "MPI_Get_version"), &library);
    host = dlopen(library.dli_fname, RTLD_LAZY | RTLD_NOLOAD);
    flush_from_before_init = LOOK_UP(MPI_Win_flush);
    return run_cases(argc, argv, cases, LENGTH(cases));
}
