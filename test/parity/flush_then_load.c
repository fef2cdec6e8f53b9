// A flushed put is visible before a later plain load, on a window for which MPI_Win_shared_query gave a
// pointer.
#include <sched.h>

#include "support.h"

// Each rank puts its own word and loads the other's. If both see the old value, a put was late.
static void a_put_is_complete_at_its_flush(void) {
    enum { ROUNDS = 500000, TURN = 64 };
    static int saw_old[ROUNDS];
    Window window = open_locked_window(KIB);
    volatile int64_t *own = window.words, *other;
    MPI_Aint bytes;
    int unit;
    MPI_Win_shared_query(window.win, next_rank, &bytes, &unit, (void*)&other);
    CHECK_EQUAL(bytes, KIB);
    for (int64_t round = 1; round <= ROUNDS; round++) {
        own[TURN] = round;
        MPI_Win_sync(window.win);
        for (int spins = 1; other[TURN] < round; spins++)
            if (spins % 4096 == 0) sched_yield();
        put_word(&window, rank, 0, &round);
        MPI_Win_flush(rank, window.win);
        saw_old[round - 1] = other[0] < round;
    }
    MPI_Allreduce(MPI_IN_PLACE, saw_old, ROUNDS, MPI_INT, MPI_LAND, MPI_COMM_WORLD);
    for (int round = 0; round < ROUNDS; round++)
        CHECK(!saw_old[round], "both saw the old value in round %d", round);
    close_locked_window(&window);
}

int main(int argc, char** argv) {
    const Case cases[] = {CASE(a_put_is_complete_at_its_flush, ALLOCATE | SHARED, 2)};
    return run_cases(argc, argv, cases, LENGTH(cases));
}
