// Progress while the target is elsewhere, and what the progress thread must leave alone.
#include <signal.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "support.h"

enum { N = 40000, DONE = N };

// Works on rank 1 in five passive epochs, the last of which tells it to go on.
static void work_on_the_target(const Window* window) {
    static int64_t values[N], back[N];
    const MPI_Aint start = window->starts[1];
    MPI_Datatype spaced = strided_type(N / 2, 2, MPI_INT64_T);
    int64_t old = -1;
    for (int i = 0; i < N; i++) values[i] = i + 1;
    sleep_microseconds(10000);
    for (int step = 0; step < 5; step++) {
        MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 1, 0, window->win);
        if (step == 0) MPI_Put(values, N, MPI_INT64_T, 1, start, N, MPI_INT64_T, window->win);
        if (step == 1) MPI_Accumulate(values, 1, spaced, 1, start, 1, spaced, MPI_SUM, window->win);
        if (step == 2) MPI_Fetch_and_op(values, &old, MPI_INT64_T, 1, start, MPI_SUM, window->win);
        if (step == 3) MPI_Get(back, N, MPI_INT64_T, 1, start, N, MPI_INT64_T, window->win);
        if (step == 4) put_word(window, 1, DONE, values);
        MPI_Win_unlock(1, window->win);
    }
    CHECK_EQUAL(old, 2);
    for (int i = 0; i < N; i++) CHECK_EQUAL(back[i], (2 - i % 2) * values[i] + !i);
    MPI_Type_free(&spaced);
}

// The target makes no MPI call until the origin is done, so without progress the job hangs.
static void check_progress_while_away(long nap_microseconds, bool all_expose) {
    Window window = open_window(all_expose || rank == 1 ? (N + 1) * 8 : 0);
    if (rank == 0) work_on_the_target(&window);
    while (rank == 1 && !__atomic_load_n(&window.words[DONE], __ATOMIC_ACQUIRE))
        if (nap_microseconds) sleep_microseconds(nap_microseconds);
    close_window(&window);
}

static void the_target_computes(void) { check_progress_while_away(0, true); }
static void the_target_sleeps(void) { check_progress_while_away(5000, true); }
static void the_target_alone_exposes_memory(void) { check_progress_while_away(5000, false); }

// The standard does not promise it, but programs that signal this way run on other libraries.
static void an_operation_arrives_without_a_flush(void) {
    static const int64_t one = 1;
    Window window = open_locked_window(16);
    for (int word = 0; word < 2; word++) {
        add_word(&window, next_rank, word, &one);
        // A remote lock is taken only once the program calls again, and the first operation waits with it.
        if (word == 0) MPI_Win_sync(window.win);
        while (!__atomic_load_n(&window.words[word], __ATOMIC_ACQUIRE)) sleep_microseconds(200);
        CHECK_EQUAL(window.words[word], 1);
    }
    close_locked_window(&window);
}

