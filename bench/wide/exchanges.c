// Every rank writes new data, puts it to the next rank, and after a fence reads all that it was sent.
#include "wide.h"

static struct {
    int rows, length, pitch;
    Shape shape;
    long steps;
    bool misread;
} job;

// Steps use the window's halves in turn, so that one fence is enough.
static void exchange(void) {
    const int next = (rank + 1) % ranks, previous = (rank + ranks - 1) % ranks;
    const int elements = job.shape.elements, half = (int)(++job.steps % 2) * (DOUBLES / 2);
    const long stamp = job.steps * ranks;
    long *sent = (long*)local, *received = (long*)exposed + half, differences = 0;
    for (int i = 0; i < elements; i++) sent[i] = stamp + rank;
    MPI_Put(sent, elements, MPI_INT64_T, next, base_of(next) + half * (MPI_Aint)sizeof(long), job.shape.count,
            job.shape.type, win);
    MPI_Win_fence(0, win);
    for (int row = 0; row < job.rows; row++)
        for (int i = 0; i < job.length; i++)
            differences |= received[row * job.pitch + i] ^ (stamp + previous);
    job.misread |= differences != 0;
}

static void time_exchange(const char* name, int rows, int length, int pitch) {
    if (!begin_case("exchange_%s", name)) return;
    job.rows = rows;
    job.length = length;
    job.pitch = pitch;
    job.shape = rows == 1 ? dense(INT64, length) : vector(rows, length, pitch, one(INT64));
    job.misread = false;
    base_of(rank);
    MPI_Win_fence(0, win);
    const double seconds = time_steps(exchange, BOTH_RANKS);
    MPI_Win_fence(MPI_MODE_NOSUCCEED, win);
    free_shape(job.shape);
    end_case(seconds, !job.misread);
}

void time_exchanges(void) {
    time_exchange("8B", 1, 1, 0);
    time_exchange("patch", vary(48), vary(48), vary(500));
    if (ranks > 2) return;
    time_exchange("column", vary(1000), 1, vary(100));
    time_exchange("4KiB", 1, vary(512), 0);
    time_exchange("128KiB", 1, vary(16384), 0);
    time_exchange("4MiB", 1, vary(1 << 19), 0);
}
