// What open windows cost ranks that only compute. The limit is the same loop before there is any window.
#include "wide.h"

enum { WINDOWS = 16, WINDOW_DOUBLES = 512, CHUNKS = 100 };
static int chunk;

// Timed as a whole, since a median of short rounds would hide interruptions.
static double compute(bool* right) {
    volatile long sum = 0;
    MPI_Barrier(MPI_COMM_WORLD);
    const double start = now();
    for (int i = 0; i < CHUNKS; i++) {
        unsigned long state = 1;
        for (int j = 0; j < chunk; j++) state = state * state + 2;
        sum += (long)(state & 1);
    }
    *right &= sum == CHUNKS;
    return now() - start;
}

static void idle(void) {
    MPI_Win windows[WINDOWS];
    double* memory;
    bool right = true;
    chunk = vary(1000000);
    if (!begin_case("compute")) return;
    note("limit", compute(&right) * 1e9);
    for (int i = 0; i < WINDOWS; i++) {
        double* own = local + i * WINDOW_DOUBLES;
        open_window(WINDOW_DOUBLES * sizeof(double), own, &memory, &windows[i]);
        MPI_Win_lock(MPI_LOCK_SHARED, peer, 0, windows[i]);
        MPI_Win_flush(peer, windows[i]);
    }
    const double seconds = compute(&right);
    for (int i = 0; i < WINDOWS; i++) {
        MPI_Win_unlock(peer, windows[i]);
        close_window(local + i * WINDOW_DOUBLES, &windows[i]);
    }
    end_case(seconds, right);
}

GROUP(idle, idle, .needs = NO_WINDOW)
