// Operations on the caller's own window, and by many ranks or threads at once.
#include "wide.h"

static void time_self(const char* name, Transfer transfer) {
    transfer.to_self = true;
    transfer.verb = GET_ACC;
    transfer.operation = NO_OP;
    time_transfer(name, transfer);
    time_three_verbs(name, transfer);
}

static void crowd(void) {
    MPI_Win_lock_all(0, win);
    time_crowded_sums(0);
    MPI_Win_unlock_all(win);
    time_exchanges();
}

static void traffic(void) {
    MPI_Win_lock_all(0, win);
    time_self("self_8B", alike(one(DOUBLE)));
    time_self("self_800B", alike(dense(DOUBLE, vary(100))));
    time_self("self_1MiB", alike(dense(DOUBLE, vary(1 << 17))));
    time_self("self_patch", from_dense(vector(vary(30), vary(30), vary(400), one(DOUBLE))));
    MPI_Win_unlock_all(win);
    crowd();
}

static void threads(void) {
    time_three_verbs("8B", alike(one(DOUBLE)));
    time_three_verbs("tile", alike(vector(vary(8), vary(8), vary(200), one(DOUBLE))));
    time_crowded_sums(2);
    time_crowded_sums(4);
}

GROUP(traffic, traffic, .needs = OWN_EPOCHS)
GROUP(crowd, crowd, .needs = OWN_EPOCHS, .crowded = true)
GROUP(threads, threads, .needs = LOCK_ALL, .threaded = true)
