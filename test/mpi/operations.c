// The communication calls on plain data: sizes, displacements, requests, ordering and atomicity.
#include "model.h"

static const int64_t one = 1;

static void check_every_verb(const Window* window, MPI_Datatype type, int count, bool by_request) {
    const Element* element = element_of(type);
    Shape shape = plain_shape(element);
    const Side side = {&shape, count};
    for (Verb verb = PUT; verb < VERBS; verb++)
        check_transfer(window, &(Transfer){verb, MPI_BXOR, by_request, element, side, side, side});
    free_shape(&shape);
}

static void sizes_around_powers_of_two(void) {
    Window window = open_locked_window(128 * KIB);
    for (int bytes = 1; bytes <= 64 * KIB; bytes *= 2) {
        const bool in_words = bytes > KIB;  // The model is slow for each element.
        for (int near = -1; near <= 1; near++)
            check_every_verb(&window, in_words ? MPI_INT64_T : MPI_BYTE, bytes / (in_words ? 8 : 1) + near,
                             near == 0);
    }
    close_locked_window(&window);
}

static void long_runs(void) {
    Window window = open_locked_window(3 * MIB);
    check_every_verb(&window, MPI_INT64_T, 290001, flavour == DYNAMIC);
    close_locked_window(&window);
}

static void a_shorter_source_fills_the_front(void) {
    Window window = open_locked_window(4 * KIB);
    const Element* element = element_of(MPI_INT);
    Shape plain = plain_shape(element), spaced = spaced_shape(element, 40, 3);
    const Side few = {&plain, 23}, many = {&spaced, 1};
    check_transfer(&window, &(Transfer){PUT, MPI_REPLACE, false, element, few, many, few});
    check_transfer(&window, &(Transfer){ACCUMULATE, MPI_SUM, false, element, few, many, few});
    check_transfer(&window, &(Transfer){GET, MPI_NO_OP, false, element, few, few, many});
    check_transfer(&window, &(Transfer){GET_ACCUMULATE, MPI_SUM, false, element, few, few, many});
    free_shape(&plain);
    free_shape(&spaced);
    close_locked_window(&window);
}

static void displacements_use_the_targets_unit(void) {
    const int64_t value = 100 + rank;
    const int words_in_unit = 1 + 2 * rank;
    Window window = open_untouched_window(MPI_COMM_WORLD, 4 * KIB, 8 * words_in_unit, MPI_INFO_NULL);
    memset(window.bytes, 0, 4 * KIB);
    MPI_Win_fence(0, window.win);
    MPI_Put(&value, 1, MPI_INT64_T, next_rank, 3, 1, MPI_INT64_T, window.win);
    MPI_Win_fence(MPI_MODE_NOSUCCEED, window.win);
    for (int i = 0; i < 512; i++)
        CHECK_EQUAL(window.words[i], i == 3 * words_in_unit ? 100 + previous_rank : 0);
    close_window(&window);
}

static void the_null_process_changes_nothing(void) {
    Window window = open_locked_window(8);
    MPI_Win win = window.win;
    MPI_Datatype word = MPI_INT64_T;
    MPI_Request requests[4];
    MPI_Status statuses[4];
    int64_t result = 7;
    MPI_Put(&one, 1, word, MPI_PROC_NULL, 0, 1, word, win);
    MPI_Get(&result, 1, word, MPI_PROC_NULL, 0, 1, word, win);
    MPI_Accumulate(&one, 1, word, MPI_PROC_NULL, 0, 1, word, MPI_SUM, win);
    MPI_Get_accumulate(&one, 1, word, &result, 1, word, MPI_PROC_NULL, 0, 1, word, MPI_SUM, win);
    MPI_Fetch_and_op(&one, &result, word, MPI_PROC_NULL, 0, MPI_SUM, win);
    MPI_Compare_and_swap(&one, &one, &result, word, MPI_PROC_NULL, 0, win);
    MPI_Rput(&one, 1, word, MPI_PROC_NULL, 0, 1, word, win, &requests[0]);
    MPI_Rget(&result, 1, word, MPI_PROC_NULL, 0, 1, word, win, &requests[1]);
    MPI_Raccumulate(&one, 1, word, MPI_PROC_NULL, 0, 1, word, MPI_SUM, win, &requests[2]);
    MPI_Rget_accumulate(&one, 1, word, &result, 1, word, MPI_PROC_NULL, 0, 1, word, MPI_SUM, win,
                        &requests[3]);
    MPI_Waitall(4, requests, statuses);
    settle(&window);
    CHECK_EQUAL(result, 7);
    CHECK_EQUAL(window.words[0], 0);
    close_locked_window(&window);
}

