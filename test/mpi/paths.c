// Small jobs whose counters, checked by the test list, show which way the data went.
#include "support.h"

enum { PICKS = 200, WORDS = 4 * PICKS };
static int64_t values[PICKS], model[WORDS];

// All variants have the same size and extent.
static MPI_Datatype pick_list(uint64_t variant, bool in_bytes, int places[PICKS]) {
    MPI_Aint bytes[PICKS];
    MPI_Datatype type;
    for (int i = 0; i < PICKS; i++) {
        places[i] = 4 * i + (i == 0 ? 0 : i == PICKS - 1 ? 3 : (int)(scramble(variant * PICKS + i) % 3));
        bytes[i] = 8L * places[i];
    }
    if (in_bytes)
        MPI_Type_create_hindexed_block(PICKS, 1, bytes, MPI_INT64_T, &type);
    else
        MPI_Type_create_indexed_block(PICKS, 1, places, MPI_INT64_T, &type);
    return committed(type);
}

static Window open_modelled_window(void) {
    memset(model, 0, sizeof model);
    for (int i = 0; i < PICKS; i++) values[i] = 1 + i * i;
    return open_locked_window(sizeof model);
}

static void add_picks(const Window* window, MPI_Datatype type, const int places[PICKS]) {
    MPI_Accumulate(values, PICKS, MPI_INT64_T, next_rank, window->starts[next_rank], 1, type, MPI_SUM,
                   window->win);
    for (int i = 0; i < PICKS; i++) model[places[i]] += values[i];
}

static void check_model_and_close(Window* window) {
    settle(window);
    for (int i = 0; i < WORDS; i++) CHECK_EQUAL(window->words[i], model[i]);
    close_locked_window(window);
}

static void one_type_used_a_hundred_times(void) {
    Window window = open_modelled_window();
    int places[PICKS];
    int64_t back[PICKS];
    MPI_Datatype type = pick_list(0, false, places);
    for (int use = 0; use < 98; use++) add_picks(&window, type, places);
    MPI_Win_flush(next_rank, window.win);
    MPI_Get(back, PICKS, MPI_INT64_T, next_rank, window.starts[next_rank], 1, type, window.win);
    MPI_Win_flush(next_rank, window.win);
    for (int i = 0; i < PICKS; i++) CHECK_EQUAL(back[i], 98 * values[i]);
    MPI_Put(back, PICKS, MPI_INT64_T, next_rank, window.starts[next_rank], 1, type, window.win);
    MPI_Type_free(&type);
    check_model_and_close(&window);
}

static void three_shapes_rebuilt_a_hundred_times(void) {
    Window window = open_modelled_window();
    for (int use = 0; use < 100; use++) {
        int places[PICKS];
        MPI_Datatype type = pick_list(use % 3, use % 2, places);
        add_picks(&window, type, places);
        MPI_Type_free(&type);
    }
    check_model_and_close(&window);
}

// Types are freed while their operations are pending, so their handles come back for other shapes.
static void thousands_of_shapes_in_flight(void) {
    enum { ROUNDS = 3000, FETCHES = ROUNDS / 10 };
    static int64_t fetched[FETCHES][PICKS], expected[FETCHES][PICKS];
    Window window = open_modelled_window();
    int places[PICKS], kept_places[PICKS];
    MPI_Datatype kept = pick_list(ROUNDS, false, kept_places);
    for (int round = 0; round < ROUNDS; round++) {
        MPI_Datatype type = pick_list(round % 4 ? round : round % 100, false, places);
        for (int use = 0; use <= round % 3; use++) add_picks(&window, type, places);
        if (round % 500 == 0) add_picks(&window, kept, kept_places);
        if (round % 10 == 0) {
            MPI_Get_accumulate(NULL, 0, MPI_INT64_T, fetched[round / 10], PICKS, MPI_INT64_T, next_rank,
                               window.starts[next_rank], 1, type, MPI_NO_OP, window.win);
            for (int i = 0; i < PICKS; i++) expected[round / 10][i] = model[places[i]];
        }
        MPI_Type_free(&type);
    }
    MPI_Type_free(&kept);
    check_model_and_close(&window);
    CHECK(memcmp(fetched, expected, sizeof fetched) == 0, "a fetch used the wrong map");
}

