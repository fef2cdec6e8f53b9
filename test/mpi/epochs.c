// Fence, post/start/complete/wait, locks, flushes and Win_sync.
#include <sched.h>

#include "support.h"

static const int64_t one = 1;

// Stores and remote accesses alternate, so an access that comes too early or too late reads a wrong round.
static void fences_separate_stores_from_accesses(void) {
    Window window = open_window(2 * 8);
    for (int64_t round = 1; round <= 20; round++) {
        const bool asserts = round % 2;
        int64_t fetched = 0;
        if (rank == round % ranks) sleep_microseconds(300);
        window.words[0] = window.words[1] = round;
        MPI_Win_fence(asserts ? MPI_MODE_NOPRECEDE : 0, window.win);
        if (next_rank == round % ranks) sleep_microseconds(300);
        MPI_Get(&fetched, 1, MPI_INT64_T, next_rank, word_at(&window, next_rank, 0), 1, MPI_INT64_T,
                window.win);
        for (int target = 0; target < ranks; target++) add_word(&window, target, 1, &one);
        MPI_Win_fence(asserts ? MPI_MODE_NOSTORE | MPI_MODE_NOPUT | MPI_MODE_NOSUCCEED : 0, window.win);
        CHECK_EQUAL(fetched, round);
        CHECK_EQUAL(window.words[1], round + ranks);
    }
    close_window(&window);
}

// A put to one rank must have landed before a third rank's get of the next epoch arrives.
static void one_fence_ends_an_epoch_and_starts_the_next(void) {
    enum { N = 20000 };
    static int64_t values[N];
    Window window = open_window(sizeof values);
    MPI_Win_fence(MPI_MODE_NOPRECEDE, window.win);
    for (int round = 1; round <= 10; round++) {
        int64_t last = 0;
        for (int i = 0; i < N; i++) values[i] = round;
        MPI_Put(values, N, MPI_INT64_T, next_rank, word_at(&window, next_rank, 0), N, MPI_INT64_T,
                window.win);
        MPI_Win_fence(MPI_MODE_NOPUT, window.win);
        MPI_Get(&last, 1, MPI_INT64_T, previous_rank, word_at(&window, previous_rank, N - 1), 1, MPI_INT64_T,
                window.win);
        MPI_Win_fence(MPI_MODE_NOSTORE, window.win);
        CHECK_EQUAL(last, round);
    }
    close_window(&window);
}

// The values go round the ranks, each of which gets them into its own window.
static void a_get_into_a_window_ends_before_the_next_epoch(void) {
    enum { N = 3000 };
    Window window = open_window(sizeof(int64_t) * 2 * N);
    for (int i = 0; i < N; i++) window.words[i] = rank;
    MPI_Win_fence(0, window.win);
    for (int round = 1; round <= 40; round++) {
        const long into = round % 2 ? N : 0;
        MPI_Get(&window.words[into], N, MPI_INT64_T, next_rank, word_at(&window, next_rank, N - into), N,
                MPI_INT64_T, window.win);
        MPI_Win_fence(0, window.win);
        CHECK_EQUAL(window.words[into + N - 1], (rank + round) % ranks);
    }
    close_window(&window);
}

static void end_exposure(MPI_Win win, bool by_testing) {
    if (!by_testing) MPI_Win_wait(win);
    for (int done = !by_testing; !done; sched_yield()) MPI_Win_test(win, &done);
}

static void an_access_waits_for_the_post(void) {
    Window window = open_window(8);
    MPI_Group origins = group_of(1, &previous_rank), targets = group_of(1, &next_rank);
    for (int64_t round = 1; round <= 20; round++) {
        const int check = round % 5 ? 0 : MPI_MODE_NOCHECK;
        if (rank == round % ranks) sleep_microseconds(300);
        window.words[0] = 100 * round;
        MPI_Win_post(origins, check, window.win);
        if (check) MPI_Barrier(MPI_COMM_WORLD);
        MPI_Win_start(targets, check, window.win);
        add_word(&window, next_rank, 0, &round);
        MPI_Win_complete(window.win);
        end_exposure(window.win, round % 2);
        CHECK_EQUAL(window.words[0], 101 * round);
    }
    MPI_Group_free(&origins);
    MPI_Group_free(&targets);
    close_window(&window);
}