static void an_atomic_read_ignores_its_origin(void) {
    Window window = open_locked_window(16);
    int64_t pair[2] = {0}, single = 0;
    window.words[1] = 5 + rank;
    settle(&window);
    MPI_Get_accumulate(NULL, 0, MPI_BYTE, pair, 2, MPI_INT64_T, next_rank, word_at(&window, next_rank, 0), 2,
                       MPI_INT64_T, MPI_NO_OP, window.win);
    MPI_Fetch_and_op(NULL, &single, MPI_INT64_T, next_rank, word_at(&window, next_rank, 1), MPI_NO_OP,
                     window.win);
    MPI_Win_flush_local_all(window.win);
    CHECK_EQUAL(pair[1], 5 + next_rank);
    CHECK_EQUAL(single, 5 + next_rank);
    close_locked_window(&window);
}

static void local_buffers_may_lie_in_the_window(void) {
    enum { N = 20000 };
    Window window = open_locked_window(3 * N * 8);
    for (int i = 0; i < N; i++) window.words[i] = i + rank;
    settle(&window);
    MPI_Accumulate(window.words, N, MPI_INT64_T, next_rank, word_at(&window, next_rank, N), N, MPI_INT64_T,
                   MPI_SUM, window.win);
    MPI_Get(window.words + N + N, N, MPI_INT64_T, next_rank, word_at(&window, next_rank, 0), N, MPI_INT64_T,
            window.win);
    settle(&window);
    for (int i = 0; i < N; i++) {
        CHECK_EQUAL(window.words[N + i], i + previous_rank);
        CHECK_EQUAL(window.words[N + N + i], i + next_rank);
    }
    close_locked_window(&window);
}

// Long and short operations may travel differently, and still must not overtake each other.
static void accumulates_from_one_origin_stay_ordered(void) {
    enum { N = 100000, ROUNDS = 4 };
    Window window = open_locked_window(N * 8);
    int64_t *tens = allocate_zeroed(N, 8), *after = allocate_zeroed(N, 8), seen[ROUNDS];
    const MPI_Aint first = word_at(&window, next_rank, 0), last = word_at(&window, next_rank, N - 1);
    for (int i = 0; i < N; i++) tens[i] = 10;
    for (int round = 0; round < ROUNDS; round++) {
        add_word(&window, next_rank, 0, &one);
        MPI_Accumulate(tens, N, MPI_INT64_T, next_rank, first, N, MPI_INT64_T, MPI_REPLACE, window.win);
        MPI_Fetch_and_op(&one, &seen[round], MPI_INT64_T, next_rank, last, MPI_SUM, window.win);
    }
    MPI_Get_accumulate(NULL, 0, MPI_INT64_T, after, N, MPI_INT64_T, next_rank, first, N, MPI_INT64_T,
                       MPI_NO_OP, window.win);
    add_word(&window, next_rank, N - 1, &one);
    settle(&window);
    for (int round = 0; round < ROUNDS; round++) CHECK_EQUAL(seen[round], 10);
    for (int i = 0; i < N; i++) CHECK_EQUAL(after[i], i == N - 1 ? 11 : 10);
    CHECK_EQUAL(window.words[N - 1], 12);
    free(tens);
    free(after);
    close_locked_window(&window);
}

static void increment_by_compare_and_swap(const Window* window, int index, int64_t* guess) {
    for (bool done = false; !done;) {
        int64_t next = *guess + 1, old;
        MPI_Compare_and_swap(&next, guess, &old, MPI_INT64_T, 0, word_at(window, 0, index), window->win);
        MPI_Win_flush(0, window->win);
        done = old == *guess;
        *guess = done ? next : old;
    }
}

