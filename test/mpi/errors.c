// Bad calls reach the error handler with the right class, change no memory, and leave the window usable.
#include "support.h"

enum { WORDS = 512, BYTES = WORDS * 8, UNTOUCHED = 77 };
static int64_t source[2 * WORDS], result[2 * WORDS];

#define CHECK_CLASS(call, expected) \
    check_equal_at(__FILE__, __LINE__, "the class of " #call, class_of(call), expected)

static Window open_lenient_window(void) {
    Window window = open_window(BYTES);
    MPI_Win_set_errhandler(window.win, MPI_ERRORS_RETURN);
    MPI_Win_set_name(window.win, "ledger");
    for (int i = 0; i < LENGTH(source); i++) source[i] = 1, result[i] = UNTOUCHED;
    return window;
}

static void check_unharmed_and_close(Window* window) {
    MPI_Barrier(MPI_COMM_WORLD);
    CHECK_CLASS(MPI_Win_lock_all(0, window->win), MPI_SUCCESS);
    for (int i = 0; i < WORDS; i++) CHECK_EQUAL(window->words[i], 0);
    for (int i = 0; i < LENGTH(result); i++) CHECK_EQUAL(result[i], UNTOUCHED);
    settle(window);
    CHECK_EQUAL(fetch_word(window, next_rank, WORDS - 1, MPI_SUM, 3), 0);
    CHECK_EQUAL(get_word(window, next_rank, WORDS - 1), 3);
    close_locked_window(window);
}

enum {
    PUT,
    GET,
    ACCUMULATE,
    GET_ACCUMULATE,
    RPUT,
    RGET,
    RACCUMULATE,
    RGET_ACCUMULATE,
    FETCH_AND_OP,
    COMPARE_AND_SWAP,
    CALLS
};

// Makes one of the communication calls on `count` words, which the target lays out as one `type`.
static int attempt(int call, MPI_Win win, int target, MPI_Aint at, int count, MPI_Datatype type) {
#define SOURCE source, count, MPI_INT64_T
#define RESULT result, count, MPI_INT64_T
#define TARGET target, at, 1, type
    MPI_Request request = MPI_REQUEST_NULL;
    int code;
    switch (call) {
        case PUT: return MPI_Put(SOURCE, TARGET, win);
        case GET: return MPI_Get(RESULT, TARGET, win);
        case ACCUMULATE: return MPI_Accumulate(SOURCE, TARGET, MPI_SUM, win);
        case GET_ACCUMULATE: return MPI_Get_accumulate(SOURCE, RESULT, TARGET, MPI_SUM, win);
        case FETCH_AND_OP: return MPI_Fetch_and_op(source, result, type, target, at, MPI_SUM, win);
        case COMPARE_AND_SWAP:
            return MPI_Compare_and_swap(source, &(int64_t){0}, result, type, target, at, win);
        case RPUT: code = MPI_Rput(SOURCE, TARGET, win, &request); break;
        case RGET: code = MPI_Rget(RESULT, TARGET, win, &request); break;
        case RACCUMULATE: code = MPI_Raccumulate(SOURCE, TARGET, MPI_SUM, win, &request); break;
        default: code = MPI_Rget_accumulate(SOURCE, RESULT, TARGET, MPI_SUM, win, &request); break;
    }
    return code == MPI_SUCCESS ? MPI_Wait(&request, MPI_STATUS_IGNORE) : code;
}

// Only a remote target knows its attached regions, so its refusal may come with the flush.
static int attempt_and_flush(int call, const Window* window, MPI_Aint offset, int count, MPI_Datatype type) {
    const int code = attempt(call, window->win, next_rank, window->starts[next_rank] + offset, count, type);
    const int late_code = MPI_Win_flush(next_rank, window->win);
    if (flavour & ANY_FIXED) CHECK_CLASS(late_code, MPI_SUCCESS);
    return code == MPI_SUCCESS ? late_code : code;
}

static void accesses_outside_the_window(void) {
    Window window = open_lenient_window();
    MPI_Datatype too_long = strided_type(WORDS + 1, 1, MPI_INT64_T),
                 too_wide = strided_type(3, WORDS / 2, MPI_INT64_T);
    MPI_Datatype backwards = strided_type(2, -2, MPI_INT64_T);
    MPI_Win_lock_all(0, window.win);
    for (int call = 0; call < CALLS; call++) {
        CHECK_CLASS(attempt_and_flush(call, &window, BYTES, 1, MPI_INT64_T), MPI_ERR_RMA_RANGE);
        CHECK_CLASS(attempt_and_flush(call, &window, BYTES - 7, 1, MPI_INT64_T), MPI_ERR_RMA_RANGE);
        CHECK_CLASS(
            attempt_and_flush(call, &window, INT64_MAX - 3 - window.starts[next_rank], 1, MPI_INT64_T),
            MPI_ERR_RMA_RANGE);
        if (call >= FETCH_AND_OP) continue;
        CHECK_CLASS(attempt_and_flush(call, &window, 0, WORDS + 1, too_long), MPI_ERR_RMA_RANGE);
        CHECK_CLASS(attempt_and_flush(call, &window, 0, 3, too_wide), MPI_ERR_RMA_RANGE);
        CHECK_CLASS(attempt_and_flush(call, &window, 8, 2, backwards), MPI_ERR_RMA_RANGE);
    }
    MPI_Win_unlock_all(window.win);
    MPI_Type_free(&too_long);
    MPI_Type_free(&too_wide);
    MPI_Type_free(&backwards);
    check_unharmed_and_close(&window);
}

static void a_displacement_that_overflows_with_its_unit(void) {
    Window window = open_untouched_window(MPI_COMM_WORLD, BYTES, 8, MPI_INFO_NULL);
    MPI_Win_set_errhandler(window.win, MPI_ERRORS_RETURN);
    MPI_Win_lock_all(0, window.win);
    CHECK_CLASS(attempt(PUT, window.win, next_rank, (MPI_Aint)1 << 61, 1, MPI_INT64_T), MPI_ERR_RMA_RANGE);
    close_locked_window(&window);
}

static void a_refused_long_transfer_changes_nothing(void) {
    Window window = open_locked_window(2 * MIB);
    char* ones = memset(allocate_zeroed(2 * MIB, 1), 1, 2 * MIB);
    MPI_Win_set_errhandler(window.win, MPI_ERRORS_RETURN);
    const int code = MPI_Put(ones, 2 * MIB, MPI_BYTE, next_rank, window.starts[next_rank] + 1, 2 * MIB,
                             MPI_BYTE, window.win);
    CHECK_CLASS(code == MPI_SUCCESS ? MPI_Win_flush(next_rank, window.win) : code, MPI_ERR_RMA_RANGE);
    settle(&window);
    CHECK(!memchr(window.bytes, 1, 2 * MIB), "part of a refused put arrived");
    free(ones);
    close_locked_window(&window);
}

static void the_message_names_rank_window_and_range(void) {
    Window window = open_lenient_window();
    char message[MPI_MAX_ERROR_STRING], target[32];
    int length;
    MPI_Win_lock_all(0, window.win);
    MPI_Error_string(attempt_and_flush(PUT, &window, 5000, 1, MPI_INT64_T), message, &length);
    snprintf(target, sizeof target, "rank %d", next_rank);
    CHECK(strstr(message, target) && strstr(message, "ledger"), "no rank or window in: %s", message);
    CHECK(flavour & ANY_DYNAMIC || strstr(message, "5000"), "no range in: %s", message);
    MPI_Win_unlock_all(window.win);
    check_unharmed_and_close(&window);
}

static void a_detached_region_is_out_of_range(void) {
    Window window = open_lenient_window();
    const MPI_Aint start = window.starts[next_rank];
    MPI_Win_lock_all(0, window.win);
    CHECK_EQUAL(get_word(&window, next_rank, 0), 0);
    MPI_Win_unlock_all(window.win);
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Win_detach(window.win, window.bytes);
    MPI_Barrier(MPI_COMM_WORLD);

    MPI_Win_lock(MPI_LOCK_EXCLUSIVE, next_rank, 0, window.win);
    int code = attempt(PUT, window.win, next_rank, start, 1, MPI_INT64_T);
    int late_code = MPI_Win_unlock(next_rank, window.win);
    CHECK_CLASS(code == MPI_SUCCESS ? late_code : code, MPI_ERR_RMA_RANGE);
    MPI_Win_fence(0, window.win);
    code = attempt(ACCUMULATE, window.win, next_rank, start, 1, MPI_INT64_T);
    late_code = MPI_Win_fence(MPI_MODE_NOSUCCEED, window.win);
    CHECK_CLASS(code == MPI_SUCCESS ? late_code : code, MPI_ERR_RMA_RANGE);
    MPI_Win_attach(window.win, window.bytes, BYTES);
    check_unharmed_and_close(&window);
}

static void overlapping_regions_are_refused(void) {
    Window window = open_lenient_window();
    CHECK_CLASS(MPI_Win_attach(window.win, window.bytes, BYTES), MPI_ERR_RMA_ATTACH);
    CHECK_CLASS(MPI_Win_attach(window.win, window.bytes + BYTES - 1, 1), MPI_ERR_RMA_ATTACH);
    CHECK(MPI_Win_detach(window.win, source) != MPI_SUCCESS, "memory that was never attached was detached");
    check_unharmed_and_close(&window);
}

static void calls_of_another_flavour(void) {
    Window window = open_lenient_window();
    MPI_Aint size;
    int unit;
    void* base;
    if (flavour & ANY_DYNAMIC) {
        CHECK_CLASS(MPI_Win_shared_query(window.win, 0, &size, &unit, &base), MPI_ERR_RMA_FLAVOR);
    } else {
        CHECK_CLASS(MPI_Win_attach(window.win, source, 8), MPI_ERR_RMA_FLAVOR);
        CHECK_CLASS(MPI_Win_detach(window.win, window.bytes), MPI_ERR_RMA_FLAVOR);
    }
    check_unharmed_and_close(&window);
}

static void check_no_access(const Window* window, int target) {
    for (int call = 0; call < CALLS; call++)
        CHECK_CLASS(attempt(call, window->win, target, window->starts[target], 1, MPI_INT64_T),
                    MPI_ERR_RMA_SYNC);
}

static void accesses_outside_an_epoch(void) {
    Window window = open_lenient_window();
    MPI_Group self = group_of(1, &rank);
    check_no_access(&window, next_rank);
    MPI_Win_fence(0, window.win);
    MPI_Win_fence(MPI_MODE_NOSUCCEED, window.win);
    check_no_access(&window, next_rank);
    MPI_Win_lock(MPI_LOCK_SHARED, rank, 0, window.win);
    if (ranks > 1) check_no_access(&window, next_rank);
    MPI_Win_unlock(rank, window.win);
    check_no_access(&window, rank);
    MPI_Win_post(self, 0, window.win);
    MPI_Win_start(self, 0, window.win);
    if (ranks > 1) check_no_access(&window, next_rank);
    MPI_Win_complete(window.win);
    check_no_access(&window, rank);
    MPI_Win_wait(window.win);
    MPI_Group_free(&self);
    check_unharmed_and_close(&window);
}

static void ending_an_epoch_that_never_began(void) {
    Window window = open_lenient_window();
    int done;
    CHECK_CLASS(MPI_Win_unlock(next_rank, window.win), MPI_ERR_RMA_SYNC);
    CHECK_CLASS(MPI_Win_unlock_all(window.win), MPI_ERR_RMA_SYNC);
    CHECK_CLASS(MPI_Win_flush(next_rank, window.win), MPI_ERR_RMA_SYNC);
    CHECK_CLASS(MPI_Win_flush_all(window.win), MPI_ERR_RMA_SYNC);
    CHECK_CLASS(MPI_Win_flush_local(next_rank, window.win), MPI_ERR_RMA_SYNC);
    CHECK_CLASS(MPI_Win_flush_local_all(window.win), MPI_ERR_RMA_SYNC);
    CHECK_CLASS(MPI_Win_complete(window.win), MPI_ERR_RMA_SYNC);
    CHECK_CLASS(MPI_Win_wait(window.win), MPI_ERR_RMA_SYNC);
    CHECK_CLASS(MPI_Win_test(window.win, &done), MPI_ERR_RMA_SYNC);
    check_unharmed_and_close(&window);
}

static void check_no_new_epoch(Window* window) {
    CHECK_CLASS(MPI_Win_lock(MPI_LOCK_SHARED, next_rank, 0, window->win), MPI_ERR_RMA_SYNC);
    CHECK_CLASS(MPI_Win_lock_all(0, window->win), MPI_ERR_RMA_SYNC);
    CHECK_CLASS(MPI_Win_start(MPI_GROUP_EMPTY, 0, window->win), MPI_ERR_RMA_SYNC);
    CHECK_CLASS(MPI_Win_fence(0, window->win), MPI_ERR_RMA_SYNC);
    CHECK_CLASS(MPI_Win_free(&window->win), MPI_ERR_RMA_SYNC);
}

static void beginning_an_epoch_inside_another(void) {
    Window window = open_lenient_window();
    MPI_Win_lock(MPI_LOCK_SHARED, next_rank, 0, window.win);
    check_no_new_epoch(&window);
    CHECK_CLASS(MPI_Win_unlock(next_rank, window.win), MPI_SUCCESS);
    MPI_Win_lock_all(0, window.win);
    check_no_new_epoch(&window);
    CHECK_CLASS(MPI_Win_unlock_all(window.win), MPI_SUCCESS);
    MPI_Win_post(MPI_GROUP_EMPTY, 0, window.win);
    CHECK_CLASS(MPI_Win_post(MPI_GROUP_EMPTY, 0, window.win), MPI_ERR_RMA_SYNC);
    MPI_Win_start(MPI_GROUP_EMPTY, 0, window.win);
    check_no_new_epoch(&window);
    CHECK_CLASS(MPI_Win_complete(window.win), MPI_SUCCESS);
    CHECK_CLASS(MPI_Win_wait(window.win), MPI_SUCCESS);
    check_unharmed_and_close(&window);
}

static void a_source_longer_than_its_destination(void) {
    Window window = open_lenient_window();
    MPI_Datatype four = strided_type(4, 2, MPI_INT64_T);
    MPI_Win_lock_all(0, window.win);
    for (int call = 0; call < FETCH_AND_OP; call++) {
        const bool sends = call != GET && call != RGET, fetches = call % 2;
        if (sends) CHECK_CLASS(attempt_and_flush(call, &window, 0, 5, four), MPI_ERR_TRUNCATE);
        if (fetches) CHECK_CLASS(attempt_and_flush(call, &window, 0, 3, four), MPI_ERR_TRUNCATE);
    }
    MPI_Win_unlock_all(window.win);
    MPI_Type_free(&four);
    check_unharmed_and_close(&window);
}

static void operations_and_types_that_do_not_go_together(void) {
    const struct {
        MPI_Op op;
        MPI_Datatype type;
    } pairs[] = {{MPI_BAND, MPI_DOUBLE},
                 {MPI_MAX, MPI_C_FLOAT_COMPLEX},
                 {MPI_MAXLOC, MPI_INT},
                 {MPI_SUM, MPI_2INT},
                 {MPI_SUM, MPI_C_BOOL}};
    Window window = open_lenient_window();
    MPI_Win win = window.win;
    const MPI_Aint at = window.starts[next_rank];
    MPI_Datatype derived = strided_type(2, 2, MPI_INT64_T);
    MPI_Win_lock_all(0, win);
    for (int i = 0; i < LENGTH(pairs); i++) {
        MPI_Datatype type = pairs[i].type;
        CHECK_CLASS(MPI_Accumulate(source, 1, type, next_rank, at, 1, type, pairs[i].op, win), MPI_ERR_OP);
        CHECK_CLASS(MPI_Fetch_and_op(source, result, type, next_rank, at, pairs[i].op, win), MPI_ERR_OP);
    }
    CHECK_CLASS(attempt(FETCH_AND_OP, win, next_rank, at, 1, derived), MPI_ERR_TYPE);
    CHECK_CLASS(attempt(COMPARE_AND_SWAP, win, next_rank, at, 1, derived), MPI_ERR_TYPE);
    // Open MPI refuses differing element types itself, with the class MPI_ERR_ARG.
    const int mixed = class_of(attempt(ACCUMULATE, win, next_rank, at, 1, MPI_DOUBLE));
    CHECK(mixed == MPI_ERR_TYPE || mixed == MPI_ERR_ARG, "adding integers to doubles gave class %d", mixed);
    MPI_Win_unlock_all(win);
    MPI_Type_free(&derived);
    check_unharmed_and_close(&window);
}

static struct {
    MPI_Win win;
    int code, calls;
} handled;

static void note_error(MPI_Win* win, int* code, ...) {
    handled.win = *win;
    handled.code = *code;
    handled.calls++;
}

static void a_users_handler_is_called_once(void) {
    Window window = open_lenient_window();
    MPI_Errhandler handler;
    MPI_Win_create_errhandler(note_error, &handler);
    MPI_Win_set_errhandler(window.win, handler);
    MPI_Errhandler_free(&handler);
    handled.calls = 0;
    MPI_Win_lock_all(0, window.win);
    attempt_and_flush(PUT, &window, BYTES, 1, MPI_INT64_T);
    MPI_Win_unlock_all(window.win);
    CHECK_EQUAL(handled.calls, 1);
    CHECK(handled.win == window.win, "the handler was given another window");
    CHECK_CLASS(handled.code, MPI_ERR_RMA_RANGE);
    check_unharmed_and_close(&window);
}

int main(int argc, char** argv) {
    const Case cases[] = {
        CASE(accesses_outside_the_window, EVERY_FLAVOUR, 1),
        CASE(a_displacement_that_overflows_with_its_unit, ANY_FIXED, 1),
        CASE(a_refused_long_transfer_changes_nothing, EVERY_FLAVOUR, 1),
        CASE(the_message_names_rank_window_and_range, EVERY_FLAVOUR, 1),
        CASE(a_detached_region_is_out_of_range, ANY_DYNAMIC, 1),
        CASE(overlapping_regions_are_refused, ANY_DYNAMIC, 1),
        CASE(calls_of_another_flavour, EVERY_FLAVOUR, 1),
        CASE(accesses_outside_an_epoch, EVERY_FLAVOUR, 1),
        CASE(ending_an_epoch_that_never_began, EACH_PATH, 1),
        CASE(beginning_an_epoch_inside_another, EACH_PATH, 1),
        CASE(a_source_longer_than_its_destination, EVERY_FLAVOUR, 1),
        CASE(operations_and_types_that_do_not_go_together, EACH_PATH, 1),
        CASE(a_users_handler_is_called_once, EVERY_FLAVOUR, 1),
    };
    return run_cases(argc, argv, cases, LENGTH(cases));
}
