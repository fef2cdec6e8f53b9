// No hidden limits: many windows, allocations and operations, in bounded memory.
#include <sys/resource.h>

#include "support.h"

static const int64_t one = 1;

static void check_growth(int64_t before, int64_t allowed) {
    const int64_t growth = memory_held() - before;
    CHECK(growth < allowed, "the process grew by %ld KiB", (long)(growth / KIB));
}

static void limit_descriptors(void) {
    const struct rlimit limit = {1024, 1024};
    CHECK(setrlimit(RLIMIT_NOFILE, &limit) == 0, "cannot limit the descriptors");
}

static void ten_thousand_live_windows(void) {
    enum { WINDOWS = 10000 };
    static Window windows[WINDOWS];
    limit_descriptors();
    for (int64_t i = 0; i < WINDOWS; i++) windows[i] = open_window(64);
    for (int64_t i = 0; i < WINDOWS; i++) {
        MPI_Win_lock(MPI_LOCK_EXCLUSIVE, next_rank, 0, windows[i].win);
        put_word(&windows[i], next_rank, 7, &i);
        MPI_Win_unlock(next_rank, windows[i].win);
    }
    for (int step = 0; step < WINDOWS; step++) {
        const int i = step * 7 % WINDOWS;
        CHECK_EQUAL(final_word(&windows[i], 7), i);
        close_window(&windows[i]);
    }
}

static void ten_million_operations_in_one_epoch(void) {
    enum { OPERATIONS = 10000000, WORDS = 1000 };
    Window window = open_window(WORDS * 8);
    const int64_t before = memory_held();
    MPI_Win_fence(0, window.win);
    for (int i = 0; i < OPERATIONS; i++) add_word(&window, next_rank, i % WORDS * 37 % WORDS, &one);
    check_growth(before, 48 * MIB);
    MPI_Win_fence(MPI_MODE_NOSUCCEED, window.win);
    check_growth(before, 48 * MIB);
    for (int i = 0; i < WORDS; i++) CHECK_EQUAL(window.words[i], OPERATIONS / WORDS);
    close_window(&window);
}

static void all_ranks_flood_each_other(void) {
    enum { OPERATIONS = 400000 };
    static int64_t values[OPERATIONS], back[OPERATIONS];
    Window window = open_window(sizeof values);
    for (int i = 0; i < OPERATIONS; i++) values[i] = i + 1, back[i] = 0;
    const int64_t before = memory_held();
    MPI_Win_fence(0, window.win);
    for (int batch = 0; batch < 3; batch++) {
        for (int64_t step = 0; step < OPERATIONS; step++) {
            const int64_t i = step * 7919 % OPERATIONS;  // Scattered, so that neighbours cannot be merged.
            if (batch == 0) put_word(&window, next_rank, i, &values[i]);
            if (batch == 1) add_word(&window, next_rank, i, &values[i]);
            if (batch == 2)
                MPI_Get(&back[i], 1, MPI_INT64_T, next_rank, word_at(&window, next_rank, i), 1, MPI_INT64_T,
                        window.win);
        }
        check_growth(before, 48 * MIB);
        MPI_Win_fence(0, window.win);
    }
    for (int i = 0; i < OPERATIONS; i++) CHECK_EQUAL(back[i], 2 * values[i]);
    close_window(&window);
}

static void churn_windows(int count) {
    for (int i = 0; i < count; i++) {
        MPI_Comm comm = MPI_COMM_WORLD;
        if (i % 10 == 0) MPI_Comm_dup(MPI_COMM_WORLD, &comm);
        Window window = open_window_on(comm, 32 * KIB);
        MPI_Win_lock_all(0, window.win);
        CHECK_EQUAL(fetch_word(&window, next_rank, 0, MPI_SUM, 1), 0);
        close_locked_window(&window);
        if (i % 10 == 0) MPI_Comm_free(&comm);
    }
}

static void freed_windows_leave_nothing_behind(void) {
    churn_windows(200);
    const int64_t before = memory_held();
    const int descriptors = open_descriptors();
    churn_windows(2000);
    check_growth(before, 4 * MIB);
    CHECK(open_descriptors() <= descriptors + 2, "descriptors grew from %d to %d", descriptors,
          open_descriptors());
}

// The test list also runs this with a /dev/shm that is smaller than the window.
static void a_large_window_gives_its_memory_back(void) {
    enum { BYTES = 128 * MIB };
    const int64_t before = memory_held();
    Window window = open_locked_window(BYTES);
    CHECK(memory_held() - before > BYTES / 2, "the window's memory does not show in the measure");
    window.words[BYTES / 8 - 1] = 1 + rank;
    settle(&window);
    CHECK_EQUAL(get_word(&window, next_rank, BYTES / 8 - 1), 1 + next_rank);
    close_locked_window(&window);
    MPI_Barrier(MPI_COMM_WORLD);
    check_growth(before, BYTES / 4);
}

static void small_allocations_are_cheap(void) {
    enum { BLOCKS = 100000 };
    static int64_t* blocks[BLOCKS];
    Window window = open_window(8);
    const int64_t before = memory_held();
    limit_descriptors();
    for (int i = 0; i < BLOCKS; i++) {
        blocks[i] = allocate_exposable(8 * (1 + i % 12));
        CHECK_EQUAL((uintptr_t)blocks[i] % _Alignof(long double), 0);
        for (int word = 0; word <= i % 12; word++) blocks[i][word] = i;
    }
    // Far less than a page each. Open MPI's own record of an allocation takes much of this.
    check_growth(before, BLOCKS * KIB);
    for (int i = 0; i < BLOCKS; i++) {
        CHECK(blocks[i][0] == i && blocks[i][i % 12] == i, "block %d overlaps another", i);
        free_exposable(blocks[i]);
    }
    close_window(&window);
}

int main(int argc, char** argv) {
    const Case cases[] = {
        CASE(a_large_window_gives_its_memory_back, ALLOCATE | SHARED | CREATE_MAPPED, 1),
        CASE(freed_windows_leave_nothing_behind, EACH_PATH | DYNAMIC_MAPPED, 1),
        CASE(ten_million_operations_in_one_epoch, EACH_PATH, 1),
        CASE(all_ranks_flood_each_other, EACH_PATH | DYNAMIC, 1),
        CASE(small_allocations_are_cheap, CREATE_MAPPED, 1),
        CASE(ten_thousand_live_windows, EACH_PATH | DYNAMIC_MAPPED, 1),
    };
    return run_cases(argc, argv, cases, LENGTH(cases));
}