static bool linked(int round, int origin, int target) {
    return scramble((round * 64 + origin) * 64 + target) % 3;
}

// Groups change each round, may be empty, are listed backwards, and are freed inside their epoch.
static void post_and_start_follow_changing_groups(void) {
    Window window = open_window(8);
    int* members = allocate_zeroed(ranks, sizeof(int));
    int64_t expected = 0;
    for (int round = 0; round < 30; round++) {
        const bool idle = round % 4 == 3;
        int count = 0;
        for (int origin = ranks - 1; origin >= 0; origin--)
            if (linked(round, origin, rank)) members[count++] = origin;
        MPI_Group group = count ? group_of(count, members) : MPI_GROUP_EMPTY;
        MPI_Win_post(group, idle ? MPI_MODE_NOPUT | MPI_MODE_NOSTORE : 0, window.win);
        if (count) MPI_Group_free(&group);
        expected += idle ? 0 : count;

        count = 0;
        for (int target = ranks - 1; target >= 0; target--)
            if (linked(round, rank, target)) members[count++] = target;
        group = count ? group_of(count, members) : MPI_GROUP_EMPTY;
        MPI_Win_start(group, 0, window.win);
        if (count) MPI_Group_free(&group);
        for (int i = 0; i < count && !idle; i++) add_word(&window, members[i], 0, &one);
        MPI_Win_complete(window.win);
        end_exposure(window.win, round % 2);
        CHECK_EQUAL(window.words[0], expected);
    }
    free(members);
    close_window(&window);
}

static void test_is_false_until_the_origin_completes(void) {
    Window window = open_window(8);
    MPI_Group origins = group_of(1, &previous_rank), targets = group_of(1, &next_rank);
    int done;
    MPI_Win_post(origins, 0, window.win);
    MPI_Win_start(targets, 0, window.win);
    add_word(&window, next_rank, 0, &one);
    MPI_Win_test(window.win, &done);
    CHECK(!done, "the exposure epoch ended before the origin completed");
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Win_complete(window.win);
    end_exposure(window.win, true);
    CHECK_EQUAL(window.words[0], 1);
    MPI_Group_free(&origins);
    MPI_Group_free(&targets);
    close_window(&window);
}

// Writers keep two words equal by separate, unatomic steps; readers must never see them differ.
static void an_exclusive_lock_keeps_everyone_out(void) {
    const int rounds = 120 / ranks;
    Window window = open_window(2 * 8);
    for (int round = 0; round < rounds; round++) {
        MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, window.win);
        const int64_t next = (rank == 0 ? window.words[0] : get_word(&window, 0, 0)) + 1;
        put_word(&window, 0, 0, &next);
        MPI_Win_flush(0, window.win);
        sched_yield();
        put_word(&window, 0, 1, &next);
        MPI_Win_unlock(0, window.win);

        if (round % 2)
            MPI_Win_lock(MPI_LOCK_SHARED, 0, 0, window.win);
        else
            MPI_Win_lock_all(0, window.win);
        const int64_t first = get_word(&window, 0, 0);
        CHECK_EQUAL(get_word(&window, 0, 1), first);
        if (round % 2)
            MPI_Win_unlock(0, window.win);
        else
            MPI_Win_unlock_all(window.win);
    }
    CHECK_EQUAL(final_word(&window, 1), rank == 0 ? rounds * ranks : 0);
    close_window(&window);
}

