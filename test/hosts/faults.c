// The last rank, alone on its host, is killed, cut off or stopped. SIDEWIRE_LINK_TIMEOUT is 1s.
//
// Each rank runs in a child process, so that its launcher does not end the job when it dies. A job that
// has lost a rank cannot finalize: its ranks report through files, and the last word is an abort.
#include <glob.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "support.h"

enum { VICTIM = 4, SECONDS_TO_LEARN = 8, SECONDS_STOPPED = 4, LISTING = 64 * KIB };

// Shared with the parent, which looks for leftovers unless it is empty.
static char* files_before;

// NOLINTBEGIN(bugprone-signal-handler): the one signal that leads here never interrupts stdio
static void report(const char* event) {
    char path[64];
    snprintf(path, sizeof path, "/run/cluster/%s-%d", event, rank);
    fclose(fopen(path, "w"));
}
// NOLINTEND(bugprone-signal-handler)

static void await_reports(const char* event, int count) {
    char pattern[64];
    snprintf(pattern, sizeof pattern, "/run/cluster/%s-*", event);
    for (int found = 0; found < count; sleep_microseconds(10000)) {
        glob_t reports;
        glob(pattern, 0, NULL, &reports);
        found = (int)reports.gl_pathc;
        globfree(&reports);
    }
}

// All ranks leave MPI first, so that the host has nothing in flight.
static double strike(void) {
    MPI_Barrier(MPI_COMM_WORLD);
    report("ready");
    await_reports("ready", ranks);
    if (rank == VICTIM) {
        const bool cut = strcmp(getenv("FAULT"), "cut") == 0;
        CHECK(!cut || system("nft 'table ip cut { chain in { type filter hook input priority 0; "
                             "ip saddr 10.77.0.0/16 ip saddr != 10.77.0.254 drop; }; chain out { "
                             "type filter hook postrouting priority 0; oif != lo ip daddr != 10.77.0.254 "
                             "drop; }; }'") == 0,
              "nft failed");
        report("struck");
        if (!cut) raise(SIGKILL);
        for (;;) pause();
    }
    await_reports("struck", 1);
    sleep_microseconds(50000);
    return MPI_Wtime();
}

static void expect_error(int code, const char* words, double since) {
    char complaint[MPI_MAX_ERROR_STRING];
    int length;
    CHECK(code != MPI_SUCCESS, "the call succeeded");
    MPI_Error_string(code, complaint, &length);
    CHECK(strstr(complaint, words) != NULL, "the error is \"%s\"", complaint);
    CHECK(MPI_Wtime() - since < SECONDS_TO_LEARN, "it took %.1f s", MPI_Wtime() - since);
    printf("rank %d after %.1f s: %s\n", rank, MPI_Wtime() - since, complaint);
    fflush(stdout);
}

static void end_job(const char* verdict, int reports) {
    report("done");
    await_reports("done", reports);
    if (rank != 0)
        for (;;) pause();
    fprintf(stderr, "%s\n", verdict);
    sleep_microseconds(100000);
    MPI_Abort(MPI_COMM_WORLD, EXIT_FAILURE);
}

static Window open_forgiving_window(MPI_Comm comm) {
    const Window window = open_window_on(comm, 4 * KIB);
    MPI_Win_set_errhandler(window.win, MPI_ERRORS_RETURN);
    return window;
}

// Rank 0 computes throughout, and ranks 1 and 2 never talk to the victim, which holds the lock they want.
static void lock_waiters_and_requests_are_told(void) {
    int64_t word = 0;
    MPI_Request request;
    const Window window = open_forgiving_window(MPI_COMM_WORLD);
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
    MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
    if (rank >= 3) {
        MPI_Win_lock(MPI_LOCK_EXCLUSIVE, rank == VICTIM ? 0 : VICTIM, 0, window.win);
        get_word(&window, rank == VICTIM ? 0 : VICTIM, 0);
    }
    const double since = strike();
    if (rank == 1 || rank == 2) {
        const int code = MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, window.win);
        expect_error(code != MPI_SUCCESS ? code : MPI_Win_flush(0, window.win), "rank 4 is lost", since);
    } else if (rank == 3) {
        const int code = MPI_Rget(&word, 1, MPI_INT64_T, VICTIM, 0, 1, MPI_INT64_T, window.win, &request);
        expect_error(code != MPI_SUCCESS ? code : MPI_Wait(&request, MPI_STATUS_IGNORE), "rank 4 is lost",
                     since);
    }
    end_job("every survivor was told in time", VICTIM);
}

