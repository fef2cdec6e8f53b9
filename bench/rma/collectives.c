// Allreduce, its nonblocking form, and nonblocking scatter.
#include "bench.h"

static int count;

static void allreduce(void) { MPI_Allreduce(local, exposed, count, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD); }

static void iallreduce(void) {
    MPI_Request request;
    MPI_Iallreduce(local, exposed, count, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
}

// Each rank is the root once, so that the time includes delivery.
static void iscatter(void) {
    for (int root = 1; root >= 0; root--) {
        MPI_Request request;
        MPI_Iscatter(local, count, MPI_DOUBLE, exposed, count, MPI_DOUBLE, root, MPI_COMM_WORLD, &request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    }
}

typedef struct {
    const char* name;
    int count;
} Size;

static void time_collective(const char* call, Step step, Size size) {
    char name[64];
    bool right = true;
    count = size.count;
    memset(exposed, 0xff, count * sizeof *exposed);
    const double seconds = time_steps(step, BOTH_RANKS);
    for (int i = 0; i < count; i++) right &= exposed[i] == (step == iscatter ? rank * count + i : 2 * i + 1);
    snprintf(name, sizeof name, "%s_%s", call, size.name);
    report(name, seconds, right);
}

void collective_group(void) {
    const Size sizes[] = {{"8B", 1}, {"1KiB", vary(128)}, {"64KiB", vary(8192)}, {"4MiB", vary(1 << 19)}};
    for (int i = 0; i < DOUBLES; i++) local[i] = i + rank;
    for (int i = 0; i < LENGTH(sizes); i++) time_collective("allreduce", allreduce, sizes[i]);
    for (int i = 0; i < LENGTH(sizes); i++) time_collective("iallreduce", iallreduce, sizes[i]);
    for (int i = 0; i < LENGTH(sizes); i++) time_collective("iscatter", iscatter, sizes[i]);
}
