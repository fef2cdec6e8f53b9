// MPICH's thread communicators and stream communicators, which are the host's.
#include "jobs.h"

#ifdef MPIX_STREAM_NULL

enum { THREADS = 2 };
static MPI_Comm of_threads;

static void reduce_as_a_thread(int thread) {
    (void)thread;
    MPI_Comm copy;
    MPIX_Threadcomm_start(of_threads);
    CHECK_EQUAL(size_of(of_threads), THREADS * ranks);
    check_sum(of_threads);
    MPI_Barrier(of_threads);
    MPI_Comm_dup(of_threads, &copy);
    check_sum(copy);
    MPI_Comm_free(&copy);
    MPIX_Threadcomm_finish(of_threads);
}

static void threads_are_ranks(void) {
    check_sum(MPI_COMM_WORLD);
    MPIX_Threadcomm_init(MPI_COMM_WORLD, THREADS, &of_threads);
    run_threads(THREADS, reduce_as_a_thread);
    MPIX_Threadcomm_free(&of_threads);
}

static void one_rank_has_a_stream(void) {
    MPIX_Stream stream = MPIX_STREAM_NULL;
    MPI_Comm comm, copy;
    if (rank == 0) MPIX_Stream_create(MPI_INFO_NULL, &stream);
    MPIX_Stream_comm_create(MPI_COMM_WORLD, stream, &comm);
    MPI_Comm_dup(comm, &copy);
    check_sum(comm);
    check_sum(copy);
    MPI_Comm_free(&copy);
    MPI_Comm_free(&comm);
    if (rank == 0) MPIX_Stream_free(&stream);
}

int main(int argc, char** argv) {
    const Case cases[] = {CASE(threads_are_ranks, ONCE, 1), CASE(one_rank_has_a_stream, ONCE, 2)};
    return run_cases(argc, argv, cases, LENGTH(cases));
}

#else

int main(void) {
    puts("the host has no streams");
    return 77;
}

#endif
