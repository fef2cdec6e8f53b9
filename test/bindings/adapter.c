// What the preload adapter does beyond Open MPI 4: MPI-4's calls, more checks, and failures of requests.
#include "support.h"

static void a_null_buffer_is_refused(void) {
    Window window = open_locked_window(8);
    int word = 0;
    MPI_Win_set_errhandler(window.win, MPI_ERRORS_RETURN);
    CHECK_EQUAL(class_of(MPI_Put(NULL, 1, MPI_INT, 0, 0, 1, MPI_INT, window.win)), MPI_ERR_BUFFER);
    CHECK_EQUAL(class_of(MPI_Compare_and_swap(&word, NULL, &word, MPI_INT, 0, 0, window.win)),
                MPI_ERR_BUFFER);
    CHECK_EQUAL(class_of(MPI_Rget(&word, 1, MPI_INT, 0, 0, 1, MPI_INT, window.win, NULL)), MPI_ERR_ARG);
    CHECK_EQUAL(MPI_Put(NULL, 0, MPI_INT, 0, 0, 0, MPI_INT, window.win), MPI_SUCCESS);
    close_locked_window(&window);
}

static void a_freed_window_is_an_error(void) {
    Window window = open_window(8);
    MPI_Win stale = window.win;
    close_window(&window);
    window = open_window(8);
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
    CHECK_EQUAL(class_of(MPI_Win_lock_all(0, stale)), MPI_ERR_WIN);
    CHECK_EQUAL(class_of(MPI_Win_free(&stale)), MPI_ERR_WIN);
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_ARE_FATAL);
    close_window(&window);
}

// MPICH has about 2,000 context ids for its windows and communicators together.
static void windows_leave_the_host_its_context_ids(void) {
    static MPI_Win windows[3000];
    MPI_Comm copy;
    for (int i = 0; i < LENGTH(windows); i++)
        MPI_Win_create_dynamic(MPI_INFO_NULL, MPI_COMM_SELF, &windows[i]);
    CHECK_EQUAL(MPI_Comm_dup(MPI_COMM_WORLD, &copy), MPI_SUCCESS);
    MPI_Comm_free(&copy);
    for (int i = 0; i < LENGTH(windows); i++) MPI_Win_free(&windows[i]);
}

// Only a remote target knows that the address is not attached. MPI_COMM_WORLD's handler stays fatal.
static void a_failed_request_is_marked_among_good_ones(void) {
    Window window = open_locked_window(8);
    int64_t good, bad, received;
    MPI_Request requests[3];
    MPI_Status statuses[3];
    MPI_Win_set_errhandler(window.win, MPI_ERRORS_RETURN);
    MPI_Irecv(&received, 1, MPI_INT64_T, previous_rank, 7, MPI_COMM_WORLD, &requests[0]);
    MPI_Send(window.words, 1, MPI_INT64_T, next_rank, 7, MPI_COMM_WORLD);
    const MPI_Aint start = window.starts[next_rank];
    MPI_Rget(&good, 1, MPI_INT64_T, next_rank, start, 1, MPI_INT64_T, window.win, &requests[1]);
    CHECK_EQUAL(
        MPI_Rget(&bad, 1, MPI_INT64_T, next_rank, start + 8, 1, MPI_INT64_T, window.win, &requests[2]),
        MPI_SUCCESS);
    CHECK_EQUAL(MPI_Waitall(3, requests, statuses), MPI_ERR_IN_STATUS);
    CHECK(statuses[0].MPI_ERROR == MPI_SUCCESS && statuses[0].MPI_TAG == 7, "the host's status changed");
    CHECK_EQUAL(statuses[1].MPI_ERROR, MPI_SUCCESS);
    CHECK_EQUAL(class_of(statuses[2].MPI_ERROR), MPI_ERR_RMA_RANGE);
    MPI_Win_flush_all(window.win);
    close_locked_window(&window);
}

