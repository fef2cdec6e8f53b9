// A served window behaves as one of the host's: attributes, error handlers, and the checks of arguments.
#include "support.h"

static struct {
    MPI_Win win;
    int key, calls, code;
    void *value, *state;
} seen;

static int note_deletion(MPI_Win win, int key, void* value, void* state) {
    seen.win = win, seen.key = key, seen.value = value, seen.state = state;
    seen.calls++;
    return seen.code;
}

static bool has_attribute(MPI_Win win, int key, const void* expected) {
    void* value = NULL;
    int found;
    MPI_Win_get_attr(win, key, &value, &found);
    return found && value == expected;
}

static void each_value_of_an_attribute_is_deleted_once(void) {
    Window window = open_window(8), other = open_window(8);
    MPI_Win win = window.win;
    int key, state, values[3];
    seen.calls = seen.code = 0;
    MPI_Win_create_keyval(MPI_WIN_NULL_COPY_FN, note_deletion, &key, &state);
    MPI_Win_set_attr(win, key, &values[0]);
    CHECK(!has_attribute(other.win, key, &values[0]), "another window has the attribute");
    MPI_Win_set_attr(win, key, &values[1]);
    CHECK(seen.calls == 1 && seen.value == &values[0], "the replaced value was not deleted");
    CHECK(seen.win == win && seen.key == key && seen.state == &state, "the callback has wrong arguments");
    MPI_Win_delete_attr(win, key);
    CHECK(seen.calls == 2 && !has_attribute(win, key, &values[1]), "the value was not deleted");

    // A key that is made after this one was freed must not take its place.
    int later_key;
    MPI_Win_set_attr(win, key, &values[2]);
    MPI_Win_free_keyval(&key);
    CHECK_EQUAL(key, MPI_KEYVAL_INVALID);
    MPI_Win_create_keyval(MPI_WIN_NULL_COPY_FN, MPI_WIN_NULL_DELETE_FN, &later_key, NULL);
    CHECK(!has_attribute(win, later_key, &values[2]), "a new key has an old one's value");
    MPI_Win_set_attr(win, later_key, values);
    close_window(&window);
    CHECK(seen.calls == 3 && seen.value == &values[2] && seen.win == win, "freeing left the attribute");
    MPI_Win_free_keyval(&later_key);
    close_window(&other);
}

static void a_failing_delete_callback_fails_its_call(void) {
    Window window = open_window(8);
    int key;
    MPI_Win_set_errhandler(window.win, MPI_ERRORS_RETURN);
    MPI_Win_create_keyval(MPI_WIN_NULL_COPY_FN, note_deletion, &key, NULL);
    MPI_Win_set_attr(window.win, key, &key);
    seen.code = MPI_ERR_OTHER;
    CHECK(MPI_Win_delete_attr(window.win, key) != MPI_SUCCESS, "the failure was lost");
    seen.code = MPI_SUCCESS;
    MPI_Win_free_keyval(&key);
    close_window(&window);
}

static void note_error(MPI_Win* win, int* code, ...) {
    seen.win = *win, seen.code = *code;
    seen.calls++;
}

static void other_handler(MPI_Win* win, int* code, ...) {
    (void)win, (void)code;
    CHECK(false, "a handler that no window has was called");
}

static void a_handler_lives_as_long_as_any_reference(void) {
    Window first = open_window(8), second = open_window(8);
    MPI_Errhandler handler, other;
    // Each of these is a reference of its own, even to a predefined handler.
    for (int i = 0; i < 100; i++) {
        MPI_Win_get_errhandler(first.win, &handler);
        CHECK(handler == MPI_ERRORS_ARE_FATAL, "the default handler is not fatal");
        MPI_Errhandler_free(&handler);
    }
    MPI_Win_create_errhandler(note_error, &handler);
    MPI_Win_set_errhandler(first.win, handler);
    MPI_Errhandler_free(&handler);
    CHECK(handler == MPI_ERRHANDLER_NULL, "the freed handle is not null");
    MPI_Win_get_errhandler(first.win, &handler);
    close_window(&first);
    MPI_Win_set_errhandler(second.win, handler);
    MPI_Errhandler_free(&handler);

    MPI_Win_create_errhandler(other_handler, &other);
    seen.calls = 0;
    CHECK_EQUAL(MPI_Win_call_errhandler(second.win, MPI_ERR_OTHER), MPI_SUCCESS);
    CHECK(seen.calls == 1 && seen.win == second.win && seen.code == MPI_ERR_OTHER,
          "the handler was not called");
    MPI_Errhandler_free(&other);
    close_window(&second);
}