static void contended_atomics_lose_no_update(void) {
    enum { WIDE = 64, COUNTER = WIDE, TOKEN, WORDS };
    const int64_t rounds = 2000 / (ranks * ranks);
    Window window = open_locked_window(WORDS * 8);
    int64_t ones[WIDE], last = -1, guess = 0, balance = 0;
    for (int i = 0; i < WIDE; i++) ones[i] = 1;
    for (int round = 0; round < rounds; round++) {
        MPI_Accumulate(ones, WIDE, MPI_INT64_T, 0, word_at(&window, 0, 0), WIDE, MPI_INT64_T, MPI_SUM,
                       window.win);
        const int64_t old = fetch_word(&window, 0, 0, MPI_SUM, 1);
        CHECK(old >= last + 2, "a fetch overtook an earlier accumulate in round %d", round);
        last = old;
        increment_by_compare_and_swap(&window, COUNTER, &guess);
        const int64_t token = ((int64_t)(rank + 1) << 33) + round;
        balance += token - fetch_word(&window, 0, TOKEN, MPI_REPLACE, token);
    }
    balance = sum_over_ranks(balance);
    settle(&window);
    for (int i = 0; i < WIDE && rank == 0; i++) CHECK_EQUAL(window.words[i], (i ? 1 : 2) * rounds * ranks);
    CHECK_EQUAL(get_word(&window, 0, COUNTER), rounds * ranks);
    CHECK_EQUAL(get_word(&window, 0, TOKEN), balance);
    close_locked_window(&window);
}

// Each rank starts elsewhere, so that the operations cut across any division of the window into locks.
static void overlapping_long_accumulates_lose_no_update(void) {
    enum { N = 40000, SHIFT = 1237, ROUNDS = 20 };
    const int words = 2 * N + ranks * SHIFT;
    Window window = open_locked_window(words * 8);
    int64_t *ones = allocate_zeroed(N, 8), *expected = allocate_zeroed(words, 8);
    MPI_Datatype type = strided_type(N, 1 + rank % 2, MPI_INT64_T);
    for (int i = 0; i < N; i++) ones[i] = 1;
    for (int round = 0; round < ROUNDS; round++)
        MPI_Accumulate(ones, N, MPI_INT64_T, 0, word_at(&window, 0, rank * SHIFT), 1, type, MPI_SUM,
                       window.win);
    settle(&window);
    for (int origin = 0; origin < ranks; origin++)
        for (int i = 0; i < N; i++) expected[origin * SHIFT + i * (1 + origin % 2)] += ROUNDS;
    for (int i = 0; i < words && rank == 0; i++) CHECK_EQUAL(window.words[i], expected[i]);
    MPI_Type_free(&type);
    free(ones);
    free(expected);
    close_locked_window(&window);
}

enum { PENDING = 2000, SLOT = 8 };
static int sent[PENDING][SLOT], fetched[PENDING][SLOT];

static void run_pending_requests(const Window* window, Verb verb, MPI_Datatype type, int times_fetched) {
    static MPI_Request requests[PENDING];
    static MPI_Status statuses[PENDING];
    memset(fetched, 0, sizeof fetched);
    for (int k = 0; k < PENDING; k++) {
#define TARGET next_rank, word_at(window, next_rank, k* SLOT), 1, type
        for (int i = 0; i < SLOT; i++) sent[k][i] = 1 + k * SLOT + i;
        if (verb == PUT) MPI_Rput(sent[k], SLOT, MPI_INT, TARGET, window->win, &requests[k]);
        if (verb == GET) MPI_Rget(fetched[k], SLOT, MPI_INT, TARGET, window->win, &requests[k]);
        if (verb == ACCUMULATE)
            MPI_Raccumulate(sent[k], SLOT, MPI_INT, TARGET, MPI_SUM, window->win, &requests[k]);
        if (verb == GET_ACCUMULATE)
            MPI_Rget_accumulate(sent[k], SLOT, MPI_INT, fetched[k], SLOT, MPI_INT, TARGET, MPI_SUM,
                                window->win, &requests[k]);
    }
    MPI_Waitall(PENDING, requests, statuses);
    memset(sent, 0xff, sizeof sent);
    for (int k = 0; k < PENDING; k++)
        for (int i = 0; i < SLOT; i++) CHECK_EQUAL(fetched[k][i], times_fetched * (1 + k * SLOT + i));
    MPI_Win_flush(next_rank, window->win);
}

static void thousands_of_requests_complete_without_a_flush(void) {
    Window window = open_locked_window(2 * sizeof sent);
    for (int stride = 1; stride <= 2; stride++) {
        MPI_Datatype type = strided_type(SLOT, stride, MPI_INT);
        run_pending_requests(&window, PUT, type, 0);
        run_pending_requests(&window, ACCUMULATE, type, 0);
        run_pending_requests(&window, GET_ACCUMULATE, type, 2);
        run_pending_requests(&window, GET, type, 3);
        MPI_Type_free(&type);
    }
    close_locked_window(&window);
}

