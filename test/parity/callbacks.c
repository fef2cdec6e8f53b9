// Objects that are used in their own attributes' delete callbacks, whose handles the host then uses again.
#include <malloc.h>

#include "jobs.h"

static int callbacks;
static void (*clean_up)(MPI_Comm comm);

static int on_delete(MPI_Comm comm, int key, void* value, void* state) {
    (void)key, (void)value, (void)state;
    clean_up(comm);
    callbacks++;
    return MPI_SUCCESS;
}

static void use_window(MPI_Comm comm) { check_window(comm, true); }

static void use_both(MPI_Comm comm) {
    check_collectives(comm);
    use_window(comm);
}

static void check_next_communicator(void) {
    MPI_Comm part;
    MPI_Comm_split(MPI_COMM_WORLD, rank % 2, -rank, &part);
    use_both(part);
    MPI_Comm_free(&part);
}

enum { BEFORE_FIRST_USE, AFTER_FIRST_USE, NEVER_USED, DIFFERS_BY_RANK, ONLY_ON_RANK_0, MOMENTS };

// With `pending`, a receive outlasts MPI_Comm_free, and in MPICH so do the attributes.
static void free_with_callback(int key, int moment, bool pending) {
    const int expected = callbacks + (moment != ONLY_ON_RANK_0 || rank == 0);
    const bool early = moment == BEFORE_FIRST_USE || (moment == DIFFERS_BY_RANK && rank == 0);
    MPI_Comm comm;
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Comm_dup(MPI_COMM_WORLD, &comm);
    if (early) MPI_Comm_set_attr(comm, key, NULL);
    if (moment != NEVER_USED) clean_up(comm);
    if (moment == ONLY_ON_RANK_0 && rank != 0)
        clean_up(comm);
    else if (!early)
        MPI_Comm_set_attr(comm, key, NULL);
    if (pending) MPI_Irecv(NULL, 0, MPI_INT, previous_rank, 0, comm, &request);
    if (pending) MPI_Send(NULL, 0, MPI_INT, next_rank, 0, comm);
    MPI_Comm_free(&comm);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    CHECK_EQUAL(callbacks, expected);
}

static void at_every_moment(void (*work)(MPI_Comm), bool pending) {
    int key;
    clean_up = work;
    MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, on_delete, &key, NULL);
    for (int moment = 0; moment < (pending ? ONLY_ON_RANK_0 : MOMENTS); moment++) {
        free_with_callback(key, moment, pending);
        check_next_communicator();
    }
    MPI_Comm_free_keyval(&key);
}

static void a_callback_may_reduce(void) { at_every_moment(check_sum, false); }
static void a_callback_may_make_a_window(void) { at_every_moment(use_window, false); }
static void a_callback_may_come_after_the_free(void) { at_every_moment(check_sum, true); }

static void callbacks_leak_nothing(void) {
    enum { ROUNDS = 150 };
    int key;
    size_t before = 0;
    clean_up = use_both;
    MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, on_delete, &key, NULL);
    for (int round = 0; round < 2 * ROUNDS; round++) {
        if (round == ROUNDS) before = mallinfo2().uordblks;
        free_with_callback(key, round % MOMENTS, false);
    }
    const long grown = (long)(mallinfo2().uordblks - before);
    CHECK(grown < 128 * ROUNDS, "the heap has grown by %ld bytes", grown);
    MPI_Comm_free_keyval(&key);
}

int main(int argc, char** argv) {
    const Case cases[] = {
        CASE(a_callback_may_reduce, ONCE, 2),
        CASE(a_callback_may_make_a_window, ONCE, 2),
        CASE(a_callback_may_come_after_the_free, ONCE, 2),
        CASE(callbacks_leak_nothing, ONCE, 2),
    };
    return run_cases(argc, argv, cases, LENGTH(cases));
}
