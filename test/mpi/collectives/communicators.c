// Collectives among the rest of a program: pending calls, new and freed communicators, threads and errors.
#include "support.h"

static MPI_Comm duplicate(MPI_Comm comm) {
    MPI_Comm copy;
    MPI_Comm_dup(comm, &copy);
    return copy;
}

// Until a communicator's first barrier or allreduce, its other calls are the host's.
static MPI_Comm served_duplicate(MPI_Comm comm) {
    MPI_Comm copy = duplicate(comm);
    MPI_Barrier(copy);
    return copy;
}

static void check_counts_its_ranks(MPI_Comm comm, bool blocking) {
    int size, sum = 1;
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Comm_size(comm, &size);
    if (blocking)
        MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_INT, MPI_SUM, comm);
    else
        MPI_Iallreduce(MPI_IN_PLACE, &sum, 1, MPI_INT, MPI_SUM, comm, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    CHECK_EQUAL(sum, size);
}

// Lets each rank go on only after the one before it, by the host's own messages.
static void wait_for_previous(void) {
    if (rank > 0) MPI_Recv(NULL, 0, MPI_INT, rank - 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}
static void release_next(void) {
    if (rank < ranks - 1) MPI_Send(NULL, 0, MPI_INT, rank + 1, 0, MPI_COMM_WORLD);
}

static void check_many_calls_in_flight(MPI_Comm comm) {
    enum { CALLS = 200, COUNT = 600 };
    static int sums[CALLS][COUNT], blocks[CALLS];
    MPI_Request requests[2 * CALLS];
    int* sent = allocate_zeroed(ranks + CALLS, sizeof *sent);
    for (int i = 0; i < ranks + CALLS; i++) sent[i] = i;
    wait_for_previous();
    for (int call = 0; call < CALLS; call++) {
        for (int i = 0; i < COUNT; i++) sums[call][i] = call + i;
        MPI_Iallreduce(MPI_IN_PLACE, sums[call], COUNT, MPI_INT, MPI_SUM, comm, &requests[2 * call]);
        MPI_Iscatter(sent + call, 1, MPI_INT, &blocks[call], 1, MPI_INT, call % ranks, comm,
                     &requests[2 * call + 1]);
    }
    release_next();
    check_counts_its_ranks(comm, true);
    for (int i = 2 * CALLS - 1; i >= 0; i--) MPI_Wait(&requests[i], MPI_STATUS_IGNORE);
    for (int call = 0; call < CALLS; call++) {
        for (int i = 0; i < COUNT; i++) CHECK_EQUAL(sums[call][i], (call + i) * ranks);
        CHECK_EQUAL(blocks[call], call + rank);
    }
    MPI_Comm_free(&comm);
    free(sent);
}

static void many_calls_are_in_flight_from_the_first_and_none_blocks(void) {
    check_many_calls_in_flight(duplicate(MPI_COMM_WORLD));
    check_many_calls_in_flight(served_duplicate(MPI_COMM_WORLD));
}

static void the_first_barrier_may_fall_anywhere_among_nonblocking_calls(void) {
    enum { CALLS = 6 };
    MPI_Comm comm = duplicate(MPI_COMM_WORLD);
    MPI_Request requests[CALLS];
    int sums[CALLS];
    for (int call = 0; call < CALLS; call++) {
        if (call == 3 * (rank % 2)) MPI_Barrier(comm);
        sums[call] = call;
        MPI_Iallreduce(MPI_IN_PLACE, &sums[call], 1, MPI_INT, MPI_SUM, comm, &requests[call]);
    }
    for (int call = 0; call < CALLS; call++) {
        MPI_Wait(&requests[call], MPI_STATUS_IGNORE);
        CHECK_EQUAL(sums[call], call * ranks);
    }
    MPI_Comm_free(&comm);
}

static void first_calls_on_two_communicators_may_come_in_either_order(void) {
    MPI_Comm comms[2] = {duplicate(MPI_COMM_WORLD), duplicate(MPI_COMM_WORLD)};
    MPI_Request requests[2];
    int sums[2] = {1, 100};
    for (int i = 0, which = rank % 2; i < 2; i++, which = 1 - which)
        MPI_Iallreduce(MPI_IN_PLACE, &sums[which], 1, MPI_INT, MPI_SUM, comms[which], &requests[which]);
    for (int i = 0; i < 2; i++) {
        MPI_Wait(&requests[i], MPI_STATUS_IGNORE);
        CHECK_EQUAL(sums[i], i ? 100 * ranks : ranks);
        MPI_Comm_free(&comms[i]);
    }
}

static int* ones(int count) {
    int* values = allocate_zeroed(count, sizeof *values);
    for (int i = 0; i < count; i++) values[i] = 1;
    return values;
}

static void check_advances_while_blocked_in_the_host(MPI_Comm comm) {
    enum { COUNT = MIB };
    int* values = ones(COUNT);
    MPI_Request request;
    MPI_Iallreduce(MPI_IN_PLACE, values, COUNT, MPI_INT, MPI_SUM, comm, &request);
    wait_for_previous();
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    release_next();
    for (int i = 0; i < COUNT; i++) CHECK_EQUAL(values[i], ranks);
    MPI_Comm_free(&comm);
    free(values);
}

static void a_first_call_advances_while_its_rank_is_blocked_in_the_host(void) {
    check_advances_while_blocked_in_the_host(duplicate(MPI_COMM_WORLD));
    check_advances_while_blocked_in_the_host(served_duplicate(MPI_COMM_WORLD));
}

static void a_call_advances_while_the_program_is_outside_mpi(void) {
    enum { COUNT = MIB };
    int* from = ones(COUNT);
    int* to = allocate_zeroed(COUNT, sizeof *to);
    MPI_Request request;
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Iallreduce(from, to, COUNT, MPI_INT, MPI_SUM, MPI_COMM_WORLD, &request);
    while (*(volatile int*)&to[COUNT - 1] != ranks) sleep_microseconds(1000);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    for (int i = 0; i < COUNT; i++) CHECK_EQUAL(to[i], ranks);
    free(from);
    free(to);
}

static void check_call_outlives(MPI_Comm comm) {
    int* from = ones(2 * ranks);
    int to[3] = {0};
    MPI_Datatype spaced = strided_type(2, 2, MPI_INT);
    MPI_Request request;
    if (rank == 0) sleep_microseconds(5000);
    MPI_Iscatter(from, 2, MPI_INT, to, 1, spaced, 0, comm, &request);
    MPI_Type_free(&spaced);
    MPI_Comm_free(&comm);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    CHECK(to[0] == 1 && to[1] == 0 && to[2] == 1, "the block is %d %d %d", to[0], to[1], to[2]);
    free(from);
}

static void a_pending_call_outlives_its_communicator_and_datatype(void) {
    check_call_outlives(duplicate(MPI_COMM_WORLD));
    check_call_outlives(served_duplicate(MPI_COMM_WORLD));
}

static void communicators_of_any_ranks_in_any_order_work(void) {
    MPI_Comm halves, bridge, merged;
    MPI_Comm_split(MPI_COMM_WORLD, rank % 2, -rank, &halves);
    check_counts_its_ranks(halves, false);
    const int other_leader = (ranks - 1) % 2 == rank % 2 ? ranks - 2 : ranks - 1;
    MPI_Intercomm_create(halves, 0, MPI_COMM_WORLD, other_leader, 1, &bridge);
    int others, sum;
    MPI_Comm_remote_size(bridge, &others);
    MPI_Allreduce(&(int){1}, &sum, 1, MPI_INT, MPI_SUM, bridge);
    CHECK_EQUAL(sum, others);

    MPI_Intercomm_merge(bridge, rank % 2 == 0, &merged);
    int* order = allocate_zeroed(ranks, sizeof *order);
    int place, told;
    for (int i = 0; i < ranks; i++) order[i] = i;
    MPI_Comm_rank(merged, &place);
    MPI_Scatter(order, 1, MPI_INT, &told, 1, MPI_INT, 1, merged);
    CHECK_EQUAL(told, place);
    free(order);
    MPI_Comm_free(&merged);
    MPI_Comm_free(&bridge);
    MPI_Comm_free(&halves);
}

// The host's own steps of the duplication fall at different points among the ranks' calls.
static void calls_go_on_while_their_communicator_is_being_duplicated(void) {
    MPI_Comm copy;
    MPI_Request request;
    MPI_Comm_idup(MPI_COMM_WORLD, &copy, &request);
    for (int round = 0, done; round < 10; round++) {
        for (int i = 0; i < 50 * (rank % 2); i++) MPI_Test(&request, &done, MPI_STATUS_IGNORE);
        check_counts_its_ranks(MPI_COMM_WORLD, true);
    }
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    check_counts_its_ranks(copy, false);
    MPI_Comm_free(&copy);
}

static void keep_left(void* left, void* right, int* count, MPI_Datatype* type) {
    (void)type;
    memcpy(right, left, *count * sizeof(int));
}

static void a_user_defined_operation_keeps_its_order(void) {
    MPI_Op op;
    MPI_Op_create(keep_left, false, &op);
    int first = rank + 5;
    MPI_Allreduce(MPI_IN_PLACE, &first, 1, MPI_INT, op, MPI_COMM_WORLD);
    CHECK_EQUAL(first, 5);
    MPI_Op_free(&op);
}

static void a_root_may_run_far_ahead_of_a_leaf(void) {
    enum { COUNT = 4 * KIB, CALLS = 500 };
    int* from = ones(COUNT * ranks);
    int* to = ones(COUNT);
    if (rank == 1) sleep_microseconds(30000);
    for (int call = 0; call < CALLS; call++) {
        from[COUNT] = call;
        MPI_Scatter(from, COUNT, MPI_INT, to, COUNT, MPI_INT, 0, MPI_COMM_WORLD);
        CHECK_EQUAL(to[0], rank == 1 ? call : 1);
    }
    free(from);
    free(to);
}

static void a_short_buffer_is_that_ranks_error_alone(void) {
    enum { COUNT = 20000 };
    MPI_Comm comm = duplicate(MPI_COMM_WORLD);
    MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
    int* from = ones(COUNT * ranks);
    int* to = allocate_zeroed(COUNT, sizeof *to);
    MPI_Barrier(comm);  // Until then, a scatter is the host's.
    const int room = rank == 1 ? COUNT / 2 : COUNT;
    CHECK_EQUAL(class_of(MPI_Scatter(from, COUNT, MPI_INT, to, room, MPI_INT, 0, comm)),
                rank == 1 ? MPI_ERR_TRUNCATE : MPI_SUCCESS);
    for (int i = 0; i < COUNT; i++) CHECK_EQUAL(to[i], i < room);
    check_counts_its_ranks(comm, true);
    MPI_Comm_free(&comm);
    free(from);
    free(to);
}

static void bad_arguments_get_the_standards_classes(void) {
    MPI_Comm comm = duplicate(MPI_COMM_WORLD);
    MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
    double from = 0, to = 0;
    CHECK_EQUAL(class_of(MPI_Allreduce(&from, &to, 1, MPI_DOUBLE, MPI_BXOR, comm)), MPI_ERR_OP);
    CHECK_EQUAL(class_of(MPI_Allreduce(&from, &to, 1, MPI_DOUBLE, MPI_OP_NULL, comm)), MPI_ERR_OP);
    CHECK_EQUAL(class_of(MPI_Allreduce(&from, &to, -1, MPI_DOUBLE, MPI_SUM, comm)), MPI_ERR_COUNT);
    CHECK_EQUAL(class_of(MPI_Scatter(&from, 1, MPI_DOUBLE, &to, 1, MPI_DOUBLE, ranks, comm)), MPI_ERR_ROOT);
    CHECK_EQUAL(class_of(MPI_Scatter(&from, 1, MPI_DOUBLE, &to, 1, MPI_DATATYPE_NULL, 0, comm)),
                MPI_ERR_TYPE);
    check_counts_its_ranks(comm, true);
    MPI_Comm_free(&comm);
}

static void two_ranks_with_different_counts_are_told(void) {
    MPI_Comm pair;
    MPI_Comm_split(MPI_COMM_WORLD, rank < 2 ? 0 : MPI_UNDEFINED, rank, &pair);
    if (pair == MPI_COMM_NULL) return;
    MPI_Comm_set_errhandler(pair, MPI_ERRORS_RETURN);
    int values[2] = {0};
    CHECK_EQUAL(class_of(MPI_Allreduce(MPI_IN_PLACE, values, 1 + rank, MPI_INT, MPI_SUM, pair)),
                MPI_ERR_TRUNCATE);
    MPI_Comm_free(&pair);
}

enum { THREADS = 3 };
static MPI_Comm thread_comms[THREADS];

static void reduce_on_own_communicator(int thread) {
    for (int round = 0; round < 60; round++)
        check_counts_its_ranks(thread_comms[thread], (round + thread) % 3 == 0);
}

static void threads_use_a_communicator_each(void) {
    const int threads = thread_level == MPI_THREAD_MULTIPLE ? THREADS : 1;
    for (int i = 0; i < threads; i++) thread_comms[i] = duplicate(MPI_COMM_WORLD);
    run_threads(threads, reduce_on_own_communicator);
    for (int i = 0; i < threads; i++) MPI_Comm_free(&thread_comms[i]);
}

int main(int argc, char** argv) {
    const Case cases[] = {
        CASE(many_calls_are_in_flight_from_the_first_and_none_blocks, ONCE, 2),
        CASE(the_first_barrier_may_fall_anywhere_among_nonblocking_calls, ONCE, 2),
        CASE(first_calls_on_two_communicators_may_come_in_either_order, ONCE, 2),
        CASE(a_first_call_advances_while_its_rank_is_blocked_in_the_host, ONCE, 2),
        CASE(a_call_advances_while_the_program_is_outside_mpi, ONCE, 2),
        CASE(a_pending_call_outlives_its_communicator_and_datatype, ONCE, 2),
        CASE(communicators_of_any_ranks_in_any_order_work, ONCE, 2),
        CASE(calls_go_on_while_their_communicator_is_being_duplicated, ONCE, 2),
        CASE(a_user_defined_operation_keeps_its_order, ONCE, 2),
        CASE(a_root_may_run_far_ahead_of_a_leaf, ONCE, 2),
        CASE(a_short_buffer_is_that_ranks_error_alone, ONCE, 2),
        CASE(bad_arguments_get_the_standards_classes, ONCE, 2),
        CASE(two_ranks_with_different_counts_are_told, ONCE, 2),
        CASE(threads_use_a_communicator_each, ONCE, 2),
    };
    return run_cases(argc, argv, cases, LENGTH(cases));
}
