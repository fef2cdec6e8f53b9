// Operations on single words. Each step adds to a counter, so that the total can be checked.
#include "bench.h"

enum { SCATTERED = 256 };
static const long one = 1;
static long counted;
static bool misread;

static void fetch_and_add(void) {
    long old;
    MPI_Fetch_and_op(&one, &old, MPI_LONG, peer, base, MPI_SUM, win);
    MPI_Win_flush(peer, win);
    misread |= old != counted++;
}

static void compare_and_swap(void) {
    long next = counted + 1, old;
    MPI_Compare_and_swap(&next, &counted, &old, MPI_LONG, peer, base, win);
    MPI_Win_flush(peer, win);
    counted++;
}

static MPI_Aint scattered_word(int i) { return base + (MPI_Aint)sizeof(long) * (i * 37 % SCATTERED); }

static void scattered_adds(void) {
    for (int i = 0; i < SCATTERED; i++)
        MPI_Accumulate(&one, 1, MPI_LONG, peer, scattered_word(i), 1, MPI_LONG, MPI_SUM, win);
    MPI_Win_flush(peer, win);
    counted++;
}

static void scattered_puts(void) {
    counted++;
    for (int i = 0; i < SCATTERED; i++)
        MPI_Put(&counted, 1, MPI_LONG, peer, scattered_word(i), 1, MPI_LONG, win);
    MPI_Win_flush(peer, win);
}

static void requested_add(void) {
    MPI_Request request;
    long old;
    MPI_Rget_accumulate(&one, 1, MPI_LONG, &old, 1, MPI_LONG, peer, base, 1, MPI_LONG, MPI_SUM, win,
                        &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    counted++;
}

// How ARMCI-MPI writes and reads: by atomic accumulates of bytes, and with many idle flushes.
static void atomic_write_and_read(void) {
    long sent[64] = {counted + 1}, back[64];
    MPI_Accumulate(sent, sizeof sent, MPI_BYTE, peer, base, sizeof sent, MPI_BYTE, MPI_REPLACE, win);
    MPI_Get_accumulate(NULL, 0, MPI_BYTE, back, sizeof back, MPI_BYTE, peer, base, sizeof back, MPI_BYTE,
                       MPI_NO_OP, win);
    for (int i = 0; i < 32; i++) MPI_Win_flush_local_all(win);
    counted++;
    misread |= back[0] != sent[0];
}

static void time_counter(const char* name, Step step) {
    long held;
    memset(exposed, 0, SCATTERED * sizeof(long));
    counted = 0;
    misread = false;
    settle();
    const double seconds = time_steps(step, FIRST_RANK);
    MPI_Win_flush_all(win);
    settle();
    MPI_Bcast(&counted, 1, MPI_LONG, 0, MPI_COMM_WORLD);
    memcpy(&held, exposed, sizeof held);
    report(name, seconds, rank == 0 ? !misread : held == counted);
}

void small_group(void) {
    time_word_transfers();
    time_counter("fetch_and_op", fetch_and_add);
    time_counter("rget_accumulate", requested_add);
    time_counter("256_puts", scattered_puts);
    time_counter("256_accs", scattered_adds);
    time_counter("atomic_write_read", atomic_write_and_read);
    time_counter("compare_and_swap", compare_and_swap);
}

void busy_group(void) {
    const double seconds = time_against_busy_target(fetch_and_add);
    report("fetch_and_op", seconds, !misread);
    time_busy_transfers();
}
