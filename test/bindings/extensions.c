// MPICH's extensions, given Sidewire's requests and windows.
#include "support.h"

// Older headers, such as those that the linter reads, have none.
#ifdef MPIX_STREAM_NULL
enum { WORDS = 64 * KIB };

// Long, and started late by one rank, so that it cannot finish at once.
static MPI_Request start_sum(int64_t* words) {
    MPI_Request request;
    for (int i = 0; i < WORDS; i++) words[i] = i;
    if (rank == 0) sleep_microseconds(20000);
    MPI_Iallreduce(MPI_IN_PLACE, words, WORDS, MPI_INT64_T, MPI_SUM, MPI_COMM_WORLD, &request);
    return request;
}

static void check_sum(const int64_t* words) { CHECK_EQUAL(words[WORDS - 1], (int64_t)(WORDS - 1) * ranks); }

static void stream_progress_completes_requests(void) {
    static int64_t words[WORDS];
    int64_t got = -1;
    Window window = open_locked_window(8);
    window.words[0] = rank;
    settle(&window);
    MPI_Request requests[2] = {start_sum(words)};
    MPI_Rget(&got, 1, MPI_INT64_T, next_rank, 0, 1, MPI_INT64_T, window.win, &requests[1]);
    for (int i = 0; i < LENGTH(requests); i++)
        while (!MPIX_Request_is_complete(requests[i])) MPIX_Stream_progress(MPIX_STREAM_NULL);
    check_sum(words);
    CHECK_EQUAL(got, next_rank);
    for (int i = 0; i < LENGTH(requests); i++) MPI_Wait(&requests[i], MPI_STATUS_IGNORE);
    close_locked_window(&window);
}

// A generalized request that ends when another has.
typedef struct {
    MPI_Request inner, outer;
} Chain;

static bool pass_on(Chain* chain) {
    if (!MPIX_Request_is_complete(chain->inner)) return false;
    MPI_Grequest_complete(chain->outer);
    return true;
}

static int poll_as_hook(MPIX_Async_thing thing) {
    return pass_on(MPIX_Async_get_state(thing)) ? MPIX_ASYNC_DONE : MPIX_ASYNC_NOPROGRESS;
}

static int poll_as_request(void* chain, MPI_Status* status) {
    return (void)status, pass_on(chain), MPI_SUCCESS;
}

static int wait_as_request(int count, void** chains, double timeout, MPI_Status* status) {
    (void)timeout, (void)status;
    for (int i = 0; i < count; i++)
        while (!pass_on(chains[i])) MPIX_Stream_progress(MPIX_STREAM_NULL);
    return MPI_SUCCESS;
}

static int query(void* chain, MPI_Status* status) { return (void)chain, MPI_Status_set_cancelled(status, 0); }
static int release(void* chain) { return (void)chain, MPI_SUCCESS; }
static int cancel(void* chain, int complete) { return (void)chain, (void)complete, MPI_SUCCESS; }

static void the_hosts_hooks_may_watch_requests(void) {
    static int64_t words[WORDS];
    for (int hook = 0; hook < 2; hook++) {
        Chain chain = {.inner = start_sum(words)};
        if (hook) {
            MPI_Grequest_start(query, release, cancel, &chain, &chain.outer);
            MPIX_Async_start(poll_as_hook, &chain, MPIX_STREAM_NULL);
        } else {
            MPIX_Grequest_start(query, release, cancel, poll_as_request, wait_as_request, &chain,
                                &chain.outer);
        }
        MPI_Wait(&chain.outer, MPI_STATUS_IGNORE);
        check_sum(words);
        MPI_Wait(&chain.inner, MPI_STATUS_IGNORE);
    }
}

typedef struct {
    MPI_Win win;
    int code, destroyed;
} Heard;

static void hear(MPI_Win win, int code, void* heard) { *(Heard*)heard = (Heard){win, code, 0}; }
static void destroy(void* heard) { ((Heard*)heard)->destroyed++; }

static void an_error_handler_may_have_state(void) {
    Heard heard = {MPI_WIN_NULL, MPI_SUCCESS, 0};
    MPI_Errhandler handler;
    Window window = open_window(8);
    MPIX_Win_create_errhandler_x(hear, destroy, &heard, &handler);
    MPI_Win_set_errhandler(window.win, handler);
    MPI_Errhandler_free(&handler);
    CHECK_EQUAL(heard.destroyed, 0);
    MPI_Win_lock(MPI_LOCK_SHARED, ranks, 0, window.win);
    CHECK(heard.win == window.win && class_of(heard.code) == MPI_ERR_RANK, "the handler was not called");
    close_window(&window);
    CHECK_EQUAL(heard.destroyed, 1);
}

int main(int argc, char** argv) {
    const Case cases[] = {
        CASE(stream_progress_completes_requests, EACH_PATH, 2),
        CASE(the_hosts_hooks_may_watch_requests, ONCE, 2),
        CASE(an_error_handler_may_have_state, ONCE, 1),
    };
    return run_cases(argc, argv, cases, LENGTH(cases));
}
#endif