static void die(int signal) {
    (void)signal;
    report("struck");
    raise(SIGKILL);
}

// Two ranks of one host. The second's operand cannot be read, so it dies inside the accumulate lock.
static void a_neighbour_dies_inside_an_accumulate(void) {
    MPI_Comm node;
    MPI_Win win;
    int place, size;
    int64_t *memory, word = 1;
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node);
    MPI_Comm_rank(node, &place);
    MPI_Comm_size(node, &size);
    MPI_Win_allocate(8, 8, MPI_INFO_NULL, node, &memory, &win);
    MPI_Win_set_errhandler(win, MPI_ERRORS_RETURN);
    MPI_Win_lock_all(0, win);
    const int victims = (int)sum_over_ranks(place == 1);
    CHECK(victims > 0, "no host has two ranks");
    report("ready");
    await_reports("ready", ranks);
    if (place == 1) {
        signal(SIGSEGV, die);
        MPI_Accumulate(mmap(NULL, 8, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), 1, MPI_INT64_T, 0, 0, 1,
                       MPI_INT64_T, MPI_SUM, win);
    }
    await_reports("struck", victims);
    const double since = MPI_Wtime();
    if (size > 1)
        expect_error(MPI_Accumulate(&word, 1, MPI_INT64_T, 0, 0, 1, MPI_INT64_T, MPI_SUM, win),
                     "rank 1 is lost", since);
    end_job("every survivor was told in time", ranks - victims);
}

// Rank 0 floods the victim, rank 1 polls for its access to end, and ranks 2 and 3 share a fence with it.
static void floods_polls_and_fences_are_ended(void) {
    static const int64_t data[512];
    MPI_Comm comm;
    MPI_Comm_split(MPI_COMM_WORLD, rank >= 2, rank, &comm);
    const Window part = open_forgiving_window(comm);
    const Window whole = open_forgiving_window(MPI_COMM_WORLD);
    const double since = strike();
    int code = MPI_SUCCESS;
    if (rank == 0) {
        MPI_Win_lock_all(MPI_MODE_NOCHECK, whole.win);
        while (code == MPI_SUCCESS)
            code = MPI_Put(data, 512, MPI_INT64_T, VICTIM, 0, 512, MPI_INT64_T, whole.win);
    } else if (rank == 1) {
        code = MPI_Win_post(group_of(1, (int[]){VICTIM}), MPI_MODE_NOCHECK, whole.win);
        for (int over = 0; code == MPI_SUCCESS && !over;) code = MPI_Win_test(whole.win, &over);
    } else {
        code = MPI_Win_fence(0, part.win);
    }
    expect_error(code, rank < 2 ? "rank 4 is lost" : "rank 2 is lost", since);
    end_job("every survivor was told in time", VICTIM);
}

// Most ranks wait for the victim only through others, and in the scatter none has anything to send to it.
static void collectives_are_ended(void) {
    int64_t words[VICTIM + 1] = {0}, word = 0;
    MPI_Comm comm;
    MPI_Request request;
    MPI_Comm_dup(MPI_COMM_WORLD, &comm);
    MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
    MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
    MPI_Barrier(comm);
    const double since = strike();
    int code;
    if (getenv("BLOCKING") != NULL) {
        code = MPI_Allreduce(MPI_IN_PLACE, &word, 1, MPI_INT64_T, MPI_SUM, comm);
    } else {
        code = MPI_Iscatter(words, 1, MPI_INT64_T, &word, 1, MPI_INT64_T, VICTIM, comm, &request);
        if (code == MPI_SUCCESS) code = MPI_Wait(&request, MPI_STATUS_IGNORE);
    }
    expect_error(code, "rank 4 is lost", since);
    end_job("every survivor was told in time", VICTIM);
}

