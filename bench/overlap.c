// How much of a nonblocking collective is hidden behind 1 ms between its start and its wait.
//
//     mpicc -O2 bench/overlap.c -o overlap && mpiexec -n 2 sidewire run ./overlap
//
// The rank either computes for that time, so that progress must share its core, or sleeps, as if it had a
// core to spare. "alone" is the call and its wait; "added" is what they add to the millisecond.
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { ROUNDS = 41, MOST_DOUBLES = 1 << 19 };
static const double INTERLUDE = 1e-3;

static double *from, *to;
static long steps_per_interlude = 100000;

static void allreduce(int count, MPI_Request* request) {
    MPI_Iallreduce(from, to, count, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD, request);
}

static void scatter(int count, MPI_Request* request) {
    MPI_Iscatter(from, count, MPI_DOUBLE, to, count, MPI_DOUBLE, 0, MPI_COMM_WORLD, request);
}

static void no_call(int count, MPI_Request* request) {
    (void)count;
    *request = MPI_REQUEST_NULL;
}

// A fixed amount of work, so that time taken from it shows.
static void compute(void) {
    double value = 1;
    for (long step = 0; step < steps_per_interlude; step++) value = value * 0.999 + 1;
    volatile double kept = value;
    (void)kept;
}

static void rest(void) { nanosleep(&(struct timespec){0, (long)(INTERLUDE * 1e9)}, NULL); }

static void no_interlude(void) {}

static int ascending(const void* a, const void* b) {
    return (*(const double*)a > *(const double*)b) - (*(const double*)a < *(const double*)b);
}

// The median, over rounds, of the slowest rank's seconds.
static double time_call(void (*start)(int, MPI_Request*), int count, void (*interlude)(void)) {
    double seconds[ROUNDS];
    for (int round = 0; round < ROUNDS; round++) {
        MPI_Request request;
        MPI_Barrier(MPI_COMM_WORLD);
        const double began = MPI_Wtime();
        start(count, &request);
        interlude();
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        seconds[round] = MPI_Wtime() - began;
    }
    MPI_Allreduce(MPI_IN_PLACE, seconds, ROUNDS, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
    qsort(seconds, ROUNDS, sizeof *seconds, ascending);
    return seconds[ROUNDS / 2];
}

static void report(const char* name, void (*start)(int, MPI_Request*), int count, int rank) {
    void (*const interludes[])(void) = {compute, rest};
    const double alone = time_call(start, count, no_interlude);
    if (rank == 0) printf("%-10s %8d %9.1f", name, count * (int)sizeof(double), alone * 1e6);
    for (int i = 0; i < 2; i++) {
        const double added = time_call(start, count, interludes[i]) - time_call(no_call, 0, interludes[i]);
        const double hidden = added > alone ? 0 : added < 0 ? 1 : 1 - added / alone;
        if (rank == 0) printf(" %9.1f %6.0f%%", added * 1e6, 100 * hidden);
    }
    if (rank == 0) printf("\n");
}

int main(int argc, char** argv) {
    int rank, ranks;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    from = malloc(sizeof *from * MOST_DOUBLES * ranks);
    to = malloc(sizeof *to * MOST_DOUBLES);
    if (!from || !to) return MPI_Abort(MPI_COMM_WORLD, EXIT_FAILURE);
    for (long i = 0; i < (long)MOST_DOUBLES * ranks; i++) from[i] = (double)i;
    steps_per_interlude = (long)((double)steps_per_interlude * INTERLUDE / time_call(no_call, 0, compute));

    if (rank == 0) {
        printf("%-30s %17s %17s\n", "microseconds", "computing", "sleeping");
        printf("%-10s %8s %9s %9s %7s %9s %7s\n", "call", "bytes", "alone", "added", "hidden", "added",
               "hidden");
    }
    for (int count = MOST_DOUBLES / 64; count <= MOST_DOUBLES; count *= 8) {
        report("iallreduce", allreduce, count, rank);
        report("iscatter", scatter, count, rank);
    }
    free(from);
    free(to);
    return MPI_Finalize();
}
