// All ranks work on the same words of rank 0, each by its own path, and no update may be lost.
#include "support.h"

enum { TURNS = 100 };

static void tickets_are_unique(void) {
    Window window = open_locked_window(KIB);
    int64_t drawn = 0;
    for (int turn = 0; turn < TURNS; turn++) drawn += fetch_word(&window, 0, 0, MPI_SUM, 1);
    const int64_t tickets = (int64_t)ranks * TURNS;
    CHECK_EQUAL(sum_over_ranks(drawn), tickets * (tickets - 1) / 2);
    close_locked_window(&window);
}

static void exclusive_locks_exclude(void) {
    Window window = open_window(KIB);
    for (int turn = 0; turn < TURNS / 4; turn++) {
        MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, window.win);
        const int64_t next = get_word(&window, 0, 0) + 1;
        put_word(&window, 0, 0, &next);
        MPI_Win_unlock(0, window.win);
    }
    CHECK_EQUAL(final_word(&window, 0), rank == 0 ? ranks * (TURNS / 4) : 0);
    close_window(&window);
}

// Long enough to take several frames, each with a stride of its own.
static void strided_accumulates_add_up(void) {
    enum { WORDS = 60000, REPEATS = 10 };
    int64_t* ones = allocate_zeroed(WORDS, sizeof *ones);
    for (int i = 0; i < WORDS; i++) ones[i] = 1;
    const int stride = 1 + rank % 3;
    MPI_Datatype type = strided_type(WORDS / stride, stride, MPI_INT64_T);
    Window window = open_locked_window(WORDS * sizeof *ones);
    for (int repeat = 0; repeat < REPEATS; repeat++)
        MPI_Accumulate(ones, WORDS / stride, MPI_INT64_T, 0, word_at(&window, 0, 0), 1, type, MPI_SUM,
                       window.win);
    settle(&window);
    for (int i = 0; i < WORDS && rank == 0; i++) {
        int origins = 0;
        for (int origin = 0; origin < ranks; origin++) origins += i % (1 + origin % 3) == 0;
        CHECK_EQUAL(window.words[i], origins * REPEATS);
    }
    close_locked_window(&window);
    MPI_Type_free(&type);
    free(ones);
}

// Each rank's put must be whole at the next before that one passes it on.
static void long_runs_go_round_in_order(void) {
    enum { WORDS = 100000 };
    int64_t* data = allocate_zeroed(WORDS, sizeof *data);
    Window window = open_window(WORDS * sizeof *data);
    MPI_Win_fence(0, window.win);
    for (int lap = 1; lap <= 3; lap++) {
        for (int i = 0; i < WORDS; i++) data[i] = (int64_t)lap * i + rank;
        MPI_Put(data, WORDS, MPI_INT64_T, next_rank, word_at(&window, next_rank, 0), WORDS, MPI_INT64_T,
                window.win);
        MPI_Win_fence(0, window.win);
        for (int i = 0; i < WORDS; i++) CHECK_EQUAL(window.words[i], (int64_t)lap * i + previous_rank);
        MPI_Get(data, WORDS, MPI_INT64_T, previous_rank, word_at(&window, previous_rank, 0), WORDS,
                MPI_INT64_T, window.win);
        MPI_Win_fence(0, window.win);
        for (int i = 0; i < WORDS; i++) CHECK_EQUAL(data[i], (int64_t)lap * i + (rank + ranks - 2) % ranks);
    }
    close_window(&window);
    free(data);
}

int main(int argc, char** argv) {
    const Case cases[] = {
        CASE(tickets_are_unique, EACH_PATH, 2),
        CASE(exclusive_locks_exclude, EACH_PATH, 2),
        CASE(strided_accumulates_add_up, EACH_PATH, 2),
        CASE(long_runs_go_round_in_order, EACH_PATH | DYNAMIC, 2),
    };
    return run_cases(argc, argv, cases, LENGTH(cases));
}
