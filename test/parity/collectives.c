// Programs that the standard calls erroneous: they get the host's result where it has one, and else an error.
#include "support.h"

static MPI_Comm new_communicator(bool used) {
    MPI_Comm comm;
    MPI_Comm_dup(MPI_COMM_WORLD, &comm);
    MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
    if (used) MPI_Barrier(comm);
    return comm;
}

static void blocking_and_nonblocking_calls_may_swap_places(void) {
    for (int used = 0; used < 2; used++) {
        MPI_Comm comm = new_communicator(used);
        for (int round = 0; round < 4; round++) {
            int ones = 1, hundreds = 100;
            MPI_Request request;
            const bool first = (rank + round) % 2;
            if (first) MPI_Iallreduce(MPI_IN_PLACE, &ones, 1, MPI_INT, MPI_SUM, comm, &request);
            MPI_Allreduce(MPI_IN_PLACE, &hundreds, 1, MPI_INT, MPI_SUM, comm);
            if (!first) MPI_Iallreduce(MPI_IN_PLACE, &ones, 1, MPI_INT, MPI_SUM, comm, &request);
            MPI_Wait(&request, MPI_STATUS_IGNORE);
            CHECK_EQUAL(ones, ranks);
            CHECK_EQUAL(hundreds, 100 * ranks);
        }
        MPI_Comm_free(&comm);
    }
}

// The counts are far enough apart for the ranks to pick different algorithms.
static void unequal_counts_are_an_error_on_every_rank(void) {
    const int pairs[][2] = {{1, 2}, {1, 300000}, {300000, 5000}};
    int* values = allocate_zeroed(300000, sizeof *values);
    for (int trial = 0; trial < 2 * LENGTH(pairs); trial++) {
        MPI_Comm comm = new_communicator(false);
        const int odd_rank = trial % 2 ? ranks - 1 : ranks / 2 - 1,
                  count = pairs[trial / 2][rank == odd_rank];
        CHECK_EQUAL(class_of(MPI_Allreduce(MPI_IN_PLACE, values, count, MPI_INT, MPI_SUM, comm)),
                    MPI_ERR_TRUNCATE);
        int sum = 1;
        CHECK_EQUAL(MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_INT, MPI_SUM, comm), MPI_SUCCESS);
        CHECK_EQUAL(sum, ranks);
        MPI_Comm_free(&comm);
    }
    free(values);
}

static void different_calls_are_an_error_on_every_rank(void) {
    MPI_Comm comm = new_communicator(true);
    int value = 1;
    const int code =
        rank == 1 ? MPI_Barrier(comm) : MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_INT, MPI_SUM, comm);
    CHECK_EQUAL(class_of(code), MPI_ERR_OTHER);
    MPI_Comm_free(&comm);
}

static void a_root_may_scatter_before_the_others_can_receive(void) {
    enum { CALLS = 150, COUNT = 20 };
    int* blocks = allocate_zeroed(ranks * COUNT, sizeof *blocks);
    int own[COUNT];
    MPI_Comm comm = new_communicator(false);
    for (int calls = 1; calls <= CALLS; calls += CALLS - 1) {
        if (rank != 0) MPI_Recv(NULL, 0, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        for (int call = 0; call < calls; call++) {
            for (int i = 0; i < ranks * COUNT; i++) blocks[i] = call + i;
            MPI_Request request = MPI_REQUEST_NULL;
            if (call % 2)
                MPI_Iscatter(blocks, COUNT, MPI_INT, own, COUNT, MPI_INT, 0, comm, &request);
            else
                MPI_Scatter(blocks, COUNT, MPI_INT, own, COUNT, MPI_INT, 0, comm);
            MPI_Wait(&request, MPI_STATUS_IGNORE);
            for (int i = 0; i < COUNT; i++) CHECK_EQUAL(own[i], call + rank * COUNT + i);
        }
        for (int other = 1; rank == 0 && other < ranks; other++)
            MPI_Send(NULL, 0, MPI_INT, other, 0, MPI_COMM_WORLD);
        MPI_Barrier(comm);
    }
    MPI_Comm_free(&comm);
    free(blocks);
}

// Past the first few, a communicator has a compact shared segment.
static void every_communicator_gives_the_same_bits(void) {
    enum { COMMUNICATORS = 12, COUNT = 700 };
    MPI_Comm comms[COMMUNICATORS];
    double values[COUNT], first[COUNT], sums[COUNT];
    for (int i = 0; i < COUNT; i++) values[i] = 1.0 / (double)(1 + scramble(i * ranks + rank) % 1000);
    for (int i = 0; i < COMMUNICATORS; i++) {
        comms[i] = new_communicator(false);
        MPI_Allreduce(values, i == 0 ? first : sums, COUNT, MPI_DOUBLE, MPI_SUM, comms[i]);
        for (int at = 0; i > 0 && at < COUNT; at++)
            CHECK(sums[at] == first[at], "sum %d differs on communicator %d", at, i);
    }
    for (int i = 0; i < COMMUNICATORS; i++) MPI_Comm_free(&comms[i]);
}

int main(int argc, char** argv) {
    const Case cases[] = {
        CASE(blocking_and_nonblocking_calls_may_swap_places, ONCE, 2),
        CASE(unequal_counts_are_an_error_on_every_rank, ONCE, 2),
        CASE(different_calls_are_an_error_on_every_rank, ONCE, 2),
        CASE(a_root_may_scatter_before_the_others_can_receive, ONCE, 2),
        CASE(every_communicator_gives_the_same_bits, ONCE, 2),
    };
    return run_cases(argc, argv, cases, LENGTH(cases));
}
