// Datatypes are used as late as a program can: in their own delete callbacks, as a thread ends, and at exit.
#include <malloc.h>
#include <pthread.h>

#include "support.h"

enum { WORDS = 64, ROWS = 3 };
static Window window;

// Sidewire remembers a type with a derived child by its handle from the first use.
static MPI_Datatype nested_type(int stride) {
    MPI_Datatype word, type;
    MPI_Type_contiguous(1, MPI_INT64_T, &word);
    MPI_Type_vector(ROWS, 1, stride, word, &type);
    MPI_Type_free(&word);
    return committed(type);
}

static void check_stride(MPI_Datatype type, int stride) {
    int64_t got[ROWS];
    MPI_Get(got, ROWS, MPI_INT64_T, next_rank, 0, 1, type, window.win);
    MPI_Win_flush(next_rank, window.win);
    for (int i = 0; i < ROWS; i++) CHECK_EQUAL(got[i], i * stride);
}

static void use_new_type(int stride) {
    MPI_Datatype type = strided_type(ROWS, stride, MPI_INT64_T);
    check_stride(type, stride);
    MPI_Type_free(&type);
}

static void open_counting_window(void) {
    window = open_locked_window(WORDS * 8);
    for (int i = 0; i < WORDS; i++) window.words[i] = i;
    settle(&window);
}

static int use_while_deleted(MPI_Datatype type, int key, void* stride, void* calls) {
    (void)key;
    for (int i = 0; i < 3; i++) check_stride(type, (int)(intptr_t)stride);
    ++*(int*)calls;
    return MPI_SUCCESS;
}

// The host gives each freed handle to the next type.
static void a_type_is_used_in_its_delete_callback(void) {
    int key, calls = 0;
    open_counting_window();
    MPI_Type_create_keyval(MPI_TYPE_NULL_COPY_FN, use_while_deleted, &key, &calls);
    for (int stride = 2; stride < 14; stride++) {
        MPI_Datatype type = nested_type(stride);
        if (stride % 3 == 1) check_stride(type, stride);
        MPI_Type_set_attr(type, key, (void*)(intptr_t)stride);
        if (stride % 3 == 2) check_stride(type, stride);
        MPI_Type_free(&type);
    }
    CHECK_EQUAL(calls, 12);
    MPI_Type_free_keyval(&key);
    close_locked_window(&window);
}

static pthread_key_t late_key;

static void use_types_late(void* value) {
    (void)value;
    for (int stride = 2; stride < 20; stride++) use_new_type(stride);
}

static void use_types_now_and_late(int thread) {
    use_types_late(NULL);
    if (thread > 0) pthread_setspecific(late_key, &late_key);
}

// A thread's record of types takes about 40 KiB.
static void threads_that_end_leave_nothing(void) {
    enum { THREADS = 60 };
    open_counting_window();
    pthread_key_create(&late_key, use_types_late);
    const int64_t before = (int64_t)mallinfo2().uordblks;
    for (int i = 0; i < THREADS; i++) run_threads(2, use_types_now_and_late);
    const int64_t growth = (int64_t)mallinfo2().uordblks - before;
    CHECK(growth < THREADS * 16 * KIB, "%d threads left %ld bytes", THREADS, (long)growth);
    close_locked_window(&window);
}

static void use_types_and_finalize(void) {
    use_types_late(NULL);
    close_locked_window(&window);
    MPI_Finalize();
    if (rank == 0) puts("PASS types_are_used_in_an_exit_handler");
}

static void types_are_used_in_an_exit_handler(void) {
    open_counting_window();
    use_types_late(NULL);
    atexit(use_types_and_finalize);
    exit(EXIT_SUCCESS);
}

int main(int argc, char** argv) {
    const Case cases[] = {
        CASE(a_type_is_used_in_its_delete_callback, EACH_PATH, 1),
        CASE(threads_that_end_leave_nothing, ONCE, 1),
        CASE(types_are_used_in_an_exit_handler, ONCE, 1),
    };
    thread_level = MPI_THREAD_MULTIPLE;
    return run_cases(argc, argv, cases, LENGTH(cases));
}
