// What the progress thread does for a program, it does as the program's own thread would.
#include <fenv.h>
#include <float.h>
#include <signal.h>
#include <sys/mman.h>
#include <unistd.h>
#ifdef __x86_64__
#include <xmmintrin.h>
#endif

#include "support.h"

// Rank 0 is asleep when rank 1's part comes, and its thread was started before the modes were set.
static void check_sums(double first, double second, double expected) {
    Window window = open_locked_window(8);
    double* word = (double*)window.words;
    *word = first;
    settle(&window);
    double sum = rank == 0 ? first : second;
    MPI_Request request;
    if (rank == 1) sleep_microseconds(5000);
    if (rank == 1)
        MPI_Accumulate(&second, 1, MPI_DOUBLE, 0, word_at(&window, 0, 0), 1, MPI_DOUBLE, MPI_SUM, window.win);
    MPI_Win_flush_all(window.win);
    MPI_Iallreduce(MPI_IN_PLACE, &sum, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD, &request);
    if (rank == 0) sleep_microseconds(30000);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    settle(&window);
    const double accumulated = *word;
    fesetenv(FE_DFL_ENV);
    CHECK(sum == expected, "the allreduce gave %a", sum);
    CHECK(rank != 0 || accumulated == expected, "the accumulate gave %a", accumulated);
    close_locked_window(&window);
}

static void sums_follow_the_programs_modes(void) {
    check_sums(1, 1e-30, 1);
    fesetround(FE_UPWARD);
    check_sums(1, 1e-30, 1 + DBL_EPSILON);
#ifdef __x86_64__
    _MM_SET_FLUSH_ZERO_MODE(_MM_FLUSH_ZERO_ON);
    check_sums(1.5 * DBL_MIN, -DBL_MIN, 0);
#endif
    check_sums(1.5 * DBL_MIN, -DBL_MIN, DBL_MIN / 2);
}

static volatile int64_t* guarded;

static void repair(int signal) {
    (void)signal;
    // NOLINTNEXTLINE(bugprone-signal-handler): a plain system call, and what such handlers do
    mprotect((void*)guarded, 1, PROT_READ | PROT_WRITE);
}

// As a garbage collector or an incremental checkpoint does.
static void a_programs_handler_repairs_a_fault(void) {
    const int64_t value = 7;
    MPI_Win win;
    guarded = mmap(NULL, getpagesize(), PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    void (*before)(int) = signal(SIGSEGV, repair);
    MPI_Win_create((void*)guarded, 8, 8, MPI_INFO_NULL, MPI_COMM_WORLD, &win);
    MPI_Win_lock_all(0, win);
    if (rank == 1) sleep_microseconds(5000);
    if (rank == 1) MPI_Put(&value, 1, MPI_INT64_T, 0, 0, 1, MPI_INT64_T, win);
    MPI_Win_unlock_all(win);
    while (rank == 0 && *guarded != value) sleep_microseconds(1000);
    MPI_Win_free(&win);
    signal(SIGSEGV, before);
    munmap((void*)guarded, getpagesize());
}

int main(int argc, char** argv) {
    const Case cases[] = {
        CASE(sums_follow_the_programs_modes, EACH_PATH, 2),
        CASE(a_programs_handler_repairs_a_fault, ONCE, 2),
    };
    return run_cases(argc, argv, cases, LENGTH(cases));
}