static void an_epoch_without_a_flush_is_still_exclusive(void) {
    enum { N = 30000 };
    static int64_t mine[N], seen[N];
    Window window = open_window(sizeof mine);
    for (int i = 0; i < N; i++) mine[i] = rank + 1;
    for (int round = 0; round < 10; round++) {
        MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, window.win);
        put_word(&window, 0, 0, mine);
        MPI_Put(mine, N - 1, MPI_INT64_T, 0, word_at(&window, 0, 1), N - 1, MPI_INT64_T, window.win);
        MPI_Win_unlock(0, window.win);
        MPI_Win_lock(MPI_LOCK_SHARED, 0, 0, window.win);
        MPI_Get(seen, N, MPI_INT64_T, 0, word_at(&window, 0, 0), N, MPI_INT64_T, window.win);
        MPI_Win_unlock(0, window.win);
        for (int i = 0; i < N; i++) CHECK_EQUAL(seen[i], seen[0]);
    }
    close_window(&window);
}

static void shared_locks_are_held_together(void) {
    Window window = open_window(8);
    MPI_Win_lock(MPI_LOCK_SHARED, 0, 0, window.win);
    fetch_word(&window, 0, 0, MPI_SUM, 1);
    MPI_Barrier(MPI_COMM_WORLD);
    CHECK_EQUAL(fetch_word(&window, 0, 0, MPI_NO_OP, 0), ranks);
    MPI_Win_unlock(0, window.win);
    close_window(&window);
}

// The readers' epochs overlap, so a lock that admits readers past a waiting writer is never free.
static void check_that_a_writer_gets_in(bool readers_lock_all) {
    Window window = open_window(8);
    if (rank == 1) {
        sleep_microseconds(5000);
        MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, window.win);
        put_word(&window, 0, 0, &one);
        MPI_Win_unlock(0, window.win);
    }
    for (int64_t written = rank == 1, round = 0; !written; round++) {
        CHECK(round < 1000, "the writer is still waiting after 1,000 shared epochs");
        if (readers_lock_all)
            MPI_Win_lock_all(0, window.win);
        else
            MPI_Win_lock(MPI_LOCK_SHARED, 0, 0, window.win);
        written = get_word(&window, 0, 0);
        sleep_microseconds(1000 + 170 * rank);
        if (readers_lock_all)
            MPI_Win_unlock_all(window.win);
        else
            MPI_Win_unlock(0, window.win);
    }
    close_window(&window);
}

static void readers_do_not_starve_a_writer(void) { check_that_a_writer_gets_in(false); }
static void lock_all_does_not_starve_a_writer(void) { check_that_a_writer_gets_in(true); }

static void locks_taken_in_rank_order_never_deadlock(void) {
    const int rounds = 120 / ranks;
    Window window = open_window(8);
    for (int round = 0; round < rounds; round++) {
        const bool flushes = round % 3 == 0, unlocks_backwards = (round + rank) % 2;
        for (int target = 0; target < ranks; target++) {
            MPI_Win_lock(MPI_LOCK_EXCLUSIVE, target, 0, window.win);
            add_word(&window, target, 0, &one);
            if (flushes) MPI_Win_flush(target, window.win);
        }
        for (int i = 0; i < ranks; i++) MPI_Win_unlock(unlocks_backwards ? ranks - 1 - i : i, window.win);
    }
    CHECK_EQUAL(final_word(&window, 0), rounds * ranks);
    close_window(&window);
}

static void every_kind_of_epoch_may_follow_another(void) {
    Window window = open_window(8);
    MPI_Group everyone;
    MPI_Win_get_group(window.win, &everyone);
    for (int round = 0; round < 25; round++) {
        const int kind = (round / 5 + 1) * round % 5;
        if (kind == 0) MPI_Win_fence(0, window.win);
        if (kind == 1) MPI_Win_lock(MPI_LOCK_EXCLUSIVE, next_rank, MPI_MODE_NOCHECK, window.win);
        if (kind == 2) MPI_Win_lock_all(MPI_MODE_NOCHECK, window.win);
        if (kind == 3) MPI_Win_lock(MPI_LOCK_SHARED, next_rank, 0, window.win);
        if (kind == 4) MPI_Win_post(everyone, 0, window.win);
        if (kind == 4) MPI_Win_start(everyone, 0, window.win);
        add_word(&window, next_rank, 0, &one);
        if (kind == 0) MPI_Win_fence(0, window.win);
        if (kind == 1 || kind == 3) MPI_Win_unlock(next_rank, window.win);
        if (kind == 2) MPI_Win_unlock_all(window.win);
        if (kind == 4) MPI_Win_complete(window.win);
        if (kind == 4) MPI_Win_wait(window.win);
        CHECK_EQUAL(final_word(&window, 0), round + 1);
    }
    MPI_Group_free(&everyone);
    close_window(&window);
}

