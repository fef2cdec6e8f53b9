// Times a step over several rounds, and reports the median.
#include <math.h>
#include <time.h>

#include "bench.h"

enum { ROUNDS = 5, STEPS_WHILE_BUSY = 20 };
static const double busy_seconds = 0.020, head_start_seconds = 0.001;

Pace pace = {0.006, INFINITY};
void (*after_report)(const char* name);

double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

static int ascending(const void* a, const void* b) {
    return (*(const double*)a > *(const double*)b) - (*(const double*)a < *(const double*)b);
}

static double median(double rounds[], int count) {
    qsort(rounds, count, sizeof *rounds, ascending);
    return rounds[(count - 1) / 2];
}

double time_steps(Step step, Steppers steppers) {
    double rounds[ROUNDS] = {0}, spent = 0;
    long steps = 1;
    int done = 0;
    // One slow round may be an interruption, so there are always two.
    while (done < ROUNDS && (done < 2 || spent < pace.enough_seconds) &&
           (steppers == BOTH_RANKS || rank == 0)) {
        const double start = now();
        for (long i = 0; i < steps; i++) step();
        double took = now() - start;
        if (steppers == BOTH_RANKS) MPI_Bcast(&took, 1, MPI_DOUBLE, 0, MPI_COMM_WORLD);
        spent += took;
        // A much shorter round shows that the first was interrupted.
        if (took < pace.round_seconds / (done == 0 ? 1 : 4)) {
            steps *= 2;
            spent = done = 0;
        } else {
            rounds[done++] = took / (double)steps;
        }
    }
    MPI_Barrier(MPI_COMM_WORLD);
    return median(rounds, done);
}

double time_against_busy_target(Step step) {
    double rounds[ROUNDS];
    for (int round = 0; round < ROUNDS; round++) {
        MPI_Barrier(MPI_COMM_WORLD);
        double start = now();
        while (now() - start < (rank == 1 ? busy_seconds : head_start_seconds)) continue;
        start = now();
        for (int i = 0; i < STEPS_WHILE_BUSY && rank == 0; i++) step();
        rounds[round] = (now() - start) / STEPS_WHILE_BUSY;
    }
    return median(rounds, ROUNDS);
}

void report(const char* name, double seconds, int right) {
    MPI_Allreduce(MPI_IN_PLACE, &right, 1, MPI_INT, MPI_LAND, MPI_COMM_WORLD);
    if (rank == 0 && right) printf("%s %.1f\n", name, seconds * 1e9);
    if (rank == 0 && !right) printf("%s wrong\n", name);
    fflush(stdout);
    if (after_report) after_report(name);
}