// The column is longer than a ring or a socket holds. Without a thread, a rank that is in the host may not
// serve.
static void fences_need_no_thread(void) {
    enum { WORDS = 400000, PITCH = 8 };
    static int64_t values[WORDS];
    const char* device = getenv("SIDEWIRE_DEVICE");
    const bool direct = device != NULL && strcmp(device, "auto") == 0;
    Window window = open_window(sizeof values * PITCH);
    MPI_Datatype column = strided_type(WORDS, PITCH, MPI_INT64_T);
    MPI_Win_fence(0, window.win);
    for (int round = 1; round <= 4; round++) {
        values[WORDS - 1] = round;
        if (rank == 0) MPI_Put(values, WORDS, MPI_INT64_T, 1, window.starts[1], 1, column, window.win);
        if (direct && rank == 0) MPI_Send(NULL, 0, MPI_BYTE, 1, 0, MPI_COMM_WORLD);
        if (direct && rank == 1) MPI_Recv(NULL, 0, MPI_BYTE, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        if (rank == 1) sleep_microseconds(20000);
        MPI_Win_fence(0, window.win);
        if (rank == 1) CHECK_EQUAL(window.words[(WORDS - 1L) * PITCH], round);
        if (rank == 1) MPI_Send(NULL, 0, MPI_BYTE, 0, 0, MPI_COMM_WORLD);
        if (rank == 0) MPI_Recv(NULL, 0, MPI_BYTE, 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    }
    MPI_Type_free(&column);
    close_window(&window);
}

static void the_target_blocks_in_a_host_call(void) {
    Window window = open_window((N + 1) * 8);
    if (rank == 0) work_on_the_target(&window);
    if (rank == 0) MPI_Send(NULL, 0, MPI_BYTE, 1, 0, MPI_COMM_WORLD);
    if (rank == 1) MPI_Recv(NULL, 0, MPI_BYTE, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    close_window(&window);
}

// Rank 1 reaches the fence only after a message that rank 0's host must keep pushing.
static void a_wait_of_ours_drives_the_host(void) {
    enum { COUNT = 300000 };
    Window window = open_window(8);
    int64_t* data = allocate_zeroed(2 * COUNT, 8);
    MPI_Datatype spaced = strided_type(COUNT, 2, MPI_INT64_T);
    MPI_Request request = MPI_REQUEST_NULL;
    data[2 * COUNT - 2] = rank == 0;
    if (rank == 0) MPI_Isend(data, 1, spaced, 1, 0, MPI_COMM_WORLD, &request);
    if (rank == 1) MPI_Recv(data, 1, spaced, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Win_fence(0, window.win);
    MPI_Win_fence(MPI_MODE_NOSUCCEED, window.win);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    CHECK_EQUAL(data[2 * COUNT - 2], rank < 2);
    MPI_Type_free(&spaced);
    free(data);
    close_window(&window);
}

static Window open_used_window(void) {
    Window window = open_locked_window(8);
    CHECK_EQUAL(fetch_word(&window, next_rank, 0, MPI_SUM, 1), 0);
    settle(&window);
    return window;
}

static void check_still_usable_and_close(Window* window) {
    settle(window);
    CHECK_EQUAL(fetch_word(window, next_rank, 0, MPI_SUM, 1), 1);
    close_locked_window(window);
}

static long cpu_microseconds(const struct rusage* usage) {
    return (usage->ru_utime.tv_sec + usage->ru_stime.tv_sec) * 1000000 + usage->ru_utime.tv_usec +
           usage->ru_stime.tv_usec;
}

static void an_idle_process_uses_no_cpu(void) {
    struct rusage before, after;
    Window window = open_used_window();
    sleep_microseconds(100000);
    getrusage(RUSAGE_SELF, &before);
    sleep_microseconds(200000);
    getrusage(RUSAGE_SELF, &after);
    const long used = cpu_microseconds(&after) - cpu_microseconds(&before);
    CHECK(used < 10000, "%ld us of CPU went into 200 ms of sleep", used);
    CHECK(after.ru_nvcsw - before.ru_nvcsw < 20, "%ld wake-ups in 200 ms", after.ru_nvcsw - before.ru_nvcsw);
    check_still_usable_and_close(&window);
}

static sigset_t mask_user_signal(int how) {
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, SIGUSR1);
    pthread_sigmask(how, &set, NULL);
    return set;
}

// main() blocks the signal for the host's threads. A later thread that inherits it open would die of it.
static void the_programs_signals_stay_its_own(void) {
    const int others[] = {SIGHUP, SIGSEGV, SIGBUS, SIGILL, SIGFPE};
    struct sigaction before[LENGTH(others)], after;
    for (int i = 0; i < LENGTH(others); i++) sigaction(others[i], NULL, &before[i]);
    mask_user_signal(SIG_UNBLOCK);
    Window window = open_used_window();
    const sigset_t set = mask_user_signal(SIG_BLOCK);
    kill(getpid(), SIGUSR1);
    sleep_microseconds(20000);
    CHECK_EQUAL(sigtimedwait(&set, NULL, &(struct timespec){0, 0}), SIGUSR1);
    for (int i = 0; i < LENGTH(others); i++) {
        sigaction(others[i], NULL, &after);
        CHECK(after.sa_handler == before[i].sa_handler, "the handler of signal %d was replaced", others[i]);
    }
    check_still_usable_and_close(&window);
}

static void fork_and_system_keep_working(void) {
    Window window = open_used_window();
    int status;
    const pid_t child = fork();
    if (child == 0) {
        const int64_t inherited = window.words[0];
        if (flavour & (CREATE | DYNAMIC)) window.words[0] = -1;
        _exit(inherited == 1 ? 7 : 0);
    }
    CHECK(child > 0 && waitpid(child, &status, 0) == child, "fork failed");
    CHECK(WIFEXITED(status) && WEXITSTATUS(status) == 7, "the child ended with status %d", status);
    status = system("exit 3");
    CHECK(WIFEXITED(status) && WEXITSTATUS(status) == 3, "the shell ended with status %d", status);
    check_still_usable_and_close(&window);
}

static void cross_memory_attach_may_be_lost_midway(void) {
    for (int round = 0; round < 2; round++) {
        Window window = open_window((N + 1) * 8);
        if (round == 1) refuse_cross_memory_attach();
        if (rank == 0) work_on_the_target(&window);
        close_window(&window);
    }
}

int main(int argc, char** argv) {
    const Case cases[] = {
        CASE(the_programs_signals_stay_its_own, CREATE, 1),
        CASE(the_target_computes, EVERY_FLAVOUR, 2),
        CASE(the_target_sleeps, EVERY_FLAVOUR, 2),
        CASE(the_target_alone_exposes_memory, CREATE, 2),
        CASE(the_target_blocks_in_a_host_call, EVERY_FLAVOUR, 2),
        CASE(fences_need_no_thread, ALLOCATE, 2),
        CASE(an_operation_arrives_without_a_flush, EACH_PATH, 2),
        CASE(a_wait_of_ours_drives_the_host, EACH_PATH, 2),
        CASE(an_idle_process_uses_no_cpu, CREATE, 1),
        CASE(fork_and_system_keep_working, EACH_PATH | CREATE_MAPPED, 1),
        CASE(cross_memory_attach_may_be_lost_midway, CREATE, 2),
    };
    mask_user_signal(SIG_BLOCK);
    return run_cases(argc, argv, cases, LENGTH(cases));
}