static void a_flush_completes_at_the_target(void) {
    enum { N = 30000 };
    static int64_t values[N];
    Window window = open_locked_window(2 * sizeof values);
    for (int round = 1; round <= 16; round++) {
        const int count = round % 8 < 4 ? N : 1, half = round % 2 * N;
        for (int i = 0; i < count; i++) values[i] = round;
        MPI_Put(values, count, MPI_INT64_T, next_rank, word_at(&window, next_rank, half), count, MPI_INT64_T,
                window.win);
        if (round % 2)
            MPI_Win_flush_local(next_rank, window.win);
        else
            MPI_Win_flush_local_all(window.win);
        memset(values, 0xff, count * sizeof *values);
        if (round % 4 < 2)
            MPI_Win_flush(next_rank, window.win);
        else
            MPI_Win_flush_all(window.win);
        MPI_Barrier(MPI_COMM_WORLD);
        MPI_Win_sync(window.win);
        for (int i = count - 1; i >= 0; i--) CHECK_EQUAL(window.words[half + i], round);
    }
    close_locked_window(&window);
}

static void polling_with_sync_sees_a_flag_after_its_data(void) {
    enum { FLAG, DATA };
    Window window = open_locked_window(2 * 8);
    for (int64_t round = 1; round <= 20; round++) {
        for (int turn = 0; turn < 2; turn++) {
            if ((turn == 0) == (rank == 0)) {
                put_word(&window, next_rank, DATA, &round);
                MPI_Win_flush(next_rank, window.win);
                fetch_word(&window, next_rank, FLAG, MPI_REPLACE, round);
            } else {
                for (; window.words[FLAG] != round; sched_yield()) MPI_Win_sync(window.win);
                MPI_Win_sync(window.win);
                CHECK_EQUAL(window.words[DATA], round);
            }
        }
    }
    close_locked_window(&window);
}

int main(int argc, char** argv) {
    const Case cases[] = {
        CASE(fences_separate_stores_from_accesses, EVERY_FLAVOUR, 1),
        CASE(one_fence_ends_an_epoch_and_starts_the_next, EVERY_FLAVOUR, 1),
        CASE(a_get_into_a_window_ends_before_the_next_epoch, EVERY_FLAVOUR, 1),
        CASE(an_access_waits_for_the_post, EVERY_FLAVOUR, 1),
        CASE(post_and_start_follow_changing_groups, EVERY_FLAVOUR, 1),
        CASE(test_is_false_until_the_origin_completes, EVERY_FLAVOUR, 1),
        CASE(an_exclusive_lock_keeps_everyone_out, EVERY_FLAVOUR, 1),
        CASE(an_epoch_without_a_flush_is_still_exclusive, EVERY_FLAVOUR, 2),
        CASE(shared_locks_are_held_together, EVERY_FLAVOUR, 2),
        CASE(readers_do_not_starve_a_writer, EACH_PATH, 3),
        CASE(lock_all_does_not_starve_a_writer, EACH_PATH, 3),
        CASE(locks_taken_in_rank_order_never_deadlock, EVERY_FLAVOUR, 2),
        CASE(every_kind_of_epoch_may_follow_another, EACH_PATH | DYNAMIC, 1),
        CASE(a_flush_completes_at_the_target, EVERY_FLAVOUR, 1),
        CASE(polling_with_sync_sees_a_flag_after_its_data, EVERY_FLAVOUR, 1),
    };
    return run_cases(argc, argv, cases, LENGTH(cases));
}