// On ordinary memory the ranks take turns, so that each finds its target outside MPI.
static void a_long_run_there_and_back(void) {
    enum { N = 4 * MIB / 8 };
    static int64_t sent[N], back[N];
    Window window = open_locked_window(sizeof sent);
    for (int i = 0; i < N; i++) sent[i] = i + flavour;
    const long turn = flavour == CREATE ? 150000 : 0;
    get_word(&window, next_rank, 0);  // A first packet wakes its target.
    MPI_Barrier(MPI_COMM_WORLD);
    sleep_microseconds(turn * (rank + 1));
    MPI_Put(sent, N, MPI_INT64_T, next_rank, window.starts[next_rank], N, MPI_INT64_T, window.win);
    MPI_Win_flush(next_rank, window.win);
    MPI_Get(back, N, MPI_INT64_T, next_rank, window.starts[next_rank], N, MPI_INT64_T, window.win);
    sleep_microseconds(rank + 1 < ranks ? turn * (ranks - rank) : 0);
    close_locked_window(&window);
    CHECK(memcmp(sent, back, sizeof sent) == 0, "other data came back");
}

// Each step reads, word by word and as a whole, the column that the step before wrote into another rank.
static void columns_between_fences(void) {
    enum { ROWS = 500, PITCH = 24, STEPS = 30 };
    static int64_t sent[ROWS], back[ROWS];
    Window window = open_window(sizeof(int64_t) * ROWS * PITCH);
    MPI_Datatype column = strided_type(ROWS, PITCH, MPI_INT64_T);
    MPI_Win_fence(0, window.win);
    for (int step = 1; step <= STEPS; step++) {
        const MPI_Aint before = (step + 1) % 2, now = step % 2;
        int64_t last = 0;
        MPI_Get(&last, 1, MPI_INT64_T, next_rank, word_at(&window, next_rank, (ROWS - 1L) * PITCH + before),
                1, MPI_INT64_T, window.win);
        MPI_Get(back, ROWS, MPI_INT64_T, previous_rank, word_at(&window, previous_rank, before), 1, column,
                window.win);
        for (int row = 0; row < ROWS; row++) sent[row] = (int64_t)step * row;
        MPI_Put(sent, ROWS, MPI_INT64_T, next_rank, word_at(&window, next_rank, now), 1, column, window.win);
        MPI_Win_fence(step < STEPS ? 0 : MPI_MODE_NOSUCCEED, window.win);
        CHECK_EQUAL(last, (step - 1L) * (ROWS - 1));
        for (int64_t row = 0; row < ROWS; row++) {
            CHECK_EQUAL(back[row], (step - 1) * row);
            CHECK_EQUAL(window.words[row * PITCH + now], step * row);
        }
    }
    MPI_Type_free(&column);
    close_window(&window);
}

// All parts but the first lie in another rank's memory, so the second window reaches them by messages.
static void a_shared_window_shows_a_fenced_put(void) {
    enum { N = 2000 };
    static int64_t sent[N];
    int64_t *own, *next;
    MPI_Aint size;
    int unit;
    MPI_Win shared, second;
    MPI_Win_allocate_shared(sizeof sent, 8, MPI_INFO_NULL, MPI_COMM_WORLD, &own, &shared);
    MPI_Win_shared_query(shared, next_rank, &size, &unit, &next);
    MPI_Win_create(own, sizeof sent, 8, MPI_INFO_NULL, MPI_COMM_WORLD, &second);
    MPI_Win_fence(0, second);
    for (int round = 1; round <= 2000; round++) {
        sent[N - 1] = round;
        if (round % ranks == rank) MPI_Put(sent, N, MPI_INT64_T, next_rank, 0, N, MPI_INT64_T, second);
        MPI_Win_fence(0, second);
        if (round % ranks == rank) CHECK_EQUAL(next[N - 1], round);
    }
    MPI_Win_free(&second);
    MPI_Win_free(&shared);
}

static void ten_thousand_small_accumulates(void) {
    Window window = open_modelled_window();
    for (int i = 0; i < 10000; i++) {
        add_word(&window, next_rank, i * 37 % WORDS, &values[1]);
        model[i * 37 % WORDS] += values[1];
    }
    check_model_and_close(&window);
}

static void ucx_is_loaded_only_when_it_is_used(void) {
    const char* device = getenv("SIDEWIRE_DEVICE");
    ten_thousand_small_accumulates();
    CHECK_EQUAL(library_is_loaded("libucp"), device && strcmp(device, "ucx") == 0);
}

int main(int argc, char** argv) {
    const Case cases[] = {
        CASE(one_type_used_a_hundred_times, CREATE, 2),
        CASE(three_shapes_rebuilt_a_hundred_times, CREATE, 2),
        CASE(thousands_of_shapes_in_flight, EVERY_FLAVOUR, 2),
        CASE(a_long_run_there_and_back, EVERY_FLAVOUR, 2),
        CASE(columns_between_fences, EVERY_FLAVOUR, 2),
        CASE(a_shared_window_shows_a_fenced_put, ONCE, 2),
        CASE(ten_thousand_small_accumulates, EVERY_FLAVOUR, 2),
        CASE(ucx_is_loaded_only_when_it_is_used, EVERY_FLAVOUR, 2),
    };
    return run_cases(argc, argv, cases, LENGTH(cases));
}
