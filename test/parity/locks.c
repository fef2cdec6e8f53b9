// A lock is held when its call returns, on a node and between nodes alike. Messages only fix the timing.
#include "support.h"

static const int64_t one = 1;

static void tell(int to) { MPI_Send(NULL, 0, MPI_INT, to, 0, MPI_COMM_WORLD); }

static void hear(int from) {
    for (int there = 0; !there; sleep_microseconds(100))
        MPI_Iprobe(from, 0, MPI_COMM_WORLD, &there, MPI_STATUS_IGNORE);
    MPI_Recv(NULL, 0, MPI_INT, from, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

// Even ranks take the mutex exclusively and write. Odd ones share it, in each way, and see the counter stand
// still.
static void a_lock_on_one_window_guards_another(void) {
    enum { ROUNDS = 12 };
    Window mutex = open_window(8), data = open_locked_window(8);
    for (int round = 0; round < ROUNDS; round++) {
        const bool writes = rank % 2 == 0, all = !writes && round % 2;
        all ? MPI_Win_lock_all(0, mutex.win)
            : MPI_Win_lock(writes ? MPI_LOCK_EXCLUSIVE : MPI_LOCK_SHARED, 1, 0, mutex.win);
        const int64_t value = get_word(&data, 0, 0), next = value + 1;
        sleep_microseconds(300);
        CHECK_EQUAL(get_word(&data, 0, 0), value);
        if (writes) put_word(&data, 0, 0, &next);
        MPI_Win_flush(0, data.win);
        all ? MPI_Win_unlock_all(mutex.win) : MPI_Win_unlock(1, mutex.win);
        sleep_microseconds(100 * rank);
    }
    settle(&data);
    CHECK_EQUAL(get_word(&data, 0, 0), ROUNDS * ((ranks + 1) / 2));
    close_locked_window(&data);
    close_window(&mutex);
}

static void an_epoch_on_all_ranks_sees_two_targets_as_of_one_moment(void) {
    Window window = open_window(8);
    if (rank == 0) {
        MPI_Win_lock_all(0, window.win);
        const int64_t first = get_word(&window, 3, 0);
        tell(1);
        sleep_microseconds(20000);
        CHECK_EQUAL(get_word(&window, 2, 0), first);
        MPI_Win_unlock_all(window.win);
    } else if (rank == 1) {
        hear(0);
        for (int target = 2; target < 4; target++) MPI_Win_lock(MPI_LOCK_EXCLUSIVE, target, 0, window.win);
        for (int target = 2; target < 4; target++) put_word(&window, target, 0, &one);
        for (int target = 2; target < 4; target++) MPI_Win_unlock(target, window.win);
    }
    CHECK_EQUAL(final_word(&window, 0), rank == 2 || rank == 3);
    close_window(&window);
}

static void take(const Window* window, bool all, int target) {
    all ? MPI_Win_lock_all(0, window->win) : MPI_Win_lock(MPI_LOCK_EXCLUSIVE, target, 0, window->win);
}

static void give(const Window* window, bool all, int target) {
    all ? MPI_Win_unlock_all(window->win) : MPI_Win_unlock(target, window->win);
}

// Rank 0 holds a lock until rank 2 has one of the same kind, while rank 1 waits for one of the other.
static void a_waiting_rank_does_not_part_two_holders(void) {
    Window window = open_window(8);
    for (int all = 0; all < 2; all++) {
        if (rank == 1 || rank == 2) hear(0), sleep_microseconds((rank - 1) * 10000);
        if (rank < 3) take(&window, all != (rank == 1), rank);
        if (rank == 0) tell(1), tell(2), hear(2);
        if (rank == 2) tell(0);
        if (rank < 3) give(&window, all != (rank == 1), rank);
        MPI_Barrier(MPI_COMM_WORLD);
    }
    close_window(&window);
}

static void a_lock_comes_back_from_a_rank_that_has_left_mpi(void) {
    Window window = open_window(8);
    volatile int64_t* word = window.words;
    for (int target = 0; target < 3; target += 2) {
        if (rank == 3) {
            take(&window, false, target), give(&window, false, target);
            tell(target);
            while (*word != 1 + target / 2) sleep_microseconds(200);
        } else if (rank == target) {
            hear(3);
            take(&window, false, target), give(&window, false, target);
            take(&window, true, 0), add_word(&window, 3, 0, &one), give(&window, true, 0);
        }
        MPI_Barrier(MPI_COMM_WORLD);
    }
    close_window(&window);
}

static void an_operation_arrives_with_no_further_call(void) {
    Window window = open_locked_window(8);
    volatile int64_t* word = window.words;
    for (int64_t round = 1; round <= 5; round++) {
        if (rank == 0) put_word(&window, next_rank, 0, &round);
        while (*word != round) sleep_microseconds(200);
        if (rank != 0) put_word(&window, next_rank, 0, &round);
    }
    close_locked_window(&window);
}

static Window shared_by_threads;
static _Atomic bool finished;

static void flush_or_unlock(int thread) {
    for (int round = 0; thread == 0 && round < 300; round++) {
        MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 3, 0, shared_by_threads.win);
        add_word(&shared_by_threads, 3, 0, &one);
        if (round % 2) sleep_microseconds(1);
        MPI_Win_unlock(3, shared_by_threads.win);
    }
    finished |= thread == 0;
    for (; !finished; sleep_microseconds(1)) MPI_Win_flush_all(shared_by_threads.win);
}

static void one_thread_unlocks_while_another_flushes(void) {
    shared_by_threads = open_window(8);
    finished = false;
    MPI_Win_lock(MPI_LOCK_SHARED, 2, 0, shared_by_threads.win);
    if (rank < 2) run_threads(2, flush_or_unlock);
    MPI_Win_unlock(2, shared_by_threads.win);
    CHECK_EQUAL(final_word(&shared_by_threads, 0), rank == 3 ? 600 : 0);
    close_window(&shared_by_threads);
}

int main(int argc, char** argv) {
    const Case cases[] = {
        CASE(a_lock_on_one_window_guards_another, EACH_PATH, 4),
        CASE(an_epoch_on_all_ranks_sees_two_targets_as_of_one_moment, EACH_PATH, 4),
        CASE(a_waiting_rank_does_not_part_two_holders, EACH_PATH, 4),
        CASE(a_lock_comes_back_from_a_rank_that_has_left_mpi, EACH_PATH, 4),
        CASE(an_operation_arrives_with_no_further_call, EACH_PATH, 4),
        CASE(one_thread_unlocks_while_another_flushes, EACH_PATH, 4),
    };
    return run_cases(argc, argv, cases, LENGTH(cases));
}