// What is sent meanwhile fills the victim's socket buffers, and one rank waits for a lock that it holds.
static void a_stopped_rank_loses_nothing(void) {
    enum { WORDS = MIB };
    int64_t* ones = allocate_zeroed(WORDS, sizeof *ones);
    for (int i = 0; i < WORDS; i++) ones[i] = 1;
    Window window = open_window(WORDS * sizeof *ones);
    const int target = rank == 3 || rank == VICTIM ? 0 : VICTIM;
    if (rank != 3) {
        MPI_Win_lock(rank == VICTIM ? MPI_LOCK_EXCLUSIVE : MPI_LOCK_SHARED, target, 0, window.win);
        get_word(&window, target, 0);
    }
    MPI_Barrier(MPI_COMM_WORLD);
    report("ready");
    await_reports("ready", ranks);
    if (rank == VICTIM) raise(SIGSTOP);
    sleep_microseconds(100000);
    const double start = MPI_Wtime();
    if (rank == 3) MPI_Win_lock(MPI_LOCK_EXCLUSIVE, target, 0, window.win);
    MPI_Accumulate(ones, WORDS, MPI_INT64_T, target, 0, WORDS, MPI_INT64_T, MPI_SUM, window.win);
    MPI_Win_unlock(target, window.win);
    CHECK(rank == VICTIM || MPI_Wtime() - start > SECONDS_STOPPED / 2.0, "the victim was not stopped");
    final_word(&window, 0);
    for (int i = 0; i < WORDS; i++) CHECK_EQUAL(window.words[i], rank == VICTIM ? 3 : rank == 0 ? 2 : 0);
    close_window(&window);
    free(ones);
}

static void list_files(char* listing) {
    FILE* lister = popen("find /dev/shm \"$TMPDIR\"; awk '{ print \"segment\", $2 }' /proc/sysvipc/shm", "r");
    listing[fread(listing, 1, LISTING - 1, lister)] = '\0';
    pclose(lister);
}

static const char* first_new_file(void) {
    static char listing[LISTING];
    list_files(listing);
    for (const char* file = strtok(listing, "\n"); file != NULL; file = strtok(NULL, "\n"))
        if (strstr(files_before, file) == NULL) return file;
    return NULL;
}

static void killed_ranks_leave_nothing(void) {
    MPI_Barrier(MPI_COMM_WORLD);
    list_files(files_before);
    MPI_Barrier(MPI_COMM_WORLD);
    const Window window = open_locked_window(MIB);
    for (int target = 0; target < ranks; target++) fetch_word(&window, target, 0, MPI_SUM, 1);
    MPI_Barrier(MPI_COMM_WORLD);
    report("ready");
    await_reports("ready", ranks);
    raise(SIGKILL);
}

static int look_for_leftovers(void) {
    for (int tries = 0; tries < 20 && first_new_file() != NULL; tries++) sleep_microseconds(100000);
    const char* file = first_new_file();
    fprintf(stderr, "left behind: %s\n", file != NULL ? file : "nothing");
    sleep(file != NULL ? 0 : 1);
    return EXIT_FAILURE;
}

static int attend(pid_t child) {
    int status;
    while (waitpid(child, &status, WUNTRACED) == child && WIFSTOPPED(status)) {
        sleep(SECONDS_STOPPED);
        kill(child, SIGCONT);
    }
    if (WIFEXITED(status)) return WEXITSTATUS(status);
    if (WTERMSIG(status) != SIGKILL) return EXIT_FAILURE;
    if (*files_before != '\0') return look_for_leftovers();
    for (;;) pause();
}

int main(int argc, char** argv) {
    const Case cases[] = {
        CASE(lock_waiters_and_requests_are_told, ONCE, VICTIM + 1),
        CASE(floods_polls_and_fences_are_ended, ONCE, VICTIM + 1),
        CASE(collectives_are_ended, ONCE, VICTIM + 1),
        CASE(a_neighbour_dies_inside_an_accumulate, ONCE, VICTIM + 1),
        CASE(a_stopped_rank_loses_nothing, ONCE, VICTIM + 1),
        CASE(killed_ranks_leave_nothing, ONCE, 2),
    };
    files_before = mmap(NULL, LISTING, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    const pid_t child = fork();
    return child != 0 ? attend(child) : run_cases(argc, argv, cases, LENGTH(cases));
}
