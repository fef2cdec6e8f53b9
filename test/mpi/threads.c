// MPI_THREAD_MULTIPLE: threads that share a window, and threads that each make their own.
#include "support.h"

enum { THREADS = 3 };
static const int64_t one = 1;
static Window common;

static void add_and_fetch(int thread) {
    int64_t last = -1;
    for (int round = 0; round < 200; round++) {
        add_word(&common, round % ranks, 1, &one);
        const int64_t old = fetch_word(&common, next_rank, 0, MPI_SUM, 1);
        CHECK(old > last, "the counter went from %ld to %ld", (long)last, (long)old);
        last = old;
        if (round % 16 == thread) MPI_Win_flush_all(common.win);
    }
}

static void threads_share_a_counter(void) {
    common = open_locked_window(2 * 8);
    run_threads(THREADS, add_and_fetch);
    settle(&common);
    CHECK_EQUAL(common.words[0], THREADS * 200);
    CHECK_EQUAL(sum_over_ranks(common.words[1]), THREADS * 200 * ranks);
    close_locked_window(&common);
}

enum { PICKS = 3000, ZONE = 4 * PICKS };

static void write_and_read_through_fresh_types(int thread) {
    int places[PICKS];
    int64_t sent[PICKS], back[PICKS];
    const MPI_Aint zone = word_at(&common, next_rank, thread * ZONE);
    for (int round = 0; round < 20; round++) {
        MPI_Datatype type;
        MPI_Request request;
        for (int i = 0; i < PICKS; i++) {
            places[i] = 4 * i + (int)(scramble(round % 7 * PICKS + i) % 4);
            sent[i] = (round * THREADS + thread) * PICKS + i;
        }
        MPI_Type_create_indexed_block(PICKS, 1, places, MPI_INT64_T, &type);
        MPI_Type_commit(&type);
        MPI_Put(sent, PICKS, MPI_INT64_T, next_rank, zone, 1, type, common.win);
        MPI_Win_flush(next_rank, common.win);
        MPI_Rget(back, PICKS, MPI_INT64_T, next_rank, zone, 1, type, common.win, &request);
        MPI_Type_free(&type);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        for (int i = 0; i < PICKS; i++) CHECK_EQUAL(back[i], sent[i]);
    }
}

static void threads_build_the_same_types_at_once(void) {
    common = open_locked_window(THREADS * ZONE * 8);
    run_threads(THREADS, write_and_read_through_fresh_types);
    close_locked_window(&common);
}

static void increment_under_a_lock(int target) {
    for (int round = 0; round < 30; round++) {
        MPI_Win_lock(MPI_LOCK_EXCLUSIVE, target, 0, common.win);
        const int64_t next = get_word(&common, target, 0) + 1;
        put_word(&common, target, 0, &next);
        MPI_Win_unlock(target, common.win);
    }
}

static void each_thread_locks_another_target(void) {
    common = open_window(8);
    run_threads(ranks, increment_under_a_lock);
    CHECK_EQUAL(final_word(&common, 0), 30 * ranks);
    close_window(&common);
}

static MPI_Comm own_comms[THREADS];

static void make_and_use_windows(int thread) {
    for (int round = 0; round < 5; round++) {
        const int64_t value = 10 * round + thread;
        Window window = open_window_on(own_comms[thread], 8);
        MPI_Win_fence(0, window.win);
        put_word(&window, next_rank, 0, &value);
        MPI_Win_fence(MPI_MODE_NOSUCCEED, window.win);
        CHECK_EQUAL(window.words[0], value);
        close_window(&window);
    }
}

static void threads_make_windows_at_once(void) {
    for (int i = 0; i < THREADS; i++) MPI_Comm_dup(MPI_COMM_WORLD, &own_comms[i]);
    run_threads(THREADS, make_and_use_windows);
    for (int i = 0; i < THREADS; i++) MPI_Comm_free(&own_comms[i]);
}

// The exposure can end only through the other thread's calls on the same window.
static void expose_or_access(int thread) {
    MPI_Group group = group_of(1, thread == 0 ? &previous_rank : &next_rank);
    for (int round = 1; round <= 20; round++) {
        if (thread == 0) {
            MPI_Win_post(group, 0, common.win);
            MPI_Win_wait(common.win);
            CHECK_EQUAL(common.words[0], round);
        } else {
            MPI_Win_start(group, 0, common.win);
            add_word(&common, next_rank, 0, &one);
            MPI_Win_complete(common.win);
        }
    }
    MPI_Group_free(&group);
}

static void a_waiting_thread_does_not_block_the_others(void) {
    common = open_window(8);
    run_threads(2, expose_or_access);
    close_window(&common);
}

int main(int argc, char** argv) {
    const Case cases[] = {
        CASE(threads_share_a_counter, EVERY_FLAVOUR, 1),
        CASE(threads_build_the_same_types_at_once, EVERY_FLAVOUR, 1),
        CASE(each_thread_locks_another_target, EVERY_FLAVOUR, 2),
        CASE(threads_make_windows_at_once, EACH_PATH | DYNAMIC_MAPPED, 1),
        CASE(a_waiting_thread_does_not_block_the_others, EACH_PATH, 1),
    };
    thread_level = MPI_THREAD_MULTIPLE;
    return run_cases(argc, argv, cases, LENGTH(cases));
}
