// Epochs that hold one accumulate each, and the life of a small window.
#include "bench.h"

static long counted;
static MPI_Group peer_group;

static void add_one(void) {
    static const long one = 1;
    MPI_Accumulate(&one, 1, MPI_LONG, peer, base, 1, MPI_LONG, MPI_SUM, win);
    counted++;
}

static void lock_epoch(void) {
    MPI_Win_lock(MPI_LOCK_EXCLUSIVE, peer, 0, win);
    add_one();
    MPI_Win_unlock(peer, win);
}

static void fence_epoch(void) {
    add_one();
    MPI_Win_fence(0, win);
}

static void pscw_epoch(void) {
    MPI_Win_post(peer_group, 0, win);
    MPI_Win_start(peer_group, 0, win);
    add_one();
    MPI_Win_complete(win);
    MPI_Win_wait(win);
}

static void window_lifetime(void) {
    MPI_Win window;
    double* memory;
    open_window(65536, local, &memory, &window);
    close_window(local, &window);
}

static void report_epochs(const char* name, double seconds) {
    long held, expected = counted;
    MPI_Bcast(&expected, 1, MPI_LONG, 0, MPI_COMM_WORLD);
    MPI_Win_lock(MPI_LOCK_EXCLUSIVE, rank, 0, win);
    memcpy(&held, exposed, sizeof held);
    MPI_Win_unlock(rank, win);
    report(name, seconds, rank == 0 || held == expected);
}

void sync_group(void) {
    MPI_Group world;
    MPI_Comm_group(MPI_COMM_WORLD, &world);
    MPI_Group_incl(world, 1, &peer, &peer_group);
    report_epochs("lock_epoch", time_steps(lock_epoch, FIRST_RANK));
    MPI_Win_fence(0, win);
    const double fence_seconds = time_steps(fence_epoch, BOTH_RANKS);
    MPI_Win_fence(MPI_MODE_NOSUCCEED, win);
    report_epochs("fence_epoch", fence_seconds);
    report_epochs("pscw_epoch", time_steps(pscw_epoch, BOTH_RANKS));
    report("window_lifetime", time_steps(window_lifetime, BOTH_RANKS), true);
    MPI_Group_free(&peer_group);
    MPI_Group_free(&world);
}
