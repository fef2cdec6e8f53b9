// After each case on two ranks, times a cache line's trip between them. In a virtual machine it changes
// with where the cores land, and every figure that needs the other rank changes with it.
#include <fcntl.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <unistd.h>

#include "wide.h"

enum { BATCHES = 4, TRIPS = 64, LINE = 64 };

static atomic_long* shared_line(void) {
    char name[64];
    int owner = getpid();
    MPI_Bcast(&owner, 1, MPI_INT, 0, MPI_COMM_WORLD);
    snprintf(name, sizeof name, "/sidewire-bench-%d", owner);
    const int file = shm_open(name, O_RDWR | O_CREAT, 0600);
    void* line =
        ftruncate(file, LINE) ? MAP_FAILED : mmap(NULL, LINE, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    if (line == MAP_FAILED) {
        perror(name);
        exit(EXIT_FAILURE);
    }
    close(file);
    MPI_Barrier(MPI_COMM_WORLD);
    if (rank == 0) shm_unlink(name);
    return line;
}

static void report_round_trip(const char* name) {
    static atomic_long* line;  // Counts turns, and orders nothing else.
    static long trips;
    double best = 1;
    if (ranks != 2) return;
    if (!line) line = shared_line();
    for (int batch = 0; batch < BATCHES; batch++) {
        const double start = now();
        for (int i = 0; i < TRIPS; i++, trips++) {
            while (atomic_load_explicit(line, memory_order_relaxed) != 2 * trips + rank) continue;
            atomic_store_explicit(line, 2 * trips + rank + 1, memory_order_relaxed);
        }
        const double took = (now() - start) / TRIPS;
        if (took < best) best = took;
    }
    if (rank == 0) printf("round_trip %s %.1f\n", name, best * 1e9);
}

__attribute__((constructor)) static void follow_reports(void) { after_report = report_round_trip; }