static void bad_arguments_are_refused(void) {
    Window window = open_locked_window(64);
    MPI_Win win = window.win;
    int64_t word = 1;
    int found;
    void* value;
    MPI_Win_set_errhandler(win, MPI_ERRORS_RETURN);
    CHECK_EQUAL(class_of(MPI_Put(&word, -1, MPI_INT, 0, 0, 1, MPI_INT, win)), MPI_ERR_COUNT);
    CHECK_EQUAL(class_of(MPI_Get(&word, 1, MPI_INT, 0, 0, -1, MPI_INT, win)), MPI_ERR_COUNT);
    CHECK_EQUAL(class_of(MPI_Put(&word, 1, MPI_INT, ranks, 0, 1, MPI_INT, win)), MPI_ERR_RANK);
    CHECK_EQUAL(class_of(MPI_Put(&word, 1, MPI_INT, 0, -4, 1, MPI_INT, win)), MPI_ERR_DISP);
    CHECK_EQUAL(class_of(MPI_Put(&word, 1, MPI_DATATYPE_NULL, 0, 0, 1, MPI_INT, win)), MPI_ERR_TYPE);
    CHECK_EQUAL(class_of(MPI_Accumulate(&word, 1, MPI_INT, 0, 0, 1, MPI_INT, MPI_OP_NULL, win)), MPI_ERR_OP);
    CHECK_EQUAL(class_of(MPI_Win_get_attr(win, MPI_KEYVAL_INVALID, &value, &found)), MPI_ERR_KEYVAL);
    CHECK(MPI_Win_set_errhandler(win, MPI_ERRHANDLER_NULL) != MPI_SUCCESS, "a null handler was set");
    settle(&window);
    CHECK_EQUAL(window.words[0], 0);
    close_locked_window(&window);
}

static void set_world_handler(MPI_Errhandler handler) {
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, handler);
    MPI_Comm_set_errhandler(MPI_COMM_SELF, handler);
}

static void a_null_window_is_an_error(void) {
    set_world_handler(MPI_ERRORS_RETURN);
    CHECK_EQUAL(class_of(MPI_Win_fence(0, MPI_WIN_NULL)), MPI_ERR_WIN);
    set_world_handler(MPI_ERRORS_ARE_FATAL);
}

static void shared_query_gives_whatever_is_mapped(void) {
    Window window = open_locked_window(64);
    MPI_Aint size;
    int unit;
    int64_t* base;
    window.words[0] = 100 + rank;
    settle(&window);
    for (int owner = 0; owner < ranks; owner++) {
        MPI_Win_shared_query(window.win, owner, &size, &unit, &base);
        CHECK_EQUAL(size, owner == rank || flavour != CREATE ? 64 : 0);
        if (size) CHECK_EQUAL(base[0], 100 + owner);
    }
    close_locked_window(&window);
}

// MPI_Finalize runs this after it has begun.
static int use_window_at_finalize(MPI_Comm comm, int key, void* kept, void* state) {
    (void)comm, (void)key, (void)state;
    Window* window = kept;
    CHECK_EQUAL(fetch_word(window, next_rank, 0, MPI_SUM, 5), 0);
    CHECK_EQUAL(get_word(window, next_rank, 0), 5);
    close_locked_window(window);
    return MPI_SUCCESS;
}

static void windows_work_in_finalize_callbacks(void) {
    static Window window;
    int key;
    window = open_locked_window(8);
    MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, use_window_at_finalize, &key, NULL);
    MPI_Comm_set_attr(MPI_COMM_SELF, key, &window);
}

int main(int argc, char** argv) {
    const Case cases[] = {
        CASE(each_value_of_an_attribute_is_deleted_once, ONCE, 1),
        CASE(a_failing_delete_callback_fails_its_call, ONCE, 1),
        CASE(a_handler_lives_as_long_as_any_reference, ONCE, 1),
        CASE(bad_arguments_are_refused, ONCE, 1),
        CASE(a_null_window_is_an_error, ONCE, 1),
        CASE(shared_query_gives_whatever_is_mapped, ALLOCATE | CREATE | CREATE_MAPPED, 1),
        CASE(windows_work_in_finalize_callbacks, CREATE, 1),
    };
    return run_cases(argc, argv, cases, LENGTH(cases));
}
