// The host's own messages keep moving, and arrive in time, while the program is in calls that Sidewire
// serves.
#include "support.h"

static Window window;

static void barrier(void) { MPI_Barrier(MPI_COMM_WORLD); }
static void allreduce(void) { CHECK_EQUAL(sum_over_ranks(1), ranks); }
static void fence(void) { MPI_Win_fence(0, window.win); }
static void iallreduce(void) {
    int sum = 1;
    MPI_Request request;
    MPI_Iallreduce(MPI_IN_PLACE, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
}
static void (*const synchronising_calls[])(void) = {barrier, allreduce, fence, iallreduce};

static int receive_what_is_there(int tag) {
    int received = 0;
    for (int there = 1, value; there; received += there) {
        MPI_Iprobe(MPI_ANY_SOURCE, tag, MPI_COMM_WORLD, &there, MPI_STATUS_IGNORE);
        if (there) MPI_Recv(&value, 1, MPI_INT, MPI_ANY_SOURCE, tag, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    }
    return received;
}

// The last message has a tag of its own, so it shows only once all the others have been taken in.
static void messages_sent_before_a_barrier_are_there_after_it(void) {
    enum { MOST = 300, ROUNDS = 60 };
    MPI_Request requests[MOST];
    window = open_window(8);
    for (int round = 0; round < ROUNDS; round++) {
        // Of more ranks, a host's own barrier does not join every sender with its receiver.
        const int messages = round % 6 == 0 && ranks == 2 ? MOST : 1 + round % 20;
        for (int i = 0; i < messages; i++)
            MPI_Isend(&rank, 1, MPI_INT, next_rank, i == messages - 1, MPI_COMM_WORLD, &requests[i]);
        synchronising_calls[round % 3]();
        CHECK(receive_what_is_there(1) == 1, "the last of %d messages is not there in round %d", messages,
              round);
        CHECK_EQUAL(receive_what_is_there(0), messages - 1);
        for (int i = 0; i < messages; i++) MPI_Wait(&requests[i], MPI_STATUS_IGNORE);
        barrier();
    }
    MPI_Win_fence(MPI_MODE_NOSUCCEED, window.win);
    close_window(&window);
}

enum { MESSAGES = 2000, BYTES = KIB };
static char buffer[MESSAGES][BYTES];
static MPI_Request requests[MESSAGES];

// More than any host takes at once, so the rest move only while their sender drives it.
static void start_messages(void) {
    for (int i = 0; i < MESSAGES; i++) {
        requests[i] = MPI_REQUEST_NULL;
        if (rank == 0) MPI_Isend(buffer[i], BYTES, MPI_BYTE, 1, 0, MPI_COMM_WORLD, &requests[i]);
    }
    if (rank != 1) return;
    sleep_microseconds(20000);
    for (int i = 0; i < MESSAGES; i++)
        MPI_Irecv(buffer[i], BYTES, MPI_BYTE, 0, 0, MPI_COMM_WORLD, &requests[i]);
}

static bool messages_are_in(void) {
    int done = 1;
    for (int i = 0; rank == 1 && done && i < MESSAGES; i++) MPI_Test(&requests[i], &done, MPI_STATUS_IGNORE);
    return done;
}

static void finish_messages(void) {
    for (int i = 0; i < MESSAGES; i++) MPI_Wait(&requests[i], MPI_STATUS_IGNORE);
}

// Through plain shared memory, so that only the call under test can drive its host.
static volatile int64_t* verdicts;
static int tell_all(int done, int round, void (*call)(void)) {
    if (rank == 1 && done && *verdicts == 0) *verdicts = 1 + round;
    call();
    return *verdicts != 0 && *verdicts <= 1 + round;
}

static void the_rank_that_arrives_last_drives_the_host(void) {
    MPI_Win shared;
    MPI_Aint bytes;
    int unit;
    MPI_Win_allocate_shared(rank == 0 ? 8 * LENGTH(synchronising_calls) : 0, 8, MPI_INFO_NULL, MPI_COMM_WORLD,
                            (void*)&verdicts, &shared);
    MPI_Win_shared_query(shared, 0, &bytes, &unit, (void*)&verdicts);
    window = open_window(8);
    for (int call = 0; call < LENGTH(synchronising_calls); call++, verdicts++) {
        start_messages();
        for (int round = 0; !tell_all(messages_are_in(), round, synchronising_calls[call]); round++) {
            CHECK(round < MESSAGES, "the messages have not arrived");
            if (rank == 0) sleep_microseconds(200);
        }
        finish_messages();
    }
    MPI_Win_fence(MPI_MODE_NOSUCCEED, window.win);
    close_window(&window);
    MPI_Win_free(&shared);
}

// A fast loop comes first, since the calls that need not wait are counted, not timed.
static void a_slow_loop_of_flushes_drives_the_host(void) {
    window = open_locked_window(8);
    for (int i = 0; i < 100000; i++) MPI_Win_flush(rank, window.win);
    start_messages();
    while (!messages_are_in()) continue;
    if (rank == 1) fetch_word(&window, 0, 0, MPI_REPLACE, 1);
    for (int round = 0; rank == 0 && fetch_word(&window, 0, 0, MPI_NO_OP, 0) == 0; round++) {
        CHECK(round < 2 * MESSAGES, "the messages have not arrived");
        sleep_microseconds(200);
    }
    finish_messages();
    close_locked_window(&window);
}

int main(int argc, char** argv) {
    const Case cases[] = {
        CASE(messages_sent_before_a_barrier_are_there_after_it, EACH_PATH, 2),
        CASE(the_rank_that_arrives_last_drives_the_host, EACH_PATH, 2),
        CASE(a_slow_loop_of_flushes_drives_the_host, EACH_PATH, 2),
    };
    return run_cases(argc, argv, cases, LENGTH(cases));
}