static void a_request_may_be_freed_or_looked_at(void) {
    Window window = open_locked_window(8);
    int64_t values[2] = {-1, -1};
    MPI_Request request;
    window.words[0] = rank;
    settle(&window);
    MPI_Rget(&values[0], 1, MPI_INT64_T, next_rank, 0, 1, MPI_INT64_T, window.win, &request);
    for (int done = 0; !done;) MPI_Request_get_status(request, &done, MPI_STATUS_IGNORE);
    CHECK_EQUAL(values[0], next_rank);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Rget(&values[1], 1, MPI_INT64_T, next_rank, 0, 1, MPI_INT64_T, window.win, &request);
    MPI_Request_free(&request);
    MPI_Win_flush(next_rank, window.win);
    CHECK_EQUAL(values[1], next_rank);
    close_locked_window(&window);
}

#if MPI_VERSION >= 4
static void the_large_count_calls_are_served(void) {
    const int64_t one = 1;
    int64_t *base, *queried, own = 0, results[4];
    MPI_Aint size, unit;
    MPI_Win win, other;
    MPI_Request requests[4];
    MPI_Win_create_c(&own, 8, 8, MPI_INFO_NULL, MPI_COMM_WORLD, &other);
    check_served(other);
    MPI_Win_free(&other);
    MPI_Win_allocate_shared_c(8, 8, MPI_INFO_NULL, MPI_COMM_SELF, &base, &other);
    MPI_Win_shared_query_c(other, 0, &size, &unit, &queried);
    CHECK(size == 8 && unit == 8 && queried == base, "the query does not describe the window");
    MPI_Win_free(&other);

    MPI_Win_allocate_c(16, 8, MPI_INFO_NULL, MPI_COMM_WORLD, &base, &win);
    check_served(win);
    MPI_Win_lock_all(0, win);
#define WORD(place) place, 1, MPI_INT64_T
    MPI_Put_c(WORD(&one), next_rank, WORD(0), win);
    MPI_Rput_c(WORD(&one), next_rank, WORD(1), win, &requests[0]);
    MPI_Win_flush_all(win);
    MPI_Accumulate_c(WORD(&one), next_rank, WORD(0), MPI_SUM, win);
    MPI_Raccumulate_c(WORD(&one), next_rank, WORD(0), MPI_SUM, win, &requests[1]);
    MPI_Get_accumulate_c(WORD(&one), WORD(&results[0]), next_rank, WORD(0), MPI_SUM, win);
    MPI_Rget_accumulate_c(WORD(&one), WORD(&results[1]), next_rank, WORD(0), MPI_SUM, win, &requests[2]);
    MPI_Win_flush_all(win);
    MPI_Get_c(WORD(&results[2]), next_rank, WORD(0), win);
    MPI_Rget_c(WORD(&results[3]), next_rank, WORD(1), win, &requests[3]);
    for (int i = 0; i < LENGTH(requests); i++) MPI_Wait(&requests[i], MPI_STATUS_IGNORE);

    // Cut to 32 bits, this count would be 1.
    const MPI_Count huge = ((MPI_Count)1 << 32) + 1;
    MPI_Win_set_errhandler(win, MPI_ERRORS_RETURN);
    CHECK_EQUAL(class_of(MPI_Put_c(&one, huge, MPI_BYTE, next_rank, 0, huge, MPI_BYTE, win)),
                MPI_ERR_RMA_RANGE);
    MPI_Win_unlock_all(win);
    MPI_Win_free(&win);
    const int64_t expected[] = {3, 4, 5, 1};
    for (int i = 0; i < LENGTH(expected); i++) CHECK_EQUAL(results[i], expected[i]);
}
#endif

int main(int argc, char** argv) {
    const Case cases[] = {
        CASE(a_null_buffer_is_refused, ONCE, 1),
        CASE(a_freed_window_is_an_error, ONCE, 1),
        CASE(windows_leave_the_host_its_context_ids, ONCE, 1),
        CASE(a_failed_request_is_marked_among_good_ones, DYNAMIC, 2),
        CASE(a_request_may_be_freed_or_looked_at, EACH_PATH, 1),
#if MPI_VERSION >= 4
        CASE(the_large_count_calls_are_served, ONCE, 1),
#endif
    };
    return run_cases(argc, argv, cases, LENGTH(cases));
}