enum { WAITALL, WAITANY, WAITSOME, TEST, TESTALL, TESTANY, TESTSOME, GET_STATUS, COMPLETION_CALLS };

static void try_to_complete(int call, MPI_Request requests[3]) {
    MPI_Status statuses[3];
    int flag, indices[3];
    if (call == WAITALL) MPI_Waitall(3, requests, statuses);
    if (call == WAITANY) MPI_Waitany(3, requests, indices, statuses);
    if (call == WAITSOME) MPI_Waitsome(3, requests, &flag, indices, statuses);
    if (call == TESTALL) MPI_Testall(3, requests, &flag, statuses);
    if (call == TESTANY) MPI_Testany(3, requests, indices, &flag, statuses);
    if (call == TESTSOME) MPI_Testsome(3, requests, &flag, indices, statuses);
    for (int i = 0; i < 3 && call == TEST; i++) MPI_Test(&requests[i], &flag, statuses);
    for (int i = 0; i < 3 && call == GET_STATUS; i++) {
        MPI_Request_get_status(requests[i], &flag, statuses);
        if (flag) MPI_Wait(&requests[i], statuses);
    }
}

static void requests_mix_with_the_hosts_in_every_completion_call(void) {
    Window window = open_locked_window(8);
    for (int call = 0; call < COMPLETION_CALLS; call++) {
        MPI_Request requests[3];
        int64_t old = -1;
        int message = -1;
        MPI_Irecv(&message, 1, MPI_INT, previous_rank, 0, MPI_COMM_WORLD, &requests[0]);
        MPI_Rget_accumulate(&one, 1, MPI_INT64_T, &old, 1, MPI_INT64_T, next_rank,
                            word_at(&window, next_rank, 0), 1, MPI_INT64_T, MPI_SUM, window.win,
                            &requests[1]);
        MPI_Isend(&call, 1, MPI_INT, next_rank, 0, MPI_COMM_WORLD, &requests[2]);
        for (int i = 0; i < 3; i++)
            while (requests[i] != MPI_REQUEST_NULL) try_to_complete(call, requests);
        CHECK_EQUAL(old, call);
        CHECK_EQUAL(message, call);
    }
    close_locked_window(&window);
}

static void a_request_outlives_its_epoch(void) {
    Window window = open_locked_window(8);
    MPI_Request request;
    int64_t value = -1;
    int done;
    window.words[0] = rank;
    settle(&window);
    MPI_Rget(&value, 1, MPI_INT64_T, next_rank, word_at(&window, next_rank, 0), 1, MPI_INT64_T, window.win,
             &request);
    MPI_Win_unlock_all(window.win);
    CHECK_EQUAL(value, next_rank);
    MPI_Test(&request, &done, MPI_STATUS_IGNORE);
    CHECK(done, "the request is pending after its epoch");
    close_window(&window);
}

int main(int argc, char** argv) {
    const Case cases[] = {
        CASE(sizes_around_powers_of_two, EVERY_FLAVOUR, 1),
        CASE(long_runs, EACH_PATH | DYNAMIC, 1),
        CASE(a_shorter_source_fills_the_front, EVERY_FLAVOUR, 1),
        CASE(displacements_use_the_targets_unit, ANY_FIXED, 1),
        CASE(the_null_process_changes_nothing, EVERY_FLAVOUR, 1),
        CASE(an_atomic_read_ignores_its_origin, EVERY_FLAVOUR, 1),
        CASE(local_buffers_may_lie_in_the_window, EVERY_FLAVOUR, 1),
        CASE(accumulates_from_one_origin_stay_ordered, EVERY_FLAVOUR, 1),
        CASE(contended_atomics_lose_no_update, EVERY_FLAVOUR, 1),
        CASE(overlapping_long_accumulates_lose_no_update, EVERY_FLAVOUR, 2),
        CASE(thousands_of_requests_complete_without_a_flush, EVERY_FLAVOUR, 1),
        CASE(requests_mix_with_the_hosts_in_every_completion_call, EACH_PATH, 1),
        CASE(a_request_outlives_its_epoch, EACH_PATH, 1),
    };
    return run_cases(argc, argv, cases, LENGTH(cases));
}
